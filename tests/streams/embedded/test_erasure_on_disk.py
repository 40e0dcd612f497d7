"""After `forget` returns, no file in the data folder holds the text."""

import pytest

from memstream import TurnRefused
from memstream.core.ids import space_key
from tests.support.turns import files_holding, turn


def chatter(count, word):
    """One in five gives a fact. Facts on one topic are judged in pairs, which is slow for a thousand."""
    texts = (f"Any {word} birds at pond {n}?" if n % 5 else f"I saw {n} {word} birds." for n in range(count))
    return [turn(text, id=f"{word}-{n}") for n, text in enumerate(texts)]


def test_a_large_space_leaves_nothing_and_its_neighbour_is_untouched(open_memory):
    memory = open_memory(recall={"milvus_from_passages": 1000})
    memory.add("u1", chatter(1500, "zephyrine"))
    memory.add("u2", [turn("My neighbour Odo restores clocks.")])
    for space in ("u1", "u2"):
        memory.flush(space)
        assert memory.recall(space, "Which birds did Odo see?").evidence
    before, data = memory.export("u2"), memory.settings.data
    assert files_holding(data, "zephyrine")

    assert memory.forget("u1", everything=True).turns == 1500

    assert files_holding(data, "zephyrine") == []
    assert [path for path in data.rglob("*") if space_key("default", "u1") in path.name] == []
    assert (memory.recall("u1", "birds").evidence, memory.profile("u1")) == ([], [])
    assert memory.status().spaces == ["u2"]
    assert memory.export("u2") == before
    assert "clocks" in memory.recall("u2", "Odo").context


@pytest.mark.parametrize("consolidated", [True, False])
def test_one_turn_leaves_nothing_in_what_was_made_from_it(memory, consolidated):
    secret = turn("I work at Quillfern.", id="secret", metadata={"team": "Quillfern"})
    earlier = turn("I work at Larkspur.", id="earlier", said_at="2024-01-01T00:00:00Z")
    memory.add("ana", [earlier, *chatter(40, "grey"), secret, *chatter(40, "blue")])
    if consolidated:
        memory.flush("ana")
    memory.forget("ana", turn_ids=["secret"])
    assert files_holding(memory.settings.data, "Quillfern") == []
    memory.flush("ana")
    assert files_holding(memory.settings.data, "Quillfern") == []
    assert [fact.turn_ids for fact in memory.profile("ana")[0].traits if fact.attribute == "job"] == [
        ["earlier"]
    ]


def test_earlier_texts_corrections_and_refused_edits_go_too(memory):
    memory.add("ana", [turn("I work at Quillfern.", id="m1"), turn("I work at Larkspur.", id="m1"), "Hello."])
    memory.flush("ana")
    memory.correct("ana", memory.memories("ana").items[0].id, "Ana works at Marrowgate.")
    with pytest.raises(TurnRefused):
        memory.wait(memory.add("ana", [turn("I work at Thistledown.", id="m1", conversation="other")]))
    memory.forget("ana", turn_ids=["m1"])
    for name in ("Quillfern", "Larkspur", "Marrowgate", "Thistledown"):
        assert files_holding(memory.settings.data, name) == []


def test_a_tenants_name_and_its_spaces_names_go_with_it(memory):
    memory.add("wren@example.org", ["I keep bees."], tenant="Marrowgate")
    memory.forget(None, everything=True, tenant="Marrowgate")
    assert files_holding(memory.settings.data, "wren@example.org") == []
    assert files_holding(memory.settings.data, "Marrowgate") == []
