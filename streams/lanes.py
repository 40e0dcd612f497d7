"""Queries of one kind share threads and a limit, so that slow asks never delay recall."""

import asyncio
import contextvars
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from memstream.core.errors import Overloaded

T = TypeVar("T")


class Lane:
    def __init__(self, name: str, setting: str, limit: int, threads: int) -> None:
        self._refusal = f"{limit:,} {name} are in flight, the limit that {setting} sets: try again shortly"
        self._free = limit
        self._pool = ThreadPoolExecutor(threads, f"memstream-{name}")

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if not self._free:
            raise Overloaded(self._refusal)
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        context = contextvars.copy_context()
        return await asyncio.wrap_future(self._pool.submit(context.run, work, *arguments))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
