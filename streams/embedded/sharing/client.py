"""One connection to the owner of a shared folder. It loads no store and no model."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memstream.core.errors import ConfigurationError, DeadlineExceeded, Unavailable, error_for
from memstream.core.results import Result
from memstream.core.revision import REVISION
from memstream.core.time import utc_now
from memstream.streams.embedded.sharing.address import socket_path
from memstream.streams.embedded.sharing.frames import Frame, Greeting, Kind, read_frame
from memstream.streams.log import Message
from memstream.streams.query.requests import Query, Reply

_GREETING_SECONDS = 300  # the owner greets once it has checked the index, which after a crash takes a while
_WAY_BACK_SECONDS = 2
_STUCK = "if it is suspended, resume it or stop it"


class OwnerGone(Exception):
    """The call may or may not have been carried out. Every call is safe to make again."""


class Connection:
    """It is its own `Log`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, log_id: str) -> None:
        self.id = log_id
        self._writer = writer
        self._numbers = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[bytes]] = {}
        self.reading = asyncio.create_task(self._read(reader))  # it ends when the owner has gone

    @classmethod
    async def open(cls, data: Path) -> "Connection | None":
        """None if nobody listens. Raises `OwnerGone` if the listener goes before it greets."""
        try:
            reader, writer = await asyncio.open_unix_connection(socket_path(data))
        except PermissionError:
            raise ConfigurationError(
                f"the data folder {data} is shared only among its owner's processes: run as that user, or "
                "connect to `memstream serve`"
            ) from None
        except OSError:
            return None
        try:
            return cls(reader, writer, await _greeting(reader, data))
        except BaseException:
            writer.transport.abort()
            raise

    @property
    def log(self) -> "Connection":
        return self

    async def request(self, query: Query) -> Result:
        assert query.deadline
        seconds = max((query.deadline - utc_now()).total_seconds(), 0) + _WAY_BACK_SECONDS
        try:
            async with asyncio.timeout(seconds):
                return (await self._call(Kind.QUERY, [query.encode()])).result_of(query)
        except DeadlineExceeded:
            raise
        except TimeoutError:
            raise DeadlineExceeded(
                f"the process that owns the data folder did not reply to this {query.type} in time: {_STUCK}"
            ) from None

    async def publish(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        if not messages:
            return []
        parts = [part for message in messages for part in (message.key.encode(), message.event.encode())]
        first = (await self._result(Kind.PUBLISH, parts))["first"]
        return [(0, offset) for offset in range(first, first + len(messages))]

    async def end_offsets(self) -> dict[int, int]:
        return {0: (await self._result(Kind.OFFSETS, []))["end"]}

    async def oldest_offsets(self) -> dict[int, int]:
        return {0: (await self._result(Kind.OFFSETS, []))["oldest"]}

    async def expire(self) -> None:
        """The owner removes what it has processed."""

    async def close(self) -> None:
        if not self.reading.get_loop().is_closed():
            self.reading.cancel()
            await asyncio.gather(self.reading, return_exceptions=True)
            self._writer.transport.abort()

    async def _result(self, kind: Kind, parts: Sequence[bytes]) -> dict[str, Any]:
        reply = await self._call(kind, parts)
        if reply.error:
            raise error_for(reply.error.code, reply.error.message)
        return reply.result or {}

    async def _call(self, kind: Kind, parts: Sequence[bytes]) -> Reply:
        if self.reading.done():
            raise OwnerGone
        number = next(self._numbers)
        self._awaited[number] = asyncio.get_running_loop().create_future()
        try:
            self._writer.write(Frame(number, kind, parts).encode())
            return Reply.model_validate_json(await self._awaited[number])
        finally:
            del self._awaited[number]

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    frame = await read_frame(reader)
                    if (call := self._awaited.get(frame.number)) and not call.done():
                        call.set_result(frame.parts[0])
        finally:
            self._writer.transport.abort()
            for call in self._awaited.values():
                if not call.done():
                    call.set_exception(OwnerGone())


async def _greeting(reader: asyncio.StreamReader, data: Path) -> str:
    """Returns the log's id."""
    try:
        async with asyncio.timeout(_GREETING_SECONDS):
            greeting = Greeting.model_validate_json((await read_frame(reader)).parts[0])
    except TimeoutError:
        raise Unavailable(f"the process that owns {data} does not answer: {_STUCK}") from None
    except (EOFError, OSError):
        raise OwnerGone from None
    if greeting.revision < REVISION:
        raise ConfigurationError(f"an older memstream owns the data folder {data}: stop it, or upgrade it")
    return greeting.log
