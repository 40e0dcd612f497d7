import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from memstream import AsyncMemory, ConfigurationError, DeadlineExceeded, Memory, NewTurn, Unavailable
from memstream.memory import served
from tests.support.http import serving
from tests.support.process import free_port
from tests.support.turns import turn

KEY = "a-key-of-sixteen-or-more"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), {"keys": {"acme": KEY}}, require_tenant=True) as address:
        yield address


@contextmanager
def proxy(upstream, tamper):
    """`tamper` gets each route and the server's reply, and returns the reply to give, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            real = httpx.post(upstream + self.path, content=body, headers=dict(self.headers), timeout=60)
            if reply := tamper(self.path.rpartition("/")[2], real):
                self.send_response(reply.status_code)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


async def test_the_async_client_works_in_the_keys_tenant(url):
    async with AsyncMemory.connect(f"{url}/", api_key=KEY) as memory:
        found = await memory.recall("async", "bees", after=await memory.add("async", "I keep bees."))
        assert found.evidence[0].text == "I keep bees."
        assert (await memory.export("async")).tenant == "acme"
        with pytest.raises(ConfigurationError, match="belongs to another tenant"):
            await memory.status(tenant="other")
    with pytest.raises(ConfigurationError, match="closed"):
        await memory.status()


def test_a_large_add_goes_in_parts_under_one_receipt_and_turns_stay_as_given(url, monkeypatch):
    monkeypatch.setattr(served, "_BODY_BYTES", 300)
    turns = [NewTurn(id=f"m{n}", text=f"Rule {n}.", role="system") for n in range(7)]
    with Memory.connect(url, api_key=KEY, timezone="Asia/Tokyo") as memory:
        receipt = memory.add("parts", [*turns, turn("I keep bees.", id="m7", said_at="2025-03-12T09:30:00")])
        stored = memory.turns("parts", receipt.turn_ids, after=receipt)
        assert memory.recall("parts", "bees", as_of="2025-03-12T09:00:00").evidence == []
    assert [one.role for one in stored] == ["system"] * 7 + ["user"]
    assert receipt.offsets[0] - receipt.first_offsets[0] == 7
    assert stored[-1].said_at.isoformat() == "2025-03-12T09:30:00+09:00"


def test_a_lost_reply_is_asked_for_again_only_where_that_is_safe(url):
    calls = []

    def lose_each_first_reply(route, reply):
        calls.append(route)
        if route in ("add", "add_fact", "forget") and calls.count(route) == 1:
            return None if route != "add_fact" else httpx.Response(502, html="<h1>Bad Gateway</h1>")
        return reply

    with proxy(url, lose_each_first_reply) as address, Memory.connect(address, api_key=KEY) as memory:
        memory.add("retried", ["yes", "yes"])
        memory.add_fact("retried", "I keep bees.")
        assert [one.text for one in memory.export("retried").turns] == ["yes", "yes", "I keep bees."]
        with pytest.raises(Unavailable, match="this forget may have been done"):
            memory.forget("retried", turn_ids=["none"])
    assert [calls.count(route) for route in ("add", "add_fact", "forget")] == [2, 2, 1]


def test_a_server_that_does_not_reply_costs_only_the_timeout(url):
    released = threading.Event()

    def hold(route, reply):
        return None if route == "recall" and released.wait(60) else reply

    with proxy(url, hold) as address, Memory.connect(address, api_key=KEY) as memory:
        with pytest.raises(DeadlineExceeded, match="no reply from"):
            memory.recall("ana", "bees", timeout=0.1)
        released.set()


def test_a_wrong_address_or_key_gets_one_line(url):
    for address, key, error, cause in [
        (url, None, ConfigurationError, "needs an API key"),
        (url, "wrong", ConfigurationError, "does not know this API key"),
        (url, "clé", ConfigurationError, "outside ASCII"),
        (f"{url}/api", KEY, ConfigurationError, "has a path that the server does not"),
        ("http://", KEY, ConfigurationError, "is not a server's address"),
        ("http://127.0.0.1:port", KEY, ConfigurationError, "cannot be read"),
        (url.removeprefix("http://"), KEY, ConfigurationError, "start the address with http://"),
        (f"http://ana:hunter2@127.0.0.1:{free_port()}", KEY, Unavailable, "cannot reach http://127.0.0.1:"),
    ]:
        with pytest.raises(error, match=cause) as refusal:
            Memory.connect(address, api_key=key)
        assert not any(part in str(refusal.value) for part in ("\n", KEY, "hunter2"))


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda _, real: httpx.Response(200, json=json.loads(real.content)), "runs an older memstream"),
        (lambda *_: httpx.Response(200, html="<h1>Welcome</h1>"), "does not answer as memstream does"),
        (lambda *_: httpx.Response(301, headers={"Location": "/elsewhere"}), "301 .* to '/elsewhere'"),
    ],
    ids=["older", "another site", "moved"],
)
def test_a_server_of_another_kind_is_named_as_such(url, tamper, cause):
    with proxy(url, tamper) as address, pytest.raises(ConfigurationError, match=cause):
        Memory.connect(address, api_key=KEY)
