"""A real PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.process import MissingPart, Process, free_port


def programs():
    """The folder that holds `initdb`: on the path, or where Debian keeps it."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, debian)]))
    if not initdb:
        raise MissingPart("these tests need a PostgreSQL server's programs: apt install postgresql")
    return Path(initdb).parent


class PostgresServer(Process):
    def __init__(self):
        binaries = programs()
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's own folders.
        self._folder = Path(tempfile.mkdtemp(prefix="memstream-postgres-"))
        options = {"cwd": self._folder}
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
            options["user"] = "nobody"
        data, self.port = self._folder / "data", free_port()
        initdb = [binaries / "initdb", "-D", data, "-U", "memstream", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-locale", "--no-sync"], check=True, capture_output=True, **options)
        server = [binaries / "postgres", "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([*server, "-N", 300], self._folder / "postgres.log", **options)

    def url(self, database="postgres"):
        return f"postgresql://memstream@127.0.0.1:{self.port}/{database}"

    def ready(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self):
        """Returns the URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def kill(self):
        """SIGKILL would leave its children. After SIGQUIT the next start recovers as from a crash."""
        self.send(signal.SIGQUIT)
        self.wait()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)
