"""Thorough recall's second look at a shortlist: the cross-encoder, then ties to the best hits."""

from collections.abc import Mapping, Sequence

import numpy as np

from memstream.agents.models.reranker import Reranker
from memstream.agents.recall import hops, relevance
from memstream.agents.recall.conditions import Query
from memstream.agents.recall.hits import Found, Hit
from memstream.agents.recall.weights import THOROUGH
from memstream.monitoring.trace import Trace
from memstream.storage.view_shelf import Scores

_LEAD_IN_CHARS = 100


def pair(question: str, hit: Hit) -> tuple[str, str]:
    """A reply is shown after the end of what it replies to."""
    if hit.previous is None or hit.start:
        return question, hit.passage
    said = hit.previous.text
    lead_in = said if len(said) <= _LEAD_IN_CHARS else said[-_LEAD_IN_CHARS:].split(" ", 1)[-1]
    return question, f"{lead_in} {hit.passage}"


def signals(logits: Scores) -> dict[str, Scores]:
    """None is negative, so that a hit that was not read stays below those that were."""
    return {"reranker": np.nan_to_num(logits - np.nanmin(logits))}


def rerank(found: Found, shortlist: Sequence[Hit], query: Query, reranker: Reranker, trace: Trace) -> None:
    logits = reranker.score([pair(query.text, hit) for hit in shortlist], trace)
    if unread := int(np.isnan(logits).sum()):
        found.partial = True
        found.notes.append(f"the deadline came before the reranker read {unread} of {len(logits)} hits")
    if unread == len(logits):
        return
    for hit in found.hits:
        hit.scale(THOROUGH["first_search"])
    _add(shortlist, signals(logits))
    for hit, logit in zip(shortlist, logits.tolist(), strict=True):
        if not np.isnan(logit) and not query.small_talk:
            hit.relevance = (hit.relevance + relevance.of_logit(logit)) / 2
    found.sort()


def follow_hops(found: Found, shortlist: Sequence[Hit]) -> None:
    ranked = sorted(shortlist, key=lambda hit: -hit.score)
    _add(ranked, hops.signals(ranked, found.terms))
    found.sort()


def _add(hits: Sequence[Hit], measured: Mapping[str, Scores]) -> None:
    for name, values in measured.items():
        for hit, value in zip(hits, values.tolist(), strict=True):
            hit.add(name, THOROUGH[name] * value)
