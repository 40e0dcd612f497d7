"""Signals that follow a thread from the facts that best match the question to what was said later."""

import numpy as np

from memstream.agents.models.statements import judge
from memstream.agents.recall.cache.columns import Rows, Scores
from memstream.agents.recall.candidates import Candidates, relative
from memstream.agents.recall.signals.matching import Signals

_MEANING, _WORDS, _TOPIC, _TURNS_MEANING = 0.8, 1.5, 6.0, 0.3  # what each match adds to a fact's log-odds
_SEEDS, _JUDGED_SEEDS = 8, 4
_MOST_PAIRS = 24
_RELATED, _SAME_SUBJECT = 0.1, (0.4, 0.9)  # cosines between two facts' subjects
_PLAIN_TOPIC = 0.35  # the cosine from which a fact's subject is plainly the question's


class Threads:
    """The question may match an old statement, and share no word with the one that replaced it."""

    def __init__(self, candidates: Candidates) -> None:
        self._all, self._facts = candidates, candidates.items("fact")
        facts = self._facts
        self._topic = candidates.fact_topics[facts.rows]
        own = _MEANING * facts.meaning + _WORDS * relative(facts.words) + _TOPIC * self._topic
        self._odds = np.exp(own + _TURNS_MEANING * candidates.meaning[facts.places])
        self._chances = self._odds / (self._odds.sum() or 1)  # that each fact is the one asked about
        self._seeds = np.argsort(-self._chances, kind="stable")[:_SEEDS]
        subjects = candidates.view.fact_table.subjects.values[facts.rows]
        self._alike = np.vecdot(subjects[:, None], subjects[self._seeds])
        moments = candidates.fact_columns["moment"]
        self._since = moments[:, None] - moments[self._seeds]

    def signals(self) -> Signals:
        asking = 1 - self._all.is_request
        trust = self._chances[self._seeds]
        low, high = _SAME_SUBJECT
        same = np.clip((self._alike - low) / (high - low), 0, 1)
        yield "topic", self._best(np.maximum(self._topic - _PLAIN_TOPIC, 0)) * asking
        yield "likeliest_fact", np.sqrt(self._likeliest()) * asking
        yield "earlier_word", self._best(np.sqrt(np.vecdot(same * (self._since < 0), trust)))
        if self._all.query.of_the_present:
            yield "newer_word", self._best(self._newer()) * asking
            yield (
                "tells_change",
                self._best(self._all.fact_columns["change"] * np.sqrt(np.vecdot(same, trust))),
            )
            yield "overtaken", -self._best(self._overtaken())

    def _best(self, values: Scores) -> Scores:
        return self._all.best(self._facts.places, values)

    def _likeliest(self) -> Scores:
        """A turn with no fact stands in for one, or else the best of a poor lot of facts would pass it."""
        turns = self._all
        # Pasted words gave no fact on purpose.
        without_facts = turns.spoken & ~turns.by_assistant & ~turns.view.borrowing.values[turns.turns]
        without_facts[self._facts.places] = False
        own = np.exp((_MEANING + _TURNS_MEANING) * turns.meaning + _WORDS * relative(turns.bm25))
        own *= without_facts
        chances: Scores = (self._best(self._odds) + own) / ((self._odds.sum() + own.sum()) or 1)
        return chances

    def _newer(self) -> Scores:
        """How likely each fact is to end a seed. A small chance counts, since the question asks about it."""
        seeds, signed = self._seeds[:_JUDGED_SEEDS], self._all.fact_columns["signed"]
        alike = self._alike[:, : len(seeds)]
        later, seed = np.nonzero(
            (self._since[:, : len(seeds)] > 0) & (alike > _RELATED) & signed[:, None] & signed[seeds]
        )
        likeliest: Rows = np.argsort(-alike[later, seed] * self._chances[seeds[seed]], kind="stable")[
            :_MOST_PAIRS
        ]
        later, earlier = later[likeliest], seeds[seed[likeliest]]
        if not len(later):
            return np.zeros(len(signed))
        signatures, rows = self._all.view.fact_table.signatures.values, self._facts.rows
        ends = judge.chances(signatures[rows[earlier]], signatures[rows[later]])
        return np.bincount(later, ends**0.25 * self._chances[earlier], len(signed)).astype(np.float64)

    def _overtaken(self) -> Scores:
        overtaken = np.zeros(len(self._chances))
        for seed in self._seeds.tolist():
            if self._all.later_word(self._all.fact_at(self._facts.rows[seed])):
                overtaken[seed] = np.sqrt(self._chances[seed])
        return overtaken
