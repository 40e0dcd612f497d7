"""What callers send: turns, and questions with their options."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from memstream.core import limits
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.fields import Metadata, Moment, Name, Names, Question, Text
from memstream.core.records import Role, TurnKind
from memstream.core.where import Where

Effort = Literal["fast", "thorough"]


class NewTurn(BaseModel):
    """A turn or a document. In an edit, a field that is left out keeps its earlier value."""

    model_config = ConfigDict(frozen=True)

    text: Text
    id: Name | None = None
    kind: TurnKind = "turn"
    conversation: Name | None = None
    speaker: Name | None = None
    role: Role | None = None
    title: Text | None = None
    said_at: Moment | None = None
    metadata: Metadata | None = None
    revision: int | None = Field(None, ge=0, le=2**53)
    expires_at: Moment | None = Field(None, description="When it is erased, with all that was made from it.")
    is_fact: bool | None = Field(None, description="Keep the text as one fact, word for word.")

    @model_validator(mode="after")
    def _fit_for_a_fact(self) -> Self:
        if self.is_fact:
            self.check_as_fact()
        return self

    def check_as_fact(self) -> None:
        if self.kind != "turn" or self.role not in (None, "user"):
            raise InvalidInput("is_fact: only a user's turn can be a fact: leave out `kind` and `role`")
        if len(self.text) > limits.MAX_FACT_CHARS:
            raise LimitExceeded(
                f"text: is over the limit of {limits.MAX_FACT_CHARS:,} characters for a fact: "
                "write one fact at a time, or add it as a document"
            )


class Inquiry(BaseModel):
    """A question, and how to search for its evidence."""

    model_config = ConfigDict(frozen=True)

    question: Question
    k: int = Field(10, ge=1, le=limits.MAX_K)
    effort: Effort = "fast"
    max_tokens: int | None = Field(None, ge=1, description="Budget for the context, in estimated tokens.")
    as_of: Moment | None = Field(None, description="Use only what had been said by then.")
    now: Moment | None = Field(None, description="When the question is asked, for words like 'last week'.")
    where: Where | None = Field(
        None,
        description="Keep turns that match on speaker, role, conversation, kind, since, until or a metadata "
        'key. A list matches any of its values, and an object holds operators, as in {"gte": 3}.',
    )
    exclude: Names = Field([], description="Turn ids to leave out, such as those already in the prompt.")
    min_relevance: float | None = Field(None, ge=0, le=1, description="Drop hits less relevant than this.")
    standing: bool = Field(True, description="Open the context with the facts that a reply must respect.")
    conditions: Literal["rules", "model"] = Field("rules", description="What reads the question's frame.")
    signals: bool = Field(False, description="Show what each signal added to each hit's score.")

    @property
    def follows_a_write(self) -> bool:
        return False
