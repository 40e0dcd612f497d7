"""`memstream bench peers`: one message and its recall, beside mem0 and Hindsight."""

import json
import random
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from memstream import Memory, NewTurn, Settings
from memstream.cli.display import show_notes
from memstream.cli.options import Json
from memstream.core.errors import ConfigurationError, InvalidInput, MemstreamError, require_extra
from memstream.evaluation.speed import workload
from memstream.evaluation.speed.figures import Figure, percentiles, table
from memstream.evaluation.speed.peer import Mem0, mem0
from memstream.evaluation.speed.processes import postgres
from memstream.evaluation.speed.servers import hindsight, served
from memstream.evaluation.speed.workload import Conversation
from memstream.evaluation.speed.writing import space_of

Side = Callable[[str, NewTurn, str], tuple[float, int]]
"""Adds a turn to a space, and then asks a question that can find it. Returns milliseconds and hits."""

_PAUSE_SECONDS = 0.1  # one side's background work and spinning threads end before the next is timed

_MEASURE = "a message and its recall"
_EMBEDDED = "embedded"
_OVER_HTTP = "over HTTP"
_THOROUGH = "thorough, over HTTP"
_ON_FAISS = "mem0 with a faiss store for each user"
_ON_PGVECTOR = "mem0 on pgvector"
_HINDSIGHT = "Hindsight with its reranker off"
_RERANKING = "Hindsight with its reranker on"
_COMPARISONS = (  # our side, its baseline, and the highest ratio that meets the target
    (_EMBEDDED, _ON_PGVECTOR, 1 / 5),
    (_EMBEDDED, _ON_FAISS, 1 / 5),
    (_OVER_HTTP, _HINDSIGHT, 1 / 5),
    (_THOROUGH, _RERANKING, 1 / 5),
    (_OVER_HTTP, _EMBEDDED, 1.5),
)


def command(
    locomo: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A LoCoMo file, for its turns. Unset, made-up ones.")
    ] = None,
    mem0_python: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A Python with mem0ai.")
    ] = None,
    hindsight_python: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A Python with Hindsight.")
    ] = None,
    postgres_bin: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The programs of a PostgreSQL with pgvector."),
    ] = None,
    users: Annotated[int, typer.Option(min=1, help="The most users. Each is a round.")] = 5,
    turns: Annotated[int, typer.Option(min=1, help="The most turns already stored for a user.")] = 400,
    messages: Annotated[int, typer.Option(min=1, help="Timed messages in a round.")] = 12,
    as_json: Json = False,
) -> None:
    """Time one message and its recall against mem0, and over HTTP against Hindsight."""
    require_extra("server", "memstream bench peers")
    settings = Settings.load()
    if settings.url or settings.database_url or settings.milvus_uri or settings.kafka.bootstrap_servers:
        raise ConfigurationError(
            "the benchmark would write to your stores: "
            "unset url, database_url, milvus_uri and kafka.bootstrap_servers"
        )
    if hindsight_python and not postgres_bin:
        raise ConfigurationError("Hindsight needs a PostgreSQL with pgvector: pass --postgres-bin")
    show_notes([] if mem0_python else ["pass --mem0-python to compare with mem0"])
    show_notes([] if hindsight_python else ["pass --hindsight-python to compare with Hindsight"])
    if mem0_python and not postgres_bin:
        show_notes(["pass --postgres-bin to time mem0 on pgvector too"])

    # A user's last turns are not stored: one warms up and `messages` are timed. A reranker takes seconds,
    # so only two more go to the sides that have one: the first user's warms up, and then one each is timed.
    unsaid = 1 + messages + 2
    sources = workload.conversations(locomo, turns + unsaid, unsaid)[:users]
    if any(len(one.turns) <= unsaid for one in sources):
        raise InvalidInput(f"{locomo}: a conversation needs more than {unsaid} turns: pass fewer --messages")
    said = [one.turns[: turns + unsaid] for one in sources]
    histories = {space_of(n): Conversation(own[:-unsaid], []) for n, own in enumerate(said)}
    chats = {space_of(n): Conversation(own[-unsaid:], sources[n].questions) for n, own in enumerate(said)}

    with ExitStack() as parts:
        # By default SIGTERM would end this process at once, and leave its servers running.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        parts.callback(signal.signal, signal.SIGTERM, before)
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="memstream-bench-")))
        sides, reranking = _set_up(parts, folder, histories, mem0_python, hindsight_python, postgres_bin)
        show_notes(["timing"])
        _take_turns(sides, chats, [0])
        times = _take_turns(sides, chats, range(1, 1 + messages))
        _take_turns(reranking, {space_of(0): chats[space_of(0)]}, [unsaid - 2])
        times |= _take_turns(reranking, chats, [unsaid - 1])
    figures = [
        Figure.of(f"{_MEASURE}, {ours}, against {other}", "ms", times[ours], times[other], "at most", target)
        for ours, other, target in _COMPARISONS
        if other in times
    ]
    print(json.dumps([f.model_dump() | {"ratio": f.ratio} for f in figures]) if as_json else table(figures))


def _set_up(
    parts: ExitStack,
    folder: Path,
    histories: Mapping[str, Conversation],
    mem0_python: Path | None,
    hindsight_python: Path | None,
    postgres_bin: Path | None,
) -> tuple[dict[str, Side], dict[str, Side]]:
    """Starts each side, and stores the histories in it. Returns those without a reranker, and those with."""
    sides: dict[str, Side] = {}
    reranking: dict[str, Side] = {}
    database = parts.enter_context(postgres(postgres_bin)) if postgres_bin else None

    show_notes(["storing the histories in memstream"])
    with Memory.open(folder / "embedded") as memory:
        for space, history in histories.items():
            memory.add(space, history.turns)
            memory.flush(space)
    shutil.copytree(folder / "embedded", folder / "served")
    server = parts.enter_context(served(folder / "served"))
    sides[_EMBEDDED] = partial(_embedded, parts.enter_context(Memory.open(folder / "embedded")))
    sides[_OVER_HTTP] = server.exchange

    if mem0_python:
        show_notes(["storing the histories in mem0"])
        url = database.create_database("mem0") if database else ""
        peer = parts.enter_context(mem0(mem0_python, folder / "mem0", url))
        for name, store in ({_ON_FAISS: "faiss"} | ({_ON_PGVECTOR: "pgvector"} if url else {})).items():
            for space, history in histories.items():
                peer.call(store, space, history.texts)
            sides[name] = partial(_in_mem0, peer, store)

    if hindsight_python and database:
        show_notes(["storing the histories in Hindsight"])
        url = database.create_database("hindsight")
        other = parts.enter_context(hindsight(hindsight_python, folder / "hindsight", url))
        for space, history in histories.items():
            other.store(space, history.turns)
        sides[_HINDSIGHT] = other.exchange
        reranking[_THOROUGH] = partial(server.exchange, effort="thorough")
        reranking[_RERANKING] = partial(other.exchange, rerank=True)

    if database:
        database.analyze()
    return sides, reranking


def _embedded(memory: Memory, space: str, turn: NewTurn, question: str) -> tuple[float, int]:
    started = time.perf_counter()
    hits = memory.recall(space, question, after=memory.add(space, [turn])).evidence
    return (time.perf_counter() - started) * 1000, len(hits)


def _in_mem0(peer: Mem0, store: str, space: str, turn: NewTurn, question: str) -> tuple[float, int]:
    return peer.call(store, space, Conversation([turn], []).texts, question)


def _take_turns(
    sides: Mapping[str, Side], chats: Mapping[str, Conversation], numbers: Sequence[int]
) -> dict[str, list[float]]:
    """Sends these messages of each chat to every side. Returns each side's median for each chat."""
    rng = random.Random(0)
    times: dict[str, dict[str, list[float]]] = {name: {space: [] for space in chats} for name in sides}
    found = set()
    for number in numbers:
        for space, chat in chats.items():
            question = chat.questions[number % len(chat.questions)]
            for name in rng.sample(list(sides), len(sides)):
                time.sleep(_PAUSE_SECONDS)
                taken, hits = sides[name](space, chat.turns[number], question)
                times[name][space].append(taken)
                if hits:
                    found.add(name)
    if empty := sorted(sides.keys() - found):
        raise MemstreamError(f"every recall was empty ({'; '.join(empty)}): pass more --turns")
    return {name: percentiles(list(rounds.values()), 50) for name, rounds in times.items()}
