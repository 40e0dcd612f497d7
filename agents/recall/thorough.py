"""Thorough recall's second look at a shortlist: the cross-encoder reads it, and second hops extend it.

In a second hop, the best hits name something, and other turns or documents say more about it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from memstream.agents.models.reranker import Reranker
from memstream.agents.recall.cache.columns import Scores, top
from memstream.agents.recall.cache.turn_table import title_words
from memstream.agents.recall.candidates import Candidates
from memstream.agents.recall.hits import Found, Hit
from memstream.agents.recall.question import Question
from memstream.agents.recall.weights import THOROUGH
from memstream.agents.text.english.names import names_in
from memstream.monitoring.trace import Trace
from memstream.storage.lexical import rarity
from memstream.storage.lexical_terms import stems, terms, words

_LEAD_IN_CHARS = 100
_PLAINLY_NEWER = 0.4

_SEEDS = (1.0, 0.6, 0.3)  # how far the first hits are trusted
_MOST_HOPS = 6
_MOST_NAMES = 12
_RARE_IN = 6  # passages. A name in more leads nowhere in particular.
_READ_CHARS = 4000


def pair(question: str, hit: Hit) -> tuple[str, str]:
    """A reply is shown after the end of what it replies to."""
    if hit.previous is None or hit.start:
        return question, hit.passage
    said = hit.previous.text
    lead_in = said if len(said) <= _LEAD_IN_CHARS else said[-_LEAD_IN_CHARS:].split(" ", 1)[-1]
    return question, f"{lead_in} {hit.passage}"


def reranker_signals(logits: Scores, hits: Sequence[Hit]) -> dict[str, Scores]:
    """No value is negative, so that a hit that was not read stays below those that were.

    The cross-encoder prefers the statement that has the question's words to the one that replaced it, so it
    counts for less where the first search found a newer word.
    """
    newer = max(hit.signal("newer_word") for hit in hits)
    return {"reranker": np.nan_to_num(logits - np.nanmin(logits)) * max(1 - newer / _PLAINLY_NEWER, 0)}


def rerank(found: Found, shortlist: Sequence[Hit], query: Question, reranker: Reranker, trace: Trace) -> None:
    logits = reranker.score([pair(query.text, hit) for hit in shortlist], trace)
    if unread := int(np.isnan(logits).sum()):
        found.partial = True
        found.notes.append(f"the deadline came before the reranker read {unread} of {len(logits)} hits")
    if unread == len(logits):
        return
    for hit in found.hits:
        hit.scale(THOROUGH["first_search"])
    _add(shortlist, reranker_signals(logits, shortlist))
    found.sort()


def follow_hops(found: Found, shortlist: Sequence[Hit]) -> None:
    ranked = sorted(shortlist, key=lambda hit: -hit.score)
    _add(ranked, hop_signals(ranked, found.terms))
    found.sort()


def _add(hits: Sequence[Hit], measured: Mapping[str, Scores]) -> None:
    for name, values in measured.items():
        for hit, value in zip(hits, values.tolist(), strict=True):
            hit.add(name, THOROUGH[name] * value)


def next_turns(candidates: Candidates, hits: Sequence[Hit]) -> list[int]:
    """Further turns: documents whose title the best hits name, then holders of a rare name."""
    turn_table, item_index = candidates.turn_table, candidates.view.item_indexes["turn"]
    seeds = hits[: len(_SEEDS)]
    titled = (turn_table.titled_in(_text(seed)).items() for seed in seeds)
    found = [
        number for pairs in titled for title, numbers in pairs if stems(list(title)) for number in numbers
    ]
    for seed in seeds:
        for name in _bridges(seed, candidates.query.terms):
            parts = dict.fromkeys(terms(name))
            matches = item_index.lexical.search([[part] for part in parts], candidates.among["turn"])
            rows = np.flatnonzero(np.bincount(matches.rows) == len(parts))
            if len(rows) <= _RARE_IN:
                rows = rows[top(candidates.words["turn"][rows], 2)]
                found += item_index.link_turns.values[rows].tolist()
    held = {turn_table.numbers[hit.turn.id] for hit in hits}
    return [n for n in dict.fromkeys(found) if n not in held and candidates.scope.allowed[n]][:_MOST_HOPS]


def hop_signals(hits: Sequence[Hit], asked: frozenset[str]) -> dict[str, Scores]:
    """How each hit is tied to the first few. `hits` are best first."""
    texts = [_spaced(words(_text(hit))) for hit in hits]
    titles = [_spaced(title) if stems(list(title := title_words(hit.turn))) else None for hit in hits]
    named, naming, sharing = np.zeros((3, len(_SEEDS), len(hits)))
    for seed, trust in enumerate(_SEEDS[: len(hits)]):
        others = np.arange(len(hits)) != seed
        own = titles[seed]
        named[seed] = trust * others * [bool(one and one != own and one in texts[seed]) for one in titles]
        naming[seed] = trust * others * [bool(own and own in text) for text in texts]
        for name in _bridges(hits[seed], asked):
            spelt = _spaced(words(name))
            holds = others * [spelt in text for text in texts]
            sharing[seed] = np.maximum(sharing[seed], trust * holds / max(holds.sum(), 1))
    documents = np.array([hit.turn.kind == "document" for hit in hits], np.bool_)
    return {
        "hop_named": named.max(axis=0),
        "hop_naming": naming.max(axis=0),
        "hop_shared_name": sharing.max(axis=0) * ~documents,
        "hop_missing_words": _missing_words(hits, asked) * documents,
    }


def _missing_words(hits: Sequence[Hit], asked: frozenset[str]) -> Scores:
    """The share of the question, by rarity among the hits, that each hit holds and the best one lacks."""
    held = np.array(
        [[term in own for term in sorted(asked)] for own in (set(terms(h.passage)) for h in hits)], np.bool_
    )
    weights = rarity(held.sum(axis=0), len(hits)) * held.any(axis=0)
    shares: Scores = (held & ~held[0]) @ weights / (weights.sum() or 1)
    return shares


def _bridges(seed: Hit, asked: frozenset[str]) -> list[str]:
    """The names in a hit that the question lacks. A second hop searches for them."""
    names = dict.fromkeys(filter(None, [seed.turn.title and seed.turn.label, *names_in(_text(seed))]))
    speakers = {turn.speaker for turn in (seed.turn, seed.previous) if turn}
    return [name for name in names if name not in speakers and not asked.issuperset(terms(name))][
        :_MOST_NAMES
    ]


def _text(hit: Hit) -> str:
    return hit.turn.text if len(hit.turn.text) <= _READ_CHARS else hit.turn.text[hit.start : hit.end]


def _spaced(said: Sequence[str]) -> str:
    return f" {' '.join(said)} "
