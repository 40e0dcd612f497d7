"""The other programs that a benchmark runs. Each is stopped when its `with` block ends."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memstream.agents.models.model_files import model_file
from memstream.core.errors import ConfigurationError

HOST = "127.0.0.1"
ONNX_FILE = "onnx/model_quantized.onnx"

_START_SECONDS = 300
_STOP_SECONDS = 30
_TOKENIZER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")


def offline() -> dict[str, str]:
    """This process's environment, with the downloads, telemetry and update checks of peers' libraries off."""
    return os.environ | {
        "DO_NOT_TRACK": "1",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_OFFLINE": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def model_folder(model: str, weights: str) -> Path:
    """Downloads a model for a peer, which runs offline."""
    config, *_ = [model_file(model, name) for name in (*_TOKENIZER_FILES, weights)]
    return config.parent


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def last_line(log: Path) -> str:
    return log.read_text("utf-8", "replace").strip().rpartition("\n")[2]


@contextmanager
def running(command: Sequence[object], log: Path, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """It is stopped with SIGINT, because after SIGTERM PostgreSQL would wait for its clients to leave."""
    with log.open("wb") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            child = subprocess.Popen(list(map(str, command)), text=True, **streams | options)
        except OSError as error:
            raise ConfigurationError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        yield child
    finally:
        child.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=_STOP_SECONDS)
        child.kill()
        child.wait()


def wait_for(name: str, child: "subprocess.Popen[str]", log: Path, ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not ready():
        if child.poll() is not None or time.monotonic() > deadline:
            raise ConfigurationError(f"{name} did not start: {last_line(log)}")
        time.sleep(0.1)


@dataclass(frozen=True, slots=True)
class Postgres:
    programs: Path
    address: str

    def execute(self, statement: str, database: str = "postgres") -> "subprocess.CompletedProcess[str]":
        command: list[str | Path] = [self.programs / "psql", "-Xc", statement, f"{self.address}/{database}"]
        return subprocess.run(command, capture_output=True, text=True)

    def create_database(self, name: str) -> str:
        """Returns the URL of a new database that has pgvector."""
        self.execute(f"CREATE DATABASE {name}")
        if (created := self.execute("CREATE EXTENSION vector", name)).returncode:
            cause = created.stderr.partition("\n")[0]
            raise ConfigurationError(f"the PostgreSQL in {self.programs} needs pgvector: {cause}")
        return f"{self.address}/{name}"

    def analyze(self) -> None:
        """Does now what autovacuum would soon do, so that queries are planned as on a settled server."""
        command = [str(self.programs / "vacuumdb"), "--all", "--analyze"]
        subprocess.run(
            [*command, f"--maintenance-db={self.address}/postgres"], check=True, capture_output=True
        )


@contextmanager
def postgres(programs: Path) -> Iterator[Postgres]:
    """A new server on loopback, with PostgreSQL's default settings."""
    programs, port, password = programs.absolute(), free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as scratch:
        folder = Path(scratch)
        log, options = folder / "log", dict[str, Any](cwd=folder)
        (folder / "password").write_text(password)
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        initdb = [programs / "initdb", "-D", "data", "-U", "bench", "-A", "scram-sha-256", "-E", "UTF8"]
        with running([*initdb, "--pwfile=password", "--no-locale", "--no-sync"], log, **options) as child:
            if child.wait():
                raise ConfigurationError(f"initdb failed: {last_line(log)}")
        command = [programs / "postgres", "-D", "data", "-h", HOST, "-p", port, "-k", ""]
        with running(command, log, **options) as child:
            server = Postgres(programs, f"postgresql://bench:{password}@{HOST}:{port}")
            wait_for("PostgreSQL", child, log, lambda: not server.execute("SELECT 1").returncode)
            yield server
