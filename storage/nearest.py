"""A space's nearest vectors: from Milvus, and from the record store for those that Milvus does not have."""

from collections.abc import Sequence

import numpy as np

from memstream.core.records import ItemKind, Vectors
from memstream.storage.index import VectorIndex, VectorMatch
from memstream.storage.space import Space


def nearest(
    space: Space, index: VectorIndex, vector: Vectors, kinds: Sequence[ItemKind], limit: int
) -> list[VectorMatch]:
    """Best first. A stored vector is found at once, so no write has to wait for Milvus.

    The store is read first: a vector that reaches Milvus meanwhile is then found twice, and never missed.
    """
    with space.read() as session:
        indexed, rows = session.state.indexed, session.vectors.outside_the_index(kinds)
    found = (
        {(hit.kind, hit.item_id, hit.start): hit for hit in index.search(space, vector, kinds, limit)}
        if indexed
        else {}
    )
    for row in rows:
        score = float(np.dot(row.vector, vector))
        found[row.kind, row.item_id, row.start] = VectorMatch(row.kind, row.item_id, row.start, score)
    return sorted(found.values(), key=lambda hit: -hit.score)[:limit]
