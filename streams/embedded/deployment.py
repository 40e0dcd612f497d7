"""Opens a data folder, and runs every role on it."""

import asyncio
from contextlib import AsyncExitStack, suppress

from memstream.core.errors import MemstreamError
from memstream.core.results import Result
from memstream.core.settings import Settings
from memstream.storage.index import LITE_FOLDER
from memstream.streams.embedded.folder import FolderLock, with_absolute_folder
from memstream.streams.embedded.log import EmbeddedLog
from memstream.streams.embedded.queue import LOG_FILE, DurableQueue
from memstream.streams.embedded.runner import embedded_jobs
from memstream.streams.query.assistants import LocalAssistant
from memstream.streams.query.master import Master
from memstream.streams.query.requests import Query
from memstream.streams.query.waiting import command_completion
from memstream.streams.retention import Retention
from memstream.streams.services import Services

# So that a short script's turns are searchable in the next one. What is left waits safely in the log.
_CATCH_UP_SECONDS = 10


class Embedded:
    def __init__(self, log: EmbeddedLog, services: Services, master: Master, parts: AsyncExitStack) -> None:
        self.log = log
        self.services = services
        self.master = master
        self._parts = parts
        self._loop = asyncio.get_running_loop()

    @classmethod
    async def open(cls, settings: Settings, folder: FolderLock | None = None) -> "Embedded":
        """It takes the folder's lock, unless the caller holds that already."""
        settings = with_absolute_folder(settings)
        async with AsyncExitStack() as parts:
            folder = folder or parts.enter_context(FolderLock(settings.data))
            log = EmbeddedLog(await asyncio.to_thread(DurableQueue, settings.data / LOG_FILE))
            parts.push_async_callback(log.close)
            services = await asyncio.to_thread(Services, settings, log)
            parts.push_async_callback(asyncio.to_thread, services.close)
            await asyncio.to_thread(_recover, services, log.queue, folder.unclean)
            assistants = LocalAssistant(services)
            master = Master(services, assistants)
            parts.push_async_callback(master.close)
            tasks = [asyncio.create_task(job) for job in embedded_jobs(services, log, assistants)]
            parts.push_async_callback(_cancel, tasks)
            await _catch_up(services)
            await _erase_expired(services)
            return cls(log, services, master, parts.pop_all())

    async def request(self, query: Query) -> Result:
        return await self.master.answer(query)

    async def close(self) -> None:
        async with self._parts:
            if not self._loop.is_closed():  # the stages ended with their loop
                await _catch_up(self.services)


def _recover(services: Services, queue: DurableQueue, unclean: bool) -> None:
    services.start()
    progress, settings = services.store.progress, services.settings
    watermark = progress.watermarks(services.log.id).get(0, 0)
    progress.start_at(services.log.id, 0, queue.resume(watermark))
    emptied = not settings.milvus_uri and services.take_small_spaces_out_of_lite()
    if unclean or emptied or not (settings.milvus_uri or (settings.data / LITE_FOLDER).exists()):
        services.check_index()


async def _catch_up(services: Services) -> None:
    ends = await services.log.end_offsets()

    async def settled() -> bool:
        behind = await asyncio.to_thread(services.store.progress.behind, services.log.id, ends)
        return not behind or bool(services.faults)

    with suppress(MemstreamError):
        await services.progressed.until(settled, _CATCH_UP_SECONDS)


async def _erase_expired(services: Services) -> None:
    """What expired while the folder was closed must be gone before anyone reads it."""
    with suppress(MemstreamError):
        sent = await Retention(services).sweep()

        async def done() -> bool:
            ends = (command_completion(services, erasure.id, erasure.tenant) for erasure in sent)
            return await asyncio.to_thread(all, ends) or bool(services.faults)

        await services.progressed.until(done, _CATCH_UP_SECONDS)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    running = [task for task in tasks if not task.done()]
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
