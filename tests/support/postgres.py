"""A real PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.process import MissingPart, Process, free_port, listens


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
        server += ["-c", "shared_preload_libraries=pg_stat_statements"]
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


class PgBouncer(Process):
    """In transaction mode, with two server connections for each database, which its clients take in turn."""

    def __init__(self, server):
        program = shutil.which("pgbouncer", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        if not program:
            raise MissingPart("these tests need PgBouncer: apt install pgbouncer")
        self._folder = Path(tempfile.mkdtemp(prefix="memstream-pgbouncer-"))
        self._server_port, self.port = server.port, free_port()
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=memstream\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        options = {}
        if os.geteuid() == 0:  # it too refuses to run as root
            shutil.chown(self._folder, "nobody")
            options["user"] = "nobody"
        super().__init__([program, self._folder / "pgbouncer.ini"], self._folder / "pgbouncer.log", **options)

    def in_front_of(self, url):
        return url.replace(f":{self._server_port}/", f":{self.port}/")

    def ready(self):
        return listens(self.port)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)
