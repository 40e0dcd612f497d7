"""Each role as its own process, sharing PostgreSQL and `milvus-lite server`."""

import re

import pytest

from memstream import Memory
from tests.support.rig import Rig
from tests.support.topics import reply_to, send, topic
from tests.support.turns import turn

pytestmark = [pytest.mark.kafka, pytest.mark.postgres]


def count(worker, sample):
    return sum(map(float, re.findall(rf"^memstream_{sample}\S* (\S+)$", worker.get("/metrics")[1], re.M)))


def test_a_turn_from_kcat_is_read_by_an_assistant_and_answered_on_the_reply_topic(
    kafka_broker, postgres_server, tmp_path
):
    with Rig(kafka_broker, postgres_server, tmp_path, answering={}) as rig:
        writer, assistant, master = (rig.add(role) for role in ("writer", "assistant", "master"))
        rig.wait_until_ready()
        settings, said = rig.settings, "I play the cello and the oboe."
        send(settings, "turns", turn(said, id="m1", space="ana"), key="ana")
        with Memory.connect(**settings) as memory:
            memory.flush("ana")
        ask = {"type": "ask", "request_id": "r1", "reply_to": topic(settings, "replies.client")}
        send(settings, "queries", ask | {"space": "ana", "question": "Which instruments does Ana play?"})
        answer = reply_to(settings, "replies.client", "r1")["result"]

        assert "cello" in answer["text"] and not answer["partial"]
        assert [(cited["turn_id"], cited["quote"]) for cited in answer["evidence"]] == [("m1", said)]
        assert len(answer["blocks_read"]) == count(assistant, "kv_reads_total") == 1
        assert count(writer, "publish_to_searchable_seconds_count") == 1
        assert count(writer, "publish_to_consolidated_seconds_count") == 1
        assert count(master, "query_phase_seconds_count") > 1
        assert [worker.stop() for worker in rig.workers] == [0, 0, 0]
