"""A memory as Hindsight's `list_memories` and `recall` return it."""

from collections.abc import Iterator, Mapping
from typing import Any

from memstream.readers.entries import Found
from memstream.readers.formats.memories import as_fact, by_plain_names, owner_in
from memstream.readers.json_values import JsonItem
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

_TYPES = ("world", "experience", "observation", "opinion")
_OF_THE_AGENT = ("experience", "opinion")
_KEPT_AS_METADATA = ("context", "tags", "entities", "occurred_start", "occurred_end")
_USER_TAG = "user:"  # how Hindsight tells users apart in one bank


def recognises(value: Mapping[str, Any]) -> bool:
    if "text" not in value or "role" in value:
        return False
    if "mentioned_at" in value and value.keys() & {"fact_type", "occurred_start"}:
        return True
    is_recalled = value.get("type") in _TYPES and bool(value.keys() & {"mentioned_at", "entities", "context"})
    return is_recalled or value.get("fact_type") in _TYPES


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    memory = by_plain_names(item.value)
    kind, metadata = memory.get("facttype") or memory.get("type"), memory.get("metadata")
    tags = map(str, memory["tags"] if is_list(memory.get("tags")) else ())
    # A memory of several users goes to the space of none of them.
    users = "+".join(sorted(tag.removeprefix(_USER_TAG) for tag in tags if tag.startswith(_USER_TAG)))
    return as_fact(
        item,
        scope,
        text=memory.get("text"),
        memory_id=memory.get("id"),
        owner=users or owner_in(item.value),
        conversation=memory.get("documentid", "hindsight"),
        speaker="assistant" if kind in _OF_THE_AGENT else None,
        said_at=memory.get("mentionedat") or memory.get("date") or memory.get("vardate"),
        metadata=metadata,
        more_metadata={"fact_type": kind} | {key: item.value.get(key) for key in _KEPT_AS_METADATA},
        withdrawn=memory.get("state", "valid") != "valid" or "invalidatedat" in memory,
    )
