"""The sign of each number in a set of vectors. Vectors that are near each other share most of their signs."""

import numpy as np
from numpy.typing import NDArray

from memstream.agents.recall.cache.columns import Column, Rows
from memstream.core.records import Vectors


class Signs:
    """A thirty-second of the vectors' size, so a large space is scanned without reading them all."""

    def __init__(self) -> None:
        self._words: list[Column] = []  # each holds 64 signs of every row

    def extend(self, vectors: Vectors) -> None:
        words = _packed(vectors).T
        self._words = self._words or [Column(np.uint64) for _ in words]
        for column, more in zip(self._words, words, strict=True):
            column.extend(more)

    def most_alike(self, vector: Vectors, rows: Rows, count: int) -> Rows:
        """At least `count` of these rows. Rows that tie are all kept, so their order does not matter."""
        differing = np.zeros(len(self._words[0].values), np.uint16)
        for column, word in zip(self._words, _packed(vector[None])[0], strict=True):
            differing += np.bitwise_count(column.values ^ word)
        differing = differing if len(rows) == len(differing) else differing[rows]
        most = np.searchsorted(np.bincount(differing).cumsum(), count)
        return rows[differing <= most]


def _packed(vectors: Vectors) -> NDArray[np.uint64]:
    count, size = vectors.shape
    bits = np.zeros((count, size + -size % 64), np.bool_)
    bits[:, :size] = vectors > 0
    return np.packbits(bits, axis=1).view(np.uint64)
