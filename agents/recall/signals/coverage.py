"""Signals that help the hits cover a question: other sessions on its subject, and each thing compared."""

from collections.abc import Sequence

import numpy as np

from memstream.agents.recall.cache.columns import Rows, Scores
from memstream.agents.recall.candidates import Candidates, relative
from memstream.agents.recall.signals.matching import Signals
from memstream.storage.lexical_terms import terms

_LEADERS = 5
_LINKING_LEADERS = 2
_LINKING_CHARS = 400


def of_subjects(candidates: Candidates) -> Signals:
    """How a turn stands to the best matches, and to the talk just before it."""
    order, turns = candidates.turn_table.order, candidates.turns
    sessions, match = order.session[turns], candidates.first_look
    leaders = np.argsort(-match, kind="stable")[:_LEADERS]
    trust = np.exp(match[leaders] - match[leaders[0]])
    trust /= trust.sum()
    own = (
        candidates.by_assistant
        if candidates.query.of_the_assistant
        else candidates.spoken & ~candidates.by_assistant
    )
    yield "shared_word", _shared_word(candidates, leaders, trust, sessions) * own
    if candidates.query.frame.gathers:
        best = np.full(order.sessions, -np.inf)
        np.maximum.at(best, sessions, match)
        yield "best_of_session", (match >= best[sessions]) * candidates.spoken
    if not candidates.dense:
        return
    vectors = candidates.dense.vectors("turn", candidates.nearest_passages)
    alike = np.vecdot(vectors, np.vecdot(vectors[leaders].T, trust.astype(np.float32)))
    alike[leaders] -= trust  # a turn's likeness to itself does not count
    yield "like_the_best", alike * candidates.spoken * (1 - candidates.is_request)
    if not candidates.query.of_the_assistant:
        yield "new_subject", _novelty(candidates, np.flatnonzero(own))


def _shared_word(candidates: Candidates, leaders: Rows, trust: Scores, sessions: Rows) -> Scores:
    """A rare word, such as a name, that ties a turn to one of the best matches in another session."""
    item_index, shared = candidates.view.item_indexes["turn"], np.zeros(len(candidates))
    asked = candidates.query.terms
    for leader, weight in zip(leaders[:_LINKING_LEADERS], trust, strict=False):
        memo = candidates.memo(leader)
        if (said := memo.get("opening")) is None:
            said = memo["opening"] = frozenset(terms(candidates.turn_at(leader).text[:_LINKING_CHARS]))
        rows, holders = item_index.lexical.holding_rare(said - asked, candidates.among["turn"])
        places = candidates.places[item_index.link_turns.values[rows]]
        rarity = candidates.best(places[places >= 0], 1 / np.maximum(holders[places >= 0] - 1, 1))
        shared += weight * rarity * (sessions != sessions[leader])
    return shared


def _novelty(candidates: Candidates, places: Rows) -> Scores:
    """How far these turns leave the two before them. People state their case when they raise a subject."""
    assert candidates.dense
    previous, turns = candidates.turn_table.order.previous, candidates.turns[places]
    before = previous[turns]
    trio = np.stack([turns, before, np.where(before >= 0, previous[before], -1)], axis=1)
    rows = np.where(trio >= 0, candidates.view.first_passages.values[trio], -1)
    # An edit gives a turn new rows, and a late turn gives it new neighbours.
    known = candidates.view.novelty.values
    stale = np.flatnonzero((known["rows"][turns] != rows).any(axis=1) & (rows[:, 0] >= 0))
    if len(stale):
        own = rows[stale]
        vectors = candidates.dense.vectors("turn", np.where(own >= 0, own, own[:, :1]).ravel())
        vectors = vectors.reshape(len(own), 3, -1)
        alike = np.vecdot(vectors[:, 1:], vectors[:, :1]) * (own[:, 1:] >= 0)
        known["rows"][turns[stale]], known["value"][turns[stale]] = own, 1 - alike.max(axis=1, initial=0)
    novelty = np.zeros(len(candidates))
    novelty[places] = known["value"][turns]
    return novelty


def of_comparison(candidates: Candidates, parts: Sequence[str]) -> Signals:
    """The best matches of each thing compared, so that talk of one cannot crowd out the other."""
    best = np.zeros(len(candidates))
    rarity, own = candidates.matches["turn"].rarity, 1 - candidates.by_assistant / 2
    for part in parts:
        held = set(terms(part))
        columns = [at for at, forms in enumerate(candidates.query.words) if not held.isdisjoint(forms)]
        match = relative(np.vecdot(candidates.word_strengths[:-1, columns], rarity[columns]) * own)
        best = np.maximum(best, match**4)
    yield "compared", best
