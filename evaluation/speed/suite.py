"""`memstream bench`: ingest, recall and start-up, each against a baseline from the same run."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from memstream import Memory, Settings
from memstream.agents.models.embedder import load_embedder
from memstream.cli.display import show_notes
from memstream.cli.options import Json
from memstream.core.errors import ConfigurationError, require_extra
from memstream.evaluation.speed import neighbours, reading, scale, thorough, users, workload, writing
from memstream.evaluation.speed.figures import Figure, draw, milliseconds, table
from memstream.evaluation.speed.peer import mem0
from memstream.evaluation.speed.workload import Conversation

_STARTS = 10
_HELP_MS = 300


class Part(StrEnum):
    ingest = "ingest"
    backfill = "backfill"
    thorough = "thorough"
    spaces = "spaces"
    neighbours = "neighbours"
    scale = "scale"
    start = "start"
    users = "users"
    pace = "pace"


def command(
    context: typer.Context,
    locomo: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take turns from a LoCoMo file. Unset, made-up ones.")
    ] = None,
    longmemeval: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also time the ingest of this file's long turns.")
    ] = None,
    only: Annotated[list[Part] | None, typer.Option(help="Only this part. Repeatable.")] = None,
    mem0_python: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A Python with mem0ai, fastembed and faiss-cpu."),
    ] = None,
    release_python: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A Python with an earlier memstream.")
    ] = None,
    crowd: Annotated[int, typer.Option("--users", min=21, help="Spaces in the crowded folder.")] = 10_000,
    turns: Annotated[int, typer.Option(min=2, help="Turns in a small space. The largest has 100×.")] = 600,
    questions: Annotated[int, typer.Option(min=1, help="The most questions in a round.")] = 100,
    spaces: Annotated[
        int, typer.Option(min=1, help="Other spaces. A neighbour's loads grow with it.")
    ] = 1000,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the large spaces here, to resume or reuse.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the figures here.")] = None,
    as_json: Json = False,
) -> None:
    """Measure speed and memory. Each figure is a ratio from one run.

    With MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS set, ingest is also measured through that broker.
    """
    if context.invoked_subcommand:
        return
    settings, parts = Settings.load(), set(only or Part)
    if settings.database_url or settings.milvus_uri:
        raise ConfigurationError(
            "the benchmark would write to your stores: unset database_url and milvus_uri"
        )
    if plot:
        require_extra("eval", "A plot")
    if Part.users in parts:
        require_extra("eval", "The memory of many users")
    if Part.thorough in parts:
        require_extra("local", "The baseline of thorough recall")
    conversations = workload.conversations(locomo, turns, questions)
    long_chats = workload.long_chats(longmemeval) if longmemeval else []
    if Part.ingest in parts:
        show_notes([] if mem0_python else ["pass --mem0-python to compare with mem0"])
        show_notes([] if settings.kafka.bootstrap_servers else ["no broker is set, so Kafka is left out"])
    if Part.pace in parts and not release_python:
        show_notes(["pass --release-python to compare a message's cost with an earlier release's"])

    def measure(folder: Path) -> Iterator[Figure]:
        if Part.start in parts:
            yield _start_up()
        if parts & {Part.ingest, Part.backfill}:
            yield from _beside_peers(conversations, parts, settings, folder, mem0_python)
        if Part.ingest in parts and long_chats:
            with Memory.open(folder / "long") as memory:
                yield writing.long_turns(long_chats, load_embedder(settings), memory)
        if Part.thorough in parts:
            with Memory.open(folder / "thorough") as memory:
                yield thorough.against_torch(conversations, memory)
        if Part.spaces in parts:
            with Memory.open(folder / "alone") as alone, Memory.open(folder / "crowded") as crowded:
                yield reading.among_others(conversations, alone, crowded, spaces)
        if Part.neighbours in parts:
            with Memory.open(folder / "neighbours") as memory:
                yield from neighbours.beside_a_busy_tenant(conversations, memory, spaces)
        if Part.scale in parts:
            yield from scale.growth(conversations, keep or folder / "scale", turns)
        if Part.users in parts:
            yield from users.many_users(conversations, folder / "users", crowd)
        if Part.pace in parts and release_python:
            yield users.one_message_at_a_time(conversations, folder / "pace", release_python)

    figures = []
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as scratch:
        for figure in measure(Path(scratch)):
            figures.append(figure)
            print(f"{figure.measure}: {figure.ratio:.2f}", file=sys.stderr, flush=True)
    print(json.dumps([f.model_dump() | {"ratio": f.ratio} for f in figures]) if as_json else table(figures))
    if plot:
        draw(figures, plot)


def _beside_peers(
    conversations: Sequence[Conversation],
    parts: Collection[Part],
    settings: Settings,
    folder: Path,
    mem0_python: Path | None,
) -> Iterator[Figure]:
    embedder = load_embedder(settings)
    with Memory.open(folder / "embedded") as embedded:
        with ExitStack() as others:
            peer = on_kafka = None
            if Part.ingest in parts and mem0_python:
                peer = others.enter_context(mem0(mem0_python, folder / "mem0"))
            if Part.ingest in parts and (servers := settings.kafka.bootstrap_servers):
                require_extra("kafka", "A benchmark on Kafka")
                from memstream.evaluation.speed.cluster import cluster

                on_kafka = others.enter_context(cluster(servers, folder / "kafka"))
            yield from writing.ingest(conversations, embedder, embedded, on_kafka, peer)
            if on_kafka:
                yield writing.single_turns(conversations, embedder, on_kafka)
            if peer:
                yield from reading.against_mem0(conversations, embedded, peer)
        if Part.backfill in parts:
            yield reading.during_backfill(conversations, embedded)


def _start_up() -> Figure:
    run = partial(subprocess.run, check=True, capture_output=True)
    commands = [Path(sysconfig.get_path("scripts"), "memstream"), "--help"], [sys.executable, "-c", "pass"]
    ours, bare = zip(*([milliseconds(run, c) for c in commands] for _ in range(_STARTS)), strict=True)
    target = max(10, _HELP_MS / max(bare))
    return Figure.of("`memstream --help`, against `python -c pass`", "ms", ours, bare, "at most", target)
