"""The values of a JSON or JSON Lines file, one at a time, each with its line."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, NamedTuple

from memstream.readers.entries import Problem
from memstream.readers.long_lists import LongList

WHOLE_CHARS = 1 << 20  # a longer value is read piece by piece
_CHUNK_CHARS = 1 << 16
_LOOKAHEAD_CHARS = 32  # what is read this near the window's end may be a number or a word cut short
_NOT_SPACE = re.compile(r"\S")
_STRING_OR_BRACE = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[{}]')
_DECODER = json.JSONDecoder()


class JsonItem(NamedTuple):
    where: str
    value: Any
    places: Mapping[int, str] = {}  # where each object inside it starts, by `id`, if it spans lines

    def items_of(self, inner: Any) -> Iterator["JsonItem"]:
        """The items of a list inside this value."""
        if isinstance(inner, LongList):
            yield from (JsonItem(where, value) for where, value in inner.located())
            return
        for number, value in enumerate(inner, 1):
            yield JsonItem(self.places.get(id(value), f"{self.where}, message {number}"), value, self.places)


def read_lines(text: IO[str], name: str, spool: IO[bytes]) -> Iterator[JsonItem | Problem]:
    for number, line in enumerate(iter(lambda: text.readline(WHOLE_CHARS), ""), 1):
        # Files that were joined with `cat` keep each one's byte-order mark.
        if len(line) == WHOLE_CHARS and not line.endswith("\n"):
            read = _rest_of_line(text, line.lstrip("\ufeff"))
            yield from _values(_Window(read, name, spool, number), "line")
            while read(_CHUNK_CHARS):
                pass
        elif line := line.lstrip("\ufeff").strip():
            try:
                yield JsonItem(f"{name}:{number}", json.loads(line))
            except (ValueError, RecursionError) as error:
                yield Problem(f"{name}:{number}", _cause(error))


def read_document(text: IO[str], name: str, spool: IO[bytes] | None = None) -> Iterator[JsonItem | Problem]:
    """The items of a top-level array, or else the top-level values. Nothing follows a syntax error.

    Long lists inside a value go to `spool`. Without one, every value is held whole.
    """
    return _values(_Window(text.read, name, spool), "file")


def _values(window: "_Window", unit: str) -> Iterator[JsonItem | Problem]:
    try:
        while first := window.peek():
            if first == "[" and unit == "file":
                yield from (window.located_value(f" (item {number})") for number in window.members("]"))
            else:
                yield window.located_value()
    except UnicodeError:
        raise
    except (ValueError, RecursionError) as error:
        yield Problem(window.where(error), f"{_cause(error)}; the rest of the {unit} was not read")


def _rest_of_line(text: IO[str], start: str) -> Callable[[int], str]:
    def pieces() -> Iterator[str]:
        piece = start
        while piece:
            yield piece
            piece = "" if piece.endswith("\n") else text.readline(WHOLE_CHARS)

    remaining = pieces()
    return lambda _: next(remaining, "")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" starting at").removesuffix(" at")
        found = error.doc[error.pos : error.pos + 24].partition("\n")[0]
        return f"is not valid JSON: {cause}{f' at {found!r}' if found else ''}"
    return "is JSON that is nested too deeply, or holds a number that is too long"


def _located(source: str, name: str, first_line: int) -> JsonItem:
    """The decoder builds objects in the order of their closing braces, and tells no positions."""
    opened: list[int] = []
    closed: list[int] = []
    line, position = first_line, 0
    for token in _STRING_OR_BRACE.finditer(source):
        if token[0] == "{":
            line, position = line + source.count("\n", position, token.start()), token.start()
            opened.append(line)
        elif token[0] == "}":
            closed.append(opened.pop())
    objects: list[object] = []

    def keep(built: dict[str, Any]) -> object:
        objects.append(built)
        return built

    value = json.loads(source, object_hook=keep)
    places = {id(built): f"{name}:{start}" for built, start in zip(objects, closed, strict=True)}
    return JsonItem(f"{name}:{first_line}", value, places)


class _Window:
    """The part of a file that is being read, grown until it holds the next value."""

    def __init__(self, read: Callable[[int], str], name: str, spool: IO[bytes] | None, line: int = 1) -> None:
        self._read = read
        self._name = name
        self._spool = spool
        self._line = line
        self._text = ""
        self._position = 0

    def where(self, error: Exception | None = None) -> str:
        further = self._text.count("\n", self._position, getattr(error, "pos", 0))
        return f"{self._name}:{self._line + further}"

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            if not self._grow():
                return ""
        self._move_to(found.start())
        return found[0]

    def members(self, closing: str) -> Iterator[int]:
        """Steps to each member of an array or an object, which the caller then reads."""
        self._move_to(self._position + 1)
        number = 0
        while self.peek() != closing:
            if number:
                self._take(",", f"Expecting ',' or '{closing}'")
            number += 1
            yield number
        self._move_to(self._position + 1)

    def located_value(self, label: str = "") -> JsonItem:
        self.peek()
        line = self._line
        value, source = self._value()
        if self._line == line:
            return JsonItem(f"{self._name}:{line}{label}", value)
        return _located(source, self._name, line) if source else JsonItem(f"{self._name}:{line}", value)

    def _value(self) -> tuple[Any, str | None]:
        """The next value, and its text if it was read whole."""
        first = self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
                if end < len(self._text) - _LOOKAHEAD_CHARS or first in '{["' or not self._grow():
                    source = self._text[self._position : end]
                    self._move_to(end)
                    return value, source
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - _LOOKAHEAD_CHARS and "Unterminated" not in error.msg:
                    raise
                if self._spool and first in ("{", "[") and len(self._text) - self._position >= WHOLE_CHARS:
                    return (self._long_object() if first == "{" else self._long_list(self._spool)), None
                if not self._grow():
                    raise

    def _long_object(self) -> dict[str, Any]:
        members = {}
        for _ in self.members("}"):
            if self.peek() != '"':
                raise json.JSONDecodeError("Expecting a name in double quotes", self._text, self._position)
            key = self._value()[0]
            self._take(":", "Expecting ':'")
            members[key] = self._value()[0]
        return members

    def _long_list(self, spool: IO[bytes]) -> LongList:
        items, start = LongList(spool), self._line
        for number in self.members("]"):
            self.peek()
            where = self.where() + f", message {number}" * (self._line == start)
            items.append(where, *self._value())
        return items

    def _take(self, mark: str, otherwise: str) -> None:
        if self.peek() != mark:
            raise json.JSONDecodeError(otherwise, self._text, self._position)
        self._move_to(self._position + 1)

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _grow(self) -> bool:
        if more := self._read(max(_CHUNK_CHARS, len(self._text) - self._position)):
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
