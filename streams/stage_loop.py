"""Takes one stage through its backlog, a batch at a time, as both runners do it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Protocol, TypeVar, get_args

from memstream.core.ids import new_id
from memstream.monitoring import metrics
from memstream.storage.watermarks import BacklogReport
from memstream.streams.backlog import LIVE_WEIGHT, Backlog, Batch, Pace
from memstream.streams.log import Record
from memstream.streams.services import Services
from memstream.streams.signals import ProgressSignal
from memstream.streams.stages import claim_reader, processor_for
from memstream.streams.topology import TURNS, Stage

logger = logging.getLogger(__name__)
T = TypeVar("T")

_RECORDS_AT_ONCE = 128  # are added to the backlog before other tasks get the event loop
_REPORT_SECONDS = 0.1  # a live turn is done sooner than this, and is never reported as waiting


class Source(Protocol):
    """What a runner knows about its topic."""

    can_read_again: bool

    async def read_again(self, partition: int, offsets: Sequence[int]) -> list[Record]:
        """Those of these records that the topic still holds."""

    def finished(self, offsets: Sequence[int]) -> None:
        """These records have had their effect on the stores."""

    async def persist(self, work: Callable[[], Awaitable[T]]) -> T:
        """Does some work in spite of outages, or raises once the runner gives up."""


class StageLoop:
    def __init__(self, stage: Stage, services: Services, source: Source) -> None:
        self._stage = stage
        self._services = services
        self._source = source
        self._processor = processor_for(stage.name, services)
        self._claim_of = claim_reader(stage.name)
        self._is_first = stage.reads == TURNS
        self._changed = ProgressSignal()
        self._reporting = asyncio.Lock()
        self._stopping = False
        self._began: dict[Pace | None, float] = {}  # when each worker took its batch
        self._unpublished: list[Batch] = []
        self._ends: Mapping[int, int] = {}
        self.start_over()
        metrics.SINCE_PROGRESS.labels(stage.name).set_function(self._seconds_since_progress)

    def start_over(self) -> None:
        """Forgets what was fetched. A batch in progress goes on, which the record store allows."""
        self.backlog = Backlog(self._source.can_read_again)
        self._reader, self._reported = new_id(), BacklogReport({}, {})
        self._measure()

    async def add(
        self, records: Sequence[Record], positions: Mapping[int, int], ends: Mapping[int, int]
    ) -> None:
        """Every record below `positions` is among these or earlier ones. The topic reaches to `ends`."""
        backlog = self.backlog
        for count, record in enumerate(records, 1):
            backlog.add(record, self._claim_of(record))
            if count % _RECORDS_AT_ONCE == 0:
                await asyncio.sleep(0)
        for partition, position in positions.items():
            backlog.reach(partition, position)
        self._ends = ends
        self._notify()

    async def run(self) -> None:
        """Until `stop`."""
        jobs = [*map(self._work, get_args(Pace)), self._report_often()] if self._is_first else [self._work()]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def stop(self) -> None:
        self._stopping = True
        self._notify()

    def acknowledged(self) -> dict[int, int]:
        """Below these offsets, every record is finished and its outcome published."""
        offsets = self.backlog.settled()
        for batch in self._unpublished:
            for lane, (first, *_) in batch.items():
                if lane.partition in offsets:
                    offsets[lane.partition] = min(offsets[lane.partition], first.offset)
        return offsets

    async def changed(self) -> None:
        """Returns when records are added or finished."""
        await self._changed.next.wait()

    async def _work(self, pace: Pace | None = None) -> None:
        while not self._stopping:
            backlog = self.backlog
            if batch := backlog.take(pace, self._stage.spaces_at_once):
                self._began[pace] = time.monotonic()
                await self._step(backlog, batch)
                del self._began[pace]
            else:
                await self.changed()

    async def _step(self, backlog: Backlog, batch: Batch) -> None:
        """The stores, then the progress that receipts wait for, then the next topic, then acknowledgement."""
        persist = self._source.persist
        records = await persist(partial(self._records_of, backlog, batch))
        outcome = await persist(partial(self._processor.process, records))
        self._unpublished.append(batch)
        if outcome.unfinished:
            backlog.put_back(batch)
        else:
            backlog.finish(batch)
            self._source.finished([entry.offset for entries in batch.values() for entry in entries])
            metrics.RECORDS.labels(self._stage.name).inc(len(records))
        if self._is_first:
            for lane in batch:
                self._services.backfill.note(lane.space, goes_on=lane.weight > LIVE_WEIGHT)
            await persist(self._report)
        await persist(partial(self._services.log.publish, outcome.messages))
        self._unpublished.remove(batch)
        self._notify()

    async def _records_of(self, backlog: Backlog, batch: Batch) -> list[Record]:
        entries = sorted((e for some in batch.values() for e in some), key=lambda e: (e.partition, e.offset))
        for partition in {entry.partition for entry in entries if not entry.record}:
            wanted = {e.offset: e for e in entries if e.partition == partition and not e.record}
            for record in await self._source.read_again(partition, list(wanted)):
                backlog.hold(wanted[record.offset], record)
        if (expired := sum(not entry.record for entry in entries)) and self._is_first:
            metrics.EXPIRED_RECORDS.inc(expired)
            logger.error("%d records expired before they were stored", expired)
        return [entry.record for entry in entries if entry.record]

    async def _report_often(self) -> None:
        """So that the backlog shows while a slice is under way, and offsets with no record are passed."""
        while not self._stopping:
            if self.backlog.report() == self._reported:
                await self.changed()
            reported = self._reported
            await asyncio.sleep(_REPORT_SECONDS)
            if self._reported is reported:  # otherwise a batch has just ended, and reported for itself
                await self._source.persist(self._report)

    async def _report(self) -> None:
        services = self._services
        async with self._reporting:
            reader, before, now = self._reader, self._reported, self.backlog.report()
            if now == before:
                return
            # If this fails it may still have been stored, so the next report must not build on either.
            self._reader, self._reported = (retry := new_id()), BacklogReport({}, {})
            await services.in_thread(services.store.progress.report, services.log.id, reader, before, now)
            if self._reader == retry:
                self._reader, self._reported = reader, now
        services.read_to = {partition: mark.read_to for partition, mark in now.marks.items()}
        services.progressed.notify()

    def _notify(self) -> None:
        self._measure()
        self._changed.notify()

    def _measure(self) -> None:
        fetched = self.backlog.fetched()
        unread = sum(max(0, self._ends.get(partition, 0) - at) for partition, at in fetched.items())
        metrics.CONSUMER_LAG.labels(self._stage.name).set(self.backlog.records + unread)
        metrics.BACKLOG_BYTES.labels(self._stage.name).set(self.backlog.size)

    def _seconds_since_progress(self) -> float:
        now = time.monotonic()
        return now - min(list(self._began.values()), default=now)
