"""mem0, in its own environment and process. It times its calls itself, so the pipe costs it nothing."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memstream.core.errors import ConfigurationError


class Mem0:
    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log

    def add(self, space: str, texts: list[str]) -> float:
        """Milliseconds, as for `search`."""
        return self._call({"space": space, "texts": texts})

    def search(self, space: str, question: str) -> float:
        return self._call({"space": space, "question": question})

    def _call(self, request: dict[str, object]) -> float:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            cause = self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise ConfigurationError(f"mem0 stopped: {cause}; it needs mem0ai and sentence-transformers")
        return float(line)


@contextmanager
def mem0(python: Path, folder: Path) -> Iterator[Mem0]:
    folder.mkdir()
    command: list[str | Path] = [python, "-P", Path(__file__).with_name("mem0_script.py"), folder]
    environment = os.environ | {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
    pipe, log = subprocess.PIPE, folder / "log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, env=environment, text=True
        ) as child,
    ):
        yield Mem0(child, log)
