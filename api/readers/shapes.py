"""Tells which format a JSON value or a row is in, and hands it to that format's module."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from memstream.core.errors import InvalidInput
from memstream.readers import names
from memstream.readers.entries import Found, Problem, Unrecognised
from memstream.readers.formats import (
    benchmark,
    chatgpt,
    claude,
    claude_code,
    codex,
    hindsight,
    langgraph,
    lists,
    mem0,
    memories,
    memstream_export,
    records,
    slack,
    telegram,
    zep,
)
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import NotAMessage
from memstream.readers.scope import Scope


class Shape(NamedTuple):
    recognises: Callable[[Mapping[str, Any]], bool]
    read: Callable[[JsonItem, Scope], Iterator[Found]]
    is_log: bool = False  # it also takes the file's later lines, of any `type` that no other shape knows


# The first row that recognises a record reads it. Any other record is a list of messages, or a message.
SHAPES = [
    Shape(memstream_export.recognises, memstream_export.read),
    Shape(benchmark.recognises, benchmark.read),
    Shape(chatgpt.recognises, chatgpt.read),
    Shape(claude.recognises, claude.read),
    Shape(claude_code.recognises, claude_code.read, is_log=True),
    Shape(codex.recognises, codex.read, is_log=True),
    Shape(telegram.recognises, telegram.read),
    Shape(slack.recognises, slack.read),
    Shape(mem0.recognises, mem0.read),
    Shape(zep.recognises, zep.read),
    Shape(hindsight.recognises, hindsight.read),
    Shape(langgraph.recognises, langgraph.read),
]
_MAX_NESTING = 4


def messages_in(
    values: Iterable[JsonItem | Problem], scope: Scope, *, one_object: bool, as_records: bool
) -> Iterator[Found]:
    """`one_object` says that the first value is the file's own conversation, which may yet grow."""
    log = None
    for index, item in enumerate(values):
        if isinstance(item, Problem):
            yield item
            continue
        shape = Shape(bool, records.read) if as_records else _shape_of(item.value)
        if not shape and isinstance(item.value, dict) and "type" in item.value:
            shape = log
        log = shape if shape and shape.is_log else log
        yield from _visit(item, shape, scope, one_object and index == 0, 0)


def _shape_of(value: object) -> Shape | None:
    return next((shape for shape in SHAPES if isinstance(value, dict) and shape.recognises(value)), None)


def _visit(
    item: JsonItem, shape: Shape | None, scope: Scope, whole_file: bool, depth: int
) -> Iterator[Found]:
    try:
        value = lists.as_object(item.value)
        if shape:
            yield from shape.read(item._replace(value=value), scope)
            return
        value = names.renamed(value, scope.columns) if scope.columns else value
        if (listed := lists.listed(value)) is None:
            yield from scope.said(item.where, value)
        elif depth == _MAX_NESTING:
            raise InvalidInput("has lists of messages nested too deeply")
        else:
            shared = scope.shared | lists.inherited(value, named_by_content=not whole_file)
            inner = replace(scope, shared=shared, owner=memories.owner_in(value) or scope.owner)
            for member in item.items_of(listed):
                yield from _visit(member, _shape_of(member.value), inner, False, depth + 1)
    except NotAMessage as error:
        yield Unrecognised(item.where, str(error), tuple(item.value) if isinstance(item.value, dict) else ())
    except InvalidInput as error:
        yield Problem(item.where, str(error))
