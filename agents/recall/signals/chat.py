"""Signals of how people talk to an assistant: long replies, asides, and requests that facts bear on."""

import numpy as np

from memstream.agents.recall.cache.columns import Scores
from memstream.agents.recall.candidates import Candidates, relative
from memstream.agents.recall.signals.matching import Signals

_NO_MATCH = 3.0  # the odds that no fact of a kind is wanted, so that the best of a poor lot gains little


def of_replies(candidates: Candidates) -> Signals:
    """A long reply matches many questions. It is evidence mostly when the question is about the reply."""
    replies, meaning = candidates.by_assistant, candidates.meaning
    if not replies.any():
        return
    yield "assistant", replies
    yield "assistant_meaning", replies * meaning
    if candidates.query.frame.of_the_chat:
        yield "assistant_asked_about", replies
    order, of_neighbour = candidates.turn_table.order, np.append(meaning, 0)
    yield "its_prompt", replies * of_neighbour[candidates.places[order.previous[candidates.turns]]]
    following = candidates.places[order.following[candidates.turns]]
    yield "its_reply", np.append(replies * meaning, 0)[following] * ~replies


def of_requests(candidates: Candidates) -> Signals:
    """What the reply to a request must respect, though it may share no word with the request."""
    facts, passages = candidates.items("fact"), candidates.items("turn")
    columns = candidates.fact_columns
    yield "instruction_meaning", candidates.best(facts.places, columns["instruction"] * facts.meaning)
    if not candidates.is_request:
        return
    match = np.exp(facts.meaning + 2 * relative(facts.words))
    for name in ("instruction", "taste"):
        weighted = columns[name] * match
        share = np.sqrt(weighted / (weighted.sum() + _NO_MATCH))
        yield name, candidates.best(facts.places, share) * candidates.is_request
    by_fact = candidates.best(facts.places, candidates.fact_bearing[facts.rows])
    by_passage = candidates.best(passages.places, passage_bearing(candidates))
    yield "bears_on", np.sqrt(np.maximum(by_fact, by_passage))


def passage_bearing(candidates: Candidates) -> Scores:
    """For each of the candidates' passages, the chance that it holds a constraint on the request."""
    return candidates.bearing(candidates.view.passage_areas.values[candidates.items("turn").rows])
