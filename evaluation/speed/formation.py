"""`memstream bench formation`: extractive consolidation against embedding the same turns.

Consolidation is all that follows the first stage: cutting, blocks, extraction, embedding the facts, the
ledger, scenes, and every write to SQLite and Milvus Lite. One space is filled, and the two are timed in
alternation over its first turns and over its last.
"""

import asyncio
import itertools
import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from memstream import Settings
from memstream.agents.salience.admission import Arrival
from memstream.agents.salience.intake import Intake
from memstream.agents.vectors import StepVectors
from memstream.cli.options import Json
from memstream.core.inputs import NewTurn
from memstream.evaluation.speed.chatter import chatter
from memstream.readers.benchmarks import Benchmark, read_benchmark
from memstream.streams.embedded.log import EmbeddedLog
from memstream.streams.embedded.queue import DurableQueue
from memstream.streams.events import Wake
from memstream.streams.log import Processor, Record
from memstream.streams.services import Services
from memstream.streams.stages import processor_for

_ADDRESS = ("default", "bench")
_ROUND = 200  # turns that arrive together
_SESSION = 20
_ASSISTANT = "assistant"
_START = datetime(2020, 1, 1, tzinfo=UTC)
_CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def command(
    locomo: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take turns from a LoCoMo file. Unset, made-up ones.")
    ] = None,
    longmemeval: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take them from a LongMemEval file instead.")
    ] = None,
    small: Annotated[int, typer.Option(min=1, help="Turns timed at each end of the space.")] = 600,
    large: Annotated[int, typer.Option(min=2, help="Turns in the full space.")] = 6000,
    as_json: Json = False,
) -> None:
    """Time extractive consolidation against embedding, in a small space and in a large one."""
    if large < 2 * small:
        raise typer.BadParameter("must be at least twice --small", param_hint="--large")
    if locomo and longmemeval:
        raise typer.BadParameter("give it or --locomo, not both", param_hint="--longmemeval")
    path = locomo or longmemeval
    said = _from_file(path, "locomo" if locomo else "longmemeval") if path else chatter()
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as folder:
        figures = asyncio.run(measure(Path(folder), said, small, large))
    if as_json:
        print(json.dumps(figures))
        return
    for row in figures["sizes"]:
        print(
            "At {turns} turns: consolidation {consolidation_wall_ms} ms a turn, embedding {embedding_wall_ms}"
            " ms. Ratio {wall_ratio} ({cpu_ratio} in CPU time).".format(**row)
        )
    print("The ratio at the large size is {growth} times that at the small one.".format(**figures))


async def measure(folder: Path, said: Iterator[tuple[str, str]], small: int, large: int) -> dict[str, Any]:

    async with AsyncExitStack() as stack:
        log = EmbeddedLog(DurableQueue(folder / "log.db"))
        stack.push_async_callback(log.close)
        # Whatever the environment says: this must never write to a real store or call a model.
        stores = {"database_url": None, "milvus_uri": None, "preset": "cpu"}
        services = Services(Settings.load(data=folder).model_copy(update=stores), log)
        stack.callback(services.close)
        services.generative = None
        services.start()

        await _fill(services, list(itertools.islice(_arrivals(chatter(1)), _SESSION)), ("default", "warm-up"))
        arrivals = list(itertools.islice(_arrivals(said), large))
        first = await _fill(services, arrivals[:small], _ADDRESS, timed=True)
        await _fill(services, arrivals[small:-small], _ADDRESS)
        last = await _fill(services, arrivals[-small:], _ADDRESS, timed=True)
        with services.store.space(*_ADDRESS).read() as session:
            facts = session.facts.count()
    sizes = [_row(small, first, small), _row(large, last, small)]
    return {
        "sizes": sizes,
        "growth": round(sizes[1]["wall_ratio"] / sizes[0]["wall_ratio"], 2),
        "facts": facts,
    }


async def _fill(
    services: Services, arrivals: Sequence[Arrival], address: tuple[str, str], timed: bool = False
) -> Counter[str]:

    seconds: Counter[str] = Counter()
    space = services.store.space(*address)
    intake = Intake(services.store, services.embedder, services.settings)
    for start in range(0, len(arrivals), _ROUND):
        turns = intake.take({address: arrivals[start : start + _ROUND]})[address].turns.values()
        if timed:
            with _timing(seconds, "embedding"):
                StepVectors(services.embedder).of_turns(turns)
        with _timing(seconds, "consolidation"):
            await _drain(processor_for("episodes", services), "scored", space.key)
            await _drain(processor_for("consolidation", services), "formed", space.key)
    return seconds


async def _drain(processor: Processor, topic: str, key: str) -> None:
    """Runs a stage, as its runner would, until it stops waking itself. Every open episode counts as idle."""
    wake = Record(0, 0, 0.0, None, Wake(key=key, idle_before=2 * time.time()).encode())
    more = True
    while more:
        outcome = await processor.process([wake])
        more = any(message.topic == topic for message in outcome.messages)


@contextmanager
def _timing(seconds: Counter[str], work: str) -> Iterator[None]:
    began = {name: clock() for name, clock in _CLOCKS.items()}
    yield
    seconds.update({f"{work}_{name}": clock() - began[name] for name, clock in _CLOCKS.items()})


def _row(size: int, seconds: Counter[str], timed_turns: int) -> dict[str, Any]:
    each = {f"{name}_ms": round(1000 * total / timed_turns, 2) for name, total in seconds.items()}
    ratios = {
        f"{c}_ratio": round(seconds[f"consolidation_{c}"] / seconds[f"embedding_{c}"], 2) for c in _CLOCKS
    }
    return {"turns": size, **each, **ratios}


def _from_file(path: Path, benchmark: Benchmark) -> Iterator[tuple[str, str]]:
    """The file's turns, over and over. Speakers are renamed on each pass, so that no fact is a repeat."""
    turns = [turn for sample in read_benchmark(path, benchmark) for turn in sample.turns]
    if not turns:
        raise typer.BadParameter("holds no turns", param_hint=f"--{benchmark}")
    return (
        (_ASSISTANT if turn.role == _ASSISTANT else f"{turn.speaker or turn.role}{lap or ''}", turn.text)
        for lap in itertools.count()
        for turn in turns
    )


def _arrivals(said: Iterator[tuple[str, str]]) -> Iterator[Arrival]:
    """A session a day."""
    for number, (speaker, text) in enumerate(said):
        day, minute = divmod(number, _SESSION)
        yield Arrival(
            turn=NewTurn(text=text, role="assistant")
            if speaker == _ASSISTANT
            else NewTurn(text=text, speaker=speaker),
            id=f"t{number}",
            said_at=_START + timedelta(days=day, minutes=minute),
            dated=True,
            log="bench",
            partition=0,
            offset=number,
            published_at=time.time(),
        )
