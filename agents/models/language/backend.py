"""What a source of generated text must offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from pydantic import BaseModel


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Generation:
    text: str
    prompt_tokens: int
    completion_tokens: int
    ending: Literal["complete", "truncated", "refused"]


class Backend(Protocol):
    def generate(
        self,
        messages: Sequence[Message],
        reply: type[BaseModel] | None,
        max_tokens: int,
        timeout: float | None,
    ) -> Generation:
        """`timeout` is the caller's own deadline; None leaves it to the settings. Raises ModelError."""
        ...
