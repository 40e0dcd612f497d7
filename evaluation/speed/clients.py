"""What a recall costs a client process, on a shared folder and over HTTP, against the owner's own."""

import asyncio
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer

from memstream import AsyncMemory, Settings
from memstream.cli.options import Json
from memstream.core.errors import require_extra
from memstream.evaluation.speed.figures import Figure, table
from memstream.evaluation.speed.http import made_up_question, made_up_turn

_WARM_UP = 20
_ALLOWED_MS = 3.0
_ALLOWED_MEGABYTES = 100
# It is a script of its own, so that its memory is that of a user's program.
_CLIENT = """
import asyncio, sys, time
from memstream import AsyncMemory

async def main(place):
    opening = AsyncMemory.connect(place) if place.startswith("http") else AsyncMemory.open(place, share=True)
    async with opening as memory:
        for question in sys.stdin:
            started = time.perf_counter()
            assert (await memory.recall("bench", question.strip())).evidence
            print(time.perf_counter() - started, flush=True)

asyncio.run(main(sys.argv[1]))
"""


def command(
    turns: Annotated[int, typer.Option(min=1, help="Turns in the space.")] = 600,
    questions: Annotated[int, typer.Option(min=1, help="Questions, each asked in every way.")] = 300,
    as_json: Json = False,
) -> None:
    """Time recall from other processes against the same call in the owner, and weigh those processes."""
    require_extra("server", "memstream bench clients")
    require_extra("eval", "memstream bench clients")
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as folder:
        figures = asyncio.run(measure(Path(folder), turns, questions))
    print(json.dumps([f.model_dump() | {"ratio": f.ratio} for f in figures]) if as_json else table(figures))


async def measure(folder: Path, turns: int, questions: int) -> list[Figure]:
    import psutil

    from memstream.http.server import listen, server_for, url_of

    rng = random.Random(0)
    settings = Settings.load(data=folder, share=True, server={"host": "127.0.0.1", "port": 0})
    async with AsyncExitStack() as parts:
        listener = parts.enter_context(listen(settings.server))
        memory = await parts.enter_async_context(AsyncMemory.from_settings(settings, direct=True))
        await memory.add("bench", [made_up_turn(rng, number) for number in range(turns)])
        await memory.flush("bench")
        server = server_for(memory)
        serving = asyncio.create_task(server.serve([listener]))
        places = {"on a shared folder": str(folder), "over HTTP": url_of(listener)}
        clients = {way: await _client(place, parts) for way, place in places.items()}
        times: dict[str, list[float]] = {way: [] for way in ("own", *clients)}
        for _ in range(_WARM_UP + questions):
            question = made_up_question(rng)
            for way in rng.sample(list(times), len(times)):  # a later call finds warmer caches
                times[way].append(1000 * await _recall(question, clients.get(way), memory))
        megabytes = {
            way: psutil.Process(client.pid).memory_info().rss / 1e6 for way, client in clients.items()
        }
        server.should_exit = True
        await serving
    own, figures = statistics.median(times["own"][_WARM_UP:]), []
    for way in clients:
        median, target = statistics.median(times[way][_WARM_UP:]), max(1.5, 1 + _ALLOWED_MS / own)
        weight = f"Memory of a client {way}, against {_ALLOWED_MEGABYTES} MB"
        figures += [
            Figure.of(f"Recall {way}, against the owner's own", "ms", [median], [own], "at most", target),
            Figure.of(weight, "MB", [megabytes[way]], [_ALLOWED_MEGABYTES], "at most", 1),
        ]
    return figures


async def _client(place: str, parts: AsyncExitStack) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    client = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", _CLIENT, place, stdin=pipe, stdout=pipe
    )
    parts.push_async_callback(client.wait)
    assert client.stdin
    parts.callback(client.stdin.close)
    return client


async def _recall(question: str, client: asyncio.subprocess.Process | None, memory: AsyncMemory) -> float:
    """Its seconds, as the process that asks measures them."""
    if client is None:
        started = time.perf_counter()
        await memory.recall("bench", question)
        return time.perf_counter() - started
    assert client.stdin and client.stdout
    client.stdin.write(f"{question}\n".encode())
    return float(await client.stdout.readline())
