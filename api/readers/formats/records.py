"""A business record, such as an order or a ticket. Nobody said it, so it is kept as a tool's result is."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from memstream.core import limits
from memstream.readers import names
from memstream.readers.entries import Found, Said, Skipped
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import bounded_id, has_data
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

# A record's `role`, `space` or `expires_at` is about something else, unless the user names that column.
_TAKEN_UNASKED = ("id", "said_at")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    """An object with one list of objects, and no id of its own, is a page of records."""
    lists = [
        inner for inner in item.value.values() if is_list(inner) and inner and isinstance(inner[0], dict)
    ]
    is_page = len(lists) == 1 and not any(names.plain(key).endswith("id") for key in item.value)
    for member in item.items_of(lists[0]) if is_page else [item]:
        record = member.value if isinstance(member.value, dict) else {"value": member.value}
        filled = {key: value for key, value in record.items() if value is False or has_data(value)}
        yield Said(member.where, _fields(filled, scope)) if filled else Skipped("an empty record")


def _fields(record: dict[str, Any], scope: Scope) -> dict[str, Any]:
    renamed = names.renamed(record, scope.columns)
    wanted = (*_TAKEN_UNASKED, *scope.columns)
    fields = {field: renamed[keys[0]] for field, keys in names.match(renamed).items() if field in wanted}
    table = PurePath(scope.source.file_name).stem[:64]
    if "id" in fields:
        fields["id"] = bounded_id(f"{table}:{fields['id']}")  # every table has a row 1
    short = {key: value for key, value in record.items() if len(str(value)) <= limits.MAX_NAME_CHARS}
    whole = {
        "text": "; ".join(f"{key}: {spelled(value)}" for key, value in record.items()),
        "conversation": table,
        "metadata": {key: _comparable(value) for key, value in short.items()},
    }
    return whole | fields | {"role": "tool"}


def spelled(value: object) -> str:
    """A field's value, as words to search."""
    if is_list(value) and all(isinstance(one, str) for one in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=list)


def _comparable(value: object) -> object:
    """A table's cells are text, and `where` compares numbers."""
    return (
        json.loads(value)
        if isinstance(value, str) and value.isascii() and _NUMBER.fullmatch(value)
        else value
    )
