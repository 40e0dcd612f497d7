import pytest

from memstream import Memory
from tests.support.cluster import in_process_cluster


@pytest.fixture(scope="module")
def cluster(kafka_broker):
    """The settings of a running cluster: one worker with every role, on SQLite and Milvus Lite."""
    with in_process_cluster(kafka_broker) as settings:
        yield settings


@pytest.fixture(scope="module")
def client(cluster):
    with Memory.connect(**cluster) as memory:
        yield memory
