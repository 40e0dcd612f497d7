"""Compares a space's rows in Milvus with the vectors in the record store. It changes neither."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from memstream.core.records import ItemKind
from memstream.storage.index import VectorIndex
from memstream.storage.space import Space

_TOLERANCE = 1e-3  # of an inner product of unit vectors in float32


@dataclass(frozen=True, slots=True)
class Audit:
    stored: int
    missing: int = 0
    stray: int = 0  # rows that the store does not have, or has with another vector
    busy: bool = False  # it had unfinished writes, so the two could not be compared

    @property
    def differs(self) -> bool:
        return bool(self.missing or self.stray)


def audit(space: Space, index: VectorIndex) -> Audit:
    """One search returns up to 16,384 rows, each with a score that checks its vector. Others are counted."""
    with space.read() as session:
        if not session.state.indexed:
            return Audit(0)
        before, busy = session.state, bool(session.vectors.pending(1))
        scores, probe = {}, None
        for row in session.vectors.all():
            probe = row.vector if probe is None else probe
            scores[row.kind, row.item_id, row.start] = float(np.dot(row.vector, probe))
    held = index.count(space)
    hits = index.search(space, probe, get_args(ItemKind), held) if held and probe is not None else []
    with space.read() as session:
        if busy or session.state != before or session.vectors.pending(1) or before.purged < before.purges:
            return Audit(len(scores), busy=True)
    unknown = sum((hit.kind, hit.item_id, hit.start) not in scores for hit in hits)
    # A server's index may quantise its vectors, so only Lite's scores are exact.
    changed = index.is_lite and sum(
        abs(scores.get((hit.kind, hit.item_id, hit.start), hit.score) - hit.score) > _TOLERANCE
        for hit in hits
    )
    stray = max(unknown + changed, held - len(scores))
    return Audit(len(scores), missing=len(scores) - (held - stray), stray=stray)
