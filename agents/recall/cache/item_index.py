"""One kind of item in a cached space: a row for each vector, with its terms and the turns it leads to."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from memstream.agents.recall.cache.columns import Column, Mask, Rows
from memstream.agents.recall.cache.signs import Signs
from memstream.core.records import Embedding, Vectors
from memstream.storage.lexical import LexicalIndex
from memstream.storage.lexical_terms import terms

_ROW_BYTES = 300


class ItemIndex:
    """Rows are only appended: a removed item's rows stay, no longer `live`."""

    def __init__(self) -> None:
        self.lexical = LexicalIndex()
        self.items: list[tuple[str, int, int]] = []  # each row's item id, start and end
        self.rows_of: dict[str, range] = {}
        self.live = Column(np.bool_)
        self.link_rows = Column(np.intp)  # row link_rows[i] leads to turn link_turns[i]
        self.link_turns = Column(np.intp)
        self._sampling_keys = Column(np.float32)  # 0 to 1, from a hash of each row's item
        self._vectors: Column | None = Column(np.float32)
        self.signs = Signs()  # of the vectors, while they are held

    @property
    def vectors(self) -> Vectors | None:
        """None once they are released."""
        return self._vectors.values if self._vectors else None

    @property
    def vector_bytes(self) -> int:
        return self._vectors.values.nbytes if self._vectors else 0

    @property
    def bytes(self) -> int:
        return self.vector_bytes + self.lexical.bytes + len(self.items) * _ROW_BYTES

    def release_vectors(self) -> None:
        """From now on Milvus serves this index's dense search."""
        self._vectors, self.signs = None, Signs()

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
        self._sampling_keys.extend([zlib.crc32(repr(item).encode()) / 2**32 for item in self.items[first:]])
        self.link_rows.extend([row for row, (*_, turns) in enumerate(entries, first) for _ in turns])
        self.link_turns.extend([turn for *_, turns in entries for turn in turns])
        if self._vectors and entries:
            self._vectors.extend([embedding.vector for embedding, *_ in entries])
            self.signs.extend(self._vectors.values[first:])

    def remove(self, ids: Iterable[str]) -> None:
        for item_id in ids:
            if rows := self.rows_of.pop(item_id, None):
                self.live.values[rows.start : rows.stop] = False

    def within(self, turns: Mask) -> Mask:
        """The live rows whose source turns are all among these."""
        if turns.all():
            return self.live.values
        rows = self.live.values.copy()
        rows[self.link_rows.values[~turns[self.link_turns.values]]] = False
        return rows

    def leading_to(self, places: Rows, among: Mask) -> tuple[Rows, Rows]:
        """The rows whose source turns are candidates, and each one's candidate.

        `places` gives every turn's index among the candidates, or -1.
        """
        reached = places[self.link_turns.values]
        links = np.flatnonzero(reached >= 0)
        links = links[among[self.link_rows.values[links]]]
        return self.link_rows.values[links], reached[links]

    def turns_of(self, rows: Rows) -> Rows:
        chosen = np.zeros(len(self.items), np.bool_)
        chosen[rows] = True
        return self.link_turns.values[chosen[self.link_rows.values]]

    def sample(self, among: Mask, size: int) -> Rows:
        """About `size` rows, and the same items whatever order they were loaded in."""
        return np.flatnonzero(
            among & (self._sampling_keys.values < size / max(int(np.count_nonzero(among)), 1))
        )
