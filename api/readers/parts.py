"""The parts of a message's content, sorted into what was said, what a tool returned, and the rest."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

from pydantic import BaseModel

from memstream.core.errors import InvalidInput

TOOL_CALL = "a tool call"
THINKING = "the model's thinking"

_TEXT_KINDS = ("text", "input_text", "output_text")
_THINKING_KINDS = re.compile("think|reason|summary")
_RESULT_KINDS = re.compile(r"tool[-_]?(result|response)|function_?response|code_?execution_?result", re.I)
_CALL_KINDS = re.compile(r"tool|function_?call|executable_?code", re.I)
_MEDIA_KINDS = re.compile(r"image|screenshot|audio|video|file|document|media|inline_?data", re.I)
_LAYOUT_KINDS = ("step-start", "token_budget")  # they hold nothing
_RESULT_KEYS = ("output", "outputs", "result", "results", "response", "content", "errorText")
_NAME_KEYS = ("name", "toolName", "tool_name")
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")


class ToolUse(NamedTuple):
    """A call, or its result. A result often has only the call's id, and the call has the tool's name."""

    call_id: str | None
    name: str | None
    result: object = None

    @classmethod
    def of(cls, holder: Mapping[str, Any]) -> "ToolUse":
        function = holder.get("function")
        name = _first(function if isinstance(function, Mapping) else holder, _NAME_KEYS)
        call_id = _first(holder, _CALL_ID_KEYS)
        return cls(
            None if call_id is None else str(call_id),
            name if isinstance(name, str) else None,
            _first(holder, _RESULT_KEYS),
        )


@dataclass(slots=True)
class Parts:
    texts: list[str] = field(default_factory=list)
    calls: list[ToolUse] = field(default_factory=list)
    results: list[ToolUse] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(text for text in self.texts if text.strip())

    def add_call(self, holder: Mapping[str, Any], name: str | None = None) -> None:
        """Vercel's parts, and calls that OpenAI runs itself, hold their result too."""
        use = ToolUse.of(holder)
        use = use._replace(name=use.name or name)
        self.calls.append(use)
        if use.result is not None:
            self.results.append(use)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """A long list of a file is a sequence that stays on disk."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def sorted_parts(parts: Iterable[object]) -> Parts:
    found = Parts()
    for part in parts:
        if isinstance(part, BaseModel):
            part = part.model_dump()
        if isinstance(part, Mapping):
            _sort(part, found)
        else:
            found.texts.append(_text(part))
    return found


def _sort(part: Mapping[str, Any], found: Parts) -> None:
    kind, holder = _kind(part)
    if part.get("thought") or ("tool" not in kind.lower() and _THINKING_KINDS.search(kind.lower())):
        found.left_out.append(THINKING)
    elif part.get("text") is not None and "tool" not in kind.lower():
        found.texts.append(_text(part["text"]))
    elif kind.lower() in _TEXT_KINDS:
        raise InvalidInput("content: a text part has no `text`")
    elif _RESULT_KINDS.search(kind):
        found.results.append(ToolUse.of(holder))
    elif _CALL_KINDS.search(kind):
        found.add_call(holder, kind.removeprefix("tool-") if kind.startswith("tool-") else None)
    elif kind not in _LAYOUT_KINDS:
        found.left_out.append(_not_text(kind))


def _kind(part: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    """A part's kind, and the object that holds its fields. Gemini and Bedrock name the kind by a key."""
    if part.get("type") is not None:
        inner = part.get("toolInvocation")
        return str(part["type"]), inner if isinstance(inner, Mapping) else part
    if part.get("text") is None:
        for key, value in part.items():
            if isinstance(value, Mapping):
                return str(key), value
    return "", part


def _not_text(kind: str) -> str:
    return f"a part that is not text ({kind:.40})" if kind else "a part that is not text"


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"content: a part holds {type(value).__name__} where text belongs")
    return value


def _first(holder: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)


def result_text(result: object, left_out: list[str]) -> str:
    """A tool's result as text: its text parts as they are, and data as JSON. Media go to `left_out`."""
    texts = []
    for piece in result if is_list(result) else [result]:
        if isinstance(piece, BaseModel):
            piece = piece.model_dump()
        if isinstance(piece, Mapping):
            kind = str(piece.get("type"))
            if kind in _TEXT_KINDS and isinstance(piece.get("text"), str):
                piece = piece["text"]
            elif piece.keys() == {"type", "value"}:  # Vercel's wrapper
                piece = result_text(piece["value"], left_out)
            elif _MEDIA_KINDS.search(kind) and any(
                re.search("source|url|data|_id", str(key)) for key in piece
            ):
                left_out.append(_not_text(kind))
                continue
            else:
                piece = {key: value for key, value in piece.items() if key != "encrypted_content"}
        if piece is not None:
            texts.append(piece if isinstance(piece, str) else _as_json(piece))
    return "\n".join(texts)


def _as_json(value: object) -> str:
    try:
        return json.dumps(
            value, ensure_ascii=False, default=lambda one: list(one) if is_list(one) else str(one)
        )
    except (TypeError, ValueError, RecursionError):
        raise InvalidInput("content: a tool's result is neither text nor JSON") from None
