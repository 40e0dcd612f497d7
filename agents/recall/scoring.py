"""Scores the candidates, and takes the best as hits."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from memstream.agents.recall import relevance, validity
from memstream.agents.recall.cache.columns import Scores
from memstream.agents.recall.candidates import Candidates
from memstream.agents.recall.hits import Found, Hit
from memstream.agents.recall.marks import marks_of
from memstream.agents.recall.repeats import Repeats
from memstream.agents.recall.signals import chat, coverage
from memstream.agents.recall.signals.matching import Measures, Signals
from memstream.agents.recall.signals.threads import Threads
from memstream.agents.recall.weights import AMONG_PEOPLE, FAST
from memstream.core.records import Turn
from memstream.core.results import FactInfo, Mark
from memstream.core.settings.recall import RecallSettings

_ANY_STATEMENT = 0.4  # what a sentence is worth in the context for stating a fact at all
_ASKED_ABOUT = 0.4  # the match from which a fact is one that the question is about
_SHORT_CHARS = 400  # a shorter turn is always shown whole
_WORD_SIGNALS = ("words", "nearby_words", "fact")
_SCORE_DECIMALS = 9  # scores this close are equal, and the later turn goes first


def _signals(candidates: Candidates, on: RecallSettings) -> Signals:
    yield from Measures(candidates, on).signals()
    if not len(candidates.items("turn").rows):
        return
    if on.replies:
        yield from chat.of_replies(candidates)
    if on.requests and not candidates.query.of_the_assistant:
        yield from chat.of_requests(candidates)
    if on.facts and on.validity and not candidates.query.of_the_assistant:
        yield from Threads(candidates).signals()
    if on.coverage and candidates.spoken.any():
        yield from coverage.of_subjects(candidates)
    if on.coverage and candidates.query.frame.compared:
        yield from coverage.of_comparison(candidates, candidates.query.frame.compared)


class Ranking:
    def __init__(self, candidates: Candidates, settings: RecallSettings) -> None:
        self.candidates = candidates
        self._settings = settings
        signals = {name: np.asarray(values, np.float64) for name, values in _signals(candidates, settings)}
        self._weights = AMONG_PEOPLE if candidates.turn_table.among_people else FAST
        self._names = tuple(signals)
        self._values = np.array(list(signals.values()), np.float64).reshape(len(signals), len(candidates)).T
        self._scores = np.vecdot(self._values, [self._weights[name] for name in signals])
        self._outdated = (
            validity.outdated_turns(candidates) if settings.validity else validity.OutdatedTurns()
        )
        self._demotion = np.zeros(len(candidates))
        self._demotion[self._outdated.demoted] = -validity.DEMOTION

        self._eligible = candidates.scope.allowed[candidates.turns]
        passages = candidates.items("turn")
        self._eligible &= np.bincount(passages.places, minlength=len(candidates)) > 0  # it has been indexed
        if not settings.dense:  # words alone say nothing about a turn that has none of them
            self._eligible &= np.any([signals[name] > 0 for name in _WORD_SIGNALS if name in signals], axis=0)
        turn_table, turns = candidates.turn_table, candidates.turns
        self._rounded = rounded = (self._scores + self._demotion).round(_SCORE_DECIMALS)
        order = np.lexsort((turn_table.position.values[turns], turn_table.said.values[turns], rounded))[::-1]
        self._order = order[self._eligible[order]]

        self._relevance = relevance.of_turns(candidates, signals, self._outdated.borrowed)

    def found(self, depth: int, floor: float | None = None, also: Sequence[int] = ()) -> Found:
        """The best `depth` turns, then those in `also`, then the turns that replaced any of them."""
        order = (self._order[self._relevance[self._order] >= floor] if floor else self._order).tolist()
        repeats = Repeats(self.candidates)
        lowered = (
            dict(repeats.distinct(order, depth))
            if self._settings.distinct
            else dict.fromkeys(order[:depth], 0.0)
        )
        best = sorted(lowered, key=lambda place: -self._rounded[place] - lowered[place])[:depth]
        asked = self.candidates.places[list(also)]
        places = [*best, *(place for place in asked.tolist() if self._eligible[place])]
        replaced = {old: new for old in places if (new := self._outdated.replaced_by.get(old)) is not None}
        hits = {place: self._hit(place) for place in dict.fromkeys([*places, *replaced.values()])}
        for place in (place for place in best if lowered[place]):
            hits[place].add("near_repeat", lowered[place])
        query, rarity = self.candidates.query, self.candidates.matches["turn"].rarity.tolist()
        return Found(
            hits=list(hits.values()),
            rarity={form: rare for forms, rare in zip(query.words, rarity, strict=True) for form in forms},
            among_people=self.candidates.turn_table.among_people,
            notes=[f"{repeats.left_out} turns that repeat a hit were left out"] if repeats.left_out else [],
            pending_turns=self.candidates.view.pending_turns,
            replaced={hits[old].turn.id: hits[new].turn.id for old, new in replaced.items()},
        )

    def facts(self, count: int, floor: float | None) -> list[FactInfo]:
        if floor and self.candidates.query.small_talk:
            return []
        scores = np.where(self._eligible, self._scores, -np.inf)
        return validity.best_facts(self.candidates, scores, count, floor, self._settings.validity)

    def _hit(self, place: int) -> Hit:
        view, number = self.candidates.view, int(self.candidates.turns[place])
        turn, before = view.turn_table.turns[number], view.turn_table.order.previous[number]
        _, start, end = view.item_indexes["turn"].items[self._best_passage(place, turn.id)]
        marks = self._marks(turn) if self._settings.validity else ()
        hit = Hit(
            turn=turn,
            previous=view.turn_table.turns[before] if before >= 0 else None,
            start=start,
            end=end or len(turn.text),
            score=float(self._scores[place]),
            relevance=float(self._relevance[place]),
            marks=marks,
            statements=self._statements(place) if len(turn.text) > _SHORT_CHARS else (),
            later_words=self._later_words(marks, len(turn.text) <= _SHORT_CHARS),
            weights=self._weights,
            names=self._names,
            values=self._values[place],
            memo=view.memo.setdefault(number, {}),
        )
        if self._demotion[place]:
            hit.add("validity", float(self._demotion[place]))
        return hit

    def _marks(self, turn: Turn) -> tuple[Mark, ...]:
        view, scope = self.candidates.view, self.candidates.scope
        facts, borrowed = view.facts_of_turn.get(turn.id, {}), view.borrowed.get(turn.id, ())
        return marks_of(turn, list(facts.values()), borrowed, view.facts, scope.as_of, scope.now)

    def _later_words(self, marks: Sequence[Mark], whole: bool) -> tuple[FactInfo, ...]:
        """What holds now in place of the marked words, or may."""
        if not marks:
            return ()
        candidates, numbers = self.candidates, self.candidates.turn_table.numbers
        # Most doubts are unfounded, and most of a long turn is not shown. There, the question must be on it.
        followed = (
            m
            for m in marks
            if m.fact_id and ((whole and m.kind != "doubted") or m.fact_id in self._asked_about)
        )
        marked = (candidates.view.facts.get(mark.fact_id or "") for mark in followed)
        later = (candidates.later_word(fact) for fact in marked if fact)
        allowed = (
            fact
            for fact in later
            if fact
            and all(one in numbers and candidates.scope.allowed[numbers[one]] for one in fact.turn_ids)
        )
        shown = (validity.as_it_stood(fact, candidates) for fact in allowed)
        return tuple(fact for fact in shown if fact.status == "current")

    @cached_property
    def _asked_about(self) -> set[str]:
        rows = self.candidates.items("fact").rows[self._fact_match >= _ASKED_ABOUT]
        return {self.candidates.fact_at(row).id for row in rows.tolist()}

    def _statements(self, place: int) -> tuple[tuple[int, int, float], ...]:
        facts = self.candidates.items("fact")
        links = np.flatnonzero(facts.places == place).tolist()
        spans = (self.candidates.fact_at(facts.rows[link]).span for link in links)
        return tuple(
            (*span, float(self._fact_match[link]) + _ANY_STATEMENT)
            for link, span in zip(links, spans, strict=True)
            if span
        )

    @cached_property
    def _fact_match(self) -> Scores:
        bearing = self.candidates.fact_bearing[self.candidates.items("fact").rows]
        match: Scores = np.maximum(relevance.of_facts(self.candidates), np.sqrt(bearing))
        return match

    def _best_passage(self, place: int, turn_id: str) -> int:
        rows = self.candidates.view.item_indexes["turn"].rows_of[turn_id]
        if len(rows) == 1:
            return rows.start
        passages = self.candidates.items("turn")
        own = np.flatnonzero(passages.places == place)
        words = passages.words[own]
        return int(passages.rows[own[np.argmax(passages.meaning[own] + 3 * words / (words.max() or 1))]])
