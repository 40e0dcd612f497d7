"""The stores and models that one process's roles share."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

from memstream.agents.answering.answerer import Answerer
from memstream.agents.answering.assistants import load_assistant
from memstream.agents.episodes.generative import GenerativeFormation
from memstream.agents.models.embedder import load_embedder
from memstream.agents.models.language import Models
from memstream.agents.recall.recaller import Recaller
from memstream.core.errors import MemstreamError
from memstream.core.settings import Settings
from memstream.storage.index import VectorIndex
from memstream.storage.indexing import IndexWriter
from memstream.storage.store import RecordStore
from memstream.streams.log import Log
from memstream.streams.signals import Backfill, ProgressSignal

T = TypeVar("T")

_THREADS = 16  # more than the stages and the sweeper use at once, so that none of them waits for another


class Services:
    """Loads no model and does not connect to Milvus: the first use does."""

    def __init__(self, settings: Settings, log: Log) -> None:
        self.settings = settings
        self.log = log
        self.progressed = ProgressSignal(alone=not settings.kafka.bootstrap_servers)
        self.read_to: dict[int, int] = {}  # by partition, as this process's first stage last reported
        self.backfill = Backfill()
        self.commands_wait = True  # a flush or an erasure may be parked, so each step of progress matters
        self.commands_accepted = 0
        self.unpublished: set[str] = set()  # keys of the spaces that this process changed, for its outbox
        self.faults: dict[str, MemstreamError] = {}  # embedded, each stage's outage, so no caller hangs
        self.closed = threading.Event()
        self._threads = ThreadPoolExecutor(_THREADS, "memstream-stages")
        self.embedder = load_embedder(settings)
        self.models = Models.shared(settings)
        self.generative = GenerativeFormation.from_models(self.models, settings.formation)
        self.index = VectorIndex(settings)
        self.indexer = IndexWriter(self.index)
        self.recaller = Recaller(settings, self.embedder, self.index, self.models)
        self.answerer = Answerer(settings, self.models, self.recaller)
        self.assistant = load_assistant(settings, self.models)
        self.store = RecordStore.open(settings)

    def start(self) -> None:
        self.store.use_embedder(self.embedder.name)
        for stage in self.store.progress.outages():  # one that lasts is reported again
            self.store.progress.report_outage(stage, None)
        self.store.progress.release()  # a new process may have new code or settings

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._threads.submit(work, *arguments))

    def check_index(self) -> None:
        """Milvus Lite does not fsync, so after an unclean stop it may lack rows that it confirmed."""
        for key in self.store.indexed():
            space = self.store.by_key(key)
            if not self.indexer.matches(space):
                self.indexer.rebuild(space)

    def take_small_spaces_out_of_lite(self) -> bool:
        """Lite's start grows with its number of spaces, and before stored format 4 it held every one.

        The caller holds the folder's lock. Returns whether Lite was emptied, and must be filled again.
        """
        sizes = {}
        for key in (key for key, passages in self.store.indexed().items() if not passages):  # never counted
            with self.store.by_key(key).read() as session:
                sizes[key] = session.vectors.count("turn")
        small = {key for key, size in sizes.items() if size < self.settings.recall.least_indexed_passages}
        if small:
            self.index.discard_files()  # first, so that a crash leaves no vector that an erasure would miss
        for key, size in sizes.items():
            with self.store.by_key(key).write() as session:
                session.state.passages = size
                if key in small:
                    session.vectors.leave_the_index()
        return bool(small)

    def close(self) -> None:
        self.closed.set()
        with ExitStack() as stack:
            stack.callback(self._threads.shutdown, cancel_futures=True)
            stack.callback(self.store.close)
            stack.callback(self.index.close)
            stack.callback(self.assistant.close)
