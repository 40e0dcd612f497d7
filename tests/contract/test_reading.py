import pytest

from memstream import InvalidInput, LimitExceeded, NotFound
from tests.support.turns import turn

MOVES = [
    turn("I live in Turku.", id="m1", said_at="2025-01-01T10:00:00+02:00"),
    turn("I have moved to Porto.", id="m2", said_at="2025-06-01T10:00:00+01:00"),
]


@pytest.fixture
def facts(memory, space):
    memory.add(space, MOVES)
    memory.flush(space)
    return memory.memories(space).items


def test_an_answer_cites_words_that_were_said(memory, space, facts):
    answer = memory.ask(space, "Where has Ana moved to?")
    assert "Porto" in answer.text
    assert not answer.abstained
    assert answer.evidence[0].turn_id == "m2"
    assert all(item.quote in item.text for item in answer.evidence)


def test_an_empty_space_gives_no_evidence_and_an_abstention(memory, space):
    assert memory.recall(space, "Where does Ana live?").evidence == []
    assert memory.ask(space, "Where does Ana live?").abstained


def test_facts_profiles_and_history_follow_a_change(memory, space, facts):
    turku, porto = facts
    assert (turku.superseded_by, porto.superseded_by) == (porto.id, None)
    assert [fact.id for fact in memory.profile(space, "Ana")[0].traits] == [porto.id]
    assert "UPDATE" in [edit.operation for edit in memory.history(space, turku.id).edits]
    assert [one.turn_id for one in memory.explain(space, porto.id).turns] == ["m2"]


def test_a_correction_and_a_retraction_take_effect_before_they_return(memory, space, facts):
    lisbon = memory.correct(space, facts[1].id, "Ana lives in Lisbon.")
    assert memory.recall(space, "Where does Ana live?").facts[0].id == lisbon.id
    assert memory.retract(space, lisbon.id).status == "retracted"
    assert lisbon.id not in [fact.id for fact in memory.recall(space, "Where does Ana live?").facts]


def test_an_unknown_id_is_not_found(memory, space):
    for call in (memory.history, memory.explain, memory.retract):
        with pytest.raises(NotFound, match="'nope'"):
            call(space, "nope")


def test_pages_cover_every_turn_once(memory, space):
    receipt = memory.add(space, [turn(f"Note {number}.") for number in range(7)])
    memory.wait(receipt)
    first = memory.memories(space, "turn", limit=4)
    second = memory.memories(space, "turn", limit=4, cursor=first.next_cursor)
    assert [one.turn_id for one in first.items + second.items] == receipt.turn_ids
    assert second.next_cursor is None


def test_a_document_comes_back_under_its_id(memory, space):
    document = {"kind": "document", "id": "d1", "title": "Tides", "text": "The moon pulls the sea."}
    (hit,) = memory.recall(space, "What moves the sea?", after=memory.add(space, [document])).evidence
    assert (hit.turn_id, hit.title, hit.said_at) == ("d1", "Tides", None)


def test_one_space_name_under_two_tenants_is_two_spaces(memory, space):
    bees = memory.add(space, ["My neighbour Odo keeps bees."], tenant="a")
    memory.add(space, ["My neighbour Odo restores clocks."], tenant="b")
    memory.flush(space, tenant="b")
    found = memory.recall(space, "What does Odo do?", after=bees, tenant="a").model_dump_json()
    assert "bees" in found
    assert "clocks" not in found


@pytest.mark.parametrize(
    ("options", "error"),
    [({"question": " "}, InvalidInput), ({"k": 1001}, LimitExceeded), ({"timeout": 0}, InvalidInput)],
)
def test_a_bad_query_is_refused_by_name(memory, space, options, error):
    with pytest.raises(error, match=next(iter(options))):
        memory.recall(space, **{"question": "Why?"} | options)
