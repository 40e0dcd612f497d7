"""Workers on a real broker: in this process, which is cheap, or each in its own."""

import asyncio
import json
import os
import sys
import tempfile
import threading
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager

from memstream.core.settings import Settings
from tests.support.process import Process, eventually, free_port


def cluster_settings(broker, **settings):
    """Keyword settings with topics of their own, and no generative model unless `answering` says so."""
    kafka = {"bootstrap_servers": broker.bootstrap_servers, "topic_prefix": f"t{uuid.uuid4().hex[:8]}."}
    return {
        "answering": {"answerer": "evidence", "assistants": False},
        "sweep_seconds": 0.5,
        **settings,
        "kafka": kafka | {"partitions": 2, "session_timeout": 6} | settings.get("kafka", {}),
    }


@contextmanager
def in_process_worker(settings, roles=("all",)):
    from memstream.streams.kafka.worker import Worker

    worker, loop, failures = Worker(Settings.load(**settings), roles), asyncio.new_event_loop(), []

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            try:
                runner.run(worker.run())
            except Exception as error:
                failures.append(error)

    thread = threading.Thread(target=run, name="worker", daemon=True)
    thread.start()
    try:
        eventually(lambda: not thread.is_alive() or not worker.unready(), what="the worker")
        if not failures:
            yield worker
    finally:
        if thread.is_alive():
            loop.call_soon_threadsafe(worker.stop)
            thread.join(60)
        if failures:
            raise failures[0]


@contextmanager
def in_process_cluster(broker, **settings):
    """Yields the keyword settings of a cluster with one worker that has every role.

    A direct client needs `milvus_uri` among them: pass the fixture of that name.
    """
    with tempfile.TemporaryDirectory(prefix="memstream-cluster-") as data:
        settings = cluster_settings(broker, **{"data": data} | settings)
        with in_process_worker(settings):
            yield settings


def environment(settings):
    """The same settings, as `MEMSTREAM_*` variables."""
    variables = {
        f"MEMSTREAM_{name.upper()}": json.dumps(value, default=str) if isinstance(value, dict) else str(value)
        for name, value in settings.items()
    }
    return os.environ | {"MEMSTREAM_THREADS": "1", "OMP_NUM_THREADS": "1"} | variables


class WorkerProcess(Process):
    """`memstream worker`. `before` is Python to run first, which injects a fault."""

    def __init__(self, settings, roles, folder, before=""):
        self.roles, self.port = roles, free_port()
        main = f"{before}\nfrom memstream.cli.main import main\nmain()"
        command = [sys.executable, "-P", "-c", main, "worker", *roles, "--metrics-port", self.port]
        super().__init__(command, folder / f"{'-'.join(roles)}-{self.port}.log", env=environment(settings))

    def get(self, path):
        """The status and body of one of the worker's pages."""
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=30) as page:
                return page.status, page.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def ready(self):
        return self.get("/readyz")[0] == 200
