"""Two neighbours called Odo: asked about one by any route, no field of any reply speaks of the other."""

from contextlib import nullcontext

import httpx
import pytest
from mcp import Client
from typer.testing import CliRunner

from memstream import AsyncMemory, Memory
from memstream.cli.main import load
from memstream.cli.options import as_app
from memstream.mcp_server import create_server
from tests.conftest import NO_GENERATION
from tests.support.http import serving

QUESTION = "What does my neighbour Odo do?"
# The same id, conversation and time everywhere, so that only the tenant and the space tell them apart.
TURN = {"id": "t1", "conversation": "c", "speaker": "Ivo", "said_at": "2024-06-15T08:00:00Z"}
HERE = {"space": "u1", "tenant": "acme"}
ELSEWHERE = [{"space": "u2", "tenant": "acme"}, {"space": "u1", "tenant": "rival"}]
CALLS = [
    ("recall", {"question": QUESTION, "k": 100, "signals": True}),
    ("recall", {"question": QUESTION, "effort": "thorough"}),
    ("ask", {"question": QUESTION}),
    ("chat", {"message": QUESTION}),
    ("turns", {"ids": ["t1"]}),
    ("explain", {"id": "t1"}),
    ("export", {}),
    *(("memories", {"kind": kind}) for kind in ("fact", "episode", "scene", "turn")),
    ("profile", {}),
    ("status", {}),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("odo")
    with Memory.open(data) as memory:
        for place in [*ELSEWHERE, HERE]:
            hobby = "keeps bees" if place == HERE else "restores clocks"
            memory.add(turns=[TURN | {"text": f"My neighbour Odo {hobby}."}], **place)
            memory.flush(**place)
    return data


def check(reply_at):
    """The other spaces are asked first, so that whatever is cached holds their answers."""
    for place in ELSEWHERE:
        assert "clocks" in str(reply_at(place)).lower()
    replies = str(reply_at(HERE)).lower()
    assert "bees" in replies and "clock" not in replies


def test_python(data):
    with Memory.open(data, answering=NO_GENERATION) as memory:
        check(lambda place: [getattr(memory, name)(**arguments, **place) for name, arguments in CALLS])


def test_http(data):
    keys = {"acme": "acme-key-0123456789", "rival": "rival-key-0123456789"}

    def replies(place):
        client.headers["Authorization"] = f"Bearer {keys[place['tenant']]}"
        bodies = ((name, arguments | {"space": place["space"]}) for name, arguments in CALLS)
        return [client.post(f"/v1/{name}", json=body).raise_for_status().text for name, body in bodies]

    with (
        serving(data, {"keys": keys}) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        check(replies)


def test_command_line(data, monkeypatch):
    commands = [
        ["recall", QUESTION],
        ["ask", QUESTION],
        ["explain", "t1"],
        ["memories"],
        ["profile"],
        ["status"],
    ]
    commands += [[*command, "--json"] for command in commands] + [["export"]]

    def replies(place):
        options = ["--space", place["space"], "--tenant", place["tenant"]]
        results = [CliRunner().invoke(as_app(load(name)), rest + options) for name, *rest in commands]
        assert [result.exception for result in results] == [None] * len(commands)
        return [result.output for result in results]

    with Memory.open(data, answering=NO_GENERATION) as memory:
        monkeypatch.setattr(Memory, "from_settings", lambda _: nullcontext(memory))
        check(replies)


async def test_mcp(data):
    async def replies(memory, place):
        async with Client(create_server(memory, **place)) as client:
            # A model may make up arguments.
            arguments = {"question": QUESTION} | ELSEWHERE[0]
            return [await client.call_tool(tool, arguments) for tool in ("recall", "ask")]

    async with AsyncMemory.open(data, answering=NO_GENERATION) as memory:
        found = {str(place): await replies(memory, place) for place in [*ELSEWHERE, HERE]}
    check(lambda place: found[str(place)])
