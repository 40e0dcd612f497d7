"""One kind of item in a cached space: a row for each vector, with its terms and the turns it leads to."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from memstream.core.records import Embedding, Vectors
from memstream.storage.index import Hit
from memstream.storage.lexical import LexicalIndex
from memstream.storage.lexical_terms import terms

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]

_ROW_BYTES = 300
_GROWTH = 1.25
_OVERFETCH = 4


class Column:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._held: NDArray[Any] = np.zeros(0, dtype)
        self.values = self._held

    def extend(self, more: Sequence[Any]) -> None:
        if not more:
            return
        size, end = len(self.values), len(self.values) + len(more)
        if end > len(self._held):
            self._held = np.empty((int(end * _GROWTH), *np.shape(more[0])), self._held.dtype)
            if size:
                self._held[:size] = self.values
        self._held[size:end] = more
        self.values = self._held[:end]


class Shelf:
    """Rows are only appended: a removed item's rows stay, no longer `live`."""

    def __init__(self) -> None:
        self.lexical = LexicalIndex()
        self.items: list[tuple[str, int, int]] = []  # each row's item id, start and end
        self.rows_of: dict[str, range] = {}
        self.live = Column(np.bool_)
        self.link_rows = Column(np.intp)  # row link_rows[i] leads to turn link_turns[i]
        self.link_turns = Column(np.intp)
        self._vectors: Column | None = Column(np.float32)

    @property
    def vector_bytes(self) -> int:
        return self._vectors.values.nbytes if self._vectors else 0

    @property
    def bytes(self) -> int:
        return self.vector_bytes + self.lexical.bytes + len(self.items) * _ROW_BYTES

    def release_vectors(self) -> None:
        """From now on Milvus serves this shelf's dense search."""
        self._vectors = None

    def add(self, entries: Sequence[tuple[Embedding, str, Sequence[int]]]) -> None:
        """Each entry is a vector, its text and its turns' numbers. One item's entries are adjacent."""
        first = len(self.items)
        for row, (embedding, text, _) in enumerate(entries, first):
            self.items.append((embedding.item_id, embedding.start, embedding.end))
            self.rows_of[embedding.item_id] = range(
                self.rows_of.get(embedding.item_id, range(row, row)).start, row + 1
            )
            self.lexical.add(terms(text))
        self.live.extend([True] * len(entries))
        self.link_rows.extend([row for row, (*_, turns) in enumerate(entries, first) for _ in turns])
        self.link_turns.extend([turn for *_, turns in entries for turn in turns])
        if self._vectors:
            self._vectors.extend([embedding.vector for embedding, *_ in entries])

    def remove(self, ids: Iterable[str]) -> None:
        for item_id in ids:
            if rows := self.rows_of.pop(item_id, None):
                self.live.values[rows.start : rows.stop] = False

    def within(self, turns: Mask | None) -> Mask:
        """The live rows that lead to none but these turns."""
        if turns is None:
            return self.live.values
        rows = self.live.values.copy()
        rows[self.link_rows.values[~turns[self.link_turns.values]]] = False
        return rows

    def to_turns(self, scores: Scores, turns: int) -> Scores:
        """For each turn, the best score among the rows that lead to it. No score is negative."""
        best = np.zeros(turns, np.float32)
        np.maximum.at(best, self.link_turns.values, scores[self.link_rows.values])
        return best

    def nearest(
        self, vector: Vectors, among: Mask, limit: int, milvus: Callable[[int], list[Hit]]
    ) -> tuple[Rows, Scores]:
        """The `limit` nearest rows and their cosines, in no set order."""
        rows = np.flatnonzero(among)
        if not len(rows):
            return rows, np.zeros(0, np.float32)
        if not self._vectors:
            return self._from_milvus(among, min(limit, len(rows)), milvus)
        # einsum runs on the caller's thread. BLAS would wake a pool that then spins against the embedder.
        cosines: Scores = np.einsum("ij,j->i", self._vectors.values, vector)[rows]
        best = top(cosines, limit)
        return rows[best], cosines[best]

    def _from_milvus(
        self, among: Mask, limit: int, milvus: Callable[[int], list[Hit]]
    ) -> tuple[Rows, Scores]:
        asked = limit
        while True:
            hits = milvus(asked)
            found = [
                (row, hit.score)
                for hit in hits
                for row in self.rows_of.get(hit.item_id, ())
                if among[row] and self.items[row][1] == hit.start
            ][:limit]
            if len(found) == limit or len(hits) < asked:
                return np.array([row for row, _ in found], np.intp), np.array(
                    [s for _, s in found], np.float32
                )
            asked *= _OVERFETCH


def top(scores: NDArray[Any], count: int) -> Rows:
    """The places of the `count` highest scores, in no set order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]
