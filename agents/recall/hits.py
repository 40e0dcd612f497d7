"""What a search finds, before it is packed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from memstream.agents.recall.cache.columns import Scores
from memstream.core.records import Turn
from memstream.core.results import FactInfo, Mark

_SHOWN_FROM = 1e-9

StandingKind = Literal["pinned", "instruction", "standing"]


@dataclass(slots=True, kw_only=True)
class Hit:
    """One scored turn. It holds its own data, so a model can read it after the view's lock is released."""

    turn: Turn
    previous: Turn | None
    start: int  # of its best passage
    end: int
    score: float
    relevance: float
    marks: tuple[Mark, ...]
    names: tuple[str, ...]  # of the first search's signals
    values: Scores  # of each of those, before its weight
    weights: Mapping[str, float]
    statements: tuple[
        tuple[int, int, float], ...
    ] = ()  # where each fact is stated, and its match from 0 to 1
    later_words: tuple[FactInfo, ...] = ()  # the newest facts of the threads that this turn's facts are in
    factor: float = 1.0
    later: dict[str, float] = field(default_factory=dict)  # what later steps added
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def passage(self) -> str:
        return self.turn.indexed_text(self.start, self.end)

    def signal(self, name: str) -> float:
        """One of the first search's, before its weight."""
        return float(self.values[self.names.index(name)]) if name in self.names else 0.0

    def add(self, signal: str, amount: float) -> None:
        self.score += amount
        self.later[signal] = self.later.get(signal, 0.0) + amount

    def scale(self, factor: float) -> None:
        self.score *= factor
        self.factor *= factor
        self.later = {signal: amount * factor for signal, amount in self.later.items()}

    def parts(self) -> dict[str, float]:
        """They sum to the score."""
        values = zip(self.names, self.values.tolist(), strict=True)
        parts = {name: value * self.weights[name] * self.factor for name, value in values} | self.later
        return {signal: amount for signal, amount in parts.items() if abs(amount) > _SHOWN_FROM}


@dataclass(frozen=True, slots=True)
class Standing:
    kind: StandingKind
    fact: FactInfo


@dataclass(slots=True)
class Found:
    hits: list[Hit] = field(default_factory=list)
    facts: list[FactInfo] = field(default_factory=list)
    standing: list[Standing] = field(default_factory=list)
    rarity: dict[str, float] = field(default_factory=dict)  # of each of the question's terms
    among_people: bool = False
    notes: list[str] = field(default_factory=list)
    partial: bool = False
    pending_turns: int = 0
    # A turn that was replaced, and the turn that replaced it, by the time that the question asks about:
    replaced: dict[str, str] = field(default_factory=dict)
    reached: set[str] = field(default_factory=set)  # turns that a second hop led to

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(self.rarity)

    def shortlist(self, size: int) -> list[Hit]:
        return [hit for rank, hit in enumerate(self.hits) if rank < size or hit.turn.id in self.reached]

    def sort(self) -> None:
        self.hits.sort(key=lambda hit: -hit.score)
