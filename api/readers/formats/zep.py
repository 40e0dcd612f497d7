"""An edge of a Zep or Graphiti graph, which holds a fact, or a message of a Zep thread."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from memstream.core.time import utc_now
from memstream.readers import names
from memstream.readers.entries import Found
from memstream.readers.formats.memories import as_fact, by_plain_names, owner_in
from memstream.readers.json_values import JsonItem
from memstream.readers.scope import Scope

_MESSAGE_KEYS = {"role_type", "thread_uuid"}


def recognises(value: Mapping[str, Any]) -> bool:
    if isinstance(value.get("fact"), str):
        return bool(by_plain_names(value).keys() & {"uuid", "createdat", "validat"}) and not _has_text(value)
    return bool(value.keys() & _MESSAGE_KEYS) and "content" in value


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    if _has_text(item.value):
        return scope.said(item.where, _message(item.value))
    edge = by_plain_names(item.value)
    ends_later = _is_ahead(edge.get("invalidat"))
    # A fact that starts to hold next month was not said next month.
    valid_at = None if _is_ahead(edge.get("validat")) else edge.get("validat")
    return as_fact(
        item,
        scope,
        text=edge.get("fact"),
        memory_id=edge.get("uuid"),
        owner=edge.get("userid") or scope.owner or owner_in(item.value),
        conversation="zep",
        said_at=valid_at or edge.get("createdat"),
        expires_at=edge["invalidat"] if ends_later else None,
        metadata=edge.get("attributes"),
        more_metadata={"relation": edge.get("name")},
        withdrawn="expiredat" in edge or ("invalidat" in edge and not ends_later),
    )


def _message(message: dict[str, Any]) -> dict[str, Any]:
    fields = {"conversation": message.get("thread_uuid"), "said_at": message.get("reference_time")}
    if "role_type" in message:  # in the older sessions `role` is the speaker's name
        fields |= {"role": message["role_type"], "speaker": message.get("role")}
    return message | {name: value for name, value in fields.items() if value is not None or name == "role"}


def _has_text(value: Mapping[str, Any]) -> bool:
    return "text" in names.match(value)


def _is_ahead(spelled: object) -> bool:
    try:
        moment = datetime.fromisoformat(str(spelled))
    except ValueError:
        return False
    return moment.replace(tzinfo=moment.tzinfo or UTC) > utc_now()
