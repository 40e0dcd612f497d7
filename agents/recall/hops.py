"""Second hops: the best hits name something, and other turns or documents say more about it."""

from collections.abc import Sequence

import numpy as np

from memstream.agents.formation.english.names import names_in
from memstream.agents.recall.candidates import Candidates
from memstream.agents.recall.hits import Hit
from memstream.storage.lexical import rarity
from memstream.storage.lexical_terms import stems, terms, words
from memstream.storage.view_shelf import Scores, top
from memstream.storage.view_timeline import title_words

_SEEDS = (1.0, 0.6, 0.3)  # how far the first hits are trusted
_MOST_HOPS = 6
_MOST_NAMES = 12
_RARE_IN = 6  # passages. A name in more leads nowhere in particular.
_READ_CHARS = 4000


def next_turns(candidates: Candidates, hits: Sequence[Hit]) -> list[int]:
    """Further turns: documents whose title the best hits name, then holders of a rare name."""
    timeline, shelf = candidates.timeline, candidates.view.shelves["turn"]
    seeds = hits[: len(_SEEDS)]
    titled = (timeline.titled_in(_text(seed)).items() for seed in seeds)
    found = [
        number for pairs in titled for title, numbers in pairs if stems(list(title)) for number in numbers
    ]
    for seed in seeds:
        for name in _bridges(seed, candidates.query.terms):
            parts = dict.fromkeys(terms(name))
            matches = shelf.lexical.search([[part] for part in parts], candidates.among["turn"])
            rows = np.flatnonzero(np.bincount(matches.rows) == len(parts))
            if len(rows) <= _RARE_IN:
                rows = rows[top(candidates.words["turn"][rows], 2)]
                found += shelf.link_turns.values[rows].tolist()
    held = {timeline.numbers[hit.turn.id] for hit in hits}
    return [n for n in dict.fromkeys(found) if n not in held and candidates.scope.allowed[n]][:_MOST_HOPS]


def signals(hits: Sequence[Hit], asked: frozenset[str]) -> dict[str, Scores]:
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
    """Its names that the question does not have."""
    names = dict.fromkeys(filter(None, [seed.turn.title, *names_in(_text(seed))]))
    speakers = {turn.speaker for turn in (seed.turn, seed.previous) if turn}
    return [name for name in names if name not in speakers and not asked.issuperset(terms(name))][
        :_MOST_NAMES
    ]


def _text(hit: Hit) -> str:
    return hit.turn.text if len(hit.turn.text) <= _READ_CHARS else hit.turn.text[hit.start : hit.end]


def _spaced(said: Sequence[str]) -> str:
    return f" {' '.join(said)} "
