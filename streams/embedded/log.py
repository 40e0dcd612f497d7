"""The embedded log.

Turns are durable. Wake-ups stay in memory, since the sweeper finds their work again after a restart.
Topics with no reader in this process are not kept: the record store has their content.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from memstream.core.errors import Unavailable
from memstream.streams.embedded.queue import DurableQueue
from memstream.streams.events import Event
from memstream.streams.log import Message
from memstream.streams.topology import TURNS

T = TypeVar("T")


class EmbeddedLog:
    def __init__(self, queue: DurableQueue) -> None:
        self.queue = queue
        self.appended = asyncio.Event()
        self.finished: set[int] = set()  # offsets that the first stage is done with, until they are deleted
        self._thread = ThreadPoolExecutor(1, "memstream-log")
        self._waiting: deque[tuple[list[Message], Future[int]]] = deque()
        self._topics: dict[str, asyncio.Queue[Event]] = {}

    @property
    def id(self) -> str:
        return self.queue.id

    def subscribe(self, topic: str) -> asyncio.Queue[Event]:
        return self._topics.setdefault(topic, asyncio.Queue())

    async def publish(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        turns = [message for message in messages if message.topic == TURNS]
        offset = await asyncio.shield(self._append(turns)) if turns else 0
        positions = []
        for message in messages:
            positions.append((0, offset))
            if message.topic == TURNS:
                offset += 1
            elif message.topic in self._topics:
                self._topics[message.topic].put_nowait(message.event)
        return positions

    async def end_offsets(self) -> dict[int, int]:
        return {0: self.queue.end}

    async def oldest_offsets(self) -> dict[int, int]:
        return {0: await self.run(self.queue.oldest)}

    async def expire(self) -> None:
        await self.delete_finished()
        await self.run(self.queue.scrub)

    async def delete_finished(self) -> None:
        """One by one, since another space's backlog may lie below them."""
        offsets = set(self.finished)
        await self.run(self.queue.delete, offsets)
        self.finished -= offsets

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Calls one of the queue's methods on the queue's thread."""
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    async def close(self) -> None:
        with suppress(Unavailable):  # what is left is processed again, to no effect
            await self.delete_finished()
            await self.run(self.queue.shrink_if_empty)
        await self.run(self.queue.close)
        self._thread.shutdown(wait=False)

    async def _append(self, turns: list[Message]) -> int:
        first: Future[int] = Future()
        self._waiting.append((turns, first))
        await self.run(self._commit)
        self.appended.set()
        return first.result()

    def _commit(self) -> None:
        """One fsync for every call that came while the last one was under way."""
        calls = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            rows = [(m.key.encode(), m.event.encode()) for turns, _ in calls for m in turns]
            offset = self.queue.append(rows) if rows else 0
        except Exception as error:
            for _, first in calls:
                first.set_exception(error)
            return
        for turns, first in calls:
            first.set_result(offset)
            offset += len(turns)
