"""What a search finds, before it is packed."""

from dataclasses import dataclass, field

from memstream.core.records import Turn
from memstream.core.results import FactInfo


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    turn: Turn
    start: int  # of its best passage
    end: int
    rank: int
    score: float
    signals: dict[str, float]
    relevance: float
    outdated: bool = False


@dataclass(slots=True)
class Found:
    hits: list[Hit] = field(default_factory=list)
    facts: list[FactInfo] = field(default_factory=list)
    terms: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    partial: bool = False
