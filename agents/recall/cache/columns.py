"""The arrays that a cached space is made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]

_GROWTH = 1.25


class Column:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._held: NDArray[Any] = np.zeros((0, *shape), dtype)
        self.values = self._held

    def extend(self, more: Sequence[Any] | NDArray[Any]) -> None:
        if not len(more):
            return
        size, end = len(self.values), len(self.values) + len(more)
        if end > len(self._held):
            self._held = np.empty(
                (int(end * _GROWTH), *(self._held.shape[1:] or getattr(more[0], "shape", ()))),
                self._held.dtype,
            )
            if size:
                self._held[:size] = self.values
        self._held[size:end] = more
        self.values = self._held[:end]


def top(scores: NDArray[Any], count: int) -> Rows:
    """The places of the `count` highest scores, in no set order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]
