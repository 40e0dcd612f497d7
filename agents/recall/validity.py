"""Which of the candidates' facts still hold, and what that means for the order of facts and turns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from memstream.agents.recall import relevance
from memstream.agents.recall.cache.columns import Scores, top
from memstream.agents.recall.candidates import Candidates, within
from memstream.agents.recall.hits import Found
from memstream.agents.recall.marks import BorrowedWords, is_doubted
from memstream.core.records import Fact
from memstream.core.results import FactInfo

# These are judgement. The benchmarks ask too rarely about things that changed for a fit.
DEMOTION = 1.0
_JUST_ABOVE = 0.01
_OWN_WORDS = 2.0
_FROM_ITS_TURN = 0.5
_HAPPENED_THEN = 1.0
_MOST_BORROWED = 32  # the best matches that are checked for borrowed words


@dataclass(slots=True)
class OutdatedTurns:
    """Which candidate turns are outdated. A turn is judged by its fact that best matches the question.

    Keys are places: indexes into `candidates.turns`.
    """

    demoted: list[int] = field(default_factory=list)
    borrowed: list[int] = field(default_factory=list)  # those of them that are not their speaker's words
    replaced_by: dict[int, int] = field(default_factory=dict)


def outdated_turns(candidates: Candidates) -> OutdatedTurns:
    view, scope, query = candidates.view, candidates.scope, candidates.query
    items, item_index = candidates.items("fact"), view.item_indexes["fact"]
    match = _match(candidates)
    best = match >= candidates.best(items.places, match, -np.inf)[items.places]
    columns = candidates.fact_columns
    found = OutdatedTurns()
    superseded = np.isfinite(columns["superseded"]) & (columns["superseded"] <= scope.as_of)
    found.borrowed += _borrowed_only(candidates)
    found.demoted += found.borrowed
    if query.of_the_present:
        found.demoted += items.places[best & (columns["expires"] < scope.now)].tolist()
    if query.of_the_present or query.frame.periods:
        for link in np.flatnonzero(best & superseded & (columns["superseded"] <= candidates.moment)):
            place = int(items.places[link])
            latest = view.facts[candidates.latest(item_index.items[items.rows[link]][0])]
            number = view.turn_table.numbers.get(latest.turn_ids[-1]) if latest.turn_ids else None
            if number is None or candidates.places[number] != place:
                found.demoted.append(place)
                if number is not None and scope.allowed[number] and candidates.places[number] >= 0:
                    found.replaced_by[place] = int(candidates.places[number])
    return found


def _borrowed_only(candidates: Candidates) -> Iterator[int]:
    """The candidates that would answer the question only with words that are not their speaker's."""
    query = candidates.query
    for place in top(candidates.first_look, _MOST_BORROWED).tolist() if candidates.view.borrowed else ():
        turn = candidates.turn_at(place)
        if not (parts := candidates.view.borrowed.get(turn.id)):
            continue
        memo = candidates.memo(place)
        if (borrowed := memo.get("borrowed")) is None or borrowed.parts != tuple(parts):
            borrowed = memo["borrowed"] = BorrowedWords(turn, parts)
        if misleading := borrowed.misleading(query):
            recalled = any(part.voice == "recalled" for part in misleading)
            if recalled or query.terms.isdisjoint(borrowed.own_terms):
                yield place


def put_successors_first(found: Found) -> None:
    """ "I have moved to Porto" shares no word with "Where does she live?", but what it replaced does."""
    by_id = {hit.turn.id: hit for hit in found.hits}
    for old in found.hits:
        new = by_id.get(found.replaced.get(old.turn.id, ""))
        if new and new.score < old.score + DEMOTION:
            new.add("validity", old.score + DEMOTION - new.score)
            new.relevance = max(new.relevance, old.relevance)
    found.sort()


def best_facts(
    candidates: Candidates, turn_scores: Scores, count: int, floor: float | None, validity: bool
) -> list[FactInfo]:
    view, scope, query = candidates.view, candidates.scope, candidates.query
    items, item_index = candidates.items("fact"), view.item_indexes["fact"]
    columns = candidates.fact_columns
    scores = _match(candidates) + _FROM_ITS_TURN * turn_scores[items.places]
    if query.frame.periods:
        scores += _HAPPENED_THEN * within(columns["event_start"], columns["event_end"], query.frame.periods)
    if validity and query.of_the_present:
        scores -= DEMOTION * (columns["expires"] < scope.now)
    allowed = item_index.within(scope.allowed)
    kept = allowed[items.rows] & np.isfinite(scores)
    if floor:
        kept &= relevance.of_facts(candidates) >= floor
    ranked: dict[str, float] = {}
    for link in np.flatnonzero(kept)[np.argsort(-scores[kept])]:
        if len(ranked) == count:
            break
        ranked.setdefault(item_index.items[items.rows[link]][0], float(scores[link]))
    for fact_id, score in list(ranked.items()) if validity else ():
        latest = candidates.latest(fact_id)
        corrected = view.facts[latest].is_correction
        if latest != fact_id and (query.of_the_present or query.frame.periods or corrected):
            ranked[fact_id] = min(ranked[fact_id], score - DEMOTION)
            if allowed[item_index.rows_of[latest].start]:
                ranked[latest] = max(ranked.get(latest, score), score + _JUST_ABOVE)
    best = sorted(ranked, key=lambda one: (-ranked[one], one))[:count]
    return [as_it_stood(view.facts[fact_id], candidates, ranked[fact_id]) for fact_id in best]


def as_it_stood(fact: Fact, candidates: Candidates, score: float = 0.0) -> FactInfo:
    """With nothing that came after `as_of`."""
    scope = candidates.scope
    later = fact.valid_until and fact.valid_until.timestamp() > scope.as_of
    then: dict[str, Any] = {"status": "current", "superseded_by": None, "valid_until": None} if later else {}
    if not is_doubted(fact, candidates.view.facts, scope.as_of):
        then["may_be_replaced_by"] = None
    return FactInfo.of(fact, datetime.fromtimestamp(scope.now, UTC), score=score, **then)


def _match(candidates: Candidates) -> Scores:
    items = candidates.items("fact")
    match: Scores = items.meaning + _OWN_WORDS * items.words / (items.words.max(initial=0) or 1)
    return match
