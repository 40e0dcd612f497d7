"""An incremental BM25 index over numbered rows."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SATURATION = 1.2  # BM25's k1
_LENGTH_DISCOUNT = 0.4  # BM25's b, tuned on LoCoMo: a longer turn usually has more to say
_TERM_BYTES = 220
_POSTING_BYTES = 5


@dataclass(frozen=True, slots=True)
class TermMatch:
    """Where one word occurs. It adds `rarity * strength` to each of those rows' scores."""

    rows: NDArray[np.intp]
    strength: NDArray[np.float64]
    rarity: float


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

    def matches(self, forms: Iterable[str], among: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The rows that hold any form of one word, each once for every occurrence."""
        found = [np.array(self._rows[form], np.intp) for form in forms if form in self._rows]
        rows = np.concatenate(found) if found else np.zeros(0, np.intp)
        return rows[among[rows]]

    def weigh(self, words: Sequence[Sequence[str]], among: NDArray[np.bool_]) -> list[TermMatch]:
        """BM25's part for each word of a query. A word is given as its forms."""
        lengths, total = np.array(self._lengths, np.float32), int(among.sum())
        usual = max(float(lengths @ among) / max(total, 1), 1.0)
        weighed = []
        for forms in words:
            rows, counts = np.unique(self.matches(forms, among), return_counts=True)
            rarity = float(np.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5)))
            damping = _SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * lengths[rows] / usual)
            weighed.append(TermMatch(rows, counts * (_SATURATION + 1) / (counts + damping), rarity))
        return weighed
