"""A memory as mem0's `get_all`, `get` and `search` return it, from the library or from the platform."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from memstream.readers import names
from memstream.readers.entries import Found
from memstream.readers.formats.memories import as_fact, by_plain_names, owner_in
from memstream.readers.json_values import JsonItem
from memstream.readers.scope import Scope

_KEPT_AS_METADATA = ("agent_id", "app_id", "run_id", "categories")
_ENDED_STATES = ("superseded", "merged", "deleted", "archived", "expired")


def recognises(value: Mapping[str, Any]) -> bool:
    """The text may have been renamed to `text`. Only mem0 has a `hash` or `categories` beside a user."""
    if isinstance(value.get("memory"), str):
        return "text" not in names.match(value) and not value.keys() & {"messages", "turns"}
    return "text" in value and "user_id" in value and bool(value.keys() & {"hash", "categories"})


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    memory = by_plain_names(item.value)
    # The library, whose memories have a hash, sets `updated_at` when it rewrites one. The platform also sets
    # it when it files one under a category, and there `created_at` is the date that the caller gave.
    rewritten_at = memory.get("updatedat") if "hash" in memory else None
    by_assistant = "assistant" in (memory.get("role"), memory.get("attributedto"))
    ended = memory.get("lifecyclestate") in _ENDED_STATES or memory.get("state") in _ENDED_STATES
    return as_fact(
        item,
        scope,
        text=memory.get("memory") or memory.get("text"),
        memory_id=memory.get("id"),
        owner=memory.get("userid") or scope.owner or owner_in(item.value),
        conversation=memory.get("runid", "mem0"),
        speaker="assistant" if by_assistant else memory.get("actorid"),
        said_at=rewritten_at or memory.get("createdat") or memory.get("updatedat"),
        expires_at=_end_of(memory.get("expirationdate")),
        metadata=memory.get("metadata"),
        more_metadata={key: memory.get(names.plain(key)) for key in _KEPT_AS_METADATA},
        withdrawn=ended or "replacedby" in memory or memory.get("event") == "DELETE",
    )


def _end_of(day: object) -> object:
    """A memory lasts through the whole of its expiration date, in UTC."""
    try:
        return datetime.combine(date.fromisoformat(str(day)) + timedelta(days=1), time(), UTC)
    except OverflowError:
        return None
    except ValueError:
        return day
