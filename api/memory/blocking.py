"""`Memory`: `AsyncMemory` on an event loop of its own."""

import asyncio
import concurrent.futures.thread  # noqa: F401  (see the end of this file)
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings
from memstream.memory.asynchronous import AsyncMemory
from memstream.memory.opening import embedded_settings, remote_settings

P = ParamSpec("P")
T = TypeVar("T")

_unclosed: set["Memory"] = set()


def _blocking(
    method: Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Memory", P], T]:
    @functools.wraps(method)
    def call(self: "Memory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self not in _unclosed:
            raise ConfigurationError("this memory is closed, or was opened before a fork: open it again")
        return self._run(method(self._memory, *args, **kwargs))

    return call


class Memory:
    """Long-term memory. Safe to share between threads. Use it in a `with` block, or `close` it."""

    def __init__(self, settings: Settings, *, direct: bool = False) -> None:
        self.settings = settings
        self._memory = AsyncMemory(settings, direct=direct)
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="memstream", daemon=True)
        self._thread.start()
        _unclosed.add(self)
        try:
            self._run(self._memory.__aenter__())
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(
        cls, data: str | os.PathLike[str] | None = None, *, share: bool | None = None, **settings: Any
    ) -> Self:
        """Runs embedded, on a data folder. With `share`, any number of processes may open it at once."""
        return cls(embedded_settings(data, settings | {"share": share}))

    @classmethod
    def connect(
        cls,
        bootstrap_servers: str | None = None,
        *,
        api_key: str | None = None,
        direct: bool = False,
        **settings: Any,
    ) -> Self:
        """Speaks to `memstream serve` at "http://host:8420", or to a cluster's brokers at "host:9092".

        A `direct` client of a cluster runs its own queries against the cluster's stores.
        """
        return cls(remote_settings(bootstrap_servers, direct, settings | {"api_key": api_key}), direct=direct)

    @classmethod
    def from_settings(cls, settings: Settings, *, direct: bool = False) -> Self:
        """A server's or a cluster's client if the settings name one, and embedded otherwise."""
        return cls(settings, direct=direct)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Nothing that `add` acknowledged is lost: unfinished work goes on at the next start."""
        if self in _unclosed:
            _unclosed.discard(self)
            try:
                self._run(self._memory.close())
            finally:
                self._loop.call_soon_threadsafe(self._stop.set)
                self._thread.join()

    add = _blocking(AsyncMemory.add)
    add_fact = _blocking(AsyncMemory.add_fact)
    flush = _blocking(AsyncMemory.flush)
    wait = _blocking(AsyncMemory.wait)
    recall = _blocking(AsyncMemory.recall)
    ask = _blocking(AsyncMemory.ask)
    forget = _blocking(AsyncMemory.forget)
    correct = _blocking(AsyncMemory.correct)
    retract = _blocking(AsyncMemory.retract)
    pin = _blocking(AsyncMemory.pin)
    unpin = _blocking(AsyncMemory.unpin)
    confirm_replacement = _blocking(AsyncMemory.confirm_replacement)
    reject_replacement = _blocking(AsyncMemory.reject_replacement)
    spaces = _blocking(AsyncMemory.spaces)
    status = _blocking(AsyncMemory.status)
    turns = _blocking(AsyncMemory.turns)
    profile = _blocking(AsyncMemory.profile)
    profile_text = _blocking(AsyncMemory.profile_text)
    memories = _blocking(AsyncMemory.memories)
    history = _blocking(AsyncMemory.history)
    explain = _blocking(AsyncMemory.explain)
    export = _blocking(AsyncMemory.export)
    chat = _blocking(AsyncMemory.chat)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stop.wait())

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C


def _close_all() -> None:
    for memory in list(_unclosed):
        memory.close()


# `atexit` would come too late: by then no thread pool takes work. These hooks run last first, so this one
# is registered after the pools' own.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unclosed.clear)  # the loop's thread is not in the child
