"""Checks each part of a deployment, and goes on past a part that fails."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Literal, get_args

from memstream.agents.episodes.blocks import block_tokens
from memstream.agents.models.embedder import load_embedder
from memstream.agents.models.language import ChatMessage, LanguageModel, Models, Tool
from memstream.agents.models.language.roles import ModelRole
from memstream.agents.models.language.weights import missing_gpu
from memstream.core.errors import FolderInUse, MemstreamError, ModelError, has_extra, require_extra
from memstream.core.results import Result
from memstream.core.settings import Settings
from memstream.operations.access import existing_store, index_lock
from memstream.storage.audit import audit
from memstream.storage.index import VectorIndex, collection_name
from memstream.storage.indexing import IndexWriter
from memstream.storage.store import RecordStore
from memstream.streams.topology import TOPICS

State = Literal["ok", "warning", "failed"]

_MODEL_SECONDS = 30
_ONE_WORD = "Reply with the word OK."
_REPLY_TOKENS = 32
_AROUND_A_BLOCK = 800
_TOOL: Tool = {
    "type": "function",
    "function": {"name": "wait", "description": "Waits.", "parameters": {"type": "object", "properties": {}}},
}


class Check(Result):
    name: str
    state: State
    detail: str


class Diagnosis(Result):
    healthy: bool
    checks: list[Check]


class Doctor:
    def __init__(self, settings: Settings, repair: bool) -> None:
        self._settings = settings
        self._repair = repair
        self._checks: list[Check] = []

    async def examine(self) -> Diagnosis:
        store = None
        with ExitStack() as stack:
            with self._checking("record store"):
                store = stack.enter_context(existing_store(self._settings))
                self._records(store)
            if self._settings.kafka.bootstrap_servers:
                with self._checking("kafka"):
                    await self._kafka(store)
            with self._checking("embedder"):
                self._embedder(store)
            with self._checking("models"):
                self._models()
            if store:
                with self._checking("index"):
                    self._index(store)
        return Diagnosis(healthy=all(check.state != "failed" for check in self._checks), checks=self._checks)

    @contextmanager
    def _checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except FolderInUse as error:
            self._note(name, "warning", f"not checked: {error}")
        except MemstreamError as error:
            self._note(name, "failed", str(error))

    def _note(self, name: str, state: State, detail: str) -> None:
        self._checks.append(Check(name=name, state=state, detail=detail))

    def _records(self, store: RecordStore) -> None:
        kind = "SQLite" if store.database.is_sqlite else "PostgreSQL"
        self._note("record store", "ok", f"{kind}, {len(store.keys()):,} spaces")
        for stage, cause in store.progress.outages().items():
            self._note(stage, "failed", f"is retrying: {cause}")
        for cause, count in Counter(map(str, store.progress.parked())).items():
            self._note("parked spaces", "warning", f"{count:,}, where {cause}: `memstream status` names them")
        with store.dead_letters() as letters:
            if letters.all(1):
                self._note(
                    "dead letters", "warning", "records were refused: see `memstream dead-letters list`"
                )

    async def _kafka(self, store: RecordStore | None) -> None:
        require_extra("kafka", "A cluster")
        from memstream.streams.kafka.log import KafkaLog
        from memstream.streams.kafka.stores import check_offsets
        from memstream.streams.kafka.topics import Topics
        from memstream.streams.kafka.worker import ROLES, WRITERS

        kafka = self._settings.kafka
        topics, log = Topics(kafka), KafkaLog(kafka)
        if missing := {topic.name for topic in TOPICS} - await topics.names():
            detail = f"there is no topic {kafka.topic_prefix}{min(missing)}: a worker creates it at its start"
            return self._note("kafka", "failed", detail)
        for weakness in await topics.verify():
            self._note("kafka topics", "warning", weakness)
        detail = str(kafka.bootstrap_servers)
        if store:
            try:
                await check_offsets(store, log)
                detail += (
                    f", {store.progress.behind(log.id, await log.end_offsets()):,} records not yet stored"
                )
            finally:
                await log.close()
        self._note("kafka", "ok", detail)
        for role in ROLES:
            if count := await topics.members(role):
                self._note(role, "ok", f"{count} running")
            elif role != "assistant" or self._settings.wakes_assistants:
                # A deployment may query only through `memstream serve`, and may do without assistants.
                state: State = "failed" if role in WRITERS else "warning"
                self._note(role, state, f"none is running: start `memstream worker {role}`")
        return None

    def _embedder(self, store: RecordStore | None) -> None:
        embedder = load_embedder(self._settings)
        if store:
            store.use_embedder(embedder.name)
        self._note("embedder", "ok", f"{embedder.name}, {embedder.dimensions} dimensions")

    def _models(self) -> None:
        """A local model is not loaded, as a worker may hold the GPU."""
        models = Models(self._settings)
        by_role = {role: model for role in get_args(ModelRole) if (model := models.get(role))}
        for role, model in by_role.items():
            with self._checking(f"{role} model"):
                if not model.remote:
                    self._note(f"{role} model", "ok", f"{model.name} runs in process, and was not loaded")
                elif notes := self._try_out(model):
                    self._note(f"{role} model", "warning", "; ".join(notes))
                else:
                    self._note(f"{role} model", "ok", f"{model.name} answers")
        if not by_role:
            assistants = "" if has_extra("local") else "; no assistants without the 'local' extra"
            self._note("models", "ok", f"extractive formation, and a small local reader{assistants}")
        local = self._settings.answering.assistant_model or not all(
            model.remote for model in by_role.values()
        )
        if local and has_extra("local") and (cause := missing_gpu(self._settings.preset)):
            self._note("gpu", "warning", f"models run on the CPU, because {cause}")

    def _try_out(self, model: LanguageModel) -> Sequence[str]:
        """Asks for one word, with tools for the chat role, and after a whole block for the assistant."""
        tools = [_TOOL] if model.role == "chat" else []
        ask: list[ChatMessage] = [{"role": "user", "content": _ONE_WORD}]
        notes = model.converse(ask, tools, max_tokens=_REPLY_TOKENS, timeout=_MODEL_SECONDS).notes
        reads_blocks = self._settings.wakes_assistants and not self._settings.answering.assistant_model
        if model.role == "assistant" and reads_blocks:
            # Each word is one token. The extra ones stand for the instructions, the question and the reply.
            block = "and " * (block_tokens(self._settings) + _AROUND_A_BLOCK)
            ask = [{"role": "user", "content": f"{block}\n{_ONE_WORD}"}]
            try:
                model.complete(ask, max_tokens=_REPLY_TOKENS, timeout=_MODEL_SECONDS)
            except ModelError as error:
                if error.reason == "too_long":
                    raise
                return [f"answers, but whether a block fits its context is unknown: {error}"]
        return notes

    def _index(self, store: RecordStore) -> None:
        with (
            index_lock(self._settings) as folder,
            closing(VectorIndex(self._settings, in_doubt=self._repair)) as index,
        ):
            # Whoever opens a folder after an unclean stop must repair it: the next one cannot tell.
            repair = self._repair or bool(folder and folder.unclean)
            kind = "Milvus Lite" if index.is_lite else "Milvus"
            if self._settings.milvus_uri:
                kind += f", collection {collection_name(store.generation)}"
            writer, audits, repaired = IndexWriter(index), [], 0
            for space in map(store.by_key, store.indexed()):
                if repair:
                    writer.sync(space)
                found = audit(space, index)
                if found.differs and repair:
                    writer.rebuild(space)
                    found, repaired = audit(space, index), repaired + 1
                audits.append(found)
        if wrong := [found for found in audits if found.differs]:
            missing, stray = sum(one.missing for one in wrong), sum(one.stray for one in wrong)
            detail = f"{len(wrong):,} spaces differ ({missing:,} rows missing, {stray:,} stray)"
            self._note("index", "failed", f"{detail}: run `memstream doctor --repair`")
        else:
            rows = sum(found.stored for found in audits if not found.busy)
            rebuilt = f", after rebuilding {repaired:,} spaces" if repaired else ""
            self._note("index", "ok", f"{kind}: {rows:,} rows match the record store{rebuilt}")
        if busy := sum(found.busy for found in audits):
            self._note("index", "warning", f"{busy:,} spaces had writes in progress, and were not compared")
