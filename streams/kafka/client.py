"""The two ways into a cluster: queries over Kafka, or run here against the stores."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memstream.core.errors import DeadlineExceeded
from memstream.core.results import Result
from memstream.core.settings import Settings
from memstream.streams.kafka.log import KafkaLog
from memstream.streams.kafka.mailbox import Mailbox
from memstream.streams.kafka.topics import Topics
from memstream.streams.log import Message
from memstream.streams.query.requests import Query, Reply, Transport
from memstream.streams.topology import QUERIES, REPLIES, TURNS

# A master acknowledges on receipt, so a query dies with it. The wait before a resend doubles between these.
_RESEND_SECONDS = (3.0, 30.0)
_WAY_BACK_SECONDS = 0.5  # kept from the master's deadline, so that a partial reply still arrives in time


class KafkaClient:
    def __init__(self, settings: Settings) -> None:
        self.log = KafkaLog(settings.kafka)
        self._servers = settings.kafka.bootstrap_servers
        self._replies = Mailbox(settings.kafka, REPLIES)

    async def request(self, query: Query) -> Result:
        assert query.deadline
        seconds = (query.deadline - datetime.now(UTC)).total_seconds()
        deadline = query.deadline - timedelta(seconds=min(_WAY_BACK_SECONDS, seconds / 5))
        sent = query.model_copy(update={"reply_to": self._replies.address, "deadline": deadline})
        try:
            async with asyncio.timeout(seconds):
                reply = await self._exchange(sent)
        except TimeoutError:
            raise DeadlineExceeded(
                f"no reply to this {query.type} within {seconds:.3g} s: check that `memstream worker master` "
                f"is running on {self._servers}, or allow more time"
            ) from None
        return reply.result_of(query)

    async def close(self) -> None:
        await self._replies.close()
        await self.log.close()

    async def _exchange(self, query: Query) -> Reply:
        patience, most = _RESEND_SECONDS
        with self._replies.expecting(query.request_id) as arrivals:
            while True:
                await self._replies.open()
                # By space, so that one master holds each space's caches.
                space = query.space[0] if isinstance(query.space, list) else query.space
                await self.log.publish([Message(QUERIES, space or query.tenant, query)])
                with suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        return Reply.model_validate_json(await arrivals.get())
                patience = min(2 * patience, most)


async def connect(settings: Settings) -> Transport:
    await Topics(settings.kafka).ensure([TURNS, QUERIES])
    return KafkaClient(settings)


async def connect_direct(settings: Settings) -> Transport:
    from memstream.streams.kafka.direct import DirectClient  # it loads the stores and the models

    return await DirectClient.open(settings)
