"""A file that gives nothing but problems is named once, and not on each of its lines."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from memstream.readers.entries import Notice, Problem, Unrecognised

UNKNOWN_FORMAT = "is not in a known format"
WAYS_TO_READ = (
    "name the field that holds the text with --column text=NAME, keep its records with --records, "
    "or keep it as a document with --format text"
)

_LISTED_ALONE = 3  # so few problems are each named, though nothing was read
_HELD = 1_000
_KEYS_NAMED = 8
_Item = TypeVar("_Item")


def said_once(found: Iterable[_Item | Problem], name: str) -> Iterator[_Item | Problem]:
    """Holds a file's first problems back until one of its records has been read."""
    items = iter(found)
    held: list[Problem] = []
    count = 0
    for item in items:
        if isinstance(item, Notice):
            yield item
        elif isinstance(item, Problem):
            count += 1
            held += [item] * (count <= _HELD)
        else:
            yield from _one_by_one(held, count, name)
            yield item
            yield from items
            return
    if not held:
        yield Problem(name, "holds no turns")
    elif isinstance(first := held[0], Unrecognised):
        keys = ", ".join(f"{key!r:.40}" for key in first.keys[:_KEYS_NAMED])
        shape = f"its first record has the fields {keys}" if keys else "it holds no objects with fields"
        yield Problem(name, f"{UNKNOWN_FORMAT}: {shape}; {WAYS_TO_READ}")
    elif count > _LISTED_ALONE:
        cause = (
            f"none of its {count:,} records could be read, so its format may be unknown. The first: {first}"
        )
        yield Problem(name, cause)
    else:
        yield from _one_by_one(held, count, name)


def _one_by_one(held: list[Problem], count: int, name: str) -> Iterator[Problem]:
    yield from held
    if count > len(held):
        yield Problem(name, f"{count - len(held):,} more records after those could not be read")
