"""What processors and runners know of each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from memstream.streams.events import Event


@dataclass(frozen=True, slots=True)
class Message:
    """An event on its way to a topic. The topic's name has no prefix."""

    topic: str
    key: str
    event: Event


@dataclass(frozen=True, slots=True)
class Record:
    """What a topic holds, as received: the value may be anything."""

    partition: int
    offset: int
    timestamp: float  # epoch seconds
    key: bytes | None
    value: bytes


class Log(Protocol):
    """The embedded queue, or Kafka. An outage raises `Unavailable`."""

    @property
    def id(self) -> str:
        """Names the log that offsets belong to. On Kafka, the full name of the turns topic."""

    async def publish(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        """Returns each message's partition and offset, once all are durable, in order for each key."""

    async def end_offsets(self) -> dict[int, int]:
        """The next offset of every partition of the turns topic."""

    async def oldest_offsets(self) -> dict[int, int]:
        """The first offset that each partition of the turns topic still holds."""

    async def expire(self) -> datetime | None:
        """Removes processed turns if it can. If not, says when the last copy will be gone."""


@dataclass(slots=True)
class Outcome:
    """A runner publishes `messages`, waits for delivery, and then acknowledges."""

    messages: list[Message] = field(default_factory=list)
    unfinished: bool = False  # only a slice of the work was done, so the same record is to be given again


class Processor(Protocol):
    async def process(self, records: Sequence[Record]) -> Outcome:
        """Idempotent. It raises only for an outage, after which the same records are given again."""
