"""The views of recently read spaces, bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memstream.agents.recall.cache.view import SpaceView
from memstream.storage.space import Space

_ENTRY_BYTES = 60_000  # what a view's arrays and tables take, however few turns it holds


@dataclass(slots=True)
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    view: SpaceView | None = None
    generation: int = 0
    bytes: int = 0


class ViewCache:
    """The space being read is always kept, even if it alone is over the budget."""

    def __init__(self, budget: int, new_view: Callable[[], SpaceView]) -> None:
        self._budget = budget
        self._new_view = new_view
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        self.bytes = 0

    @contextmanager
    def open(self, space: Space, *, catch_up: bool = True, written: bool = False) -> Iterator[SpaceView]:
        """The space as it is now, or else as it was last read, for this thread alone. Others do not wait.

        `written` says that it has most likely changed, which spares the look at its version.
        """
        with self._lock:
            entry = self._entries.get(space.key) or self._entries.setdefault(space.key, _Entry())
            self._entries.move_to_end(space.key)
        with entry.lock:
            # Taken out while it changes, so that a failure cannot leave half an update behind.
            view, entry.view = entry.view if entry.generation == space.generation else None, None
            if not view or (catch_up and (written or view.version != space.version())):
                with space.read() as session:
                    while not (view and view.catch_up(session)):
                        view = self._new_view()
            entry.view, entry.generation = view, space.generation
            self._account(space.key, entry, view.bytes + _ENTRY_BYTES)
            yield view

    def drop(self, key: str) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                self.bytes -= entry.bytes

    def _account(self, key: str, entry: _Entry, size: int) -> None:
        with self._lock:
            if self._entries.get(key) is not entry:
                return
            self.bytes += size - entry.bytes
            entry.bytes = size
            self._entries.move_to_end(key)
            while self.bytes > self._budget and len(self._entries) > 1:
                self.bytes -= self._entries.popitem(last=False)[1].bytes
