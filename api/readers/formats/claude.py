"""A conversation of a Claude export."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from memstream.core.errors import InvalidInput
from memstream.core.fields import refusing
from memstream.readers.entries import Found
from memstream.readers.formats.branches import branch, read_branch
from memstream.readers.json_values import JsonItem
from memstream.readers.scope import Scope

# Older replies hold the model's thinking, and the tags around an artifact, in their text.
_MARKUP = re.compile(r"<antThinking>.*?(?:</antThinking>|\Z)\s*|</?antArtifact\b[^<>]*>\n?", re.DOTALL | re.I)


class _ClaudeMessage(BaseModel):
    uuid: str
    sender: str
    text: str | None = None
    content: list[Any] | None = None
    created_at: str | None = None
    parent_message_uuid: str | None = None


class _Claude(BaseModel):
    chat_messages: list[_ClaudeMessage]
    current_leaf_message_uuid: str | None = None


def recognises(value: Mapping[str, Any]) -> bool:
    return "chat_messages" in value or "data_files" in value


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    if "chat_messages" not in item.value:
        raise InvalidInput(
            "is only the manifest of a Claude export: download the conversations zips that it lists, "
            "and ingest those"
        )
    with refusing("Claude conversation"):
        chat = _Claude.model_validate(item.value)
    messages = chat.chat_messages
    parents = {message.uuid: message.parent_message_uuid for message in messages}
    if any(parent in parents for parent in parents.values()):
        leaf = chat.current_leaf_message_uuid
        by_id = {message.uuid: message for message in messages}
        messages = [by_id[key] for key in branch(parents, leaf if leaf in parents else messages[-1].uuid)]
    return read_branch(item, map(_message, messages), scope)


def _message(message: _ClaudeMessage) -> dict[str, Any]:
    # Where there are parts, `text` also holds the model's thinking and notices about its tools.
    parts = message.content or [{"type": "text", "text": message.text or ""}]
    if message.sender == "assistant":
        parts = [_without_markup(part) for part in parts]
    return {"id": message.uuid, "role": message.sender, "content": parts, "said_at": message.created_at}


def _without_markup(part: Any) -> Any:
    if isinstance(part, dict) and isinstance(text := part.get("text"), str) and _MARKUP.search(text):
        return part | {"text": _MARKUP.sub("", text).strip()}
    return part
