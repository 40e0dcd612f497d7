"""Device, RAM and disk. A cache is written through to all three, so evicting one is only forgetting it."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import torch

from memstream.agents.models.kv.cache import Cache, load, save
from memstream.agents.models.kv.costs import Costs
from memstream.agents.models.kv.folder import Folder, Key
from memstream.agents.models.kv.lru import Lru
from memstream.agents.models.kv.requests import Prefix, Tier

_log = logging.getLogger(__name__)
_WRITES_IN_FLIGHT = 4  # each holds a cache outside every budget
_HEADER_BYTES = 512


class Tiers:
    def __init__(self, folder: Folder, fingerprint: str, *, device_bytes: int, ram_bytes: int) -> None:
        self.device = Lru(device_bytes)
        self.ram = Lru(ram_bytes)
        self.folder = folder
        self.costs = Costs()
        self._fingerprint = fingerprint
        self._writer = ThreadPoolExecutor(1, "memstream-kv-writer")
        self._slots = threading.Semaphore(_WRITES_IN_FLIGHT)
        self._writing = threading.RLock()

    def get(self, prefix: Prefix) -> tuple[Cache | None, Tier]:
        """The nearest cache of this block. It may stand for only the start of the prefix."""
        tiers: tuple[tuple[Lru, Tier], ...] = ((self.device, "device"), (self.ram, "ram"))
        for lru, tier in tiers:
            if cache := lru.get(prefix.key):
                self.folder.touch(prefix.key)
                return cache, tier
        if self.folder.path(prefix.key).exists() and self.costs.choose_disk():
            started = time.perf_counter()
            if cache := load(self.folder.path(prefix.key), self._fingerprint):
                self.costs.disk.record(time.perf_counter() - started, len(cache.tokens))
                self.folder.touch(prefix.key)
                return cache, "disk"
        return None, "miss"

    def put(self, prefix: Prefix, cache: Cache, source: Tier) -> None:
        """Keeps a cache that is on the model's device in every tier nearer than the one it came from."""
        on_cpu = cache.states.is_cpu
        (self.ram if on_cpu else self.device).put(prefix.key, cache, cache.states.nbytes)
        if not _alive(prefix):
            self._forget(prefix.key)
        elif source == "miss" or (source == "disk" and not on_cpu):
            self._slots.acquire()
            written = self._writer.submit(self._write, prefix, cache, to_disk=source == "miss")
            written.add_done_callback(lambda _: self._slots.release())

    def keys(self) -> set[Key]:
        """Waits for the writes under way, so that a sweep misses nothing."""
        self.settle()
        return self.device.keys() | self.ram.keys()

    def remove(self, key: Key) -> None:
        with self._writing:
            self._forget(key)
            self.folder.remove(key)

    def settle(self) -> None:
        with suppress(RuntimeError):  # closed, and so settled already
            self._writer.submit(lambda: None).result()

    def close(self) -> None:
        self._writer.shutdown()
        self.device.shrink(0)
        self.ram.shrink(0)

    def _forget(self, key: Key) -> None:
        self.device.remove(key)
        self.ram.remove(key)

    def _write(self, prefix: Prefix, cache: Cache, *, to_disk: bool) -> None:
        with self._writing:
            try:
                if not cache.states.is_cpu:
                    cache = self._download(prefix.key, cache)
                # Where recomputing is faster the file is still written: it is how a new disk gets measured.
                if to_disk:
                    size = cache.states.nbytes + 8 * len(cache.tokens) + _HEADER_BYTES
                    self.folder.write(prefix.key, size, lambda path: save(cache, path, self._fingerprint))
            except (OSError, RuntimeError) as error:
                _log.warning("a KV cache was not saved, and will be recomputed when it is needed: %s", error)
            if not _alive(prefix):
                self.remove(prefix.key)

    def _download(self, key: Key, cache: Cache) -> Cache:
        states, size = cache.states, cache.states.nbytes
        if states.is_cuda:
            size = 1 << (size - 1).bit_length()  # what torch's allocator pins for it
            copy = torch.empty_like(states, device="cpu", pin_memory=size <= self.ram.budget)
            with torch.cuda.stream(torch.cuda.Stream(states.device)):
                copy.copy_(states)
        else:
            copy = states.cpu()
        self.ram.put(key, downloaded := Cache(cache.tokens, copy), size)
        return downloaded


def _alive(prefix: Prefix) -> bool:
    try:
        return prefix.alive()
    except Exception as error:  # a cache can be made again, but an erasure must hold
        _log.warning("a KV cache was dropped, as its block could not be looked up: %s", type(error).__name__)
        return False
