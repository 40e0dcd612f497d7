import random

import numpy as np
import pytest

from memstream.agents.recall import dense
from memstream.agents.recall.cache.signs import Signs
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.agents.recall.cache.view import SpaceView
from memstream.agents.recall.cache.views import ViewCache
from memstream.storage.store import RecordStore
from tests.support.turns import turn

THINGS = "kayak oboe tortoise bicycle telescope quilt kettle violin lantern hammock easel compass".split()
VERBS = "bought sold painted lost repaired borrowed cleaned found broke wanted".split()
QUESTIONS = [
    "Who repaired the telescope?",
    "What did Ana buy in March 2025?",
    "music",
    "Where does Ben live?",
]


def turns():
    made = [
        turn(
            f"I {verb} the {thing}.",
            id=f"{verb}-{thing}",
            speaker=("Ana", "Ben")[n % 2],
            said_at=f"2025-{m + 1:02}-10T10:{n:02}:00Z",
        )
        for m, thing in enumerate(THINGS)
        for n, verb in enumerate(VERBS)
    ]
    random.Random(0).shuffle(made)
    return made


def results(memory):
    found = [memory.recall("u", question, k=5) for question in QUESTIONS]
    return [([hit.turn_id for hit in one.evidence], [fact.id for fact in one.facts]) for one in found], [
        hit.score for one in found for hit in one.evidence
    ]


def test_a_view_that_caught_up_a_fresh_one_and_milvus_give_the_same_result(open_memory):
    with open_memory() as memory:
        for part in (turns()[:50], turns()[50:], [turn("I live in Oslo.", id="sold-oboe", speaker="Ben")]):
            memory.add("u", part)
            memory.flush("u")
            caught_up, scores = results(memory)
    for cache_bytes in (2**28, 0):
        with open_memory(recall={"cache_bytes": cache_bytes}) as memory:
            assert results(memory) == (caught_up, pytest.approx(scores, abs=1e-4))


def test_the_cache_keeps_to_its_budget_and_an_erasure_replaces_the_view(shared):
    names = [f"cached-{number}" for number in range(4)]
    for name in names:
        shared.wait(shared.add(name, [turn("I keep bees.", id="bees"), turn("I mend clocks.", id="clocks")]))
    store = RecordStore.open(shared.settings)
    cache = ViewCache(200_000, lambda: SpaceView((), TurnTable(1800), 2**20))
    for name in names:
        with cache.open(store.space("default", name)):
            assert 0 < cache.bytes <= 200_000
    shared.forget(names[-1], turn_ids=["bees"])
    with cache.open(store.space("default", names[-1])) as view:
        assert [held.id for held in view.turn_table.turns] == ["clocks"]
    store.close()


def test_a_space_that_is_scanned_by_its_signs_gives_the_same_hits(shared, monkeypatch):
    shared.add("u", turns())
    shared.flush("u")
    scanned_whole, scores = results(shared)
    monkeypatch.setattr(dense, "_MOST_SCANNED", 0)
    monkeypatch.setattr(dense, "_COMPARED_FOR_EACH", 2)
    assert results(shared) == (scanned_whole, pytest.approx(scores, abs=0.05))


@pytest.mark.parametrize("size", [100, 384])
def test_signs_keep_the_near_vectors_of_the_given_rows_and_few_others(size):
    rng = np.random.default_rng(0)
    vectors, sought = rng.normal(size=(2000, size)).astype(np.float32), rng.normal(size=size)
    vectors[::100] += sought
    signs = Signs()
    signs.extend(vectors[:700])
    signs.extend(vectors[700:])
    found = signs.most_alike(sought, np.arange(1000, 2000), 30)
    assert set(range(1000, 2000, 100)) <= set(found) and 30 <= len(found) < 60 and found.min() >= 1000
