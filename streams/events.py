"""The events of the write path, as plain JSON. A field is only ever added, and unknown fields are ignored."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator
from pydantic_core import from_json

from memstream.core import limits
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.fields import Moment, Name, Names, Text, refusing
from memstream.core.ids import DEFAULT_TENANT, selector
from memstream.core.inputs import NewTurn
from memstream.core.records import Change
from memstream.core.results import Offsets

SCHEMA_VERSION = 1
T = TypeVar("T")

Ends = Annotated[
    Offsets | None,
    Field(description="The end offset of each partition when it was sent. Unset, when it is processed."),
]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    schema_version: Literal[1] = 1

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Addressed(Event):
    tenant: Name = DEFAULT_TENANT

    def encode(self) -> bytes:
        # A worker that requires a tenant must be able to tell that none was named.
        return self.model_dump_json(exclude={"tenant"} - self.model_fields_set).encode()

    def check_tenant(self, required: bool) -> None:
        if required and "tenant" not in self.model_fields_set:
            raise InvalidInput("tenant: is missing, and the setting require_tenant is on: name one")


class TurnEvent(NewTurn, Addressed):
    """A turn or a document, on `turns`."""

    type: Literal["turn"] = "turn"
    space: Name
    undated: bool = Field(
        False, description="`said_at` is only when it was sent, so an edit keeps the old one."
    )


class Flush(Addressed):
    """Closes a space's open episodes. It is done when they are consolidated."""

    type: Literal["flush"] = "flush"
    id: Name
    space: Name
    ends: Ends = None
    form_again: bool = Field(False, description="Form every episode of the space again from its turns.")


class Expiry(BaseModel):
    """Selects the turns whose time is up, as they stand when the erasure reaches them. In epoch seconds."""

    now: float = Field(ge=0, lt=2**37, description="A turn whose `expires_at` is not after this is erased.")
    oldest_kept: float | None = Field(
        None, gt=-(2**34), lt=2**37, description="So is an older turn with no `expires_at`."
    )


class Forget(Addressed):
    """Erases turns, a conversation or a space. With `everything` and no space, the whole tenant."""

    type: Literal["forget"] = "forget"
    id: Name
    space: Name | None
    turn_ids: Names | None = None
    turn_digests: list[Annotated[str, Field(pattern="^[0-9a-f]{24}$")]] | None = Field(
        None,
        max_length=limits.MAX_IDS,
        description="What memstream's clients send in place of `turn_ids` that would not fit in a record.",
    )
    conversation: Name | None = None
    everything: bool = False
    expiry: Expiry | None = Field(None, description="What the sweeper sends.")
    ends: Ends = None

    def turn_selectors(self) -> set[str] | None:
        """The turns that it names, as tombstones do."""
        if self.turn_ids is not None:
            return {selector("turn", turn_id) for turn_id in self.turn_ids}
        return None if self.turn_digests is None else set(self.turn_digests)

    def fitted(self) -> Self:
        """The same erasure, in a record of a size that the log takes."""
        if self.turn_ids is None or len(self.encode()) <= limits.MAX_RECORD_BYTES // 2:
            return self
        return self.model_copy(update={"turn_ids": None, "turn_digests": sorted(self.turn_selectors() or ())})

    @model_validator(mode="after")
    def _one_selector(self) -> Self:
        named = (self.turn_ids, self.turn_digests, self.conversation, self.everything or None, self.expiry)
        if sum(one is not None for one in named) != 1:
            raise ValueError("name exactly one of turn_ids, conversation, where and everything")
        if self.space is None and not self.everything:
            raise ValueError("name the space that holds the turns")
        return self


SteerType = Literal["correct", "retract", "pin", "unpin", "confirm_replacement", "reject_replacement"]


class Steer(Addressed):
    """A user's word on a fact. Each type does what the method of its name does."""

    type: SteerType
    id: Name
    space: Name
    fact_id: Name
    text: Text | None = None
    at: Moment | None = Field(
        None, description="What is said after this counts as news. Unset, the record's time."
    )

    @model_validator(mode="after")
    def _text_only_to_correct(self) -> Self:
        if (self.text is None) == (self.type == "correct"):
            raise ValueError("a correction needs `text`, and no other word on a fact takes any")
        return self


class Wake(Event):
    """On `scored` and `formed`: a space has work. What work is in the record store."""

    type: Literal["wake"] = "wake"
    key: str = Field(pattern="^[0-9a-f]{32}$")
    tenant: str = Field("", description="A digest, where it is known, so that tenants take turns.")
    idle_before: float | None = Field(
        None, description="On a tick, all that arrived by then has been stored."
    )


class Prefill(Event):
    type: Literal["prefill"] = "prefill"
    key: str
    block_id: str


class Changed(Event):
    """On `changes`, at least once. Ids and reason codes, never text."""

    type: Literal["changed"] = "changed"
    tenant: str
    space: str | None = Field(description="None when a whole tenant was erased.")
    version: int = Field(0, description="Grows within a space. A large change comes as several events.")
    changes: tuple[Change, ...] = ()
    everything_erased: bool = False


class DeadLetter(Event):
    """On `dead-letters`: a record that can never succeed."""

    type: Literal["dead-letter"] = "dead-letter"
    topic: str
    partition: int
    offset: int
    code: str
    cause: str
    value: str = Field(description="The record as received, read as UTF-8.")
    truncated: bool = Field(
        False, description="The record store keeps the whole of a value too long for this."
    )
    at: datetime


TurnsRecord = TurnEvent | Flush | Forget | Steer
_TURNS_RECORD: TypeAdapter[TurnsRecord] = TypeAdapter(Annotated[TurnsRecord, Field(discriminator="type")])


def check_size(value: bytes) -> bytes:
    if len(value) > limits.MAX_RECORD_BYTES:
        raise LimitExceeded(
            f"the record has {len(value):,} bytes, over the limit of {limits.MAX_RECORD_BYTES:,}"
        )
    return value


def parse(value: bytes) -> dict[str, Any]:
    try:
        fields = from_json(value, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(f"the record is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidInput("the record is not a JSON object")
    return fields


def decode(shape: TypeAdapter[T], value: bytes, **defaults: str) -> T:
    fields = defaults | parse(check_size(value))
    if (version := fields.get("schema_version", SCHEMA_VERSION)) != SCHEMA_VERSION:
        raise InvalidInput(f"unknown schema version {version!r:.20}: this memstream reads {SCHEMA_VERSION}")
    with refusing():
        return shape.validate_python(fields)


def decode_turns_record(value: bytes) -> TurnsRecord:
    return decode(_TURNS_RECORD, value, type="turn")
