"""`memstream serve` and Hindsight, each in a process of its own, and both called by the same plain client."""

import http.client
import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memstream import NewTurn
from memstream.core.errors import Unavailable
from memstream.core.inputs import Effort
from memstream.core.settings.embedder import DEFAULT_MODEL
from memstream.core.settings.recall import RecallSettings
from memstream.evaluation.speed.processes import (
    HOST,
    ONNX_FILE,
    free_port,
    model_folder,
    offline,
    running,
    wait_for,
)
from memstream.evaluation.speed.workload import Conversation

_REPLY_SECONDS = 600
_TEN_HITS_TOKENS = 300  # Hindsight limits its hits by their tokens, and not by their number


class _Client(http.client.HTTPConnection):
    def __init__(self, port: int) -> None:
        super().__init__(HOST, port, timeout=_REPLY_SECONDS)
        self.connect()

    def call(self, method: str, path: str, body: object) -> Any:
        self.request(method, path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        reply = self.getresponse()
        if reply.status != http.HTTPStatus.OK:
            raise Unavailable(f"{method} {path} gave {reply.status}: {reply.read().decode()}")
        return json.load(reply)


def _answers(port: int, path: str) -> bool:
    try:
        with closing(_Client(port)) as client:
            client.request("GET", path)
            return client.getresponse().status == http.HTTPStatus.OK
    except OSError:
        return False


class Served:
    def __init__(self, port: int) -> None:
        self._port = port

    def exchange(
        self, space: str, turn: NewTurn, question: str, effort: Effort = "fast"
    ) -> tuple[float, int]:
        message = {"space": space, "turns": [turn.model_dump(mode="json", exclude_unset=True)]}
        with closing(_Client(self._port)) as client:
            started = time.perf_counter()
            receipt = client.call("POST", "/v1/add", message)
            inquiry = {"space": space, "question": question, "effort": effort, "after": receipt}
            hits = client.call("POST", "/v1/recall", inquiry)["evidence"]
            return (time.perf_counter() - started) * 1000, len(hits)


@contextmanager
def served(data: Path) -> Iterator[Served]:
    port, log = free_port(), data.with_suffix(".log")
    command = [sys.executable, "-P", "-m", "memstream", "serve", "--data", data, "--host", HOST]
    with running([*command, "--port", port], log) as child:
        wait_for("memstream serve", child, log, lambda: _answers(port, "/readyz"))
        yield Served(port)


class Hindsight:
    """A space is a bank. Its `retain` returns once the turns are searchable."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._reranks: dict[str, bool] = {}

    def store(self, space: str, turns: Sequence[NewTurn]) -> None:
        with closing(_Client(self._port)) as client:
            client.call("POST", f"/v1/default/banks/{space}/memories", _retention(turns))

    def exchange(self, space: str, turn: NewTurn, question: str, rerank: bool = False) -> tuple[float, int]:
        bank, message = f"/v1/default/banks/{space}", _retention([turn])
        # This is the least work that a recall can ask for.
        inquiry = {
            "query": question,
            "budget": "low",
            "max_tokens": _TEN_HITS_TOKENS,
            "include": {"entities": None},
        }
        with closing(_Client(self._port)) as client:
            if self._reranks.get(space, False) != rerank:
                client.call("PATCH", f"{bank}/config", {"updates": {"enable_reranking": rerank}})
                self._reranks[space] = rerank
            started = time.perf_counter()
            client.call("POST", f"{bank}/memories", message)
            hits = client.call("POST", f"{bank}/memories/recall", inquiry)["results"]
            return (time.perf_counter() - started) * 1000, len(hits)


def _retention(turns: Sequence[NewTurn]) -> dict[str, Any]:
    times = [turn.said_at and turn.said_at.isoformat() for turn in turns]
    texts = Conversation(list(turns), []).texts
    return {"items": [{"content": text, "timestamp": at} for text, at in zip(texts, times, strict=True)]}


@contextmanager
def hindsight(python: Path, folder: Path, database_url: str) -> Iterator[Hindsight]:
    """With no generative model, and with memstream's embedder and cross-encoder."""
    folder.mkdir()
    (folder / ".env").touch()  # otherwise it would obey the first such file in a folder above
    port, log, embedder = free_port(), folder / "log", model_folder(DEFAULT_MODEL, ONNX_FILE)
    settings = {
        "HOST": HOST,
        "PORT": port,
        "DATABASE_URL": database_url,
        "LOG_LEVEL": "warning",
        "MCP_ENABLED": "false",
        "OTEL_TRACES_ENABLED": "false",
        "LLM_PROVIDER": "none",
        "RETAIN_EXTRACTION_MODE": "chunks",
        "EMBEDDINGS_PROVIDER": "onnx",
        "EMBEDDINGS_ONNX_MODEL_ID": DEFAULT_MODEL,
        "EMBEDDINGS_ONNX_MODEL_PATH": embedder / ONNX_FILE,
        "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": embedder,
        "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
        "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
        "EMBEDDINGS_ONNX_CPU_MEM_ARENA": "true",  # faster than its default, as is the batching below
        "ENABLE_RERANKING": "false",
        "RERANKER_LOCAL_MODEL": model_folder(RecallSettings().reranker, "model.safetensors"),
        "RERANKER_LOCAL_BUCKET_BATCHING": "true",
    }
    environment = {name: value for name, value in offline().items() if not name.startswith("HINDSIGHT_")}
    environment |= {f"HINDSIGHT_API_{name}": str(value) for name, value in settings.items()}
    command = [python.absolute(), "-P", "-m", "hindsight_api.main"]
    with running(command, log, env=environment, cwd=folder) as child:
        wait_for("Hindsight", child, log, lambda: _answers(port, "/health"))
        yield Hindsight(port)
