import random
from datetime import timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from memstream import AsyncMemory, InvalidInput, LimitExceeded
from memstream.core.time import utc_now
from memstream.integrations import langgraph
from memstream.integrations.langgraph import MemstreamStore

ANA, BEN = ("users", "ana"), ("users", "ben")
NOTES = {"food": "I am allergic to sesame.", "pet": "My dog is called Rex.", "home": "I live in Porto."}


@pytest.fixture
def store(memory, space):
    return MemstreamStore(memory, space)


def contents(items):
    return sorted(((item.namespace, item.key, item.value) for item in items if item), key=lambda one: one[:2])


def keys(items):
    return [item.key for item in items]


def test_random_operations_give_what_langgraphs_own_store_gives(store):
    chance, model = random.Random(17), InMemoryStore()
    namespaces = [("users",), ANA, BEN, (*ANA, "notes"), ("users", "anabel"), ("tëam 1", "notes")]
    filters = [
        None,
        {"rank": 1},
        {"rank": {"$gte": 1, "$lt": 2}},
        {"rank": {"$ne": 0}, "tags": ["a", "b"]},
        {"owner": {"name": "Ana"}},
        {"absent": None},
    ]

    def write():
        value = {"rank": chance.randrange(3), "tags": chance.choice([[], ["a"], ["a", "b"]])}
        value |= chance.choice([{}, {"owner": {"name": "Ana", "age": 1.5}}, {"owner": "Ana\n\0"}])
        return PutOp(chance.choice(namespaces), chance.choice("xy"), value if chance.random() > 0.2 else None)

    for _ in range(20):
        writes = [write() for _ in range(chance.randint(1, 3))]
        reads = [GetOp(op.namespace, op.key) for op in writes]
        assert contents(store.batch(writes + reads)) == contents(model.batch(writes + reads))
        assert contents(store.batch(reads)) == contents(model.batch(reads))

        prefix, wanted = chance.choice([(), *namespaces]), chance.choice(filters)
        expected = contents(model.search(prefix, filter=wanted, limit=100))
        for query in (None, "owner"):
            pages = [store.search(prefix, query=query, filter=wanted, limit=6, offset=at) for at in (0, 6)]
            assert contents(pages[0] + pages[1]) == expected

        occupied = InMemoryStore()  # the model also lists namespaces that were only read, or emptied
        occupied.batch(PutOp(item.namespace, item.key, {}) for item in model.search((), limit=100))
        options = {
            "prefix": chance.choice([None, ("users",), ("*", "ana"), ("users", "*", "notes")]),
            "suffix": chance.choice([None, None, ("notes",), ("ana", "*")]),
            "max_depth": chance.choice([None, 1, 2]),
            "offset": chance.choice([0, 0, 1]),
        }
        assert store.list_namespaces(**options) == occupied.list_namespaces(**options)


def test_a_query_ranks_by_meaning_within_its_namespace_and_its_indexed_fields(store):
    for key, text in NOTES.items():
        store.put(ANA, key, {"text": text})
    store.put(ANA, "hidden", {"text": "Which animal do I keep?"}, index=False)
    store.put(ANA, "partly", {"text": "Which animal do I keep?", "topic": "taxes"}, index=["topic"])
    store.put(BEN, "pet", {"text": "The animal that I keep is a cat."})
    found = store.search(ANA, query="Which animal do I keep?")
    assert (found[0].key, found[0].value) == ("pet", {"text": NOTES["pet"]})
    assert found[0].score > found[1].score
    assert (len(found), found[-1].key, found[-1].score) == (5, "hidden", None)


def test_an_earlier_value_can_be_put_again_and_the_item_keeps_its_first_date(store):
    seen = []
    for city in ("Turku", "Porto", "Turku"):
        store.put(ANA, "home", {"city": city})
        seen.append(store.get(ANA, "home"))
    assert [item.value["city"] for item in seen] == ["Turku", "Porto", "Turku"]
    assert seen[0].created_at == seen[2].created_at < seen[2].updated_at


def test_a_delete_leaves_no_value_of_the_item_in_any_file(store, memory):
    store.put(ANA, "note", {"text": "quokka-first"})
    store.put(ANA, "note", {"text": "quokka-second"})
    store.delete(ANA, "note")
    files = [file for file in memory.settings.data.rglob("*") if file.is_file()]
    assert files and not [file for file in files if b"quokka" in file.read_bytes()]


def test_an_item_is_hidden_once_its_ttl_passes_unless_it_was_put_again_without_one(store, monkeypatch):
    store.put(BEN, "brief", {"text": "A parking code."}, ttl=10)
    store.put(ANA, "lasting", {"text": "A door code."}, ttl=10)
    store.put(ANA, "lasting", {"text": "A door code."})
    assert store.get(BEN, "brief")
    monkeypatch.setattr(langgraph, "utc_now", lambda: utc_now() + timedelta(minutes=11))
    assert store.get(BEN, "brief") is None
    assert keys(store.search((), query="code")) == keys(store.search(())) == ["lasting"]
    assert store.list_namespaces() == [ANA]


def test_empty_and_large_values_come_back_whole_and_bad_ones_are_refused(store):
    values = {"empty": {}, "large": {"text": "bees " * 3, "padding": " " * 70_000}}
    for key, value in values.items():
        store.put(ANA, key, value)
    assert {item.key: item.value for item in store.search(ANA, query="bees")} == values
    with pytest.raises(InvalidInput, match="value: must be a mapping that JSON can hold"):
        store.batch([PutOp(ANA, "good", {}), PutOp(ANA, "bad", {"when": utc_now()})])
    with pytest.raises(LimitExceeded):
        store.put(ANA, "huge", {"text": "x" * 500_001})
    with pytest.raises(InvalidInput, match=r"filter: \$regex"):
        store.search(ANA, filter={"text": {"$regex": "b"}})
    assert keys(store.search(ANA)) == list(values)


class State(TypedDict):
    message: str
    recalled: list[str]


def graph_with(store):
    def note(state: State, runtime: Runtime):
        found = runtime.store.search(ANA, query=state["message"], limit=1)
        runtime.store.put(ANA, state["message"], {"text": state["message"]})
        return {"recalled": [item.value["text"] for item in found]}

    return StateGraph(State).add_node(note).add_edge(START, "note").compile(store=store)


def test_a_graph_recalls_what_its_earlier_runs_put(store):
    graph = graph_with(store)
    for text in NOTES.values():
        graph.invoke({"message": text})
    assert graph.invoke({"message": "Which city is my home?"})["recalled"] == [NOTES["home"]]


async def test_an_async_graph_runs_its_blocking_nodes_on_an_async_memory_that_redacts(tmp_path):
    async with AsyncMemory.open(tmp_path, redact_secrets=True) as memory:
        store = MemstreamStore(memory)
        await store.aput(BEN, "login", {"user": "ben", "password": "hunter2!"})
        assert contents(await store.asearch(BEN)) == [
            (BEN, "login", {"user": "ben", "password": "[redacted]"})
        ]
        await store.aput(ANA, "home", {"text": NOTES["home"]})
        assert (await graph_with(store).ainvoke({"message": "Where am I?"}))["recalled"] == [NOTES["home"]]
        await store.adelete(ANA, "home")
        assert keys(await store.asearch(ANA)) == ["Where am I?"]
