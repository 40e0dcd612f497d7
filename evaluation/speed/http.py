"""What HTTP adds to a recall: one memory, asked in its own process and from another, turn about."""

import asyncio
import http.client
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from memstream import AsyncMemory
from memstream.cli.options import Json
from memstream.core.errors import require_extra
from memstream.core.settings import Settings

_SPACE = "bench"
_WARM_UP = 20
_ALLOWED_MS = 3.0
_DEEDS = ["bought", "mended", "painted", "borrowed", "lost", "sold", "found", "photographed"]
_THINGS = ["kayak", "violin", "bicycle", "telescope", "quilt", "teapot", "ladder", "tent", "camera", "loom"]
_PLACES = ["Ghent", "Bergen", "Quito", "Osaka", "Lagos", "Perth", "Graz"]
_PEOPLE = ["aunt", "brother", "neighbour", "landlord", "coach", "niece"]


def command(
    turns: Annotated[int, typer.Option(min=1, help="Turns in the space.")] = 600,
    questions: Annotated[int, typer.Option(min=1, help="Questions, each asked both ways.")] = 300,
    as_json: Json = False,
) -> None:
    """Time recall over HTTP against the same call in process."""
    require_extra("server", "memstream bench http")
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as folder:
        figures = asyncio.run(measure(Path(folder), turns, questions))
    words = (
        "Median of {questions} recalls on {turns} turns: {in_process_ms} ms in process, {http_ms} ms over "
        "HTTP.\nHTTP adds {added_ms} ms; the target is at most {allowed_ms} ms."
    )
    print(json.dumps(figures) if as_json else words.format(**figures))


async def measure(folder: Path, turns: int, questions: int) -> dict[str, Any]:
    from memstream.http.server import listen, server_for

    rng = random.Random(0)
    settings = Settings.load(data=folder, server={"host": "127.0.0.1", "port": 0})
    times: dict[str, list[float]] = {"in_process": [], "http": []}
    client = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with client, listen(settings.server) as listener:
        port = listener.getsockname()[1]
        async with AsyncMemory.from_settings(settings, direct=True) as memory:
            await memory.add(_SPACE, [made_up_turn(rng, number) for number in range(turns)])
            await memory.flush(_SPACE)
            server = server_for(memory)
            serving = asyncio.create_task(server.serve([listener]))
            for number in range(_WARM_UP + questions):
                question = made_up_question(rng)
                # The second call finds warmer caches, so each way goes first half of the time.
                for way in sorted(times, reverse=bool(number % 2)):
                    if way == "http":
                        seconds = await asyncio.wrap_future(client.submit(_post, port, question))
                    else:
                        started = time.perf_counter()
                        await memory.recall(_SPACE, question)
                        seconds = time.perf_counter() - started
                    times[way].append(seconds * 1000)
            server.should_exit = True
            await serving
    inside, outside = (statistics.median(series[_WARM_UP:]) for series in times.values())
    return {
        "turns": turns,
        "questions": questions,
        "in_process_ms": round(inside, 2),
        "http_ms": round(outside, 2),
        "added_ms": round(outside - inside, 2),
        "allowed_ms": round(max(_ALLOWED_MS, inside / 2), 2),
    }


def made_up_question(rng: random.Random) -> str:
    return f"Who {rng.choice(_DEEDS)} the {rng.choice(_THINGS)} in {rng.choice(_PLACES)}?"


def made_up_turn(rng: random.Random, number: int) -> dict[str, Any]:
    text = (
        f"I {rng.choice(_DEEDS)} a {rng.choice(_THINGS)} in {rng.choice(_PLACES)} last week, and my "
        f"{rng.choice(_PEOPLE)} {rng.choice(_DEEDS)} the old {rng.choice(_THINGS)} from the attic."
    )
    said_at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number // 20, minutes=number % 20)
    return {"speaker": ("Ivo", "Zoë")[number % 2], "text": text, "said_at": said_at}


@cache
def _connection(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port)


def _post(port: int, question: str) -> float:
    """Seconds from writing the request's JSON to having parsed the reply's, on a kept-alive connection."""
    connection = _connection(port)
    started = time.perf_counter()
    body = json.dumps({"space": _SPACE, "question": question}).encode()
    connection.request("POST", "/v1/recall", body, {"Content-Type": "application/json"})
    reply = json.load(connection.getresponse())
    seconds = time.perf_counter() - started
    if not reply.get("evidence"):
        raise RuntimeError(f"the server recalled nothing: {reply}")
    return seconds
