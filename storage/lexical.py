"""An incremental BM25 index over numbered rows."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SATURATION = 1.2  # BM25's k1
_LENGTH_DISCOUNT = 0.4  # BM25's b, below the usual 0.75: a longer turn usually has more to say
_RARE_OCCURRENCES = 16
_TERM_BYTES = 220
_POSTING_BYTES = 5


@dataclass(frozen=True, slots=True)
class Matches:
    """Row `rows[i]` holds query word `words[i]`, which adds `strength[i]` times its rarity to its score."""

    words: NDArray[np.intp]
    rows: NDArray[np.intp]
    strength: NDArray[np.float64]
    rarity: NDArray[np.float64]  # for each word

    def scores(self, rows: int) -> NDArray[np.float64]:
        return np.bincount(self.rows, self.strength * self.rarity[self.words], rows).astype(
            np.float64, copy=False
        )


def rarity(holding: NDArray[np.intp], total: int) -> NDArray[np.float64]:
    """BM25's inverse document frequency."""
    return np.log1p((total - holding + 0.5) / (holding + 0.5))


class LexicalIndex:
    """Rows are only appended. A search says which ones count, and its statistics come from those alone."""

    def __init__(self) -> None:
        self._rows: dict[str, array[int]] = {}  # a row is listed once for each occurrence of the term
        self._lengths = array("i")
        self._postings = 0

    @property
    def bytes(self) -> int:
        return len(self._rows) * _TERM_BYTES + self._postings * _POSTING_BYTES

    def add(self, terms: Sequence[str]) -> None:
        row = len(self._lengths)
        for term in terms:
            if (rows := self._rows.get(term)) is None:
                rows = self._rows[term] = array("i")
            rows.append(row)
        self._lengths.append(len(terms))
        self._postings += len(terms)

    def holding_rare(
        self, terms: Iterable[str], among: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows that hold each of these terms that is rare, and for each, how many rows hold that term."""
        rows: list[int] = []
        holders: list[int] = []
        for term in terms:
            if len(listed := self._rows.get(term, ())) <= _RARE_OCCURRENCES:
                own = {row for row in listed if among[row]}
                rows += own
                holders += [len(own)] * len(own)
        return np.array(rows, np.intp), np.array(holders, np.intp)

    def search(self, words: Sequence[Sequence[str]], among: NDArray[np.bool_]) -> Matches:
        """BM25's parts. Each word is given as its forms."""
        size, total = max(len(self._lengths), 1), int(np.count_nonzero(among))
        listed = [
            np.array(self._rows[form], np.intp) + word * size
            for word, forms in enumerate(words)
            for form in forms
            if form in self._rows
        ]
        if not listed:
            none = np.zeros(0, np.intp)
            return Matches(none, none, np.zeros(0), rarity(np.zeros(len(words), np.intp), total))
        pairs, counts = np.unique(np.concatenate(listed), return_counts=True)
        which, rows = np.divmod(pairs, size)
        lengths, length = np.array(self._lengths), self._postings
        if total < size:
            kept = among[rows]
            which, rows, counts, length = which[kept], rows[kept], counts[kept], int(lengths.sum(where=among))
        usual = max(length / max(total, 1), 1.0)
        damping = _SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT / usual * lengths[rows])
        strength = counts * (_SATURATION + 1) / (counts + damping)
        return Matches(which, rows, strength, rarity(np.bincount(which, minlength=len(words)), total))
