"""Where one query's time went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from memstream.monitoring import metrics


class Trace:
    """Times the phases of a query, and knows its deadline."""

    def __init__(self, timeout: float = float("inf")) -> None:
        self.timings: dict[str, float] = {}
        self._deadline = time.monotonic() + timeout

    @property
    def remaining(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            self.timings[name] = self.timings.get(name, 0.0) + seconds
            metrics.QUERY_PHASE.labels(name).observe(seconds)
