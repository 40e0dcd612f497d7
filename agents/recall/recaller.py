"""Finds the evidence for a question in one space."""

import numpy as np

from memstream.agents.models.embedder import Embedder
from memstream.agents.models.language import Models
from memstream.agents.recall import filters
from memstream.agents.recall.context import pack
from memstream.agents.recall.hits import Found, Hit
from memstream.core.inputs import Inquiry
from memstream.core.results import FactInfo, Recollection
from memstream.core.settings import Settings
from memstream.core.tokens import estimate_tokens
from memstream.monitoring.trace import Trace
from memstream.storage.index import VectorIndex
from memstream.storage.lexical_terms import terms
from memstream.storage.space import Space
from memstream.storage.view import SpaceView
from memstream.storage.view_cache import ViewCache


class Recaller:
    def __init__(self, settings: Settings, embedder: Embedder, index: VectorIndex, models: Models) -> None:
        self._settings = settings
        self._embedder = embedder
        self._index = index
        budget = settings.recall.cache_bytes
        self._views = ViewCache(budget, lambda: SpaceView((), settings.formation.gap_seconds, budget // 2))

    def recall(self, space: Space, inquiry: Inquiry, trace: Trace) -> Recollection:
        with trace.phase("embed"):
            vector = self._embedder.embed_query(inquiry.question)
        wanted = terms(inquiry.question)
        found = Found(terms=frozenset(wanted))
        with trace.phase("search"), self._views.open(space) as view:
            allowed = filters.allowed(inquiry, view.timeline, self._settings.timezone)
            for kind, shelf in view.shelves.items():
                among = shelf.within(allowed)
                scores = np.zeros(len(among), np.float32)
                rows, cosines = shelf.nearest(
                    vector, among, 1024, lambda n, kind=kind: self._index.search(space, vector, [kind], n)
                )
                scores[rows] = 10 * cosines
                for match in shelf.lexical.weigh([[term] for term in wanted], among):
                    scores[match.rows] += match.rarity * match.strength / 2
                seen = set()
                for row in (row for row in np.argsort(-scores) if among[row]):
                    item_id, start, end = shelf.items[row]
                    if len(seen) == inquiry.k:
                        break
                    if item_id in seen:
                        continue
                    seen.add(item_id)
                    if kind == "fact":
                        found.facts.append(FactInfo.of(view.facts[item_id], score=float(scores[row])))
                        continue
                    turn = view.timeline.turns[view.timeline.numbers[item_id]]
                    found.hits.append(
                        Hit(
                            turn=turn,
                            start=start,
                            end=end or len(turn.text),
                            rank=len(found.hits),
                            score=float(scores[row]),
                            signals={},
                            relevance=0.5,
                        )
                    )
        packed = pack(found, inquiry.max_tokens, inquiry.signals)
        return Recollection(
            evidence=packed.evidence,
            facts=found.facts,
            context=packed.context,
            context_tokens=estimate_tokens(packed.context),
            notes=found.notes + packed.notes,
        )

    def drop(self, key: str) -> None:
        """Forgets a space's cached view."""
        self._views.drop(key)
