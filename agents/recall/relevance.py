"""How relevant a turn or a fact is, from 0 to 1. Unlike a score, it can be compared between questions."""

from collections.abc import Mapping, Sequence

import numpy as np

from memstream.agents.recall.cache.columns import Scores
from memstream.agents.recall.candidates import Candidates

# Under the default models, unrelated chat scores about 0.1 and good evidence about 0.6.
_COSINES = (0.1, 0.8)  # of unrelated texts, and of two that say the same
_TOPICS = (0.25, 0.75)  # the same, between what a question asks for and what a fact gives
_ALL_WORDS = 0.7
_BORROWED = 0.3  # what is left to a turn that matches only in words that are not its speaker's
_OTHER_SPEAKER = 0.7


def of_turns(candidates: Candidates, signals: Mapping[str, Scores], borrowed: Sequence[int]) -> Scores:
    """A turn is relevant by its meaning, its words, one of its facts, its thread, or what it constrains."""
    if candidates.query.small_talk:
        return np.zeros(len(candidates))
    passages, facts = candidates.items("turn"), candidates.items("fact")
    rarity = candidates.matches["turn"].rarity
    share = np.vecdot(candidates.word_strengths[:-1] > 0, rarity) / (rarity.sum() or 1)
    meaning = _scaled(candidates.best(passages.places, passages.cosines), *_COSINES)
    meaning = np.maximum(meaning, candidates.best(facts.places, of_facts(candidates)))
    relevance: Scores = 1 - (1 - meaning) * (1 - _ALL_WORDS * share**2)
    relevance[list(borrowed)] *= _BORROWED
    if "other_speaker" in signals:
        relevance *= np.where(signals["other_speaker"], _OTHER_SPEAKER, 1)
    if "newer_word" in signals:
        relevance = np.maximum(relevance, np.sqrt(signals["newer_word"]) * relevance.max(initial=0))
    return np.maximum(relevance, signals.get("bears_on", 0) * _ALL_WORDS)


def of_facts(candidates: Candidates) -> Scores:
    """For each of the candidates' facts. A topic counts only in a question about someone in the space."""
    facts = candidates.items("fact")
    meaning: Scores = _scaled(facts.cosines, *_COSINES)
    if not candidates.query.about_someone:
        return meaning
    topic: Scores = _scaled(candidates.fact_topics[facts.rows], *_TOPICS) * (1 - candidates.is_request)
    return np.maximum(meaning, topic)


def _scaled(values: Scores, low: float, high: float) -> Scores:
    return np.clip((values - low) / (high - low), 0, 1)
