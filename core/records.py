"""What the record store holds about one space."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from memstream.core.time import Interval

_TITLE_CHARS = 120  # of a title, before each passage: more would drown the passage's own words
_DAY_SECONDS = 86_400
_CLOCK_ERROR_SECONDS = 2 * _DAY_SECONDS

Vectors = NDArray[np.float32]
"""One unit-length row for each text, or one such row alone."""

Role = Literal["user", "assistant", "system", "tool"]
TurnKind = Literal["turn", "document"]
ItemKind = Literal["turn", "fact", "episode", "scene", "block"]
Method = Literal["extractive", "generative"]
Operation = Literal["ADD", "UPDATE", "DELETE", "NONE"]

FactKind = Literal["fact", "foresight"]
FactOrigin = Literal["extractive", "generative", "repair", "user"]
FactStatus = Literal["current", "superseded", "repeated", "retracted"]

Voice = Literal["pasted", "recalled", "supposed", "joking"]
"""Why some words are not their writer's own claim. `recalled` is memstream's context, sent back."""

EpisodeState = Literal["open", "cut", "formed", "provisional", "committed"]
"""Open takes turns, cut awaits formation, formed awaits consolidation, provisional awaits self-evolution."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """The current revision of a turn or a document, verbatim."""

    id: str
    text: str
    said_at: datetime
    conversation: str = "default"
    speaker: str | None = None
    role: Role = "user"
    kind: TurnKind = "turn"
    is_fact: bool = False  # its text was written as one fact, so it joins no episode
    title: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    erase_at: float | None = None  # the `expires_at` that it was sent with
    revision: int = 0
    seq: int = 0  # of this revision
    position: int = 0  # the seq of its first revision: breaks ties between equal `said_at`
    salience: float = 0.0
    reasons: tuple[str, ...] = ()
    episode_id: str | None = None
    published_at: float = 0.0
    arrived_at: float = 0.0
    log: str = ""  # where this revision stood
    log_partition: int = 0
    log_offset: int = 0

    @property
    def who(self) -> str:
        """The participant that facts and profiles are filed under."""
        return self.speaker or self.role

    @property
    def label(self) -> str:
        return (self.title or "")[:_TITLE_CHARS] if self.kind == "document" else self.who

    @property
    def counts_from(self) -> datetime | None:
        """For a turn dated well after it was sent: a time before all that was said on that day, anywhere."""
        if not self.published_at or self.said_at.timestamp() < self.published_at + _CLOCK_ERROR_SECONDS:
            return None
        return datetime.fromtimestamp((self.published_at // _DAY_SECONDS - 1) * _DAY_SECONDS, UTC)

    def indexed_text(self, start: int = 0, end: int | None = None) -> str:
        passage = self.text[start:end]
        return f"{self.label}: {passage}" if self.label else passage


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """Text that a turn no longer has, or that arrived under a lower revision."""

    id: str
    turn_id: str
    revision: int
    text: str
    replaced_at: float
    log: str
    log_partition: int
    log_offset: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Anchors:
    """The conditions that an episode or a fact was formed in."""

    session: Interval | None = None
    participants: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """One checkable statement, with one value.

    A slot holds a fact with its repeats, its corrections and a model's edits of it. A thread runs across
    slots: it is the links from a fact to the later ones that end it, or may.
    """

    id: str
    text: str
    subject: str
    turn_ids: tuple[str, ...]
    lineage: tuple[str, ...]  # every turn that was read to make it, cited or not
    said_at: datetime
    event_time: Interval
    slot: str  # a digest
    value: str  # a digest: equal values in one slot repeat each other
    negated: bool = False  # says that `value` no longer holds
    attribute: str | None = None  # home, job, partner, likes and so on: what profiles are made from
    kind: FactKind = "fact"
    origin: FactOrigin = "extractive"
    anchors: Anchors = Anchors()
    salience: float = 0.5
    expires_at: datetime | None = None  # foresight only
    episode_id: str | None = None
    span: tuple[int, int] | None = None  # the characters of its one turn that state it
    position: int | None = None  # its turn's. None for a fact of stored format 1, which ends no thread
    counts_from: datetime | None = None  # takes the place of a `said_at` that lay in the future
    signature: str = ""  # what the judge compares
    signature_version: int = 0
    # Its thread, and its standing, which the ledger derives from its thread and its slot:
    ended_by: str | None = None  # the first later fact that the judge is sure ends it
    doubted_by: str | None = None  # failing that, the last one that may
    status: FactStatus = "current"
    superseded_by: str | None = None
    valid_until: datetime | None = None
    repeats: str | None = None
    steered_at: datetime | None = None  # when a user corrected or retracted it, or wrote it as a correction
    pinned_at: datetime | None = None  # when a user pinned it
    confirmed_end: str | None = None  # the later fact that a user said ends it
    rejected_ends: tuple[str, ...] = ()  # the slots of the later facts that a user said do not
    prune_at: float | None = None
    pruned: bool = False

    @property
    def moment(self) -> datetime:
        """When it counts as said."""
        return self.counts_from or self.said_at

    @property
    def pinned(self) -> bool:
        return self.pinned_at is not None

    @property
    def written(self) -> bool:
        """A user wrote it directly: it is the whole of a turn of its own."""
        return self.origin == "user" and self.span is not None

    @property
    def held_by_user(self) -> bool:
        """A user wrote it or had a word on it, so forming its turns again leaves it alone."""
        return self.origin == "user" or self.steered_at is not None or self.pinned or self.has_verdict

    @property
    def has_verdict(self) -> bool:
        """A user confirmed or rejected a replacement of it."""
        return bool(self.confirmed_end or self.rejected_ends)

    @property
    def is_correction(self) -> bool:
        """A user wrote it in place of another fact, whose turns it cites."""
        return self.origin == "user" and self.span is None


@dataclass(frozen=True, slots=True)
class Borrowed:
    """Characters `start` to `end` of a turn are not its writer's own sincere words."""

    turn_id: str
    start: int
    end: int
    voice: Voice


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """One entry of a fact's history."""

    id: str
    fact_id: str
    operation: Operation
    reason: str
    cause_id: str | None = None  # the fact that brought it about
    lineage: tuple[str, ...] = ()
    at: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """What formation made of an episode. It is stored before consolidation uses it."""

    narrative: str
    anchors: Anchors
    event_time: Interval
    facts: tuple[Fact, ...]
    method: Method = "extractive"
    dropped: int = 0  # facts that cited no real turn
    borrowed: tuple[Borrowed, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    id: str
    conversation: str
    session_id: str
    turn_ids: tuple[str, ...]
    said: Interval  # from its first turn to its last
    first_seq: int
    state: EpisodeState = "open"
    revision: int = 0  # moves whenever its inputs do, so that work on older inputs is thrown away
    cut_reason: str | None = None
    narrative: str = ""
    anchors: Anchors = Anchors()
    event_time: Interval | None = None
    method: Method = "extractive"
    borrowed: tuple[Borrowed, ...] = ()
    draft: Draft | None = None
    scene_id: str | None = None
    failure: str | None = None  # why a model's work on it is to be tried again
    attempts: int = 0
    due_at: float | None = None  # the idle cut while it is open, and after that the next retry


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    id: str
    size: int
    said: Interval
    summary: str
    topics: dict[str, int]
    participants: tuple[str, ...]
    weight: float  # length of the sum of its episodes' vectors, so that the centroid can be extended
    last_seq: int


@dataclass(frozen=True, slots=True)
class Span:
    """Characters `start` to `end` of a turn's text."""

    turn_id: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Block:
    """Raw turns in order. Under one id it only grows: an edit or an erasure gives it a new id."""

    id: str
    number: int
    spans: tuple[Span, ...]
    tokens: int
    sealed: bool = False
    summary: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Embedding:
    """An item's vector. A long turn has one for each passage, `start` to `end`."""

    kind: ItemKind
    item_id: str
    vector: Vectors
    start: int = 0
    end: int = 0


ChangeAction = Literal["added", "updated", "superseded", "pruned", "withdrawn", "erased"]


@dataclass(frozen=True, slots=True)
class Change:
    """One line of a space's journal: ids and a reason code, never text."""

    kind: ItemKind
    id: str
    action: ChangeAction
    reason: str = ""
