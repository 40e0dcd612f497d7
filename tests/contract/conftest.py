"""Every test here runs embedded on SQLite, and on Kafka with PostgreSQL. Each has its own space."""

import asyncio
import uuid

import pytest
from aiokafka import AIOKafkaProducer

from memstream import Memory, Receipt
from tests.conftest import NO_GENERATION
from tests.support.cluster import in_process_cluster

ON_KAFKA = pytest.param("kafka", marks=[pytest.mark.kafka, pytest.mark.postgres])


@pytest.fixture(scope="package", params=["embedded", ON_KAFKA])
def memory(request, tmp_path_factory):
    if request.param == "embedded":
        with Memory.open(tmp_path_factory.mktemp("data"), answering=NO_GENERATION) as opened:
            yield opened
        return
    broker = request.getfixturevalue("kafka_broker")
    database_url = request.getfixturevalue("postgres_server").create_database()
    with (
        in_process_cluster(broker, database_url=database_url) as settings,
        Memory.connect(**settings) as client,
    ):
        yield client


@pytest.fixture
def space():
    return f"space-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def send_raw(memory, space):
    """Writes bytes to the turns topic as a foreign producer would, and builds their receipt."""

    async def to_kafka(values):
        topic = f"{memory.settings.kafka.topic_prefix}turns"
        servers = memory.settings.kafka.bootstrap_servers
        async with AIOKafkaProducer(bootstrap_servers=servers, max_request_size=4_000_000) as producer:
            sent = [await producer.send_and_wait(topic, value, space.encode()) for value in values]
        return topic, sent[0].partition, sent[0].offset

    async def to_folder(values):
        log = (await memory._memory._link.transport()).log
        first = await log.run(log.queue.append, [(space.encode(), value) for value in values])
        log.appended.set()
        return log.id, 0, first

    def send(*values):
        on_kafka = memory.settings.kafka.bootstrap_servers
        log, partition, first = asyncio.run(to_kafka(values)) if on_kafka else memory._run(to_folder(values))
        return Receipt(
            log=log, offsets={partition: first + len(values) - 1}, first_offsets={partition: first}
        )

    return send
