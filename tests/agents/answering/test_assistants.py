"""One contract for KV mode and text mode, and what the master does when an assistant fails."""

import re
from concurrent.futures import Future

import pytest

from memstream.agents.answering.assistants.base import KV_FOLDER, Quote, Reading
from memstream.agents.answering.assistants.kv_mode import KvAssistant
from memstream.core.settings import Settings
from memstream.monitoring import metrics
from tests.support.endpoint import Endpoint
from tests.support.generative import by_shape
from tests.support.process import eventually
from tests.support.turns import files_holding, turn

QUESTION = "Which instruments does Ana play?"  # a list, so that one good hit does not settle it
TALK = [
    turn("The bus was late again this morning.", id="bus"),
    turn("It rained all day. I play the cello and the oboe.", id="music"),
    turn("We had soup for dinner.", id="soup"),
]
ANSWERING = {"answerer": "evidence", "assistants": True}


def quoting(request):
    lines = re.findall(r"^\[(\d+)\] .*(I play .*)$", request.last, re.M)
    return {"quotes": [{"line": int(number), "text": text} for number, text in lines]}


def filled(memory):
    memory.add("ana", TALK)
    memory.flush("ana")
    return memory


def kv_reads(tier):
    return metrics.KV_READS.labels(tier)._value.get()


def caches(memory):
    return list((memory.settings.data / KV_FOLDER).rglob("*.safetensors"))


@pytest.fixture(params=["kv", "text"])
def either(request, open_memory):
    with Endpoint(quoting) as endpoint:
        models = {"assistant": endpoint.settings()} if request.param == "text" else {}
        models = {role: {k: own[k] for k in ("model", "base_url")} for role, own in models.items()}
        yield filled(open_memory(answering=ANSWERING, models=models, ask_timeout=280))


@pytest.fixture
def memory(open_memory):
    return filled(open_memory(answering=ANSWERING, ask_timeout=280))


def test_a_block_is_read_for_a_thorough_ask_only_and_never_after_its_erasure(either):
    answer = either.ask("ana", QUESTION)
    assert (len(answer.blocks_read), answer.missing_blocks, answer.partial) == (1, [], False)
    assert [item.quote for item in answer.evidence] == ["I play the cello and the oboe."]
    assert either.ask("ana", QUESTION, effort="fast").blocks_read == []
    either.forget("ana", turn_ids=["music"])
    assert caches(either) == files_holding(either.settings.data, "oboe") == []
    assert "oboe" not in either.ask("ana", QUESTION).model_dump_json()


@pytest.mark.parametrize(
    ("settings", "woken"),
    [
        ({}, False),
        ({"answering": {"assistants": True}}, True),
        ({"answering": {"assistant_model": "Qwen/Qwen3-4B"}}, True),
        ({"models": {"assistant": {"model": "small", "base_url": "http://localhost:8000/v1"}}}, True),
        ({"preset": "gpu"}, True),
        ({"preset": "gpu", "answering": {"assistants": False}}, False),
    ],
)
def test_the_cpu_presets_own_assistant_is_woken_only_when_asked_for(settings, woken):
    assert Settings.load(**settings).wakes_assistants == woken


def test_no_block_is_woken_where_recall_is_enough(memory):
    answer = memory.ask("ana", "Was the bus late again this morning?")
    assert (answer.evidence[0].turn_id, answer.blocks_read) == ("bus", [])


def test_an_ask_after_a_restart_reads_the_cache_and_a_damaged_one_is_recomputed(memory, open_memory):
    first = memory.ask("ana", QUESTION)
    (cache,) = eventually(lambda: caches(memory))
    memory.close()
    for tier in ("disk", "miss"):
        before = kv_reads(tier)
        with open_memory(answering=ANSWERING) as again:
            assert again.ask("ana", QUESTION).evidence == first.evidence
        assert kv_reads(tier) == before + 1
        cache.write_bytes(cache.read_bytes()[:1000])


@pytest.mark.parametrize("fault", ["dead", "slow"])
def test_a_dead_or_slow_assistant_leaves_a_partial_answer_that_names_its_block(memory, monkeypatch, fault):
    pending = Future()
    if fault == "dead":
        pending.set_exception(RuntimeError("the device is gone"))
    monkeypatch.setattr(KvAssistant, "read", lambda *_: pending)
    monkeypatch.setattr("memstream.agents.answering.answerer._READING_SHARE", 0.001)
    answer = memory.ask("ana", QUESTION)
    assert answer.partial and answer.evidence[0].turn_id == "music"
    assert (answer.blocks_read, answer.missing_blocks) == ([], memory.explain("ana", "music").block_ids)


def reading(monkeypatch, *quotes):
    def read(self, space, block_id, question, timeout):
        done = Future()
        done.set_result(Reading(block_id, quotes))
        return done

    monkeypatch.setattr(KvAssistant, "read", read)


def test_an_invented_quote_is_dropped_and_counted(memory, monkeypatch):
    reading(monkeypatch, Quote("soup", "I play the tuba.", 1.0), Quote("nowhere", "I play the tuba.", 1.0))
    before = metrics.REJECTED_QUOTES._value.get()
    answer = memory.ask("ana", QUESTION)
    assert "tuba" not in answer.model_dump_json() and answer.evidence[0].turn_id == "music"
    assert metrics.REJECTED_QUOTES._value.get() == before + 2


def test_a_quote_adds_a_turn_that_recall_missed_unless_the_caller_excluded_it(memory, monkeypatch):
    reading(monkeypatch, Quote("soup", "we had SOUP", 1.0))
    assert memory.ask("ana", QUESTION, k=1).evidence[0].turn_id == "soup"
    assert memory.ask("ana", QUESTION, k=1, exclude=["soup"]).evidence[0].turn_id == "music"


@pytest.mark.parametrize(("lines", "abstains"), [([2], False), ([], True), ([99], True)])
def test_a_generative_answer_counts_only_if_it_cites_a_line_that_it_was_shown(open_memory, lines, abstains):
    with Endpoint(by_shape(WrittenAnswer={"answer": "cello, oboe", "lines": lines})) as endpoint:
        models = {"answerer": {name: endpoint.settings()[name] for name in ("model", "base_url")}}
        answering = {"assistants": False, "check_model": False}
        answer = filled(open_memory(answering=answering, models=models)).ask("ana", QUESTION)
    assert answer.abstained == abstains
    assert [item.turn_id for item in answer.evidence] == ([] if abstains else ["music"])
