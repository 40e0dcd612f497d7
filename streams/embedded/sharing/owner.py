"""The process that holds a shared folder: it runs every role, and answers the others on the socket."""

import asyncio
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress

from memstream.agents.text.redaction import redacted
from memstream.core.errors import MemstreamError
from memstream.core.revision import REVISION
from memstream.streams.embedded.deployment import Embedded
from memstream.streams.embedded.sharing.address import WAITING_CLIENTS
from memstream.streams.embedded.sharing.frames import Frame, Greeting, Kind, read_frame
from memstream.streams.events import decode_turns_record
from memstream.streams.log import Message
from memstream.streams.query.requests import Refusal, Reply, decode_query
from memstream.streams.topology import TURNS

logger = logging.getLogger(__name__)


class Owner:
    def __init__(self, embedded: Embedded) -> None:
        self._embedded = embedded
        self._server: asyncio.Server | None = None
        self._clients: set[asyncio.Task[None]] = set()

    async def start(self, listener: socket.socket) -> None:
        # A copy, so that the socket outlives the server: clients then queue up until the folder is free.
        self._server = await asyncio.start_server(
            self._accept, sock=listener.dup(), backlog=WAITING_CLIENTS, start_serving=False
        )
        await self._server.start_serving()

    async def stop(self) -> None:
        """Each client sends what it had no reply to again, to the next owner."""
        if self._server and not self._server.get_loop().is_closed():
            self._server.close()
            await asyncio.sleep(0)  # lets a client that was just accepted join the others
            for client in self._clients:
                client.cancel()
            await asyncio.gather(*self._clients, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not (self._server and self._server.is_serving()):
            writer.transport.abort()
            return
        client = asyncio.create_task(self._serve(reader, writer))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)
        client.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        greeting = Greeting(revision=REVISION, log=self._embedded.log.id)
        writer.write(Frame(0, Kind.GREETING, [greeting.model_dump_json().encode()]).encode())
        with suppress(ExceptionGroup):  # the client has gone, and its calls end with it
            async with asyncio.TaskGroup() as calls:
                while True:
                    calls.create_task(self._answer(await read_frame(reader), writer))

    async def _answer(self, frame: Frame, writer: asyncio.StreamWriter) -> None:
        try:
            reply = await self._reply(frame)
        except MemstreamError as error:
            reply = Reply(request_id="", error=Refusal(code=error.code, message=str(error)))
        except Exception:
            logger.exception("a call from another process failed")
            cause = "the process that owns the data folder failed: its log says where"
            reply = Reply(request_id="", error=Refusal(code="internal", message=cause))
        writer.write(Frame(frame.number, Kind.REPLY, [reply.encode()]).encode())

    async def _reply(self, frame: Frame) -> Reply:
        log = self._embedded.log
        if frame.kind == Kind.QUERY:
            return await self._embedded.master.reply(decode_query(frame.parts[0]))
        if frame.kind == Kind.PUBLISH:
            positions = await log.publish(await asyncio.to_thread(self._messages, frame.parts))
            return Reply(request_id="", result={"first": positions[0][1]})
        ends, oldest = await log.end_offsets(), await log.oldest_offsets()
        return Reply(request_id="", result={"end": ends[0], "oldest": oldest[0]})

    def _messages(self, parts: Sequence[bytes]) -> list[Message]:
        settings, messages = self._embedded.services.settings, []
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            event = decode_turns_record(value)
            event.check_tenant(settings.require_tenant)
            messages.append(
                Message(TURNS, key.decode(), redacted(event) if settings.redact_secrets else event)
            )
        return messages
