"""A chat in which the user edited a message or asked for another reply is a tree."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from memstream.readers.entries import Found, Skipped
from memstream.readers.formats import lists
from memstream.readers.json_values import JsonItem
from memstream.readers.scope import Scope


def branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The path from the root to `leaf`. Other branches are replies and edits that the user abandoned."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def read_branch(
    chat: JsonItem, messages: Iterable[dict[str, Any] | Skipped], scope: Scope
) -> Iterator[Found]:
    scope = replace(scope, shared=scope.shared | lists.inherited(chat.value, named_by_content=True))
    for number, message in enumerate(messages, 1):
        if isinstance(message, Skipped):
            yield message
        else:
            yield from scope.said_or_problem(f"{chat.where}, message {number}", message)
