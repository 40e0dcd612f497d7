"""A conversation of a ChatGPT export."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from memstream.core.fields import refusing
from memstream.readers.entries import Found, Skipped
from memstream.readers.formats.branches import branch, read_branch
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import SYSTEM_PROMPT
from memstream.readers.parts import THINKING, TOOL_CALL
from memstream.readers.scope import Scope

# A widget is its kind and its arguments, between private-use characters: a citation, a name, some pictures.
_WIDGET = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_ARGUMENT_MARK = "\ue202"
_LINK_KINDS = ("url", "link_title", "video")
# Older citations, and the marks around a sentence that a citation supports. The sentence stays.
_CITATION_MARKS = re.compile(
    r" ?【[\d:]+†[^【】]*】| ?:contentReference\[oaicite:\d+\]\{index=\d+\}|[\ue203-\ue206]"
)


class _Author(BaseModel):
    role: str
    name: str | None = None


class _Content(BaseModel):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: Any = None  # a tool's result is in one of these two
    result: Any = None


class _ChatGptMessage(BaseModel):
    id: str | None = None
    author: _Author
    create_time: float | str | None = None
    content: _Content | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(BaseModel):
    parent: str | None = None
    message: _ChatGptMessage | None = None


class _ChatGpt(BaseModel):
    mapping: dict[str, _Node]
    current_node: str | None = None


def recognises(value: Mapping[str, Any]) -> bool:
    return "mapping" in value


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    with refusing("ChatGPT conversation"):
        chat = _ChatGpt.model_validate(item.value)
    parents = {key: node.parent for key, node in chat.mapping.items()}
    leaf = chat.current_node
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [key for key in reversed(parents) if key not in inner]
        leaf = max(leaves, key=lambda key: _written_at(chat.mapping[key]), default=None)
    nodes = ((key, chat.mapping[key].message) for key in branch(parents, leaf))
    return read_branch(item, (_message(key, message) for key, message in nodes if message), scope)


def _written_at(node: _Node) -> float:
    return node.message.create_time if node.message and isinstance(node.message.create_time, float) else 0.0


def _message(key: str, message: _ChatGptMessage) -> dict[str, Any] | Skipped:
    content, author = message.content, message.author
    if content is None or (message.metadata or {}).get("is_visually_hidden_from_conversation"):
        return Skipped(SYSTEM_PROMPT)
    fields = {"id": message.id or key, "role": author.role, "said_at": message.create_time}
    if author.role == "tool":
        texts = [
            part for part in [*(content.parts or ()), content.text, content.result] if isinstance(part, str)
        ]
        return fields | {"name": author.name, "content": _without_marks("\n".join(texts))}
    if message.recipient not in (None, "all"):
        return Skipped(TOOL_CALL)
    if content.content_type not in ("text", "multimodal_text"):
        return Skipped(THINKING if author.role == "assistant" else SYSTEM_PROMPT)
    parts = [_without_marks(part) if isinstance(part, str) else part for part in content.parts or ()]
    return fields | {"content": [part for part in parts if part is not None] or [""]}


def _without_marks(text: str) -> str:
    return _WIDGET.sub(_words_of, _CITATION_MARKS.sub("", text))


def _words_of(widget: re.Match[str]) -> str:
    """What the widget showed as part of the sentence: an entity's name, or a link's label."""
    kind, _, arguments = widget[2].partition(_ARGUMENT_MARK)
    first = arguments.partition(_ARGUMENT_MARK)[0]
    if kind.endswith("entity"):
        try:
            first = str(json.loads(first)[1])  # its type, its name, and a description
        except (ValueError, LookupError, TypeError, RecursionError):
            first = "" if first.startswith(("[", "{")) else first
    elif kind not in _LINK_KINDS:
        return ""
    return widget[1] + first
