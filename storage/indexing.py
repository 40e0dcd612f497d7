"""Brings Milvus in line with the record store. Any number of writers may do so at once."""

import threading
from weakref import WeakValueDictionary

from memstream.storage.audit import audit
from memstream.storage.index import VectorIndex
from memstream.storage.space import Space

_BATCH = 256  # Milvus Lite has one writer, so another space's turn waits for this many rows


class IndexWriter:
    def __init__(self, index: VectorIndex) -> None:
        self._index = index
        self._locks: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()  # by a space's key
        self._finding = threading.Lock()

    def sync(self, space: Space) -> None:
        """Returns once Milvus has every vector that was stored before the call, and none that was erased."""
        with self._lock(space):
            while True:
                with space.read() as session:
                    if not session.state.indexed:
                        return
                    state, work = session.state, session.vectors.pending(_BATCH)
                if state.purged < state.purges and self._index.is_lite:
                    self._empty(space, state.purges)
                    continue
                if not work:
                    break
                self._index.write(space, work)
                with space.write() as session:
                    if session.vectors.confirm(work):
                        session.state.purges += 1
            if state.purged < state.purges:
                with space.write() as session:
                    session.state.purged = max(session.state.purged, state.purges)

    def matches(self, space: Space) -> bool:
        """Whether Milvus holds the store's rows, once pending work is done.

        A count is not enough: Lite may fall back to an earlier state that has as many rows, with old vectors.
        """
        with self._lock(space):
            self.sync(space)
            return not audit(space, self._index).differs

    def rebuild(self, space: Space) -> None:
        with self._lock(space):
            with space.write() as session:
                if not session.state.indexed:
                    return
                session.vectors.requeue_all()  # so that a crash after the drop leaves work to finish
            self._empty(space, purges=0)
            self.sync(space)

    def _empty(self, space: Space, purges: int) -> None:
        self._index.drop(space)
        with space.write() as session:
            session.vectors.requeue_all()
            session.state.purged = max(session.state.purged, purges)

    def _lock(self, space: Space) -> threading.RLock:
        with self._finding:
            return self._locks.setdefault(space.key, threading.RLock())
