"""Messages in the native, OpenAI and Anthropic shapes, as turns."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from memstream.agents.text.secrets import secret_spans
from memstream.core import limits
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.fields import refusing
from memstream.core.inputs import NewTurn
from memstream.core.results import LeftOut
from memstream.readers import names

Message = str | Mapping[str, Any] | BaseModel
"""Text, a mapping, a `NewTurn`, or a message object of the OpenAI or Anthropic SDK."""

Messages = Message | Iterable[Message]

_TEXT_PARTS = ("text", "input_text", "output_text")
_UNSPOKEN_PARTS = re.compile("think|reason|summary|tool")
_TIME_OF_DAY = re.compile(r"\D{0,4}\d{1,2}[:.h]\d\d")
_CALL_KEYS = ("tool_calls", "function_call", "refusal", "audio")
_UNSPOKEN_ITEMS = {
    "function_call",
    "function_call_output",
    "reasoning",
    "web_search_call",
    "file_search_call",
}


def to_turns(items: Messages, *, keep_tools: bool = False) -> tuple[list[NewTurn], list[LeftOut]]:
    """Leaves out what nobody said: system prompts, tool calls and their results."""
    if isinstance(items, Mapping) and isinstance(items.get("messages"), list):
        items = items["messages"]
    if isinstance(items, str | bytes | Mapping | BaseModel) or not isinstance(items, Iterable):
        items = [items]
    turns, left_out = [], []
    for position, item in enumerate(items, 1):
        if position > limits.MAX_BATCH_TURNS:
            raise LimitExceeded(f"over the limit of {limits.MAX_BATCH_TURNS:,} turns in one call: split it")
        try:
            if isinstance(item, NewTurn):
                turns.append(item)
            elif (fields := fields_of(item)) is not None:
                turns.append(turn_of(fields))
            else:
                left_out.append(LeftOut(item=position, reason="nobody said it"))
        except InvalidInput as error:
            raise type(error)(f"item {position}: {error}") from None
    return turns, left_out


def turn_of(fields: Mapping[str, Any]) -> NewTurn:
    with refusing():
        return NewTurn.model_validate(fields)


def to_fact(fields: Mapping[str, Any]) -> NewTurn:
    """A secret would give no fact, so one that can be told by its shape is not even sent."""
    turn = turn_of({**fields, "is_fact": True})
    if secret_spans(turn.text):
        raise InvalidInput(
            "text: seems to hold a password, a key or a card number, and no fact may: leave that out"
        )
    return turn


def fields_of(item: object) -> dict[str, Any] | None:
    """One message under the native names, not yet validated. None if it is not something that was said."""
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, BaseModel):
        item = item.model_dump()
    if not isinstance(item, Mapping):
        raise InvalidInput(f"expected text or an object with `text` or `content`, got {type(item).__name__}")
    if str(item.get("type")) in _UNSPOKEN_ITEMS:
        return None
    fields = _renamed(item)
    if role := names.role_of(fields.pop("role", None), fields.get("speaker")):
        fields["role"] = role
    if role in ("system", "tool"):
        return None
    content = fields.get("text")
    has_parts = isinstance(content, list) and bool(content)
    if has_parts:
        content = fields["text"] = spoken_text(fields["text"])
    if content is None or (isinstance(content, str) and not content.strip()):
        if (
            has_parts
            or any(item.get(key) for key in _CALL_KEYS)
            or (role == "assistant" and "content" in item)
        ):
            return None
        raise InvalidInput(
            "text: is missing: give `text` or `content`" if content is None else "text: is empty"
        )
    return fields


def _renamed(item: Mapping[str, Any]) -> dict[str, Any]:
    matched = names.match(item)
    fields: dict[str, Any] = {}
    for field, keys in matched.items():
        for key in keys:
            if item[key] is not None and (item[key] != "" or field == "text"):
                fields.setdefault(field, item[key])
    clock = {names.plain(key): item[key] for key in matched.get("said_at", ())}
    if fields.get("said_at") == clock.get("date", "") and _TIME_OF_DAY.match(str(clock.get("time"))):
        fields["said_at"] = f"{clock['date']} {clock['time']}"
    if isinstance(author := fields.get("speaker"), Mapping):
        fields["speaker"] = author.get("name") or author.get("username") or author.get("id")
    if "value" in item and names.role_named(str(item.get("from"))):  # ShareGPT
        fields.setdefault("role", fields.pop("speaker"))
    if names.role_named(str(item.get("type"))):  # LangChain
        fields.setdefault("role", item["type"])
    return fields


def spoken_text(parts: Iterable[object]) -> str:
    """The text among content parts, without images, files, thinking and tool use."""
    texts = []
    for part in parts:
        if isinstance(part, BaseModel):
            part = part.model_dump()
        if isinstance(part, Mapping):
            kind = str(part.get("type")).lower()
            if part.get("text") is None and kind in _TEXT_PARTS:
                raise InvalidInput("content: a text part has no `text`")
            if part.get("text") is None or part.get("thought") or _UNSPOKEN_PARTS.search(kind):
                continue
            part = part["text"]
        if not isinstance(part, str):
            raise InvalidInput(f"content: a part holds {type(part).__name__} where text belongs")
        texts.append(part)
    return "\n".join(text for text in texts if text.strip())
