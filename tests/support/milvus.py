"""`milvus-lite server` on loopback, which several processes can share."""

import sysconfig
from pathlib import Path

from tests.support.process import Process, free_port, listens


class MilvusServer(Process):
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        program = Path(sysconfig.get_path("scripts")) / "milvus-lite"
        # With more than one worker thread, concurrent writers lose rows.
        options = ["--host", "127.0.0.1", "--port", self.port, "--max-workers", 1]
        super().__init__([program, "server", *options, "--data-dir", folder / "data"], folder / "milvus.log")

    def ready(self):
        return listens(self.port)
