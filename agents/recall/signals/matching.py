"""Signals of how a turn, and what surrounds it, match the question's words, meaning and frame."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from memstream.agents.recall.cache.columns import Mask, Rows, Scores
from memstream.agents.recall.candidates import Candidates, relative, said_by, within
from memstream.agents.recall.question import spoken_of
from memstream.core.records import ItemKind
from memstream.core.settings.recall import RecallSettings
from memstream.storage.lexical import rarity
from memstream.storage.lexical_terms import stems, terms

Signals = Iterator[tuple[str, Scores | Mask]]

_RARE = 5.0  # about the BM25 of one rare word
# What a word counts for in the turn before, the one before that, and the one after.
_BEFORE, _TWO_BEFORE, _AFTER = 0.8, 0.7, 0.5
_FADE_SECONDS = 7 * 86_400
_EARLY = 3  # talk before a period is this much less likely to be of it than talk as long after it
_GISTS: tuple[ItemKind, ...] = ("episode", "scene", "block")


class Measures:
    def __init__(self, candidates: Candidates, settings: RecallSettings) -> None:
        self._all = candidates
        self._settings = settings
        self._table, self._turns = candidates.turn_table, candidates.turns
        self._frame = candidates.query.frame
        self._traits = self._table.traits.values[self._turns]
        self._spoken, self._meaning, self._words = candidates.spoken, candidates.meaning, candidates.bm25
        # Naming something counts for a turn only as far as the turn matches the question.
        self._naming = self._traits["naming"] * np.clip(np.maximum(self._meaning, self._words), 0, 1)

    def signals(self) -> Signals:
        on = self._settings
        if on.dense:
            yield "meaning", self._meaning
        if on.lexical:
            yield "words", relative(self._words)
            yield "rare_words", self._words / _RARE * self._spoken
            yield from self._numbers()
        if on.neighbours:
            yield from self._neighbours()
        if on.sessions:
            yield from self._sessions()
        if on.facts:
            yield "fact", self._through("fact")
        if on.facts and not self._all.query.of_the_assistant:
            facts = self._all.items("fact")
            yield "aside", self._all.best(facts.places, facts.meaning - self._meaning[facts.places])
        yield from ((kind, self._through(kind)) for kind in _GISTS if kind in self._all.view.item_indexes)
        if on.salience:
            yield from self._salience()
        if on.conditions:
            yield from self._people()
            yield from self._time()
            yield from self._names()
        if on.dense and on.lexical and not self._spoken.all():
            # A document has no neighbours, session or facts to speak for it.
            yield "document_meaning", self._meaning * ~self._spoken
            yield "document_words", relative(self._words) * ~self._spoken

    def _numbers(self) -> Signals:
        """An embedder can hardly tell order 1240 from order 1241."""
        if columns := [
            at for at, forms in enumerate(self._all.query.words) if any(map(str.isdigit, forms[0]))
        ]:
            yield "same_number", (self._all.word_strengths[:-1, columns] > 0).mean(axis=1)

    @cached_property
    def _previous(self) -> Rows:
        return self._all.places[self._table.order.previous[self._turns]]

    def _neighbours(self) -> Signals:
        previous = self._previous
        if self._settings.lexical:
            own = self._all.word_strengths
            following = self._all.places[self._table.order.following[self._turns]]
            earlier = np.append(previous, -1)[previous]
            around = np.maximum(_BEFORE * own[previous], _TWO_BEFORE * own[earlier])
            window = np.maximum(np.maximum(own[:-1], around), _AFTER * own[following])
            words = np.vecdot(window, self._all.matches["turn"].rarity) * self._spoken
            yield "nearby_words", relative(words)
            yield "nearby_rare_words", words / _RARE
        if self._settings.dense:
            asked = np.append(self._meaning * (self._traits["asking"] > 0), 0)
            yield "reply", asked[previous]

    def _sessions(self) -> Signals:
        order = self._table.order
        sessions = order.session[self._turns]
        if self._settings.lexical and self._all.query.words:
            found, words = self._all.matches["turn"], len(self._all.query.words)
            holding = order.session[self._all.view.item_indexes["turn"].link_turns.values[found.rows]]
            best = np.zeros((words, order.sessions))
            np.maximum.at(best.ravel(), found.words * order.sessions + holding, found.strength)
            rare = rarity(np.count_nonzero(best, axis=1), order.sessions)
            yield "session_words", np.vecdot(best[:, sessions].T, rare) / _RARE * self._spoken
        if self._settings.dense:
            nearest = np.zeros(order.sessions)
            np.maximum.at(nearest, sessions, self._meaning)
            yield "session_meaning", nearest[sessions] * self._spoken

    def _through(self, kind: ItemKind) -> Scores:
        items = self._all.items(kind)
        return self._all.best(items.places, items.meaning / 2 + relative(items.words))

    def _salience(self) -> Signals:
        facts = self._all.items("fact")
        yield "salience", self._all.best(facts.places, self._all.fact_columns["salience"])
        yield "asking", self._traits["asking"]
        yield "dated", self._traits["dated"]
        yield "naming", self._naming

    def _people(self) -> Signals:
        if not (speakers := self._frame.speakers):
            return
        theirs = [said_by(self._table, one, self._turns) for one in speakers]
        others = self._spoken & ~np.logical_or.reduce(theirs)
        if self._frame.people:
            others[self._speaking_of_them(others)] = False
        yield "other_speaker", -1.0 * others
        if len(theirs) > 1:
            yield "subject", theirs[0]

    def _speaking_of_them(self, others: Mask) -> list[int]:
        people, item_index = self._frame.people, self._all.view.item_indexes["turn"]
        pattern = spoken_of(people)
        rows = item_index.lexical.search([terms(" ".join(people))], self._all.among["turn"]).rows
        places = self._all.places[item_index.link_turns.values[rows]]
        places = places[places >= 0]

        def speaks(place: int) -> bool:
            memo = self._all.memo(place)
            if memo.get("people") != people:
                memo["people"], memo["spoken of"] = (
                    people,
                    bool(pattern.search(self._all.turn_at(place).text)),
                )
            return bool(memo["spoken of"])

        return list(filter(speaks, places[others[places]].tolist()))

    def _time(self) -> Signals:
        if self._frame.asks_when:
            yield "tells_when", self._traits["dated"]
        if not (periods := self._frame.periods):
            return
        said = self._table.said.values[self._turns]
        gaps = [np.maximum(np.maximum(said - end, _EARLY * (start - said)), 0) for start, end in periods]
        gap = np.minimum.reduce(gaps)
        yield "said_then", (gap == 0) & self._spoken
        yield "said_about_then", np.exp(-gap / _FADE_SECONDS) * self._spoken
        facts = self._all.items("fact")
        columns = self._all.fact_columns
        happened = within(columns["event_start"], columns["event_end"], periods)
        yield "happened_then", self._all.best(facts.places, happened.astype(np.float64))

    def _names(self) -> Signals:
        if self._frame.asks_amount:
            yield "tells_amount", self._traits["counting"] * ~self._all.by_assistant
        if self._frame.asks_name:
            yield "tells_name", self._naming
        titled = self._table.titled_in(self._all.query.text)
        if numbers := [number for title, found in titled.items() if stems(list(title)) for number in found]:
            yield "title", np.isin(self._turns, numbers)
