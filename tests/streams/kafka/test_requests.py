"""Request and reply on a real broker."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import validate

from memstream import AsyncMemory, Memory
from memstream.agents.recall.recaller import Recaller
from memstream.core.errors import DeadlineExceeded, LimitExceeded, Overloaded, Unavailable
from memstream.streams.schemas import schemas
from tests.support.cluster import cluster_settings, in_process_cluster, in_process_worker
from tests.support.process import eventually, free_port
from tests.support.topics import read, reply_to, send, topic
from tests.support.turns import turn

pytestmark = pytest.mark.kafka


def named(settings, name):
    return settings | {"kafka": settings["kafka"] | {"client_name": name}}


def query(cluster, request_id, **fields):
    usual = {
        "type": "recall",
        "space": "ana",
        "question": "Where?",
        "reply_to": topic(cluster, "replies.client"),
    }
    return usual | {"request_id": request_id} | fields


def test_a_new_clients_first_query_gets_its_own_reply_without_a_resend(cluster, client, monkeypatch):
    monkeypatch.setattr("memstream.streams.kafka.client._RESEND_SECONDS", (600, 600))
    for name in ("first", "second", "first"):
        receipt = client.add(name, [turn(f"I am the {name}.", id="m1")])
        client.wait(receipt)
        with Memory.connect(**named(cluster, name)) as new:
            assert [found.text for found in new.turns(name, ["m1"])] == [f"I am the {name}."]


def test_with_no_worker_a_query_times_out_and_says_what_to_start(kafka_broker):
    with Memory.connect(**cluster_settings(kafka_broker)) as memory:
        started = time.monotonic()
        with pytest.raises(DeadlineExceeded, match="memstream worker master"):
            memory.recall("ana", "Where?", timeout=1)
        assert time.monotonic() - started < memory.settings.recall_timeout / 3


def test_with_no_broker_connecting_is_refused_with_its_address():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=address):
        Memory.connect(address)


async def test_clients_that_share_a_reply_topic_each_get_their_own_replies(cluster):
    async with AsyncMemory.connect(**cluster) as one, AsyncMemory.connect(**cluster) as other:

        async def round_trip(memory, space):
            receipt = await memory.add(space, [turn(f"My locker is {space}.")])
            return (await memory.recall(space, "Which locker?", after=receipt)).evidence[0].text

        texts = await asyncio.gather(*(round_trip((one, other)[n % 2], f"s{n}") for n in range(12)))
    assert texts == [f"My locker is s{n}." for n in range(12)]


def test_a_foreign_query_and_a_bad_one_get_replies_that_fit_the_schema(cluster, client):
    client.recall("ana", "Where?", after=client.add("ana", [turn("I live in Porto.", id="m1")]))
    send(cluster, "queries", query(cluster, "bad", k=10**6), query(cluster, "good"))
    bad, good = (reply_to(cluster, "replies.client", name) for name in ("bad", "good"))
    assert bad["error"]["code"] == "limit_exceeded"
    assert good["result"]["evidence"][0]["turn_id"] == "m1"
    for reply in read(cluster, "replies.client"):
        validate(reply, schemas()["replies"])


def test_an_expired_query_is_dropped(cluster, client):
    client.status()
    send(cluster, "queries", query(cluster, "late", deadline="2020-01-01T00:00:00Z"), query(cluster, "next"))
    reply_to(cluster, "replies.client", "next")
    assert "late" not in {reply["request_id"] for reply in read(cluster, "replies.client")}


def test_a_query_with_nowhere_to_reply_is_a_dead_letter(cluster):
    elsewhere = [query(cluster, "r", reply_to=topic(cluster, name)) for name in ("changes", "replies.nobody")]
    send(cluster, "queries", b"{not json", *elsewhere)
    eventually(lambda: len(read(cluster, "dead-letters")) == 3, what="three dead letters")
    causes = " ".join(letter["cause"] for letter in read(cluster, "dead-letters"))
    assert "not valid JSON" in causes and "starts with" in causes and "does not exist" in causes
    assert all(event["type"] == "changed" for event in read(cluster, "changes"))


def test_the_largest_turns_travel_and_a_larger_one_is_refused_before_it_is_sent(cluster, client):
    turns = [turn(f"{n} " + "x" * 499_000, id=f"m{n}") for n in range(3)]
    client.wait(client.add("large", turns), space="large")
    found = client.turns("large", ["m0", "m1", "m2"])
    assert sorted(one.text for one in found) == [one["text"] for one in turns]
    with pytest.raises(LimitExceeded, match="500,000"):
        client.add("large", [turn("-" * 500_001)])


def test_an_overloaded_master_says_so_and_recovers(kafka_broker, monkeypatch):
    entered, release, recall = threading.Event(), threading.Event(), Recaller.recall

    def slow(*arguments):
        entered.set()
        release.wait(60)
        return recall(*arguments)

    monkeypatch.setattr(Recaller, "recall", slow)
    with (
        in_process_cluster(kafka_broker, max_recalls=1) as settings,
        Memory.connect(**settings) as memory,
        ThreadPoolExecutor(1) as pool,
    ):
        first = pool.submit(memory.recall, "ana", "Where?")
        assert entered.wait(60)
        with pytest.raises(Overloaded, match="max_recalls"):
            memory.recall("ana", "When?")
        release.set()
        assert not first.result().partial
        assert not memory.recall("ana", "When?").partial


def test_an_ask_with_no_assistant_running_names_the_blocks_it_missed(kafka_broker, milvus_uri, tmp_path):
    answering = {"answerer": "evidence", "assistants": True}
    settings = cluster_settings(kafka_broker, data=tmp_path, milvus_uri=milvus_uri, answering=answering)
    with in_process_worker(settings, ["writer", "master"]), Memory.connect(**settings) as memory:
        memory.add("unread", [turn("I moved to Porto last week.", id="m1")])
        memory.flush("unread")
        memory.recall("unread", "Where did Ana move?", effort="thorough")  # loads the models
        answer = memory.ask("unread", "Which cities has Ana moved to?", timeout=4)
    assert answer.partial and answer.missing_blocks
    assert answer.evidence[0].turn_id == "m1"
