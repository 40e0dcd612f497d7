"""Opens a cluster's stores and models in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings
from memstream.storage.store import RecordStore
from memstream.streams.embedded.folder import FolderLock
from memstream.streams.kafka.log import KafkaLog
from memstream.streams.kafka.topics import Topics
from memstream.streams.services import Services


def require_shared_stores(settings: Settings, purpose: str) -> None:
    if not settings.milvus_uri:
        raise ConfigurationError(
            f"{purpose} shares its stores with other processes, and Milvus Lite in a data folder serves only "
            "one: set MEMSTREAM_MILVUS_URI, and MEMSTREAM_DATABASE_URL unless they all use one data folder"
        )


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        folder = None if settings.milvus_uri else stack.enter_context(FolderLock(settings.data))
        log = KafkaLog(settings.kafka)
        stack.push_async_callback(log.close)
        services = await asyncio.to_thread(Services, settings, log)
        stack.push_async_callback(asyncio.to_thread, services.close)
        await asyncio.to_thread(services.start)
        await check_offsets(services.store, log)
        await _refuse_a_lost_store(services.store, log, Topics(settings.kafka))
        emptied = await asyncio.to_thread(services.take_small_spaces_out_of_lite) if folder else False
        if emptied or (folder and folder.unclean):
            await asyncio.to_thread(services.check_index)
        yield services


async def _refuse_a_lost_store(store: RecordStore, log: KafkaLog, topics: Topics) -> None:
    """An empty store is filled again from a topic that still has all its records, and from no other."""
    if await asyncio.to_thread(lambda: bool(store.progress.watermarks(log.id) or store.keys())):
        return
    if any((await log.oldest_offsets()).values()) and await topics.was_read_by("salience"):
        raise ConfigurationError(
            f"the record store is empty, but workers have stored turns of {log.id} that have since expired: "
            "check MEMSTREAM_DATABASE_URL or --data, restore a backup, or for a new memory set another "
            "MEMSTREAM_KAFKA__TOPIC_PREFIX"
        )


async def check_offsets(store: RecordStore, log: KafkaLog) -> None:
    """On a topic that began again at 0, old tombstones would drop new turns, and receipts would lie."""
    marks = await asyncio.to_thread(store.progress.watermarks, log.id)
    ends = await log.end_offsets()
    if any(mark > ends.get(partition, 0) for partition, mark in marks.items()):
        raise ConfigurationError(
            f"the record store has processed more of {log.id} than the topic holds, so it is a new "
            "topic under an old name: set another MEMSTREAM_KAFKA__TOPIC_PREFIX on every worker and client"
        )
