"""Every test here runs on three deployments, in a space of its own.

They are: embedded on SQLite; on Kafka with PostgreSQL; and over HTTP, from a server that is itself a client
of a shared folder, so that each call crosses the folder's socket too.
"""

import asyncio
import uuid
from typing import NamedTuple

import pytest
from aiokafka import AIOKafkaProducer

from memstream import Memory, Receipt, Settings
from tests.conftest import NO_GENERATION
from tests.support.cluster import in_process_cluster
from tests.support.http import serving
from tests.support.tallies import assert_tallies_are_right

ON_KAFKA = pytest.param("kafka", marks=[pytest.mark.kafka, pytest.mark.postgres])


class Deployment(NamedTuple):
    client: Memory
    owner: Memory | None = None  # of the data folder, where there is one


@pytest.fixture(scope="package", params=["embedded", "served", ON_KAFKA])
def deployment(request, tmp_path_factory):
    if request.param == "kafka":
        broker = request.getfixturevalue("kafka_broker")
        database_url = request.getfixturevalue("postgres_server").create_database()
        with (
            in_process_cluster(broker, database_url=database_url) as settings,
            Memory.connect(**settings) as client,
        ):
            yield Deployment(client)
            assert_tallies_are_right(Settings.load(database_url=database_url))
        return
    data, served = tmp_path_factory.mktemp("data"), request.param == "served"
    with Memory.open(data, share=served, answering=NO_GENERATION) as owner:
        if not served:
            yield Deployment(owner, owner)
            assert_tallies_are_right(owner.settings)
            return
        with serving(data, share=True) as url, Memory.connect(url) as client:
            yield Deployment(client, owner)


@pytest.fixture(scope="package")
def memory(deployment):
    return deployment.client


@pytest.fixture
def space():
    return f"space-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def send_raw(deployment, memory, space):
    """Writes bytes to the turns topic as a foreign producer would, and builds their receipt."""
    owner = deployment.owner

    async def to_kafka(values):
        topic = f"{memory.settings.kafka.topic_prefix}turns"
        servers = memory.settings.kafka.bootstrap_servers
        async with AIOKafkaProducer(bootstrap_servers=servers, max_request_size=4_000_000) as producer:
            sent = [await producer.send_and_wait(topic, value, space.encode()) for value in values]
        return topic, sent[0].partition, sent[0].offset

    async def to_folder(values):
        transport = await owner._memory._link.transport()
        log = (await transport._owner() if owner.settings.share else transport).log
        first = await log.run(log.queue.append, [(space.encode(), value) for value in values])
        log.appended.set()
        return log.id, 0, first

    def send(*values):
        log, partition, first = owner._run(to_folder(values)) if owner else asyncio.run(to_kafka(values))
        return Receipt(
            log=log, offsets={partition: first + len(values) - 1}, first_offsets={partition: first}
        )

    return send
