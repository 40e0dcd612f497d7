"""The listings of other memory products."""

import json

import pytest
from langgraph.store.memory import InMemoryStore

from tests.support.exports import LISTINGS, mem0_memory, zep_edge


@pytest.mark.parametrize("product", LISTINGS)
def test_each_users_memories_are_dated_facts_in_a_space_of_their_own(read, product):
    found = read("a.json", LISTINGS[product])

    assert (found.texts, found.problems) == (["Keeps bees.", "Restores clocks."], [])
    assert found.spaces == ["ivo", "zoe"]
    assert set(found.times) == {"2024-06-15T08:00:00+00:00"}
    assert all(turn.is_fact and turn.metadata["source"] == "chat" for turn in found.turns)
    assert read("moved.json", LISTINGS[product]).turns == found.turns


def test_mem0_memory_is_read_with_its_text_renamed_or_in_javascripts_spelling(read):
    renamed = {key.replace("memory", "text"): value for key, value in mem0_memory().items()}
    camel = {"id": "2", "memory": "b", "userId": "zoe", "createdAt": "2024-06-15T08:00:00Z"}
    found = read("a.jsonl", [renamed, camel, {"id": "3", "memory": "c", "agent_id": "guide"}])

    assert found.spaces == ["ivo", "zoe", "guide"]
    assert all(turn.is_fact for turn in found.turns)


def test_mem0_memory_is_dated_by_its_rewriting_and_lasts_through_its_expiration_date(read):
    memory = mem0_memory(
        updated_at="2024-07-01T00:00:00Z", expiration_date="2040-01-31", categories=["hobby"]
    )
    (turn,) = read("a.json", [memory]).turns

    assert (turn.said_at.month, turn.expires_at.isoformat()) == (7, "2040-02-01T00:00:00+00:00")
    assert turn.metadata == {"source": "chat", "categories": ["hobby"]}


@pytest.mark.parametrize(
    "memory",
    [
        mem0_memory(lifecycle_state="superseded"),
        mem0_memory(replaced_by="2"),
        zep_edge(invalid_at="2024-07-01T00:00:00Z"),
        zep_edge(expired_at="2024-07-01T00:00:00Z"),
        {"id": "1", "text": "a", "fact_type": "world", "state": "invalidated"},
    ],
)
def test_memory_that_its_source_gave_up_is_marked_so(read, memory):
    assert [entry.withdrawn for entry in read("a.json", [memory]).entries] == [True]


def test_zep_fact_that_ends_later_holds_until_then(read):
    (entry,) = read("a.json", {"edges": [zep_edge(invalid_at="2140-01-01T00:00:00Z")], "nodes": []}).entries
    assert (entry.withdrawn, entry.turn.expires_at.year, entry.ownerless) == (False, 2140, True)


def test_zep_messages_of_both_generations_are_turns(read):
    old = {"uuid": "1", "role": "Ivo", "role_type": "user", "content": "a"}
    new = {"uuid_": "2", "name": "Guide", "role": "assistant", "content": "b", "thread_uuid": "t"}
    found = read("a.json", {"messages": [old, new]})

    assert [(turn.id, turn.speaker, turn.role) for turn in found.turns] == [
        ("1", "Ivo", "user"),
        ("2", "Guide", "assistant"),
    ]


@pytest.mark.parametrize(
    "memory", [mem0_memory(role="assistant"), {"id": "1", "text": "a", "fact_type": "experience"}]
)
def test_what_the_agent_remembers_of_itself_is_not_filed_under_the_user(read, memory):
    assert read("a.json", [memory]).turns[0].speaker == "assistant"


def test_hindsight_user_tag_outranks_the_bank_that_users_share(read):
    memories = [
        {"id": "1", "text": "a", "type": "world", "entities": [], "tags": tags} for tags in (["user:ivo"], [])
    ]
    assert read("a.json", {"bank_id": "shop", "results": memories}).spaces == ["ivo", "shop"]


@pytest.mark.parametrize(
    ("namespace", "space"),
    [
        (("ivo", "memories"), "ivo"),
        (("users", "ivo", "food"), "ivo"),
        (("acme", "users", "ivo"), "acme/ivo"),
        (("recipes", "ivo"), "recipes/ivo"),
    ],
)
def test_langgraph_namespace_names_the_space(read, namespace, space):
    store = InMemoryStore()
    store.put(namespace, "1", {"kind": "Memory", "content": {"content": "Keeps bees."}})
    store.put(namespace, "2", {"diet": "vegan", "pets": ["Rex", "Tom"], "smokes": False, "car": None})
    found = read("a.json", json.dumps([item.dict() for item in store.search(())]))

    assert found.texts == ["Keeps bees.", "diet: vegan; pets: Rex, Tom; smokes: false"]
    assert found.spaces == [space, space]


def test_memory_too_long_for_a_fact_is_kept_as_a_document_with_a_note(read):
    found = read("a.json", [mem0_memory(memory="word " * 1000)])
    assert (found.turns[0].kind, len(found.notices), found.problems) == ("document", 1, [])
