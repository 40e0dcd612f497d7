"""Each example runs as the docs say to run it, against servers that the test starts on loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cluster import in_process_cluster
from tests.support.endpoint import Endpoint, tool_call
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


@pytest.mark.parametrize(("budget", "remembers"), [("60", True), ("0.000001", False)])
def test_the_chat_service_recalls_within_its_budget_or_replies_without(
    run, endpoint, open_memory, budget, remembers
):
    with open_memory() as memory:
        memory.wait(memory.add("ana", [turn("I am allergic to sesame.")]), space="ana")
    endpoint.script = "Try the soup."
    assert run("chat_service.py", "ana", "What can I eat?", "--budget", budget).stdout == "Try the soup.\n"
    assert ("sesame" in endpoint.requests[0].prompt) == remembers
    stored = [(item.role, item.text) for item in open_memory().memories("ana", "turn").items]
    assert stored[1:] == [("user", "What can I eat?"), ("assistant", "Try the soup.")]


@pytest.mark.parametrize("name", ["openai_agents_tools.py", "langgraph_tools.py"])
def test_an_agent_remembers_and_recalls_through_its_tools(run, endpoint, open_memory, name):
    endpoint.script = [
        tool_call("remember", text="I am allergic to sesame."),
        tool_call("recall", question="allergies"),
        lambda request: f"Found: {request.last}",
    ]
    assert "I am allergic to sesame." in run(name, "ana", "Note my allergy, and check it.").stdout
    offered = [tool["function"] for tool in endpoint.requests[0].body["tools"]]
    assert [list(tool["parameters"]["properties"]) for tool in offered] == [["text"], ["question"]]
    assert open_memory().status("ana").turns == 1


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
