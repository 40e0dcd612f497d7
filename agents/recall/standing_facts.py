"""Standing facts: what a reply must respect, whether or not it matches the message."""

from collections.abc import Iterable

import numpy as np

from memstream.agents.models.requests.model import EVERY_REPLY
from memstream.agents.recall.cache.columns import Mask, Rows, Scores
from memstream.agents.recall.candidates import Candidates
from memstream.agents.recall.hits import Standing, StandingKind
from memstream.agents.recall.signals.chat import passage_bearing
from memstream.agents.recall.validity import as_it_stood
from memstream.core.records import Fact

_MOST_INSTRUCTIONS, _MOST_CONSTRAINTS = 5, 5
_SURE_OF_INSTRUCTION, _MAY_INSTRUCT, _SURE_TO_STAND = 0.8, 0.3, 0.5
# Chosen on the tuning lives. A constraint that is missed costs more than a line that was not needed.
_LEAST_BEARING = 0.35
_FROM_ITS_TURN = 0.5
_LEAST_MEANING = 0.5  # stands in for the bearing under an embedder that the request model cannot read


def standing_facts(candidates: Candidates) -> list[Standing]:
    """Most important first. Each holds at the time asked about, and its turns pass the caller's filters."""
    view, scope = candidates.view, candidates.scope
    columns = view.fact_table.columns.values
    allowed = candidates.among["fact"] & view.item_indexes["fact"].within(scope.allowed)
    superseded = np.isfinite(columns["superseded"]) & (columns["superseded"] <= scope.as_of)
    holding = allowed & ~superseded & (columns["expires"] >= scope.now)
    chosen: dict[str, Standing] = {}  # by slot, so that nothing is said twice

    def add(kind: StandingKind, facts: Iterable[Fact], most: float) -> None:
        wanted = len(chosen) + most
        for fact in facts:
            if len(chosen) >= wanted:
                return
            if holding[view.item_indexes["fact"].rows_of[fact.id].start] and fact.slot not in chosen:
                chosen[fact.slot] = Standing(kind, as_it_stood(fact, candidates))

    pins = map(candidates.fact_at, _best_first(columns["moment"], allowed & columns["pinned"]))
    add("pinned", (view.facts[candidates.latest(fact.id, scope.as_of)] for fact in pins), np.inf)
    instructing = holding & _instructions(candidates)
    if not candidates.query.small_talk and (candidates.is_request or not candidates.request):
        bearing = _bearing(candidates)
        constraining = holding & ~instructing & (bearing >= _LEAST_BEARING)
        add("standing", map(candidates.fact_at, _best_first(bearing, constraining)), _MOST_CONSTRAINTS)
    if instructing.any():
        ranked = _best_first(_by_row(candidates, candidates.items("fact").meaning), instructing)
        add("instruction", map(candidates.fact_at, ranked), _MOST_INSTRUCTIONS)
    return list(chosen.values())


def _instructions(candidates: Candidates) -> Mask:
    """The facts that say how the assistant is always to behave, and not how to do one task."""
    table = candidates.view.fact_table
    instructing = table.columns.values["instruction"]
    if candidates.view.requests is None:
        return instructing >= _SURE_OF_INSTRUCTION
    standing: Mask = (instructing >= _MAY_INSTRUCT) & (table.areas.values[:, EVERY_REPLY] >= _SURE_TO_STAND)
    return standing


def _bearing(candidates: Candidates) -> Scores:
    """For each of the space's facts. A fact is only a few words, so its turn speaks for it too."""
    facts, columns = candidates.items("fact"), candidates.view.fact_table.columns.values
    if candidates.request is None:
        meaning: Scores = _by_row(candidates, facts.meaning) * columns["personal"]
        return _LEAST_BEARING * meaning / _LEAST_MEANING
    # Square roots let an area count that either network only suspects.
    table = candidates.view.fact_table
    areas, constraining = table.area_roots.values, table.highest_root.values
    of_turn = candidates.best(candidates.items("turn").places, passage_bearing(candidates))
    own = np.vecdot(areas, np.sqrt(candidates.request.areas)) * constraining
    bearing: Scores = own + _FROM_ITS_TURN * np.sqrt(
        _by_row(candidates, of_turn[facts.places]) * constraining
    )
    return bearing


def _by_row(candidates: Candidates, values: Scores) -> Scores:
    """Spreads values of the candidates' facts over all the space's facts. The rest get 0."""
    spread = np.zeros(len(candidates.among["fact"]))
    spread[candidates.items("fact").rows] = values
    return spread


def _best_first(scores: Scores, among: Mask) -> Rows:
    rows = np.flatnonzero(among)[::-1]
    return rows[np.argsort(-scores[rows], kind="stable")]
