"""Which turns hold each value of a field or a metadata key: what `where` looks things up in."""

import json
from array import array
from collections.abc import Iterable, Iterator

from pydantic import JsonValue

from memstream.core.records import Turn

OWN_FIELDS = ("speaker", "role", "conversation", "kind")

_TAG_BYTES = 300


class Tags:
    """Turns go by their numbers. A list is filed under each of its items."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, array[int]]] = {}  # by key, and then by the value's tag
        self.bytes = 0

    def add(self, number: int, turn: Turn) -> None:
        for key, tag in _tags(turn):
            of_key = self._numbers.setdefault(key, {})
            self.bytes += len(tag) + (0 if tag in of_key else _TAG_BYTES)
            of_key.setdefault(tag, array("i")).append(number)

    def remove(self, number: int, turn: Turn) -> None:
        for key, tag in _tags(turn):
            self._numbers[key][tag].remove(number)
            if not self._numbers[key][tag]:
                del self._numbers[key][tag]

    def holding(self, key: str, values: Iterable[JsonValue]) -> list[int]:
        """The turns that have one of these values under `key`."""
        of_key = self._numbers.get(key, {})
        return [number for value in values for number in of_key.get(_tag(value), ())]

    def values(self, key: str) -> list[JsonValue]:
        """Each value that some turn has under `key`."""
        return [tag[1:] if tag[0] == '"' else json.loads(tag) for tag in self._numbers.get(key, {})]


def _tags(turn: Turn) -> Iterator[tuple[str, str]]:
    for key, value in (turn.metadata | {field: getattr(turn, field) for field in OWN_FIELDS}).items():
        for item in value if isinstance(value, list) else [value]:
            yield key, _tag(item)


def _tag(value: object) -> str:
    """The same for equal values, such as 3 and 3.0. A text is not escaped, since most values are texts."""
    if isinstance(value, str):
        return f'"{value}'
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, sort_keys=True
    )
