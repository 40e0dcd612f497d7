"""A role that takes requests from a topic: each is acknowledged on receipt and runs as its own task."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from aiokafka.coordinator.assignors.range import RangePartitionAssignor

from memstream.core.settings.kafka import KafkaSettings
from memstream.streams.kafka.connection import close_consumer, open_consumer, reaching, record_of
from memstream.streams.log import Record

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 10  # for the requests in flight at a stop; their senders resend the rest
_MOST_TASKS = 10_000  # roles refuse work long before this, so only stuck replies can fill it


class RequestServer:
    def __init__(
        self,
        kafka: KafkaSettings,
        role: str,
        topics: Sequence[str],
        handle: Callable[[str, Record], Awaitable[None]],
    ) -> None:
        self._kafka = kafka
        self._role = role
        self._topics = topics
        self._handle = handle
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()
        self.joined = False

    async def run(self) -> None:
        # Ranges give one worker the same partitions of each topic.
        consumer = await open_consumer(
            self._kafka,
            *(self._kafka.topic_prefix + topic for topic in self._topics),
            role=self._role,
            partition_assignment_strategy=[RangePartitionAssignor],
        )
        self.joined = True
        logger.info("joined the group", extra={"role": self._role})
        waits = [asyncio.create_task(self._consume(consumer)), asyncio.create_task(self._stopping.wait())]
        try:
            done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self.joined = False
            for wait in waits:
                wait.cancel()
            await close_consumer(consumer)
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)
            for task in self._tasks:
                task.cancel()

    def stop(self) -> None:
        self._stopping.set()

    async def _consume(self, consumer: Any) -> None:
        async with reaching(self._kafka, f"read {' and '.join(self._topics)}", bounded=False):
            async for message in consumer:
                topic = message.topic.removeprefix(self._kafka.topic_prefix)
                task = asyncio.create_task(self._serve(topic, record_of(message)))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
                if len(self._tasks) >= _MOST_TASKS:
                    await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)

    async def _serve(self, topic: str, record: Record) -> None:
        try:
            await self._handle(topic, record)
        except Exception:
            logger.exception("a request got no reply", extra={"topic": topic, "offset": record.offset})
