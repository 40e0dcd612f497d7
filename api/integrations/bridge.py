"""Lets one piece of async code use either kind of memory, for callers that block and callers that await."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from memstream.core.errors import ConfigurationError, InvalidInput
from memstream.memory import AsyncMemory, Memory

__all__ = ["Bridge"]

T = TypeVar("T")

_running: set[asyncio.Task[None]] = set()  # a loop keeps only weak references to its tasks


class Bridge:
    """Work on an `AsyncMemory` runs on that memory's loop. Work on a `Memory` gets a thread of its own."""

    def __init__(self, memory: Memory | AsyncMemory) -> None:
        if not hasattr(memory, "recall"):
            raise InvalidInput(f"memory: expected a Memory or an AsyncMemory, got {type(memory).__name__}")
        self._is_async = inspect.iscoroutinefunction(memory.recall)
        self._loop = _running_loop()
        self.memory = cast(AsyncMemory, memory if self._is_async else _Awaitable(memory))
        """For the work that is given to `start`, and for nothing else."""

    def start(self, work: Callable[[], Coroutine[Any, Any, T]], *, caller_blocks: bool) -> Future[T]:
        """The work cannot be cancelled: it goes on when its caller stops waiting."""
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        async def run() -> None:
            try:
                outcome.set_result(await work())
            except BaseException as error:
                outcome.set_exception(error)

        def as_task() -> None:
            _running.add(task := asyncio.create_task(run()))
            task.add_done_callback(_running.discard)

        if self._is_async:
            self._memorys_loop(caller_blocks).call_soon_threadsafe(as_task)
        else:
            threading.Thread(target=asyncio.run, args=(run(),), name="memstream-call", daemon=True).start()
        return outcome

    def _memorys_loop(self, caller_blocks: bool) -> asyncio.AbstractEventLoop:
        if not caller_blocks:
            self._loop = asyncio.get_running_loop()
        if not self._loop or not self._loop.is_running() or (caller_blocks and self._loop is _running_loop()):
            raise ConfigurationError(
                "a blocking call can use an AsyncMemory only from another thread, while the memory's event "
                "loop runs: make the async call, or pass a `Memory`"
            )
        return self._loop


class _Awaitable:
    """A `Memory` whose methods can be awaited. They still block, on the thread that `start` gave them."""

    def __init__(self, memory: Memory | AsyncMemory) -> None:
        self._memory = memory
        self.settings = memory.settings

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        async def call(*args: Any, **kwargs: Any) -> Any:
            return getattr(self._memory, name)(*args, **kwargs)

        return call


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
