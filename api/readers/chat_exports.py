"""A conversation of a ChatGPT or Claude export, as a plain list of messages."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from memstream.core.fields import refusing
from memstream.readers.messages import spoken_text

# ChatGPT marks citations in its replies with private-use characters.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue201]*\ue201")
_NOT_SAID = {"role": "system"}


class _Author(BaseModel):
    role: str


class _Content(BaseModel):
    content_type: str = "text"
    parts: list[Any] | None = None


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


def chatgpt_messages(conversation: Mapping[str, Any]) -> list[dict[str, Any]]:
    with refusing("ChatGPT conversation"):
        chat = _ChatGpt.model_validate(conversation)
    parents = {key: node.parent for key, node in chat.mapping.items()}
    leaf = chat.current_node
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [key for key in reversed(parents) if key not in inner]
        leaf = max(leaves, key=lambda key: _written_at(chat.mapping[key]), default=None)
    nodes = ((key, chat.mapping[key].message) for key in _branch(parents, leaf))
    return [_from_chatgpt(key, message) for key, message in nodes if message]


def claude_messages(conversation: Mapping[str, Any]) -> list[dict[str, Any]]:
    with refusing("Claude conversation"):
        chat = _Claude.model_validate(conversation)
    messages = chat.chat_messages
    parents = {message.uuid: message.parent_message_uuid for message in messages}
    if any(parent in parents for parent in parents.values()):
        leaf = chat.current_leaf_message_uuid
        by_id = {message.uuid: message for message in messages}
        messages = [by_id[key] for key in _branch(parents, leaf if leaf in parents else messages[-1].uuid)]
    # Where there are parts, `text` also holds the model's thinking and notices about its tools.
    return [
        {
            "id": message.uuid,
            "role": message.sender,
            "content": message.content or [message.text or ""],
            "said_at": message.created_at,
        }
        for message in messages
    ]


def _branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The path from the root to `leaf`. Other branches are replies and edits that the user abandoned."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def _written_at(node: _Node) -> float:
    return node.message.create_time if node.message and isinstance(node.message.create_time, float) else 0.0


def _from_chatgpt(key: str, message: _ChatGptMessage) -> dict[str, Any]:
    if (
        message.content is None
        or message.content.content_type not in ("text", "multimodal_text")
        or message.recipient not in (None, "all")
        or (message.metadata or {}).get("is_visually_hidden_from_conversation")
    ):
        return _NOT_SAID
    text = _CITATION.sub("", spoken_text(part for part in message.content.parts or () if part is not None))
    return {
        "id": message.id or key,
        "role": message.author.role,
        "content": [text],
        "said_at": message.create_time,
    }
