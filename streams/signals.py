"""How the parts of one process hear of each other's progress. Other processes' progress is polled for."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = (0.008, 0.2)  # a wait polls after a tenth of its age, within these bounds
_PATIENCE_SECONDS = 5  # a later stage takes one step of a backfill this often
_STALE_SECONDS = 60  # a backlog that has not moved for this long has gone to another worker


class ProgressSignal:
    """Wakes whoever waits, as when a watermark moves or a command ends."""

    def __init__(self, alone: bool = False) -> None:
        """`alone` says that no other process makes progress, so that polling is only a safety net."""
        self.next = asyncio.Event()
        self.alone = alone

    def notify(self) -> None:
        self.next.set()
        self.next = asyncio.Event()

    async def until(self, check: Callable[[], Awaitable[T | None]], seconds: float) -> T | None:
        """The first true result of `check`, or None once the time is up."""
        started = time.monotonic()
        shortest, longest = _POLL_SECONDS
        while True:
            signal = self.next
            if result := await check():
                return result
            age = time.monotonic() - started
            if age >= seconds:
                return None
            await wait_for(
                signal, min(max(longest if self.alone else shortest, age / 10), longest, seconds - age)
            )


class Backfill:
    """While the first stage works through a space's backlog, later stages seldom take the cores for it.

    They may drop its wake-ups, because the first stage sends another with the rest of that backlog.
    """

    def __init__(self) -> None:
        self._seen: dict[str, float] = {}  # by a space's key
        self._began: dict[str, float] = {}
        self._last_turn: dict[str, float] = {}  # by stage

    def note(self, key: str, goes_on: bool) -> None:
        if goes_on:
            self._seen[key] = time.monotonic()
            self._began.setdefault(key, self._seen[key])
        else:
            self._seen.pop(key, None)
            self._began.pop(key, None)

    def gives_way(self, stage: str, key: str) -> bool:
        now = time.monotonic()
        if now - self._seen.get(key, -math.inf) > _STALE_SECONDS:
            return False
        if now - max(self._began[key], self._last_turn.get(stage, -math.inf)) < _PATIENCE_SECONDS:
            return True
        self._last_turn[stage] = now
        return False


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
