"""The turns worth scoring for one question: what each pathway puts forward, and the turns around those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memstream.agents.recall.cache.columns import Mask, Rows, Scores, top
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.agents.recall.cache.view import SpaceView
from memstream.agents.recall.dense import Dense
from memstream.agents.recall.question import Frame, Period, Question
from memstream.core.records import Fact, ItemKind, Turn
from memstream.storage.lexical import Matches
from memstream.storage.lexical_terms import terms

_EACH_PATHWAY = 48
_DERIVED = {"fact": 24, "episode": 2, "scene": 0, "block": 0}  # scenes and blocks hold too many turns
_EACH_KIND_OF_FACT = 12
_MAY_REQUEST = 0.05
_LONGEST_THREAD = 8
_TOLD_WITHIN_SECONDS = 14 * 86_400  # people tell of an event after it


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    known: Mask  # turns that had been said by `as_of`
    allowed: Mask  # those of them that may be returned
    as_of: float
    now: float


@dataclass(frozen=True, slots=True)
class Items:
    """The passages, facts or episodes of the candidates. Row `rows[i]` belongs to candidate `places[i]`."""

    rows: Rows
    places: Rows
    cosines: Scores
    meaning: Scores  # how far the cosine is above the space's mean, in damped standard deviations
    words: Scores  # BM25


class Candidates:
    """The turns to score for one question. How many there are does not grow with the space.

    A *number* is a turn's index in the space's turn table, a *place* is its index among the candidates, and a
    *row* is a vector's index in an item index. `also` holds the numbers of turns that the caller
    puts forward.
    """

    def __init__(
        self,
        view: SpaceView,
        query: Question,
        scope: Scope,
        dense: Dense | None,
        count: int,
        also: Sequence[int],
    ) -> None:
        self.view, self.query, self.scope = view, query, scope
        self.turn_table = view.turn_table
        self.moment = min([scope.as_of, *(start for start, _ in query.frame.periods)])  # the time asked about
        self.dense = dense
        self.request = dense.request if dense else None
        chance = float(self.request.areas.max()) if self.request else 0.0
        self.is_request = chance if chance >= _MAY_REQUEST else 0.0  # the chance, unless it is negligible
        self._count = max(_EACH_PATHWAY, 2 * count)
        self.among = {kind: item_index.within(scope.known) for kind, item_index in view.item_indexes.items()}
        if np.isfinite(scope.as_of):
            self.among["fact"] = self.among["fact"] & (view.fact_table.columns.values["said"] <= scope.as_of)
        self.matches: dict[ItemKind, Matches] = {
            kind: item_index.lexical.search(query.words, self.among[kind])
            for kind, item_index in view.item_indexes.items()
        }
        self.words = {kind: found.scores(len(self.among[kind])) for kind, found in self.matches.items()}
        self._usual = dense.usual(self.among["turn"]) if dense else (0.0, 1.0)
        self._items: dict[ItemKind, Items] = {}

        chosen = np.zeros(len(self.turn_table) + 1, np.bool_)  # the last entry takes the -1 of no neighbour
        chosen[np.concatenate([*self._put_forward(), np.array(also, np.intp)])] = True
        order, first = self.turn_table.order, np.flatnonzero(chosen[:-1])
        after = order.following[first]
        for around in (order.previous[first], after, order.following[after[after >= 0]]):
            chosen[around] = True
        chosen[self._successors(first)] = True
        self.turns: Rows = np.flatnonzero(chosen[:-1] & scope.known)
        self.places: Rows = np.full(len(chosen), -1)  # of each of the space's turns among the candidates
        self.places[self.turns] = np.arange(len(self.turns))
        self.spoken: Mask = self.turn_table.speaker.values[self.turns] >= 0
        self.by_assistant = said_by(self.turn_table, _assistants(self.turn_table), self.turns)
        passages = self.items("turn")
        self.meaning = self.best(passages.places, passages.meaning, -3.0)  # of each one's best passage
        self.bm25 = self.best(passages.places, passages.words)

    def __len__(self) -> int:
        return len(self.turns)

    def items(self, kind: ItemKind) -> Items:
        if kind not in self._items:
            rows, places = self.view.item_indexes[kind].leading_to(self.places, self.among[kind])
            if self.dense is None:
                cosines = np.zeros(len(rows))
            elif kind in ("turn", "fact"):
                cosines = self.dense.cosines(kind, rows)  # type: ignore[assignment]
            else:
                distinct, back = np.unique(rows, return_inverse=True)
                cosines = self.dense.cosines(kind, distinct)[back]  # type: ignore[assignment]
            mean, spread = self._usual
            meaning = 2 * np.arcsinh((cosines - mean) / (2 * spread))
            self._items[kind] = Items(rows, places, cosines, meaning, self.words[kind][rows])
        return self._items[kind]

    def best(self, places: Rows, values: Scores, otherwise: float = 0.0) -> Scores:
        """For each candidate, the highest of its values."""
        best = np.full(len(self), otherwise)
        np.maximum.at(best, places, values.astype(np.float64, copy=False))
        return best

    @cached_property
    def fact_columns(self) -> NDArray[Any]:
        """The fact table's rows for `items("fact")`."""
        return self.view.fact_table.columns.values[self.items("fact").rows]

    def memo(self, place: int) -> dict[Any, Any]:
        """What has been worked out about a candidate, until it is edited."""
        return self.view.memo.setdefault(int(self.turns[place]), {})

    def turn_at(self, place: int) -> Turn:
        return self.turn_table.turns[int(self.turns[place])]

    def fact_at(self, row: int) -> Fact:
        return self.view.facts[self.view.item_indexes["fact"].items[row][0]]

    @cached_property
    def fact_topics(self) -> Scores:
        """For each of the space's facts, the cosine between what it gives and what the question asks for."""
        subjects = self.view.fact_table.subjects.values
        return np.vecdot(subjects, self.request.topic) if self.request else np.zeros(len(subjects))

    @cached_property
    def fact_bearing(self) -> Scores:
        """For each of the space's facts."""
        return self.bearing(self.view.fact_table.areas.values)

    def bearing(self, areas: Scores) -> Scores:
        """About the chance that statements which constrain these areas constrain the request."""
        if not (self.request and self.is_request):
            return np.zeros(len(areas))
        bearing: Scores = np.tanh(np.vecdot(areas, self.request.areas))
        return bearing

    @cached_property
    def first_look(self) -> Scores:
        """A rough score, which picks the turns that others are compared with."""
        facts = self.items("fact")
        score: Scores = (
            0.9 * self.meaning + 1.5 * relative(self.bm25) + self.best(facts.places, facts.meaning) / 2
        )
        return score if self.query.frame.of_the_chat else score - 2 * self.by_assistant

    @cached_property
    def nearest_passages(self) -> Rows:
        """For each candidate, the row of its passage that is nearest the question."""
        passages = self.items("turn")
        order = np.argsort(passages.cosines, kind="stable")
        rows = np.full(len(self), passages.rows[0])
        rows[passages.places[order]] = passages.rows[order]
        return rows

    @cached_property
    def word_strengths(self) -> Scores:
        """A row for each candidate, then a row of zeros for no turn, and a column for each word."""
        found = self.matches["turn"]
        places = self.places[self.view.item_indexes["turn"].link_turns.values[found.rows]]
        kept = places >= 0
        strengths = np.zeros((len(self) + 1, len(self.query.words)))
        np.maximum.at(
            strengths.ravel(), places[kept] * strengths.shape[1] + found.words[kept], found.strength[kept]
        )
        return strengths

    def _put_forward(self) -> list[Rows]:
        item_index, scope = self.view.item_indexes["turn"], self.scope
        fitting = scope.allowed & _fitting(self.turn_table, self.query.frame)
        found: list[Rows] = []
        tried: list[Mask] = []
        for turns in (scope.known, scope.allowed, fitting):
            if any(np.array_equal(turns, earlier) for earlier in tried):
                continue
            tried.append(turns)
            among = self.among["turn"] & turns[item_index.link_turns.values]
            found.append(item_index.link_turns.values[_best_matches(self.words["turn"], among, self._count)])
            if self.dense:
                found.append(self.dense.nearest_turns(among, self._count))
        for kind, derived in self.view.item_indexes.items():
            if count := _DERIVED.get(kind):
                found.append(derived.turns_of(_best_matches(self.words[kind], self.among[kind], count)))
        return [*found, self._through_facts(), *map(self._of_part, self.query.frame.compared)]

    def _through_facts(self) -> Rows:
        """An aside is lost in its turn's vector, and a constraint or an instruction may match nothing."""
        item_index = self.view.item_indexes["fact"]
        among = self.among["fact"] & item_index.within(self.scope.allowed)
        instructing = self.view.fact_table.columns.values["instruction"] > 0.5
        rows = [
            _best_matches(one, among, _EACH_KIND_OF_FACT) for one in (self.fact_topics, self.fact_bearing)
        ]
        if self.dense:
            rows += [self.dense.nearest_facts(among, 2 * _EACH_KIND_OF_FACT)]
            rows += [np.flatnonzero(among & instructing)[-self._count :]]
        return item_index.turns_of(np.concatenate(rows))

    def _of_part(self, part: str) -> Rows:
        item_index, among = self.view.item_indexes["turn"], self.among["turn"]
        scores = item_index.lexical.search([[term] for term in terms(part)], among).scores(len(among))
        return item_index.link_turns.values[_best_matches(scores, among, _EACH_KIND_OF_FACT)]

    def _successors(self, turns: Rows) -> list[int]:
        """The turns that replaced what these said, or may have."""
        item_index, facts = self.view.item_indexes["fact"], self.view.facts
        places = np.full(len(self.turn_table), -1)
        places[turns] = 0
        rows, _ = item_index.leading_to(places, self.among["fact"])
        linked = [self.fact_at(row) for row in rows[self.view.fact_table.columns.values["linked"][rows]]]
        later = [
            *(facts[self.latest(fact.id)] for fact in linked if fact.superseded_by),
            *filter(None, map(self.later_word, linked)),
        ]
        numbers = self.turn_table.numbers
        return [numbers[one] for fact in later for one in fact.turn_ids if one in numbers]

    def later_word(self, fact: Fact) -> Fact | None:
        """The newest fact of this one's thread that had been said by `as_of`. It ends this one, or may."""
        newest = fact
        for _ in range(_LONGEST_THREAD):
            later = self.view.facts.get(newest.superseded_by or newest.ended_by or newest.doubted_by or "")
            if later is None or later.said_at.timestamp() > self.scope.as_of:
                break
            newest = later
        return None if newest is fact else newest

    def latest(self, fact_id: str, by: float | None = None) -> str:
        """The fact that had replaced this one by then, or by the time asked about. Or else this one."""
        facts, seen = self.view.facts, set()
        while fact_id not in seen:
            seen.add(fact_id)
            following = facts.get(facts[fact_id].superseded_by or "")
            if following and following.moment.timestamp() <= (self.moment if by is None else by):
                fact_id = following.id
        return fact_id


def relative(scores: Scores) -> Scores:
    """As shares of the highest."""
    shares: Scores = scores / (scores.max(initial=0) or 1)
    return shares


def _assistants(turn_table: TurnTable) -> frozenset[tuple[str | None, str]]:
    return frozenset(speaker for speaker in turn_table.speakers if speaker[1] == "assistant")


def said_by(turn_table: TurnTable, speakers: frozenset[tuple[str | None, str]], turns: Rows | slice) -> Mask:
    table = np.zeros(len(turn_table.speakers) + 1, np.bool_)  # the last entry is a document's
    table[[turn_table.speakers[speaker] for speaker in speakers if speaker in turn_table.speakers]] = True
    return table[turn_table.speaker.values[turns]]


def within(starts: Scores, ends: Scores, periods: Sequence[Period], slack: float = 0) -> Mask:
    found = np.zeros(len(starts), np.bool_)
    for start, end in periods:
        found |= (ends >= start) & (starts <= end + slack)
    return found


def _fitting(turn_table: TurnTable, frame: Frame) -> Mask:
    found = np.ones(len(turn_table), np.bool_)
    if frame.speakers:
        found &= said_by(turn_table, frozenset().union(*frame.speakers), slice(None))
    elif not frame.of_the_chat:
        found &= ~said_by(turn_table, _assistants(turn_table), slice(None))
    if frame.periods:
        said = turn_table.said.values
        timely = found & within(said, said, frame.periods, _TOLD_WITHIN_SECONDS)
        return timely if timely.any() else found
    return found


def _best_matches(scores: Scores, among: Mask, count: int) -> Rows:
    rows = np.flatnonzero((scores > 0) & among)
    return rows[top(scores[rows], count)]
