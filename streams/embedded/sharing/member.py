"""A process's place on a shared folder: a client while another process owns it, and the owner otherwise."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from datetime import datetime
from importlib import import_module
from typing import TypeVar

from memstream.core.errors import ConfigurationError, FolderInUse, MemstreamError, Unavailable
from memstream.core.results import Result
from memstream.core.settings import Settings
from memstream.streams.embedded.folder import FolderLock, with_absolute_folder
from memstream.streams.embedded.sharing.address import listening
from memstream.streams.embedded.sharing.client import Connection, OwnerGone
from memstream.streams.log import Message
from memstream.streams.query.requests import Query, Transport

logger = logging.getLogger(__name__)
T = TypeVar("T")

_LISTENS_WITHIN_SECONDS = 1.5  # of taking the lock. A holder that does not listen by then does not share
_POLL_SECONDS = 0.02
_IDLE_TAKEOVER_SECONDS = 1  # so that processes which stop together do not each take over first
_MOST_OWNERS = 8  # for one call


class Member:
    """A `Transport`, and its own `Log`.

    A call that the owner did not answer is made again on the next one. That doubles nothing, since each turn
    and command has its id before it is first sent.
    """

    def __init__(self, settings: Settings) -> None:
        self.id = ""
        self._settings = with_absolute_folder(settings)
        self._joining: asyncio.Task[Transport] | None = None
        self._standing_by: asyncio.Task[None] | None = None
        self._parts = AsyncExitStack()
        self._closed = False

    @classmethod
    async def open(cls, settings: Settings) -> "Member":
        member = cls(settings)
        try:
            await member._owner()
        except BaseException:
            await member.close()
            raise
        return member

    @property
    def log(self) -> "Member":
        return self

    async def request(self, query: Query) -> Result:
        return await self._call(lambda owner: owner.request(query))

    async def publish(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        return await self._call(lambda owner: owner.log.publish(messages))

    async def end_offsets(self) -> dict[int, int]:
        return await self._call(lambda owner: owner.log.end_offsets())

    async def oldest_offsets(self) -> dict[int, int]:
        return await self._call(lambda owner: owner.log.oldest_offsets())

    async def expire(self) -> datetime | None:
        return await self._call(lambda owner: owner.log.expire())

    async def close(self) -> None:
        self._closed = True
        running = [task for task in (self._standing_by, self._joining) if task and not task.done()]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._parts.aclose()

    async def _call(self, call: Callable[[Transport], Awaitable[T]]) -> T:
        for _ in range(_MOST_OWNERS):
            try:
                return await call(await self._owner())
            except OwnerGone:
                continue
        raise Unavailable(f"{_MOST_OWNERS} owners of {self._settings.data} in a row ended during this call")

    async def _owner(self) -> Transport:
        if self._closed:
            raise ConfigurationError("this memory is closed: open it again")
        if self._joining is None or _leads_nowhere(self._joining):
            self._joining = asyncio.create_task(self._join())
        return await asyncio.shield(self._joining)  # a caller who gives up must not stop a takeover halfway

    async def _join(self) -> Transport:
        await self._parts.aclose()
        refused_since = None
        while True:
            try:
                owner = await self._connect() or await self._take_over()
                self.id = owner.log.id
                return owner
            except OwnerGone:
                refused_since = None
            except FolderInUse:
                refused_since = refused_since or time.monotonic()
                if time.monotonic() - refused_since > _LISTENS_WITHIN_SECONDS:
                    raise
            await asyncio.sleep(_POLL_SECONDS)

    async def _connect(self) -> Transport | None:
        if connection := await Connection.open(self._settings.data):
            self._parts.push_async_callback(connection.close)
            self._standing_by = asyncio.create_task(self._stand_by(connection))
        return connection

    async def _stand_by(self, connection: Connection) -> None:
        """Consolidation and expiry must go on, though this process may make no call for hours."""
        await asyncio.wait([connection.reading])
        await asyncio.sleep(_IDLE_TAKEOVER_SECONDS)
        try:
            if not self._closed:
                await self._owner()
        except MemstreamError as error:
            logger.warning("could not take the data folder over, and the next call tries again: %s", error)

    async def _take_over(self) -> Transport:
        async with AsyncExitStack() as parts:
            folder = parts.enter_context(FolderLock(self._settings.data))
            listener = parts.enter_context(listening(self._settings.data))
            # Only the owner needs the stores and the models. They load off the loop, which may serve others.
            await asyncio.to_thread(import_module, "memstream.streams.embedded.sharing.owner")
            from memstream.streams.embedded.deployment import Embedded
            from memstream.streams.embedded.sharing.owner import Owner

            embedded = await Embedded.open(self._settings, folder)
            parts.push_async_callback(embedded.close)
            owner = Owner(embedded)
            parts.push_async_callback(owner.stop)
            await owner.start(listener)
            self._parts = parts.pop_all()
            return embedded


def _leads_nowhere(joining: asyncio.Task[Transport]) -> bool:
    if not joining.done():
        return False
    if joining.cancelled() or joining.exception():
        return True
    owner = joining.result()
    return isinstance(owner, Connection) and owner.reading.done()
