"""One tier of caches in memory, bounded in bytes."""

import threading

from memstream.agents.models.kv.cache import Cache
from memstream.agents.models.kv.folder import Key


class Lru:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.size = 0
        self._entries: dict[Key, tuple[Cache, int]] = {}  # least recently used first
        self._lock = threading.RLock()

    def keys(self) -> set[Key]:
        with self._lock:
            return set(self._entries)

    def get(self, key: Key) -> Cache | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries[key] = self._entries.pop(key)
            return self._entries[key][0]

    def put(self, key: Key, cache: Cache, size: int) -> None:
        with self._lock:
            self.remove(key)
            if size <= self.budget:
                self.shrink(self.budget - size)
                self._entries[key] = cache, size
                self.size += size

    def remove(self, key: Key) -> None:
        with self._lock:
            if key in self._entries:
                self.size -= self._entries.pop(key)[1]

    def shrink(self, limit: int) -> None:
        with self._lock:
            while self.size > limit:
                self.remove(next(iter(self._entries)))
