"""The records that one stage has fetched and not finished."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from memstream.streams.log import Record

# How far each partition is read ahead. A live turn can overtake this much of a backfill; past it the
# partition is paused, so memory is bounded whatever the lag.
WINDOW_BYTES = 32_000_000
_RECORD_OVERHEAD = 400  # bytes of Python objects around a record
# A batch's time follows its text, and a turn that arrives waits for the batch in progress.
BATCH_BYTES = 96_000


def _size(record: Record) -> int:
    return len(record.value) + _RECORD_OVERHEAD


@dataclass(slots=True)
class _Partition:
    fetched: int  # every record below this offset has been added
    unfinished: deque[int] = field(default_factory=deque)  # offsets, from the oldest unfinished one
    overtaken: set[int] = field(default_factory=set)  # those of them that are finished
    size: int = 0


class Backlog:
    """Hands out each key's records in order, and keys in turn, so no space waits for another's backfill.

    An offset is settled once every record below it is finished. Only settled offsets are acknowledged.
    """

    def __init__(self) -> None:
        self._partitions: dict[int, _Partition] = {}
        self._lanes: dict[tuple[int, bytes | None], deque[Record]] = {}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, record: Record) -> None:
        partition = self._partitions.setdefault(record.partition, _Partition(record.offset))
        if record.offset >= partition.fetched:
            partition.fetched = record.offset + 1
            partition.unfinished.append(record.offset)
            partition.size += _size(record)
            self._lanes.setdefault((record.partition, record.key), deque()).append(record)

    def reach(self, partition: int, position: int) -> None:
        """Every record below `position` has been added. A transaction's marker is an offset with none."""
        state = self._partitions.setdefault(partition, _Partition(position))
        state.fetched = max(state.fetched, position)

    def take(self, limit: int) -> list[Record]:
        """One batch at a time: `finish` it before taking another."""
        batch: list[Record] = []
        size = 0
        # Runs of one space are cheaper to store than single records, so lanes give a share each.
        share = max(16, limit // max(1, len(self._lanes)))
        while self._lanes and len(batch) < limit and size < BATCH_BYTES:
            key = next(iter(self._lanes))
            lane = self._lanes.pop(key)
            for _ in range(min(share, len(lane), limit - len(batch))):
                batch.append(lane.popleft())
                size += len(batch[-1].value)
                if size >= BATCH_BYTES:
                    break
            if lane:
                self._lanes[key] = lane
        return sorted(batch, key=lambda record: (record.partition, record.offset))

    def finish(self, batch: list[Record]) -> None:
        for record in batch:
            partition = self._partitions[record.partition]
            partition.overtaken.add(record.offset)
            partition.size -= _size(record)
            while partition.unfinished and partition.unfinished[0] in partition.overtaken:
                partition.overtaken.remove(partition.unfinished.popleft())

    def settled(self, finishing: Iterable[Record] = ()) -> dict[int, int]:
        """Each partition's first unfinished offset, once the records in `finishing` are finished too."""
        batch = {(record.partition, record.offset) for record in finishing}
        return {
            number: next(
                (at for at in state.unfinished if at not in state.overtaken and (number, at) not in batch),
                state.fetched,
            )
            for number, state in self._partitions.items()
        }

    def full(self) -> set[int]:
        return {number for number, partition in self._partitions.items() if partition.size >= WINDOW_BYTES}
