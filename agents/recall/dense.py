"""The dense pathway: from the cached vectors, or for a space too large to cache, from Milvus."""

import numpy as np

from memstream.agents.recall.cache.columns import Mask, Rows, Scores, top
from memstream.agents.recall.cache.view import SpaceView
from memstream.core.records import ItemKind, Vectors
from memstream.storage.index import VectorIndex
from memstream.storage.nearest import nearest
from memstream.storage.space import Space

_OVERFETCH = 4
_SAMPLE_ROWS = 256
_MOST_SCANNED = 10_000  # vectors. Among more, only those with the most signs in common are compared.
_COMPARED_FOR_EACH = 16  # of the nearest that are wanted
_USUAL_SPREAD = 0.1  # of cosines under the default embedder. It stands in where a space is small.
_USUAL_WEIGHT = 4


class Dense:
    """One question's vector against one space."""

    def __init__(self, vector: Vectors, view: SpaceView, space: Space, index: VectorIndex) -> None:
        self._vector = vector
        self._view = view
        self._space = space
        self._index = index
        self._turn_index = view.item_indexes["turn"]
        self._cosines: dict[ItemKind, Scores] = {}
        self._fetched: dict[ItemKind, dict[tuple[str, int], Vectors]] = {}
        self.request = view.requests.read(vector) if view.requests else None

    def nearest_turns(self, among: Mask, count: int) -> Rows:
        """The turns that hold the `count` nearest passages. It looks further if a few turns hold them all."""
        eligible, limit = np.flatnonzero(among), count
        while len(eligible) > limit:
            rows = self._nearest("turn", among, eligible, limit)
            turns = np.unique(self._turn_index.link_turns.values[rows])
            if len(turns) >= count // 2 or len(rows) < limit:
                return turns
            limit *= _OVERFETCH  # a few long turns hold them all
        return self._turn_index.link_turns.values[eligible]

    def nearest_facts(self, among: Mask, count: int) -> Rows:
        eligible = np.flatnonzero(among)
        return eligible if len(eligible) <= count else self._nearest("fact", among, eligible, count)

    def cosines(self, kind: ItemKind, rows: Rows) -> Scores:
        if not len(rows):
            return np.zeros(0)
        # vecdot runs on this thread. A matrix product would wake a pool that spins against the embedder.
        held = self._view.item_indexes[kind].vectors
        if kind in ("turn", "fact") and held is not None and len(held) <= _MOST_SCANNED:
            if kind not in self._cosines:
                self._cosines[kind] = np.vecdot(held, self._vector)
            return self._cosines[kind][rows]
        cosines: Scores = np.vecdot(self.vectors(kind, rows), self._vector)
        return cosines

    def vectors(self, kind: ItemKind, rows: Rows) -> Vectors:
        item_index = self._view.item_indexes[kind]
        if item_index.vectors is not None:
            return item_index.vectors.take(rows, axis=0)
        items, held = [item_index.items[row][:2] for row in rows], self._fetched.setdefault(kind, {})
        if missing := {item[0] for item in items if item not in held}:
            with self._space.read() as session:
                held.update(
                    ((row.item_id, row.start), row.vector) for row in session.vectors.get(kind, missing)
                )
        none = np.zeros_like(self._vector)
        return np.array([held.get(item, none) for item in items], np.float32).reshape(len(rows), len(none))

    def usual(self, among: Mask) -> tuple[float, float]:
        """The mean and spread of the turns' cosines, so that weights carry between embedders and spaces."""
        cosines = self.cosines("turn", self._turn_index.sample(among, _SAMPLE_ROWS)).astype(np.float64)
        mean = float(cosines.sum()) / max(len(cosines), 1)
        squares = float(np.square(cosines - mean).sum()) + _USUAL_WEIGHT * _USUAL_SPREAD**2
        return mean, min((squares / (len(cosines) + _USUAL_WEIGHT)) ** 0.5, _USUAL_SPREAD)

    def _nearest(self, kind: ItemKind, among: Mask, eligible: Rows, limit: int) -> Rows:
        item_index = self._view.item_indexes[kind]
        if item_index.vectors is not None:
            if len(eligible) > _MOST_SCANNED:
                eligible = item_index.signs.most_alike(self._vector, eligible, _COMPARED_FOR_EACH * limit)
            return eligible[top(self.cosines(kind, eligible), limit)]
        asked = limit
        while True:
            hits = nearest(self._space, self._index, self._vector, [kind], asked)
            rows = [
                row
                for hit in hits
                for row in item_index.rows_of.get(hit.item_id, ())
                if among[row] and item_index.items[row][1] == hit.start
            ]
            if len(rows) >= limit or len(hits) < asked:
                return np.array(rows[:limit], np.intp)
            asked *= _OVERFETCH
