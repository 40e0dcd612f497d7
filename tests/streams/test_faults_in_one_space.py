"""A fault in one space's work costs no other space anything."""

import random
from contextlib import suppress

import pytest

from memstream import MemstreamError, TurnRefused, Unavailable
from memstream.agents.consolidation.consolidator import Consolidator
from memstream.agents.episodes import boundaries
from memstream.agents.episodes.formation import EpisodeFormer
from memstream.agents.episodes.generative import GenerativeFormation
from memstream.agents.models.embedder import Embedder
from memstream.agents.salience import intake
from memstream.core.ids import space_key
from memstream.monitoring import metrics
from memstream.storage.index import VectorIndex
from memstream.storage.items import FactRows
from memstream.streams import sweeper
from memstream.streams.embedded import runner
from memstream.streams.stages import commands, parking
from tests.support.endpoint import Endpoint
from tests.support.process import eventually
from tests.support.turns import files_holding, turn

# Each step of the write path, whose arguments hold a space, a session on one, or its rows.
STEPS = {
    "admission": (intake, "_admit"),
    "scoring": (intake, "_scored"),
    "index": (VectorIndex, "_create"),
    "flush": (sweeper, "_release"),
    "boundaries": (boundaries, "advance"),
    "formation": (EpisodeFormer, "keep"),
    "consolidation": (Consolidator, "_store_facts"),
    "pruning": (FactRows, "due"),
}
FIRST_STAGE = ("admission", "scoring")


def poison(patch, owner, name, key, error):
    original = getattr(owner, name)

    def step(*arguments, **options):
        states = (getattr(one, "state", getattr(one, "_state", one)) for one in arguments)
        if any(getattr(state, "key", None) == key for state in states):
            raise error
        return original(*arguments, **options)

    patch.setattr(owner, name, step)


def test_whichever_step_fails_for_one_space_the_others_finish(open_memory, monkeypatch):
    rng, memory = random.Random(1), open_memory(sweep_seconds=0.2, recall={"milvus_from_passages": 0})
    for step in rng.sample(sorted(STEPS), len(STEPS)):
        spaces = [(rng.choice(["acme", "rival"]), f"{step}-{number}") for number in range(3)]
        tenant, name = victim = rng.choice(spaces)
        error = rng.choice([ValueError, KeyError, RecursionError, MemoryError])("the user's quokka")
        with monkeypatch.context() as patch:
            poison(patch, *STEPS[step], space_key(*victim), error)
            sent = rng.sample(spaces * 2, 6)
            receipts = {(t, s): memory.add(s, [turn("I live in Porto.")], tenant=t) for t, s in sent}
            if step in FIRST_STAGE:
                with pytest.raises(TurnRefused, match=type(error).__name__):
                    memory.wait(receipts[victim], tenant=tenant)
                assert memory.status(name, tenant=tenant).dead_letters == 2
            else:
                with suppress(Unavailable):  # pruning comes after the work that a flush waits for
                    memory.flush(name, tenant=tenant)
                cause = eventually(lambda: memory.status(tenant=tenant).parked.get(name))  # noqa: B023
                assert type(error).__name__ in cause and "quokka" not in cause
                assert memory.status(name, tenant=tenant).turns == 2
                assert "Porto" in memory.recall(name, "Porto", tenant=tenant).context
            for other_tenant, other in set(spaces) - {victim}:
                memory.flush(other, tenant=other_tenant)
                status = memory.status(other, tenant=other_tenant)
                assert (status.turns, status.facts, status.parked, status.outages) == (2, 1, {}, {})
            assert memory.forget(name, everything=True, tenant=tenant).done
            assert memory.status(name, tenant=tenant).turns == 0


def test_a_parked_space_says_why_backs_off_and_goes_on_once_the_fault_is_gone(open_memory, monkeypatch):
    monkeypatch.setattr(parking, "_WAIT_SECONDS", (0.2, 0.8))
    memory = open_memory(sweep_seconds=0.05)
    progress = memory._memory._link._transport.services.store.progress
    with monkeypatch.context() as patch:
        poison(patch, boundaries, "advance", space_key("default", "ana"), ZeroDivisionError())
        memory.add("ana", [turn("I live in Porto.")])
        with pytest.raises(Unavailable, match=r"parked.*episodes failed with ZeroDivisionError"):
            memory.flush("ana")
        eventually(lambda: progress.parked()[0].attempts >= 3)
        assert metrics.PARKED_SPACES._value.get() == 1
    eventually(lambda: not memory.status().parked)
    memory.flush("ana")
    assert memory.status("ana").facts == 1


def test_a_parked_space_leaves_nothing_behind_when_it_is_erased(memory, monkeypatch):
    poison(monkeypatch, Consolidator, "_store_facts", space_key("default", "ana"), ValueError())
    memory.add("ana", [turn("I keep a quokka.")])
    with pytest.raises(Unavailable, match="parked"):
        memory.flush("ana")
    memory.forget("ana", everything=True)
    assert files_holding(memory.settings.data, "quokka") == []
    memory.flush("ana")
    assert memory.status("ana").parked == {}


def test_a_command_that_fails_is_a_dead_letter_and_its_caller_is_told(memory, monkeypatch):
    memory.wait(memory.add("ana", [turn("I live in Porto.", id="m1")]))
    poison(monkeypatch, commands, "erase", space_key("default", "ana"), KeyError())
    with pytest.raises(MemstreamError, match=r"dead letter.*KeyError"):
        memory.forget("ana", turn_ids=["m1"])
    assert memory.forget("bo", everything=True).done


def test_only_the_turn_that_the_embedder_refuses_is_a_dead_letter(memory, monkeypatch):
    embed = Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, texts: 1 / 0 if "☠" in str(texts) else embed(self, texts)
    )
    texts = ["One.", "Two.", "☠", "Four.", "Five."]
    with pytest.raises(TurnRefused) as refusal:
        memory.wait(memory.add("ana", [turn(text, id=str(number)) for number, text in enumerate(texts)]))
    assert refusal.value.refused.keys() == {"2"}
    assert [one.turn_id for one in memory.memories("ana", "turn").items] == ["0", "1", "3", "4"]


def test_an_embedder_that_fails_on_every_text_is_an_outage_and_refuses_no_turn(memory, monkeypatch):
    monkeypatch.setattr(runner, "_PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(runner, "_RETRY_SECONDS", 0.1)
    with monkeypatch.context() as outage:
        outage.setattr(Embedder, "embed", lambda *_: 1 / 0)
        receipt = memory.add("ana", ["I keep bees."])
        with pytest.raises(Unavailable, match="any text"):
            memory.wait(receipt)
    eventually(lambda: not memory.status().outages)
    memory.wait(receipt)
    assert (memory.status().turns, memory.status().dead_letters) == (1, 0)


def test_after_any_failure_of_a_models_step_the_rules_take_over(open_memory, monkeypatch):
    monkeypatch.setattr(GenerativeFormation, "form", lambda *_: 1 / 0)
    with Endpoint() as endpoint:
        memory = open_memory(models=endpoint.settings())
        memory.add("ana", [turn("I live in Porto.")])
        memory.flush("ana")
    assert (memory.status().facts, memory.status().failures) == (1, {"extraction:internal": 1})
