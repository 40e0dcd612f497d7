"""mem0, in its own environment and process. It times its calls itself, so the pipe costs it nothing.

It gets its fastest set-ups. It embeds with memstream's own int8 file, through fastembed. Each user has a
local store of their own, because local Qdrant tests its filter on every user's points, in Python, and faiss
writes every user's points again for each new one.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import constants

from memstream.core.errors import ConfigurationError
from memstream.core.settings.embedder import DEFAULT_MODEL
from memstream.evaluation.speed.processes import ONNX_FILE, last_line, model_folder, offline, running

_LOCAL_STORES = ("qdrant", "faiss")  # the first adds faster, and the second searches faster


class Mem0:
    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log

    def add(self, space: str, texts: list[str]) -> float:
        """Milliseconds in the faster of the local stores, as for `search`."""
        return min(self.call(store, space, texts)[0] for store in _LOCAL_STORES)

    def search(self, space: str, question: str) -> float:
        return min(self.call(store, space, [], question)[0] for store in _LOCAL_STORES)

    def call(self, store: str, space: str, texts: Sequence[str], question: str = "") -> tuple[float, int]:
        """Adds the texts, and then asks the question. Returns the milliseconds and the number of hits."""
        assert self._process.stdin and self._process.stdout
        request = {"store": store, "space": space, "texts": texts, "question": question}
        with suppress(BrokenPipeError):  # it has stopped, and its log says why
            print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise ConfigurationError(
                f"mem0 stopped: {last_line(self._log)}; "
                "it needs mem0ai, fastembed, faiss-cpu and psycopg[binary,pool]"
            )
        taken, hits = json.loads(line)
        return taken, hits


@contextmanager
def mem0(python: Path, folder: Path, database_url: str = "") -> Iterator[Mem0]:
    """With the URL of an empty PostgreSQL database, "pgvector" is a store too, which all users share."""
    folder.mkdir()
    model_folder(DEFAULT_MODEL, ONNX_FILE)
    script, log = Path(__file__).with_name("mem0_script.py"), folder / "log"
    command = [python.absolute(), "-P", script, folder, DEFAULT_MODEL, ONNX_FILE, database_url]
    environment = offline() | {
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(folder),
        "FASTEMBED_CACHE_PATH": constants.HF_HUB_CACHE,
    }
    with running(command, log, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield Mem0(child, log)
