"""Work that no record starts: waiting commands, due times, lost wake-ups and pruning. Any number may run."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from memstream.core.errors import MemstreamError
from memstream.monitoring import metrics
from memstream.storage.commands import Command, CommandRows
from memstream.storage.space import Space
from memstream.streams.erasures import Erasures
from memstream.streams.events import Wake
from memstream.streams.log import Message
from memstream.streams.outbox import Outbox
from memstream.streams.retention import Retention
from memstream.streams.services import Services
from memstream.streams.signals import wait_for
from memstream.streams.stages.commands import passed_commands
from memstream.streams.stages.parking import Parking
from memstream.streams.topology import SCORED

logger = logging.getLogger(__name__)

# A caller may still wait for a command for this long, and a stalled worker may still hold an erased record.
COMMANDS_KEPT_SECONDS = 7 * 86_400
_SWEEPS_PER_PRUNING = 720
_SWEEPS_PER_ADOPTION = 6
_PUBLISHING_SECONDS = 0.5
_RETRY_SECONDS = 1


class Sweeper:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store
        self._log = services.log
        self._erasures = Erasures(services)
        self._outbox = Outbox(services)
        self._retention = Retention(services)
        self._awaited: tuple[float, dict[int, int]] | None = None  # the log's ends at some moment
        self._read = (0.0, dict[int, int]())  # the latest of those that the first stage has read

    async def run(self) -> None:
        sweep = self._services.settings.sweep_seconds
        await asyncio.gather(
            self._repeat(self._flushes, sweep, for_commands=True),
            self._repeat(self._erasures.finish, sweep, for_commands=True),
            self._repeat(self._look_for_commands, sweep),
            self._repeat(self._expire, sweep),
            self._repeat(self._tick, sweep),
            self._repeat(self._outbox.publish, min(sweep, _PUBLISHING_SECONDS)),
            self._repeat(self._outbox.adopt, _SWEEPS_PER_ADOPTION * sweep),
            self._repeat(self._prune, _SWEEPS_PER_PRUNING * sweep),
        )

    async def _repeat(
        self, job: Callable[[], Awaitable[None]], seconds: float, for_commands: bool = False
    ) -> None:
        """A job for commands runs at each step of progress too, but only while a command waits."""
        services = self._services
        while True:
            signal = services.progressed.next if for_commands else asyncio.Event()
            try:
                if services.commands_wait or not for_commands:
                    await job()
            except Exception as error:
                known = isinstance(error, MemstreamError)
                logger.warning("a sweep failed, and will be tried again", exc_info=not known)
                await asyncio.sleep(min(seconds, _RETRY_SECONDS))
            else:
                await wait_for(signal, seconds)

    async def _look_for_commands(self) -> None:
        if await self._parked_commands():
            self._services.progressed.notify()

    async def _parked_commands(self) -> list[Command]:
        services, before = self._services, self._services.commands_accepted
        parked = await services.in_thread(self._store.parked_commands)
        services.commands_wait = bool(parked) or services.commands_accepted != before
        return parked

    async def _expire(self) -> None:
        """Turns may expire all day long, so their erasures leave the store its rest after each scrubbing."""
        await asyncio.sleep(self._erasures.rested_at - time.monotonic())
        await self._retention.sweep()

    async def _flushes(self) -> None:
        if not any(command.kind == "flush" for command in await self._parked_commands()):
            return
        if flushes := await self._services.in_thread(self._release_flushes):
            await self._wake(Wake(key=str(flush.space), tenant=flush.tenant) for flush in flushes)
            self._services.progressed.notify()

    def _release_flushes(self) -> list[Command]:
        if not (flushes := passed_commands(self._services, "flush")):
            return []
        parking = Parking(self._services, "flush")
        return [flush for flush in flushes if parking.run(str(flush.space), partial(_release, flush))]

    async def _tick(self) -> None:
        services, progress = self._services, self._store.progress
        work = await services.in_thread(progress.work, time.time(), self._store.generation)
        metrics.PARKED_SPACES.set(len(work.parked))
        if work.due:
            await self._wake_the_due(work.due)
        await self._wake(Wake(key=key) for key in work.unfinished - work.due)

    async def _wake_the_due(self, due: set[str]) -> None:
        """A space's idleness is not measured while it lags: its next turn may be waiting in the log."""
        services, progress = self._services, self._store.progress
        for _ in range(2):  # the ends of an earlier sweep, and then the present ones
            self._awaited = self._awaited or (time.time(), await self._log.end_offsets())
            frontier = await services.in_thread(progress.frontier, self._log.id)
            if not frontier.has_read(self._awaited[1]):
                break
            self._read, self._awaited = self._awaited, None
        moment, ends = self._read
        await self._wake(Wake(key=key, idle_before=moment * frontier.has_passed(ends, key)) for key in due)

    async def _prune(self) -> None:
        await self._services.in_thread(self._prune_below, await self._log.oldest_offsets())

    def _prune_below(self, oldest: dict[int, int]) -> None:
        """What the log no longer holds cannot be read again, so nothing need guard against it."""
        log, now = self._log.id, time.time()
        with self._store.commands(write=True) as commands:
            old = commands.done_before(log, now - COMMANDS_KEPT_SECONDS)
            commands.delete([c for c in old if all(oldest.get(p, 0) >= end for p, end in c.ends.items())])
        with self._store.dead_letters(write=True) as letters:
            letters.prune(log, oldest, now - self._services.settings.dead_letter_days * 86_400)

    async def _wake(self, wakes: Iterable[Wake]) -> None:
        await self._log.publish([Message(SCORED, wake.key, wake) for wake in wakes])


def _release(flush: Command, space: Space) -> bool:
    with space.read() as session:
        written = session.state.seq > 0
    if written:
        # Under the space's lock, so that the episode stage's cursor is not yet past this `seq`.
        with space.write() as session:
            session.commands.move(flush, "ready", seq=session.state.seq)
    else:
        with space.database.writing() as connection:
            CommandRows(connection).move(flush, "done")
    return True
