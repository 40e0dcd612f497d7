"""Creates topics, and checks their settings."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from memstream.core.errors import ConfigurationError
from memstream.core.settings.kafka import KafkaSettings
from memstream.streams.kafka.connection import (
    MAX_MESSAGE_BYTES,
    client_options,
    close_consumer,
    group_of,
    open_consumer,
    reaching,
)
from memstream.streams.topology import PREFILLS, READS, TOPICS, TURNS

# Queries and their replies are of no use after their deadline, and a reader takes them at once.
_MAILBOX_RETENTION = timedelta(minutes=10)
# A broker's defaults: it looks for expired segments every five minutes, and deletes them a minute later.
_DELETION_DELAY = timedelta(minutes=6)


def _config(name: str, retention: timedelta) -> dict[str, str]:
    milliseconds = int(retention.total_seconds() * 1000)
    config = {
        "cleanup.policy": "delete",
        "retention.ms": str(milliseconds),
        # Only whole segments expire, and by their newest record, whose time a producer must not choose.
        "segment.ms": str(max(60_000, milliseconds // 12)),
        "message.timestamp.type": "LogAppendTime",
    }
    return config if name == TURNS else config | {"max.message.bytes": str(MAX_MESSAGE_BYTES)}


class Topics:
    """Names here have no prefix. Each call has its own connection, since calls are rare."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._prefix = kafka.topic_prefix

    async def names(self) -> set[str]:
        async with self._admin("list topics") as admin:
            found: list[str] = await admin.list_topics()
        return {name.removeprefix(self._prefix) for name in found if name.startswith(self._prefix)}

    async def ensure(self, names: Iterable[str]) -> None:
        """Creates those that are missing. One that exists keeps the settings that it has."""
        if missing := set(names) - await self.names():
            await self._create(missing, self._kafka.partitions, timedelta(hours=self._kafka.retention_hours))

    async def ensure_mailbox(self, name: str) -> None:
        if name not in await self.names():
            await self._create({name}, 1, _MAILBOX_RETENTION)

    async def partitions(self, name: str) -> list[int]:
        async with self._admin(f"describe {self._prefix}{name}") as admin:
            (topic,) = await admin.describe_topics([self._prefix + name])
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])(topic["topic"])
        return sorted(partition["partition"] for partition in topic["partitions"])

    async def verify(self) -> None:
        """Refuses settings that break a guarantee, whether an operator or the broker chose them."""
        configs = await self._configs()
        for topic in TOPICS:
            name, config = self._prefix + topic.name, configs[topic.name]
            if "compact" in config["cleanup.policy"]:
                raise ConfigurationError(
                    f"topic {name} is compacted, which keeps one record for each space: "
                    "set cleanup.policy=delete"
                )
            if topic.carries_text and int(config["retention.ms"]) < 0:
                raise ConfigurationError(
                    f"topic {name} would keep erased text for ever: set its retention.ms"
                )
        if await self.partitions(READS) != await self.partitions(PREFILLS):
            raise ConfigurationError(
                f"topics {self._prefix}{READS} and {self._prefix}{PREFILLS} need equally many partitions, "
                "so that a block is read where it was prefilled"
            )

    async def oldest(self, name: str) -> dict[int, int]:
        """The first offset that each partition still holds."""
        partitions = [TopicPartition(self._prefix + name, number) for number in await self.partitions(name)]
        consumer = await open_consumer(self._kafka)
        try:
            async with reaching(self._kafka, f"read the first offsets of {self._prefix}{name}"):
                return {tp.partition: at for tp, at in (await consumer.beginning_offsets(partitions)).items()}
        finally:
            await close_consumer(consumer)

    async def members(self, role: str) -> int:
        """How many workers have a role."""
        async with self._admin(f"describe the group of {role}") as admin:
            (response,) = await admin.describe_consumer_groups([group_of(self._kafka, role)])
            ((code, name, _, _, _, members, *_),) = response.groups
            if code:
                raise errors.for_code(code)(name)
        return len(members)

    async def last_expiry(self) -> datetime:
        """When everything that the topics now hold will be gone, by the settings that they really have."""
        configs = await self._configs()
        texts = [configs[topic.name] for topic in TOPICS if topic.carries_text]
        if any(int(config["retention.ms"]) < 0 for config in texts):
            return datetime.max.replace(tzinfo=UTC)
        longest = max(int(config["retention.ms"]) + int(config["segment.ms"]) for config in texts)
        stay = max(timedelta(milliseconds=longest), _MAILBOX_RETENTION + timedelta(minutes=1))
        return datetime.now(UTC) + stay + _DELETION_DELAY

    async def _configs(self) -> Mapping[str, Mapping[str, str]]:
        resources = [ConfigResource(ConfigResourceType.TOPIC, self._prefix + topic.name) for topic in TOPICS]
        configs = {}
        async with self._admin("read the topics' settings") as admin:
            for response in await admin.describe_configs(resources):
                for code, _, _, name, entries in response.resources:
                    if code:
                        raise errors.for_code(code)(name)
                    configs[name.removeprefix(self._prefix)] = {entry[0]: entry[1] for entry in entries}
        return configs

    async def _create(self, names: set[str], partitions: int, retention: timedelta) -> None:
        full_names = sorted(self._prefix + name for name in names)
        topics = [
            NewTopic(self._prefix + n, partitions, 1, topic_configs=_config(n, retention)) for n in names
        ]
        for topic in topics:
            topic.replication_factor = self._kafka.replication or -1  # NewTopic refuses the broker's default
        async with self._admin(f"create {', '.join(full_names)}") as admin:
            for name, code, reason in (await admin.create_topics(topics)).topic_errors:
                if code not in (0, errors.TopicAlreadyExistsError.errno):
                    raise ConfigurationError(f"Kafka refused to create topic {name}: {reason}")
            # The controller answers before the brokers know of a topic.
            while not set(full_names) <= set(await admin.list_topics()):
                await asyncio.sleep(0.02)

    @asynccontextmanager
    async def _admin(self, purpose: str) -> AsyncIterator[Any]:
        admin = AIOKafkaAdminClient(**client_options(self._kafka))
        try:
            async with reaching(self._kafka, purpose):
                await admin.start()
                yield admin
        finally:
            await admin.close()
