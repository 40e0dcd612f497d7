"""A cached space's turns as numbered columns: who said each, when, and what came before and after it."""

import json
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from memstream.core.records import Turn
from memstream.storage.view_shelf import Column, Mask, Rows

_TURN_BYTES = 1100
_TAG_BYTES = 300
OWN_FIELDS = ("speaker", "role", "conversation", "kind")


@dataclass(frozen=True, slots=True)
class Order:
    """For each turn: its neighbours (-1 where its session has none), its session, and its place in it."""

    previous: Rows
    following: Rows
    session: Rows
    place: Rows
    sessions: int


class Timeline:
    """A turn keeps its number through edits."""

    def __init__(self, gap_seconds: float) -> None:
        self.turns: list[Turn] = []
        self.numbers: dict[str, int] = {}
        self.speakers: dict[tuple[str | None, str], int] = {}  # a name and a role
        self.speaker = Column(np.intp)  # -1 for a document
        self.said = Column(np.float64)
        self.bytes = 0
        self._position = Column(np.int64)
        self._conversation = Column(np.intp)
        self._conversations: dict[str, int] = {}
        self._tags: dict[tuple[str, str], array[int]] = {}
        self._gap_seconds = gap_seconds
        self._order: Order | None = None

    def __len__(self) -> int:
        return len(self.turns)

    def put(self, turns: Sequence[Turn]) -> None:
        columns = (self.speaker, self.said, self._position, self._conversation)
        for column in columns:
            column.extend([0] * sum(turn.id not in self.numbers for turn in turns))
        for turn in turns:
            number = self.numbers.setdefault(turn.id, len(self.turns))
            if number < len(self.turns):
                for tag in _tags(self.turns[number]):
                    self._tags[tag].remove(number)
            self.turns[number : number + 1] = [turn]
            for tag in _tags(turn):
                self.bytes += len(tag[1]) + (0 if tag in self._tags else _TAG_BYTES)
                self._tags.setdefault(tag, array("i")).append(number)
            for column, value in zip(columns, self._row(turn), strict=True):
                column.values[number] = value
            self.bytes += _TURN_BYTES + len(turn.text.encode())
            self._order = None

    def having(self, key: str, values: Sequence[object]) -> Mask:
        """Turns whose field or metadata `key` is, or is a list that holds, one of `values`."""
        found = np.zeros(len(self), np.bool_)
        for value in values:
            found[np.array(self._tags.get((key, _tag(value)), ()), np.intp)] = True
        return found

    @property
    def order(self) -> Order:
        self._order = self._order or self._arrange()
        return self._order

    def _row(self, turn: Turn) -> tuple[int, float, int, int]:
        if turn.kind == "document":
            return -1, turn.said_at.timestamp(), turn.position, -1
        return (
            self.speakers.setdefault((turn.speaker, turn.role), len(self.speakers)),
            turn.said_at.timestamp(),
            turn.position,
            self._conversations.setdefault(turn.conversation, len(self._conversations)),
        )

    def _arrange(self) -> Order:
        """A session is a conversation's run of turns up to a gap. A document is a session of its own."""
        ranked = np.lexsort((self._position.values, self.said.values, self._conversation.values))
        conversation, said = self._conversation.values[ranked], self.said.values[ranked]
        opens = np.ones(len(self), np.bool_)
        opens[1:] = (
            (np.diff(conversation) != 0) | (np.diff(said) > self._gap_seconds) | (conversation[1:] < 0)
        )
        previous, following, session, place = np.empty((4, len(self)), np.intp)
        previous[ranked] = np.where(opens, -1, np.roll(ranked, 1))
        following[ranked] = np.where(np.roll(opens, -1), -1, np.roll(ranked, -1))
        session[ranked] = np.cumsum(opens) - 1
        place[ranked] = np.arange(len(self)) - np.flatnonzero(opens)[session[ranked]]
        return Order(previous, following, session, place, int(opens.sum()))


def _tags(turn: Turn) -> Iterator[tuple[str, str]]:
    for key, value in (turn.metadata | {field: getattr(turn, field) for field in OWN_FIELDS}).items():
        for item in value if isinstance(value, list) else [value]:
            yield key, _tag(item)


def _tag(value: object) -> str:
    if isinstance(value, str):
        return f'"{value}'
    return json.dumps(
        int(value) if isinstance(value, float) and value.is_integer() else value, sort_keys=True
    )
