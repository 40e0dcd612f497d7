"""What callers get back. The same fields appear in Python, in `--json`, over HTTP and on Kafka."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from memstream.core.records import (
    Anchors,
    EpisodeState,
    Fact,
    FactKind,
    FactOrigin,
    FactStatus,
    Method,
    Operation,
    Role,
    Turn,
    TurnKind,
)
from memstream.core.time import Interval, utc_now

Offsets = dict[Annotated[int, Field(ge=0, lt=2**31)], Annotated[int, Field(ge=0, lt=2**63)]]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class LeftOut(Result):
    """Something that was given to `add`, and is not kept."""

    item: int = Field(description="Its message's place among those given, from 1.")
    reason: str


class Receipt(Result):
    """Where a write stands in the log. Pass it as `after=` to read that write."""

    log: str = Field(max_length=256, description="On Kafka, the name of the turns topic.")
    offsets: Offsets = Field(description="For each partition, the offset of the last record written.")
    first_offsets: Offsets = Field({}, description="The same for the first record, to report refusals.")
    turn_ids: list[str] = []
    space_key: str | None = Field(
        None,
        pattern="^[0-9a-f]{32}$",
        description="A hash of the tenant and the space, so that a wait need not name the space.",
    )
    left_out: list[LeftOut] = Field([], description="Messages, parts and fields that were not kept.")
    redacted: list[str] = Field([], description="The turns that `redact_secrets` took something out of.")


class TurnInfo(Result):
    turn_id: str
    text: str
    speaker: str | None
    said_at: datetime | None = Field(description="None for a document.")
    role: Role = "user"
    conversation: str = "default"
    kind: TurnKind = "turn"
    title: str | None = None
    metadata: dict[str, Any] = {}
    revision: int = 0
    is_fact: bool = Field(False, description="Its text was written as one fact.")
    expires_at: datetime | None = Field(None, description="When it is erased, if it was sent with a time.")

    @classmethod
    def of(cls, turn: Turn, **more: Any) -> Self:
        fields = {
            "turn_id": turn.id,
            "text": turn.text,
            "speaker": turn.speaker,
            "said_at": None if turn.kind == "document" else turn.said_at,
            "role": turn.role,
            "conversation": turn.conversation,
            "kind": turn.kind,
            "title": turn.title,
            "metadata": turn.metadata,
            "revision": turn.revision,
            "is_fact": turn.is_fact,
            "expires_at": None if turn.erase_at is None else datetime.fromtimestamp(turn.erase_at, UTC),
        }
        return cls(**fields | more)


MarkKind = Literal[
    "superseded", "doubted", "expired", "retracted", "corrected", "pasted", "recalled", "supposed", "joking"
]


class Mark(Result):
    """Some words of a turn that should not be taken as true of its speaker now. More kinds may be added."""

    kind: MarkKind
    text: str = Field(description="The words. For a fact that has no place in its turn, the fact's text.")
    fact_id: str | None = None


class Evidence(TurnInfo):
    score: float = 0.0
    relevance: float = Field(0.0, description="0 to 1, and comparable between questions.")
    excerpt: bool = Field(False, description="True when `text` is the matching part of a longer turn.")
    quote: str | None = Field(None, description="In an answer, the supporting words, as found in the turn.")
    signals: dict[str, float] | None = None
    marks: list[Mark] = Field([], description="What in the turn no longer holds, or is not the speaker's.")
    correction_id: str | None = Field(
        None, description="In an answer, set when `text` is the user's correction of what the turn said."
    )
    space: str | None = Field(None, description="In a recall over a list of spaces, the one that holds it.")


class FactInfo(Result):
    id: str
    text: str
    subject: str
    turn_ids: list[str]
    said_at: datetime
    event_time: Interval
    status: FactStatus = "current"
    superseded_by: str | None = None
    valid_until: datetime | None = None
    kind: FactKind = "fact"
    expires_at: datetime | None = None
    attribute: str | None = None
    origin: FactOrigin = "extractive"
    anchors: Anchors = Anchors()
    pruned: bool = False
    steered_at: datetime | None = Field(None, description="The time of its correction or retraction.")
    pinned: bool = False
    written: bool = Field(False, description="Of origin `user`, and not a correction.")
    score: float = 0.0
    expired: bool = Field(False, description="`expires_at` has passed. `status` does not change for that.")
    may_be_replaced_by: str | None = Field(
        None, description="For a current fact, a later one that may replace it. Both stand."
    )
    space: str | None = Field(None, description="In a recall over a list of spaces, the one that holds it.")

    @classmethod
    def of(cls, fact: Fact, now: datetime | None = None, **more: Any) -> Self:
        standing = {
            "expired": bool(fact.expires_at and fact.expires_at < (now or utc_now())),
            "may_be_replaced_by": fact.ended_by or fact.doubted_by if fact.status == "current" else None,
        }
        own = {name: getattr(fact, name) for name in _FROM_THE_FACT}
        return cls.model_validate(own | standing | more)

    @property
    def is_correction(self) -> bool:
        return self.origin == "user" and not self.written


_FROM_THE_FACT = tuple(name for name in FactInfo.model_fields if hasattr(Fact, name))


class Recollection(Result):
    evidence: list[Evidence] = []
    facts: list[FactInfo] = []
    context: str = ""
    context_tokens: int = 0
    partial: bool = False
    pending_turns: int = Field(0, description="Turns that are searchable, and whose facts are yet to come.")
    notes: list[str] = Field([], description="Why the result is empty, partial or shortened.")
    timings: dict[str, float] = Field({}, description="Seconds in each phase.")


class Answer(Result):
    text: str
    evidence: list[Evidence] = []
    abstained: bool = False
    confidence: float | None = Field(
        None,
        description="The small reader's chance of being right. With `abstained`, that of the answer that it "
        "held back. None if it found none, or if something else wrote the answer.",
    )
    partial: bool = False
    blocks_read: list[str] = []
    missing_blocks: list[str] = []
    notes: list[str] = []
    timings: dict[str, float] = {}


class ChatReply(Result):
    text: str
    evidence: list[Evidence] = Field([], description="The remembered turns that the reply could draw on.")
    saved: list[str] = Field([], description="Ids of the turns that this exchange stored.")
    notes: list[str] = []


class Conflict(Result):
    """Facts about one thing that disagree, oldest first."""

    attribute: str
    facts: list[FactInfo]
    resolved: bool


class Profile(Result):
    participant: str
    traits: list[FactInfo] = []
    states: list[FactInfo] = []
    conflicts: list[Conflict] = []
    scene_ids: list[str] = []
    pending: bool = Field(False, description="The space has turns whose facts are yet to come.")


class Profiles(Result):
    profiles: list[Profile] = []


class ProfileText(Result):
    """What holds now, ready for a system prompt. As a string, it is its `text`."""

    text: str = ""
    tokens: int = 0
    facts: list[FactInfo] = Field([], description="Those that `text` shows, in its order.")
    left_out: int = Field(0, description="Facts that did not fit in `max_tokens`.")

    def __str__(self) -> str:
        return self.text


class EpisodeInfo(Result):
    id: str
    conversation: str
    turn_ids: list[str]
    said: Interval
    state: EpisodeState
    narrative: str
    event_time: Interval | None
    anchors: Anchors
    method: Method
    cut_reason: str | None
    scene_id: str | None
    failure: str | None


class SceneInfo(Result):
    id: str
    summary: str
    size: int
    said: Interval
    participants: list[str]


MemoryKind = Literal["fact", "episode", "scene", "turn"]


class Page(Result):
    items: list[FactInfo | EpisodeInfo | SceneInfo | TurnInfo] = []
    next_cursor: str | None = None


class SpaceInfo(Result):
    name: str
    turns: int
    facts: int = Field(description="Those that are current.")
    last_activity: datetime | None = Field(description="When a turn was last added or edited.")


class SpacePage(Result):
    items: list[SpaceInfo] = []
    next_cursor: str | None = None


class EditInfo(Result):
    fact_id: str
    operation: Operation
    reason: str
    cause_id: str | None
    at: datetime


class History(Result):
    """Every fact about the same thing, oldest first, and the edits between them."""

    facts: list[FactInfo]
    edits: list[EditInfo]


class Explanation(Result):
    id: str
    kind: Literal["turn", "fact"]
    reasons: list[str]
    salience: float
    turns: list[TurnInfo]
    earlier_texts: list[str] = []
    facts: list[FactInfo] = []
    edits: list[EditInfo] = []
    episodes: list[EpisodeInfo] = []
    scenes: list[SceneInfo] = []
    block_ids: list[str] = []


class Export(Result):
    """A whole space as plain JSON. `memstream ingest` reads it back."""

    memstream_export: Literal[1] = 1
    tenant: str
    space: str
    turns: list[TurnInfo]
    facts: list[FactInfo]
    episodes: list[EpisodeInfo]
    scenes: list[SceneInfo]


class Erasure(Result):
    """The receipt of a `forget`. Until `done`, pass it to `wait`."""

    id: str
    done: bool = False
    turns: int = 0
    facts: int = 0
    completed_at: datetime | None = None
    log_expires_at: datetime | None = Field(None, description="When the last copy in Kafka expires.")
    dry_run: bool = Field(False, description="Nothing was erased: the counts are of what would be.")
    turn_ids: list[str] = Field([], description="In a dry run, up to 1,000 of the turns that would go.")
    fact_ids: list[str] = Field([], description="In a dry run, up to 1,000 of the facts that would go.")


class Status(Result):
    """Counts for one space, or summed over a tenant."""

    spaces: list[str] = []
    turns: int = 0
    episodes: int = 0
    facts: int = 0
    scenes: int = 0
    blocks: int = 0
    backlog_turns: int = Field(0, description="In the log, and not yet searchable.")
    backlog_bytes: int = Field(0, description="Their size, with that of the commands among them.")
    pending_turns: int = Field(0, description="Not yet in an episode: the backlog, and searchable ones.")
    pending_episodes: int = 0
    failures: dict[str, int] = Field({}, description="Episodes that await a model's retry, by cause.")
    outages: dict[str, str] = Field({}, description="Stages that are retrying a store or the broker.")
    parked: dict[str, str] = Field(
        {}, description="Spaces whose later work failed and waits, with the cause."
    )
    dead_letters: int = 0
    counters: dict[str, int] = Field({}, description="Dropped facts, probes and repairs.")
    embedder: str = ""
