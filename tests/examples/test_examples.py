"""Each example runs as the docs say to run it, against servers that the test starts on loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memstream.integrations.langgraph import MemstreamStore
from tests.support.cluster import in_process_cluster
from tests.support.endpoint import Endpoint
from tests.support.http import serving
from tests.support.turns import turn

ROOT = Path(__file__).parents[2]
KEY = "a-key-that-only-this-test-knows"


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def run(tmp_path, endpoint):
    inherited = {
        k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_"))
    }
    environment = inherited | {
        "MEMSTREAM_DATA": str(tmp_path / "data"),
        "MEMSTREAM_ANSWERING": json.dumps({"answerer": "evidence", "assistants": False}),
        "OPENAI_BASE_URL": endpoint.url,
        "OPENAI_API_KEY": "none",
        "OPENAI_MODEL": "scripted",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
    }

    def example(name, *arguments, **variables):
        program = "node" if name.endswith(".mjs") else sys.executable
        command = [program, f"examples/{name}", *arguments]
        done = subprocess.run(command, cwd=ROOT, env=environment | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return example


@pytest.mark.parametrize("command", ["chat_service.py --budget 60", "openai_agents_memory.py"])
def test_a_chat_recalls_before_its_reply_and_keeps_the_exchange(run, endpoint, open_memory, command):
    with open_memory() as memory:
        memory.wait(memory.add("ana", [turn("I am allergic to sesame.")]), space="ana")
    endpoint.script = "Try the soup."
    assert run(*command.split(), "ana", "What can I eat?").stdout == "Try the soup.\n"
    assert "sesame" in endpoint.requests[0].prompt
    stored = [(item.role, item.text) for item in open_memory().memories("ana", "turn").items]
    assert stored[1:] == [("user", "What can I eat?"), ("assistant", "Try the soup.")]


def test_the_graph_finds_its_users_notes_and_adds_one(run, endpoint, open_memory):
    with open_memory() as memory:
        MemstreamStore(memory).put(("ana", "notes"), "first", {"text": "I am allergic to sesame."})
    assert run("langgraph_store.py", "ana", "What can I eat?").stdout == "ok\n"
    assert "sesame" in endpoint.requests[0].prompt
    assert len(MemstreamStore(open_memory()).search(("ana",))) == 2


def test_streamed_paragraphs_answer_their_questions_and_are_stored_once(run):
    first, second = run("hotpot_stream.py", "examples/hotpot_sample.json").stdout.split("Which river")
    assert "Ilse Marrick" in first
    assert "Tessel Ferry" in second
    assert second.endswith("5 paragraphs in memory\n")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node 18 or later")
def test_the_node_script_needs_only_http(run, tmp_path):
    with serving(tmp_path / "data", server={"keys": {"acme": KEY}}) as url:
        context, erased = run("http_client.mjs", MEMORY_URL=url, MEMORY_KEY=KEY).stdout.splitlines()
    assert "I moved to Porto last week." in context
    assert erased == "erased 2 turns"


@pytest.mark.kafka
def test_the_plain_kafka_client_reads_its_own_write(run, kafka_broker):
    with in_process_cluster(kafka_broker) as settings:
        prefix = settings["kafka"]["topic_prefix"]
        output = run("kafka_client.py", kafka_broker.bootstrap_servers, "--prefix", prefix).stdout
    receipt, context = output.splitlines()
    assert json.loads(receipt.removeprefix("receipt: "))["log"] == f"{prefix}turns"
    assert "I moved to Porto last week." in context
