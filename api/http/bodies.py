"""Request bodies: the arguments of `Memory`'s methods, by name."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from memstream.core import limits
from memstream.core.fields import Metadata, Moment, Name, Names, Question, Seconds, Spaces, Text
from memstream.core.inputs import Effort, Inquiry, NewTurn
from memstream.core.results import Erasure, MemoryKind, Receipt
from memstream.core.where import Where


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    tenant: Name | None = Field(None, description="With an API key, leave it out: the key names the tenant.")


class Waiting(Body):
    timeout: Seconds | None = Field(None, description="Seconds. Unset, the server's own.")


class InSpace(Body):
    space: Name


class Add(InSpace, Waiting):
    # Memory.add checks them, so that a message is read the same way by every route.
    turns: Annotated[
        list[SkipValidation[NewTurn | dict[str, Any] | str]], Field(max_length=limits.MAX_BATCH_TURNS)
    ] = Field(
        description="Turns, documents, plain strings, or messages in OpenAI's or Anthropic's shape.",
        examples=[[{"speaker": "Ana", "text": "I moved to Porto last week."}]],
    )
    keep_tools: bool = Field(False, description="Keep tool results as turns, which give no facts.")
    verbatim: bool = Field(
        False, description="Each item is a turn under the native names, and is kept as it is."
    )


class AddFact(InSpace, Waiting):
    text: Text
    pin: bool = False
    turn_id: Name | None = Field(None, description="For its source turn. With one, a retry adds nothing.")
    speaker: Name | None = Field(None, description="Whom it is about. Unset, the user.")
    said_at: Moment | None = None
    conversation: Name | None = None
    metadata: Metadata | None = None


class Flush(InSpace, Waiting):
    form_again: bool = False


class Wait(Waiting):
    space: Name | None = None
    receipt: Receipt | Erasure = Field(description="What `add` or `forget` returned.")


class Search(Inquiry, Waiting):
    after: Receipt | None = Field(None, description="What `add` returned, to read that write.")


class Recall(Search):
    space: Spaces = Field(description="One space, or a list of them.")


class Ask(Search, InSpace):
    effort: Effort = "thorough"


class Chat(InSpace):
    message: Question
    history: list[dict[str, Any]] = Field(
        [], max_length=limits.MAX_PAGE, description="The conversation so far, as OpenAI messages."
    )
    conversation: Name | None = None
    speaker: Name | None = None
    auto_save: bool = Field(True, description="Off, only what the model chooses to remember is stored.")


class Forget(Waiting):
    space: Name | None = Field(description="With `everything`, null erases the whole tenant.")
    turn_ids: Names | None = None
    conversation: Name | None = None
    where: Where | None = None
    everything: bool = Field(False, strict=True)
    dry_run: bool = Field(False, description="Erase nothing, and say what would go.")
    wait: bool = True


class Status(Body):
    space: Name | None = None


class Turns(InSpace):
    ids: Names
    after: Receipt | None = None


class Profile(InSpace):
    participant: Name | None = None
    now: Moment | None = None


class ProfileInWords(Profile):
    max_tokens: int = Field(500, ge=1, description="Budget for the text, in estimated tokens.")


class Memories(InSpace):
    kind: MemoryKind = "fact"
    cursor: Name | None = None
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)
    where: Where | None = None
    containing: Question | None = Field(None, description="Keep those that hold every one of these words.")
    newest_first: bool = False


class ListSpaces(Body):
    cursor: Name | None = None
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE)


class History(InSpace):
    fact_id: Name


class Explain(InSpace):
    id: Name = Field(description="A turn's or a fact's.")


class Pin(InSpace, Waiting):
    fact_id: Name


class Retract(Pin):
    at: Moment | None = Field(None, description="What is said after this counts as news. Unset, now.")


class Correct(Retract):
    text: Text
