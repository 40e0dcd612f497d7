"""An item of a LangGraph Store, as `Item.dict()` or the server's API gives it, or a row of its table."""

from collections.abc import Iterator, Mapping
from typing import Any

from memstream.core.errors import InvalidInput
from memstream.readers.entries import Found
from memstream.readers.formats.memories import as_fact, by_plain_names
from memstream.readers.formats.records import spelled
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import has_data
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

_TEXT_KEYS = ("content", "memory", "text", "fact", "data")
_BEFORE_A_USER = ("user", "users")
# The labels of LangGraph's and LangMem's guides. Any other stays in the space's name, so users never mix.
_KINDS_OF_MEMORY = (
    "memories",
    "memory",
    "profile",
    "profiles",
    "preferences",
    "facts",
    "episodes",
    "triples",
)


def recognises(value: Mapping[str, Any]) -> bool:
    return {"key", "value"} <= value.keys() and bool(value.keys() & {"namespace", "prefix"})


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    stored = by_plain_names(item.value)
    namespace = stored.get("namespace") or stored.get("prefix") or ""
    labels = list(map(str, namespace)) if is_list(namespace) else str(namespace).split(".")
    text, metadata = _text_and_rest(stored.get("value"))
    return as_fact(
        item,
        scope,
        text=text,
        memory_id="/".join([*labels, str(item.value["key"])]),
        owner=_user_in(labels),
        conversation="langgraph",
        said_at=stored.get("updatedat") or stored.get("createdat"),
        expires_at=stored.get("expiresat"),
        metadata=metadata,
        more_metadata={"namespace": "/".join(labels), "key": item.value["key"]},
    )


def _user_in(labels: list[str]) -> str:
    """("memories", "ana"), ("ana", "memories") and ("users", "ana", "food") are all Ana's."""
    for index, label in enumerate(labels[:-1]):
        if label in _BEFORE_A_USER:
            labels = [*labels[:index], labels[index + 1]]
            break
    return "/".join(label for label in labels if label not in _KINDS_OF_MEMORY)


def _text_and_rest(value: object) -> tuple[str, dict[str, Any]]:
    """A value with no text field, such as a profile, is written out field by field."""
    rest: dict[str, Any] = {}
    while isinstance(value, dict):
        key = next((key for key in _TEXT_KEYS if isinstance(value.get(key), str | dict) and value[key]), None)
        if key is None:
            fields = (
                f"{name}: {spelled(inner)}"
                for name, inner in value.items()
                if inner is False or has_data(inner)
            )
            return "; ".join(fields), rest
        rest |= {name: inner for name, inner in value.items() if name != key}
        value = value[key]  # LangMem nests it: {"kind": "Memory", "content": {"content": "…"}}
    if not isinstance(value, str):
        raise InvalidInput("value: is neither text nor an object with fields")
    return value, rest
