"""Moments and intervals."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

Precision = Literal["mention", "minute", "day", "week", "month", "season", "year", "span"]


@dataclass(frozen=True, slots=True)
class Interval:
    """A stretch of time in the speaker's offset, both ends included.

    Precision `mention` means that no time was named: the interval is the moment of speaking.
    """

    start: datetime
    end: datetime
    precision: Precision

    @classmethod
    def mentioned_at(cls, moment: datetime) -> "Interval":
        return cls(moment, moment, "mention")

    def overlaps(self, other: "Interval") -> bool:
        return self.start <= other.end and other.start <= self.end


def utc_now() -> datetime:
    return datetime.now(UTC)


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Reads a time that has no offset in `zone`, and leaves any other as it is."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
