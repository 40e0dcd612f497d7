"""Requests to a master, its replies, and what a client needs to exchange them."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, model_validator

from memstream.core import limits, results
from memstream.core.errors import error_for
from memstream.core.fields import Moment, Name, Names, Question, Spaces
from memstream.core.ids import new_id
from memstream.core.inputs import Effort, Inquiry
from memstream.core.results import MemoryKind, Receipt, Result
from memstream.core.where import Where
from memstream.streams.events import Addressed, Event, decode
from memstream.streams.log import Log


class BaseQuery(Addressed):
    result: ClassVar[type[Result]]

    request_id: Name = Field(default_factory=new_id)
    reply_to: str | None = Field(None, description="On Kafka, the full name of a topic under `replies.`.")
    deadline: AwareDatetime | None = Field(None, description="Unset, the master's own timeout applies.")


class RecallQuery(Inquiry, BaseQuery):
    result = results.Recollection

    type: Literal["recall"] = "recall"
    space: Spaces
    after: Receipt | None = None

    @property
    def follows_a_write(self) -> bool:
        return self.after is not None


class AskQuery(Inquiry, BaseQuery):
    result = results.Answer

    type: Literal["ask"] = "ask"
    space: Name
    effort: Effort = "thorough"
    after: Receipt | None = None


class StatusQuery(BaseQuery):
    result = results.Status

    type: Literal["status"] = "status"
    space: Name | None = None


class ProfileQuery(BaseQuery):
    result = results.Profiles

    type: Literal["profile"] = "profile"
    space: Name
    participant: Name | None = None
    now: Moment | None = None


class ProfileTextQuery(BaseQuery):
    result = results.ProfileText

    type: Literal["profile_text"] = "profile_text"
    space: Name
    participant: Name | None = None
    now: Moment | None = None
    max_tokens: int = Field(500, ge=1, description="Budget for the text, in estimated tokens.")


class MemoriesQuery(BaseQuery):
    result = results.Page

    type: Literal["memories"] = "memories"
    space: Name
    kind: MemoryKind = "fact"
    cursor: Name | None = None
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)
    where: Where | None = None
    containing: Question | None = Field(None, description="Keep those that hold every one of these words.")
    newest_first: bool = False

    @model_validator(mode="after")
    def _filters_only_turns_and_facts(self) -> Self:
        if (self.where or self.containing) and self.kind not in ("turn", "fact"):
            raise ValueError(f"`where` and `containing` choose among turns or facts, not {self.kind}s")
        return self


class SpacesQuery(BaseQuery):
    result = results.SpacePage

    type: Literal["spaces"] = "spaces"
    space: ClassVar[None] = None
    cursor: Name | None = None
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)


class Selected(Result):
    """What an erasure would take, as the space stands."""

    turns: int
    facts: int
    turn_ids: list[str]
    fact_ids: list[str]


class SelectionQuery(BaseQuery):
    """What some turns, a conversation or `where` select. With none of them, the whole space or tenant.

    It first waits until all that was sent before it is stored.
    """

    result = Selected

    type: Literal["selection"] = "selection"
    space: Name | None
    turn_ids: Names | None = None
    conversation: Name | None = None
    where: Where | None = None
    cursor: Name | None = Field(None, description="List only the turns whose ids sort after this one.")


class TurnsQuery(BaseQuery):
    """Turns by id. One that is not there is left out."""

    result = results.Page

    type: Literal["turns"] = "turns"
    space: Name
    ids: list[Name] = Field(max_length=limits.MAX_PAGE)
    after: Receipt | None = None


class HistoryQuery(BaseQuery):
    result = results.History

    type: Literal["history"] = "history"
    space: Name
    fact_id: Name


class ExplainQuery(BaseQuery):
    result = results.Explanation

    type: Literal["explain"] = "explain"
    space: Name
    id: Name


class Refusal(BaseModel):
    code: str
    message: str


class Completion(Result):
    """How a write or a command ended. Not `done` means that the deadline came first."""

    done: bool
    refused: dict[str, str] = Field({}, description="Causes, by turn id, or else by partition:offset.")
    turns: int = 0
    facts: int = 0
    fact: results.FactInfo | None = None
    completed_at: datetime | None = None
    log_expires_at: datetime | None = None
    crowded: bool = Field(False, description="There is room only because this space has no backlog.")


class WaitQuery(BaseQuery):
    """Waits until a receipt's turns are searchable, a command is done, or the tenant's backlog has room."""

    result = Completion

    type: Literal["wait"] = "wait"
    space: Name | None = None
    after: Receipt | None = None
    command_id: Name | None = None
    room: bool = False


Query = (
    RecallQuery
    | AskQuery
    | StatusQuery
    | ProfileQuery
    | ProfileTextQuery
    | MemoriesQuery
    | SpacesQuery
    | SelectionQuery
    | TurnsQuery
    | HistoryQuery
    | ExplainQuery
    | WaitQuery
)
_QUERY: TypeAdapter[Query] = TypeAdapter(Annotated[Query, Field(discriminator="type")])


class Reply(Event):
    """Holds `result` or `error`."""

    type: Literal["reply"] = "reply"
    request_id: str
    result: dict[str, Any] | None = None
    error: Refusal | None = None

    def result_of(self, query: Query) -> Result:
        if self.error:
            raise error_for(self.error.code, self.error.message)
        return query.result.model_validate(self.result)


def decode_query(value: bytes) -> Query:
    return decode(_QUERY, value)


class Transport(Protocol):
    @property
    def log(self) -> Log: ...

    async def request(self, query: Query) -> Result:
        """Returns an instance of `query.result`, or raises the master's refusal. The query has a deadline."""

    async def close(self) -> None: ...
