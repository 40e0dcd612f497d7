"""A client's side of the protocol: stamping, publishing, asking and waiting."""

import asyncio
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from pydantic import TypeAdapter

from memstream.agents.text.redaction import redacted
from memstream.core import limits
from memstream.core.errors import (
    ConfigurationError,
    DeadlineExceeded,
    InvalidInput,
    require_extra,
)
from memstream.core.fields import Seconds, refusing
from memstream.core.ids import new_id, space_key
from memstream.core.inputs import NewTurn
from memstream.core.results import Receipt, Result
from memstream.core.settings import Settings
from memstream.core.time import in_zone, utc_now
from memstream.memory.backpressure import Backpressure
from memstream.streams.events import Addressed, Flush, Forget, Steer, TurnEvent, check_size
from memstream.streams.log import Message
from memstream.streams.query.requests import Completion, Query, Transport, WaitQuery
from memstream.streams.topology import TURNS

E = TypeVar("E", bound=Addressed)
R = TypeVar("R", bound=Result)

_SECONDS = TypeAdapter[float](Seconds)


class Link:
    def __init__(self, settings: Settings, direct: bool) -> None:
        self._settings = settings
        self._direct = direct
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()
        self._closed = False
        self._loop: asyncio.AbstractEventLoop | None = None  # the one that it was opened on
        self._backpressure = Backpressure(settings.max_backlog_bytes)

    async def transport(self) -> Transport:
        if self._transport and self._loop is not asyncio.get_running_loop():
            raise ConfigurationError(
                "the event loop has changed since this memory was opened, as between two calls of "
                "asyncio.run: close it and open another, use it within one loop, or use `Memory`"
            )
        async with self._opening:
            if self._closed:
                raise ConfigurationError("this memory is closed: open it again")
            self._transport = self._transport or await _open(self._settings, self._direct)
            self._loop = asyncio.get_running_loop()
            return self._transport

    async def close(self) -> None:
        async with self._opening:
            transport, self._transport, self._closed = self._transport, None, True
        if transport:
            await transport.close()

    def build(self, kind: type[E], tenant: str | None, /, **fields: Any) -> E:
        """An event or a query. Where this client has a zone of its own, its times are read in it."""
        with refusing():
            event = kind.model_validate(fields if tenant is None else fields | {"tenant": tenant})
        event.check_tenant(self._settings.require_tenant)
        if self._settings.redact_secrets:
            event = redacted(event)
        if "timezone" not in self._settings.model_fields_set:
            return event
        zone = self._settings.timezone
        return event.model_copy(update={n: in_zone(v, zone) for n, v in event if isinstance(v, datetime)})

    def turn_events(
        self, space: str, turns: Sequence[NewTurn], tenant: str | None
    ) -> tuple[list[TurnEvent], int, list[str]]:
        """The events, their size, and the ids of those that were redacted.

        Ids and times are stamped now, so that a retry adds nothing.
        """
        self.build(Flush, tenant, id="names", space=space)
        now, events, size = utc_now().astimezone(self._settings.timezone), [], 0
        for position, turn in enumerate(turns, 1):
            stamps = {"id": turn.id or new_id(), "said_at": turn.said_at or now, "undated": not turn.said_at}
            try:
                events.append(self.build(TurnEvent, tenant, **dict(turn) | stamps, space=space))
                size += len(check_size(events[-1].encode()))
            except InvalidInput as error:
                raise type(error)(f"item {position}: {error}") from None
        changed = [
            str(event.id)
            for turn, event in zip(turns, events, strict=True)
            if (turn.text, turn.title, turn.metadata) != (event.text, event.title, event.metadata)
        ]
        return events, size, changed

    async def publish(
        self, events: Sequence[TurnEvent], size: int, tenant: str | None, timeout: float
    ) -> Receipt:
        log, key = (await self.transport()).log, None
        if events:
            owner, space = events[0].tenant, events[0].space
            ask = partial(self.request, WaitQuery, Completion, tenant, space=space, room=True)
            await self._backpressure.admit(owner, size, timeout, ask)
            key = space_key(owner, space)
        positions = await log.publish([Message(TURNS, event.space, event) for event in events])
        return Receipt(
            log=log.id,
            offsets=dict(positions),
            first_offsets=dict(reversed(positions)),
            turn_ids=[str(event.id) for event in events],
            space_key=key,
        )

    async def command(self, kind: type[Flush | Forget | Steer], tenant: str | None, **fields: Any) -> str:
        """Publishes a command, and returns its id."""
        command = self.build(kind, tenant, id=new_id(), **fields)
        command = command.fitted() if isinstance(command, Forget) else command
        check_size(command.encode())
        log = (await self.transport()).log
        if not isinstance(command, Steer):
            command = command.model_copy(update={"ends": await log.end_offsets()})
        await log.publish([Message(TURNS, command.space or command.tenant, command)])
        return command.id

    async def request(
        self, kind: type[Query], result: type[R], tenant: str | None, timeout: float, /, **fields: Any
    ) -> R:
        after = fields.get("after")
        if isinstance(after, Receipt):
            fields["after"] = shortened(after)
        transport = await self.transport()
        query = self.build(kind, tenant, deadline=utc_now() + timedelta(seconds=timeout), **fields)
        reply = await transport.request(query)
        assert isinstance(reply, result)
        return reply

    async def completion(self, what: str, tenant: str | None, timeout: float, **fields: Any) -> Completion:
        """Asks again and again, so that a cluster with no master is noticed long before `timeout`."""
        deadline = time.monotonic() + timeout
        while (remaining := deadline - time.monotonic()) > 0:
            seconds = min(remaining, self._settings.recall_timeout)
            completion = await self.request(WaitQuery, Completion, tenant, seconds, **fields)
            if completion.done:
                return completion
            if seconds == remaining:
                break
        raise DeadlineExceeded(f"{what} did not end within {timeout:g} s, and goes on: `status` shows why")


def shortened(receipt: Receipt) -> Receipt:
    """A query must stay small."""
    turn_ids = receipt.turn_ids if len(receipt.turn_ids) <= limits.MAX_PAGE else []
    return receipt.model_copy(update={"turn_ids": turn_ids, "left_out": [], "redacted": []})


def seconds(timeout: float | None, usual: float) -> float:
    with refusing("timeout"):
        return usual if timeout is None else _SECONDS.validate_python(timeout)


async def _open(settings: Settings, direct: bool) -> Transport:
    if settings.share and not settings.kafka.bootstrap_servers:
        from memstream.streams.embedded.sharing.member import Member

        return await Member.open(settings)
    if not settings.kafka.bootstrap_servers:
        from memstream.streams.embedded.deployment import Embedded

        return await Embedded.open(settings)
    require_extra("kafka", "A cluster")
    from memstream.streams.kafka import client

    return await (client.connect_direct if direct else client.connect)(settings)
