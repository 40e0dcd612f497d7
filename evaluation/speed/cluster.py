"""One worker with every role, as its own process, on topics that are deleted afterwards."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient

from memstream import Memory, Settings
from memstream.core.errors import Unavailable
from memstream.core.ids import new_id
from memstream.core.settings.kafka import KafkaSettings
from memstream.streams.kafka.connection import client_options, close_consumer, open_consumer
from memstream.streams.kafka.topics import Topics

_ECHO = "replies.echo"
_WARM_UP = 3


@contextmanager
def cluster(servers: str, folder: Path) -> Iterator[Memory]:
    kafka = {"bootstrap_servers": servers, "topic_prefix": f"memstream-bench-{new_id()[:8]}."}
    settings = Settings.load(kafka=kafka)
    folder.mkdir()
    command = [
        sys.executable,
        "-P",
        "-m",
        "memstream",
        "worker",
        "all",
        "--metrics-port=0",
        f"--data={folder}",
    ]
    environment = os.environ | {"MEMSTREAM_KAFKA": json.dumps(kafka)}
    with (folder / "log").open("wb") as log, subprocess.Popen(command, stderr=log, env=environment) as worker:
        try:
            with Memory.from_settings(settings) as memory:
                yield memory
        except Unavailable as error:
            raise Unavailable(
                f"{error}; the worker's log ends: {(folder / 'log').read_text()[-300:]}"
            ) from error
        finally:
            worker.terminate()
            worker.wait()
            asyncio.run(_delete_topics(settings.kafka))


async def round_trips(kafka: KafkaSettings, texts: Sequence[str]) -> list[float]:
    """Milliseconds from producing each text, with our durability settings, to having consumed it."""
    await Topics(kafka).ensure_mailbox(_ECHO)
    topic, times = kafka.topic_prefix + _ECHO, []
    consumer = await open_consumer(kafka, topic)
    try:
        await consumer.seek_to_end()
        async with AIOKafkaProducer(**client_options(kafka), acks="all", enable_idempotence=True) as producer:
            for text in [*[texts[0]] * _WARM_UP, *texts]:
                started = time.perf_counter()
                await producer.send_and_wait(topic, text.encode())
                await consumer.getone()
                times.append((time.perf_counter() - started) * 1000)
    finally:
        await close_consumer(consumer)
    return times[_WARM_UP:]


async def _delete_topics(kafka: KafkaSettings) -> None:
    names = [kafka.topic_prefix + name for name in await Topics(kafka).names()]
    admin = AIOKafkaAdminClient(**client_options(kafka))
    await admin.start()
    try:
        await admin.delete_topics(names)
    finally:
        await admin.close()
