"""A cluster of separate processes on real Kafka, PostgreSQL and `milvus-lite server`."""

import uuid
from contextlib import ExitStack, closing, contextmanager

from memstream import Settings
from memstream.storage.store import RecordStore
from tests.support.cluster import WorkerProcess, cluster_settings
from tests.support.kafka import KafkaBroker
from tests.support.milvus import MilvusServer
from tests.support.postgres import PostgresServer


class Rig:
    """`before` is Python that each worker runs first."""

    def __init__(self, broker, postgres, folder, before="", **settings):
        self.broker, self.postgres, self.milvus = broker, postgres, MilvusServer(folder / "milvus")
        stores = {"database_url": postgres.create_database(), "milvus_uri": self.milvus.uri}
        self.settings = cluster_settings(broker, data=folder / "data", **stores | settings)
        self.workers = []
        self._folder, self._before = folder, before

    def add(self, *roles):
        """It is not yet ready on return. PostgreSQL knows its connections by its `name`."""
        name = uuid.uuid4().hex
        named = self.settings | {"database_url": f"{self.settings['database_url']}?application_name={name}"}
        worker = WorkerProcess(named, roles, self._folder, self._before)
        worker.name = name
        self.workers.append(worker.launch())
        return worker

    def revive(self):
        """Starts each worker that has exited, as an orchestrator would."""
        for worker in self.workers:
            if not worker.running:
                worker.launch()

    def wait_until_ready(self):
        for worker in self.workers:
            worker.wait_until_ready()

    def store(self):
        return closing(RecordStore.open(Settings.load(**self.settings)))

    def __enter__(self):
        self.milvus.launch()
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.milvus):
            process.kill()


@contextmanager
def servers(folder):
    """A broker and a PostgreSQL server, for a command that runs outside pytest."""
    with ExitStack() as stack:
        yield stack.enter_context(KafkaBroker(folder / "kafka")), stack.enter_context(PostgresServer())
