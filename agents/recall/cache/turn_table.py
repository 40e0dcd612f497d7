"""A cached space's turns as numbered columns: who said each, when, and what came before and after it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memstream.agents.recall.cache.columns import Column, Rows
from memstream.agents.recall.cache.tags import Tags
from memstream.agents.text.english.words import INTERJECTIONS, word_set
from memstream.agents.text.sentences import is_question, sentences
from memstream.core.records import Turn
from memstream.storage.lexical_terms import words

_TURN_BYTES = 1100
_QUALIFIER = re.compile(r"\s\([^()]*\)$")  # as in "Mercury (planet)"
_TITLE_WORDS = 12

_TRAITS = np.dtype([(name, np.float32) for name in ("asking", "dated", "naming", "counting")])
_READ_CHARS = 4000
_DIGIT = re.compile(r"\d")
_LETTERS = re.compile(r"[a-z]+")
_TIME_WORDS = word_set("""yesterday today tonight tomorrow ago recently week weeks weekend weekends month
    months year years monday tuesday wednesday thursday friday saturday sunday january february april june
    july august september october november december""")
_DATE = re.compile(
    r"\b(?:(?:19|20)\d\d|(?:in|of) Ma(?:y|rch)|Ma(?:y|rch) \d+|[Ll]ast (?:night|summer|winter))\b"
)
# A capital or a quotation in mid-sentence. After a comma or a greeting it is usually the listener's name.
_NAME = re.compile(r"\b([A-Za-z]{0,30}[a-z]) [\"“A-Z][A-Za-z]{2}")


@dataclass(frozen=True, slots=True)
class Order:
    """For each turn: its neighbours (-1 where its session has none), and its session."""

    previous: Rows
    following: Rows
    session: Rows
    sessions: int
    span: tuple[float, float] | None  # when the first turn was said, and the last. A document has no date.


class TurnTable:
    """A turn's number is its index in `turns` and in every column. It keeps that number through edits."""

    def __init__(self, gap_seconds: float) -> None:
        self.traits = Column(_TRAITS)
        self._titles: dict[tuple[str, ...], list[int]] = {}
        self.turns: list[Turn] = []
        self.numbers: dict[str, int] = {}
        self.speakers: dict[tuple[str | None, str], int] = {}  # a name and a role
        self.speaker = Column(np.intp)  # -1 for a document
        self.said = Column(np.float64)
        self.expires = Column(np.float64)  # infinite for a turn that names no expiry
        self._turn_bytes = 0
        self.position = Column(np.int64)
        self._conversation = Column(np.intp)
        self._conversations: dict[str, int] = {}
        self.tags = Tags()
        self._gap_seconds = gap_seconds
        self._order: Order | None = None

    def __len__(self) -> int:
        return len(self.turns)

    @property
    def bytes(self) -> int:
        return self._turn_bytes + self.tags.bytes

    def put(self, turns: Sequence[Turn]) -> None:
        columns = (self.speaker, self.said, self.position, self._conversation, self.traits, self.expires)
        added = sum(turn.id not in self.numbers for turn in turns)
        for column in columns:
            column.extend([0] * added)
        for turn in turns:
            number = self.numbers.setdefault(turn.id, len(self.turns))
            if number < len(self.turns):
                self.tags.remove(number, self.turns[number])
                if title := title_words(self.turns[number]):
                    self._titles[title].remove(number)
            if title := title_words(turn):
                self._titles.setdefault(title, []).append(number)
            self.turns[number : number + 1] = [turn]
            self.tags.add(number, turn)
            expires = np.inf if turn.erase_at is None else turn.erase_at
            for column, value in zip(columns, (*self._row(turn), _traits_of(turn), expires), strict=True):
                column.values[number] = value
            self._turn_bytes += _TURN_BYTES + len(turn.text.encode())
            self._order = None

    def titled_in(self, text: str) -> dict[tuple[str, ...], list[int]]:
        """The documents whose title stands in `text`, other than as part of a longer title."""
        found: dict[tuple[str, ...], list[int]] = {}
        said, covered = tuple(words(text)) if self._titles else (), 0
        for start in range(len(said)):
            for end in range(min(start + _TITLE_WORDS, len(said)), max(start, covered), -1):
                if numbers := self._titles.get(said[start:end]):
                    found[said[start:end]], covered = numbers, end
                    break
        return found

    @property
    def among_people(self) -> bool:
        """Whether several people talk here, and not one person with an assistant."""
        return sum(role == "user" for _, role in self.speakers) > 1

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
        ranked = np.lexsort((self.position.values, self.said.values, self._conversation.values))
        conversation, said = self._conversation.values[ranked], self.said.values[ranked]
        opens = np.ones(len(self), np.bool_)
        opens[1:] = (
            (np.diff(conversation) != 0) | (np.diff(said) > self._gap_seconds) | (conversation[1:] < 0)
        )
        previous, following, session = np.empty((3, len(self)), np.intp)
        previous[ranked] = np.where(opens, -1, np.roll(ranked, 1))
        following[ranked] = np.where(np.roll(opens, -1), -1, np.roll(ranked, -1))
        session[ranked] = np.cumsum(opens) - 1
        spoken = said[conversation >= 0]
        span = (float(spoken.min()), float(spoken.max())) if len(spoken) else None
        return Order(previous, following, session, int(opens.sum()), span)


def title_words(turn: Turn) -> tuple[str, ...]:
    title = turn.label if turn.kind == "document" else None
    return tuple(words(_QUALIFIER.sub("", title))) if title else ()


def _traits_of(turn: Turn) -> tuple[float, ...]:
    """The share of it that asks questions, and whether it holds a time, a name and a number."""
    if turn.kind == "document":
        return 0, 0, 0, 0
    text = turn.text[:_READ_CHARS]
    asked = sum(map(len, filter(is_question, sentences(text))))
    dated = not _TIME_WORDS.isdisjoint(_LETTERS.findall(text.lower())) or bool(_DATE.search(text))
    naming = any(found[1].lower() not in INTERJECTIONS for found in _NAME.finditer(turn.text))
    return asked / len(text), dated, naming, bool(_DIGIT.search(text))
