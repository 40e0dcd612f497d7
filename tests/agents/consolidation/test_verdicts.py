import pytest

from tests.support.turns import turn


@pytest.fixture
def doubted(memory, unsure_judge):
    """Turku may be replaced by Porto, which was said twice."""
    said = {"m1": "I live in Turku.", "m2": "I live in Porto.", "m3": "I live in Porto."}
    memory.add(
        "ana", [turn(text, id=one, said_at=f"2025-0{one[1]}-01T09:00:00Z") for one, text in said.items()]
    )
    memory.flush("ana")
    fact = memory.memories("ana").items[0]
    assert (fact.status, bool(fact.may_be_replaced_by)) == ("current", True)
    return fact


def test_a_confirmed_replacement_closes_the_fact_until_the_later_one_is_erased(memory, doubted):
    closed = memory.confirm_replacement("ana", doubted.id)
    assert (closed.status, closed.superseded_by) == ("superseded", doubted.may_be_replaced_by)
    assert "the user said" in " ".join(edit.reason for edit in memory.history("ana", doubted.id).edits)
    memory.flush("ana", form_again=True)
    assert memory.memories("ana").items[0].status == "superseded"
    memory.forget("ana", turn_ids=["m2", "m3"])
    memory.flush("ana")
    assert [(fact.id, fact.status) for fact in memory.memories("ana").items] == [(doubted.id, "current")]


def test_a_rejection_covers_the_later_facts_repeats_and_goes_with_an_edit(memory, doubted):
    assert memory.reject_replacement("ana", doubted.id).may_be_replaced_by is None
    assert not any(
        hit.marks for hit in memory.recall("ana", "Where do I live?").evidence if hit.turn_id == "m1"
    )
    memory.add("ana", [{"id": "m1", "text": "I play the cello."}])
    memory.flush("ana")
    assert not any("Turku" in fact.text for fact in memory.memories("ana").items)
