"""An object that lists messages or memories: a conversation, a request's body, or a page of a listing."""

from collections.abc import Mapping, Sequence
from typing import Any

from memstream.core.ids import digest
from memstream.readers import names
from memstream.readers.message_fields import NotAMessage
from memstream.readers.parts import is_list

_MESSAGE_LISTS = {
    "messages",
    "conversations",
    "conversation",
    "turns",
    "documents",
    "dialogue",
    "history",
    "data",
}
_OTHER_LISTS = {"contents", "results", "items", "memories", "edges", "facts", "input", "output"}


def as_object(value: object) -> dict[str, Any]:
    if is_list(value):
        return {"messages": value}
    if not isinstance(value, dict):
        raise NotAMessage(f"expected an object with `text` or `content`, got {value!r:.40}")
    return value


def listed(value: Mapping[str, Any]) -> Sequence[Any] | None:
    """None for an object that is itself a message."""
    if "text" in names.match(value):
        return None
    lists = [(names.plain(key), items) for key, items in value.items() if is_list(items)]
    found = [items for key, items in lists if key in _MESSAGE_LISTS]
    if not found and "type" not in value:  # an item with a type may be a tool's call, with its `results`
        if is_list(value.get("input")) and is_list(value.get("output")):  # a request with its response
            return [*value["input"], *value["output"]]
        found = sorted((items for key, items in lists if key in _OTHER_LISTS), key=lambda items: not items)
    return found[0] if found else None


def inherited(conversation: Mapping[str, Any], *, named_by_content: bool) -> dict[str, Any]:
    """What a conversation's messages take from it."""
    simple = {key: value for key, value in conversation.items() if isinstance(value, str | int | float)}
    own = {field: simple[keys[0]] for field, keys in names.match(simple).items() if simple[keys[0]] != ""}
    shared = {"started_at": own.get("said_at"), "space": own.get("space")}
    shared["conversation"] = own.get("conversation", own.get("id"))
    if shared["conversation"] is None and named_by_content:
        shared["conversation"] = f"chat-{digest(conversation, length=12)}"
    return {field: value for field, value in shared.items() if value is not None}
