"""Runs the topology's stages as tasks of this process."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from memstream.core.errors import MemstreamError
from memstream.streams.embedded.log import EmbeddedLog
from memstream.streams.events import Event, Prefill
from memstream.streams.log import Record
from memstream.streams.outages import cause_of, report, retrying
from memstream.streams.query.assistants import LocalAssistant
from memstream.streams.services import Services
from memstream.streams.stage_loop import StageLoop
from memstream.streams.sweeper import Sweeper
from memstream.streams.topology import PREFILLS, STAGES, TURNS, Stage

logger = logging.getLogger(__name__)
T = TypeVar("T")

_PATIENCE_SECONDS = 5  # an outage longer than this is raised to callers who wait, and still retried
_RETRY_SECONDS = 2
_DELETING_SECONDS = 2  # finished records leave the log together. An erasure does not wait for this
_FETCH_BYTES = 1_000_000


def embedded_jobs(
    services: Services, log: EmbeddedLog, assistants: LocalAssistant
) -> list[Coroutine[Any, Any, None]]:
    """Each runs until it is cancelled."""
    stages = [job for stage in STAGES for job in EmbeddedRunner(stage, services, log).jobs()]
    prefills = _prefill(log.subscribe(PREFILLS), assistants)
    return [*stages, prefills, Sweeper(services).run(), assistants.sweep_forever()]


async def _prefill(prefills: asyncio.Queue[Event], assistants: LocalAssistant) -> None:
    while True:
        if isinstance(event := await prefills.get(), Prefill):
            assistants.prefill(event.key, event.block_id)


class EmbeddedRunner:
    """Feeds one stage. Turns come from the durable queue, and wake-ups from memory."""

    def __init__(self, stage: Stage, services: Services, log: EmbeddedLog) -> None:
        self._stage = stage
        self._services = services
        self._log = log
        self.can_read_again = stage.reads == TURNS
        self._loop = StageLoop(stage, services, self)

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        if self._stage.reads == TURNS:
            return [self._loop.run(), self._fetch_turns(), self._delete_finished()]
        return [self._loop.run(), self._fetch_wakes(self._log.subscribe(self._stage.reads))]

    async def read_again(self, partition: int, offsets: Sequence[int]) -> list[Record]:
        return await self._log.run(self._log.queue.get, offsets)

    def finished(self, offsets: Sequence[int]) -> None:
        if self._stage.reads == TURNS:
            self._log.finished.update(offsets)

    async def persist(self, work: Callable[[], Awaitable[T]]) -> T:
        """Nothing restarts this process, so a stage never gives up. Callers who wait hear of the outage."""
        services, name = self._services, self._stage.name
        failed = False
        while True:
            try:
                result = await retrying(name, work, services, _PATIENCE_SECONDS)
                break
            except MemstreamError as error:
                fault = error
            except Exception as error:
                if not failed:
                    logger.exception("the %s stage failed", name)
                fault = MemstreamError(f"the {name} stage failed with {cause_of(error)}")
            failed, services.faults[name] = True, fault
            services.progressed.notify()
            await report(services, name, str(fault))
            await asyncio.sleep(_RETRY_SECONDS)
        if failed:
            services.faults.pop(name, None)
            await report(services, name, None)
        return result

    async def _fetch_turns(self) -> None:
        log, fetched = self._log, 0
        while True:
            log.appended.clear()
            if self._loop.backlog.full():
                await self._loop.changed()
            elif fetched < (end := log.queue.end):
                fetch = partial(log.run, log.queue.fetch, fetched, _FETCH_BYTES)
                records = log.queue.hand_over(fetched) or await self.persist(fetch)
                fetched = records[-1].offset + 1 if records else end
                await self._loop.add(records, {0: fetched}, {0: log.queue.end})
            else:
                await log.appended.wait()

    async def _delete_finished(self) -> None:
        while True:
            while not self._log.finished:
                await self._loop.changed()
            await asyncio.sleep(_DELETING_SECONDS)
            await self.persist(self._log.delete_finished)

    async def _fetch_wakes(self, wakes: asyncio.Queue[Event]) -> None:
        for offset in itertools.count():
            await self._loop.add([Record(0, offset, 0.0, None, (await wakes.get()).encode())], {}, {})
