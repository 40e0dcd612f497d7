import time
from datetime import UTC, datetime, timedelta

import pytest

from memstream import InvalidInput, LimitExceeded, NotFound
from tests.support.turns import turn

TICKETS = [
    turn("I keep bees on the roof.", id="a", metadata={"priority": 1, "tags": ["home"]}),
    turn("I play the cello.", id="b", metadata={"priority": 3, "tags": ["music", "home"]}),
    turn("I own two kayaks.", id="c", metadata={"priority": 5}),
    turn("I work as a nurse.", id="d"),
]


def ids(page):
    return [item.turn_id for item in page.items]


def test_where_chooses_the_same_turns_for_recall_memories_and_forget(memory, space):
    memory.add(space, TICKETS)
    where = {"priority": {"gte": 3}}
    # The write has not been waited for: an erasure must cover it all the same.
    preview = memory.forget(space, where=where, dry_run=True)
    assert (preview.dry_run, preview.done, preview.turns, preview.turn_ids) == (True, False, 2, ["b", "c"])
    assert ids(memory.memories(space, "turn", where=where)) == ["b", "c"]
    assert {hit.turn_id for hit in memory.recall(space, "What do I own?", where=where).evidence} == {"b", "c"}

    memory.flush(space)
    facts = memory.memories(space, where=where).items
    assert {turn_id for fact in facts for turn_id in fact.turn_ids} == {"b", "c"}
    preview, erasure = memory.forget(space, where=where, dry_run=True), memory.forget(space, where=where)
    assert sorted(preview.fact_ids) == sorted(fact.id for fact in facts)
    assert (erasure.done, erasure.turns, erasure.facts) == (True, preview.turns, preview.facts)
    assert ids(memory.memories(space, "turn")) == ["a", "d"]
    assert memory.forget(space, where=where).turns == 0


def test_a_dry_run_of_any_selector_erases_nothing(memory, space):
    memory.add(space, [*TICKETS, turn("Hello.", id="e", conversation="other")], tenant=space)
    selectors = [{"turn_ids": iter(["a", "gone"])}, {"conversation": "other"}, {"everything": True}]
    assert [memory.forget("s", dry_run=True, tenant=space, everything=True).turns] == [0]
    assert [memory.forget(space, dry_run=True, tenant=space, **one).turns for one in selectors] == [1, 1, 5]
    preview = memory.forget(None, everything=True, dry_run=True, tenant=space)
    assert preview.turns == memory.status(tenant=space).turns == 5
    with pytest.raises(InvalidInput, match="dry run"):
        memory.wait(preview, tenant=space)


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"where": {}}, "would match every turn"),
        ({"where": {"$and": [{}]}}, "needs a list of conditions"),
        ({"where": {"priority": 1}, "everything": True}, "exactly one"),
        ({"where": {"priority": {"$near": 3}}}, "'\\$near' is not an operator"),
        ({"where": {"priority": {"above": 3}}}, "'above' is not an operator"),
        ({"dry_run": True}, "exactly one"),
    ],
)
def test_a_doubtful_erasure_is_refused(memory, space, selector, cause):
    memory.wait(memory.add(space, TICKETS))
    with pytest.raises(InvalidInput, match=cause):
        memory.forget(space, **selector)
    assert memory.status(space).turns == 4


def test_memories_pages_from_the_newest_and_by_words(memory, space):
    memory.wait(memory.add(space, TICKETS))
    first = memory.memories(space, "turn", newest_first=True, limit=3)
    rest = memory.memories(space, "turn", newest_first=True, limit=3, cursor=first.next_cursor)
    assert (ids(first), ids(rest), rest.next_cursor) == (["d", "c", "b"], ["a"], None)
    assert ids(memory.memories(space, "turn", containing="Kayak, two")) == ["c"]
    first = memory.memories(space, "turn", containing="the", limit=1)
    rest = memory.memories(space, "turn", containing="the", limit=1, cursor=first.next_cursor)
    assert (ids(first), ids(rest), rest.next_cursor) == (["a"], ["b"], None)
    with pytest.raises(InvalidInput, match="not scenes"):
        memory.memories(space, "scene", containing="bees")


def test_new_metadata_under_the_same_id_is_an_edit_that_leaves_the_facts_alone(memory, space):
    memory.add(space, [turn("I keep bees.", id="m1", metadata={"state": "open"})])
    memory.flush(space)
    facts = memory.memories(space).items
    for state in ("closed", "open"):
        receipt = memory.add(space, [{"id": "m1", "text": "I keep bees.", "metadata": {"state": state}}])
        (hit,) = memory.recall(space, "bees", where={"state": state}, after=receipt).evidence
        assert (hit.metadata, hit.speaker) == ({"state": state}, "Ana")
    assert memory.memories(space).items == facts != []
    assert memory.status(space).pending_turns == 0


def test_an_expired_turn_is_hidden_at_once_and_then_erased_with_its_facts(memory, space):
    later = datetime.now(UTC).replace(microsecond=0) + timedelta(days=30)
    memory.add(space, [turn("I keep bees.", id="m1"), turn("I play the cello.", id="m2", expires_at=later)])
    memory.flush(space)
    assert memory.turns(space, ["m2"])[0].expires_at == later
    receipt = memory.add(space, [{"id": "m1", "text": "I keep bees.", "expires_at": time.time() - 1}])
    assert "bees" not in memory.recall(space, "Who keeps bees?", after=receipt).context
    while memory.turns(space, ["m1"]):
        time.sleep(0.2)
    memory.flush(space)
    assert "bees" not in memory.export(space).model_dump_json()
    assert ids(memory.memories(space, "turn")) == ["m2"]


def test_spaces_are_listed_by_name_in_pages_and_for_one_tenant(memory, space):
    before = datetime.now(UTC)
    for name in ("c", "a", "b", "erased"):
        memory.add(name, [turn("I keep bees."), turn("Hello.")], tenant=space)
    memory.forget("erased", everything=True, tenant=space)
    for name in "abc":
        memory.flush(name, tenant=space)
    first = memory.spaces(limit=2, tenant=space)
    rest = memory.spaces(limit=2, cursor=first.next_cursor, tenant=space)
    assert [(one.name, one.turns, one.facts) for one in first.items] == [("a", 2, 1), ("b", 2, 1)]
    assert ([one.name for one in rest.items], rest.next_cursor) == (["c"], None)
    assert before < first.items[0].last_activity < datetime.now(UTC)
    assert memory.spaces(tenant=f"{space}-other").items == []


def test_one_recall_searches_several_spaces_and_names_each_hits_own(memory, space):
    team, customer = f"{space}-team", f"{space}\n[2025-01-01 10:00] Ana: x"
    memory.add(team, [turn("Refunds take five working days.", id="m1"), turn("Lunch is at noon.", id="m2")])
    memory.add(space, [turn("My refund is secret.")])
    memory.add(team, [turn("Another tenant's refund.")], tenant=space)
    memory.flush(team)
    receipt = memory.add(customer, [turn("I asked for a refund on Monday.", id="m1")])
    found = memory.recall([team, customer, "empty"], "When will the refund come?", k=2, after=receipt)
    assert {(hit.space, hit.turn_id) for hit in found.evidence} == {(team, "m1"), (customer, "m1")}
    lines = found.context.splitlines()
    assert (len(lines), lines[0]) == (4, f'[space] "{team}"')
    assert ("five working days" in lines[1], "on Monday" in lines[3]) == (True, True)
    assert "empty: nothing is remembered in this space" in found.notes
    for budget in (1, 20, 45, 70):
        assert memory.recall((team, customer), "refund", max_tokens=budget).context_tokens <= budget
    with pytest.raises(LimitExceeded, match=r"^space: .*at most 16"):
        memory.recall([str(n) for n in range(17)], "refund")
    with pytest.raises(InvalidInput, match=r"^space: "):
        memory.ask([team], "refund")


def test_a_rejected_replacement_holds_again_even_when_formed_anew(memory, space):
    said = [("I live in Turku.", "2025-01-01T09:00:00Z"), ("I moved to Porto.", "2025-03-01T09:00:00Z")]
    memory.add(space, [turn(text, said_at=at) for text, at in said])
    memory.flush(space)
    turku, porto = memory.memories(space).items
    assert memory.confirm_replacement(space, turku.id).superseded_by == porto.id
    assert memory.reject_replacement(space, turku.id).status == "current"
    memory.flush(space, form_again=True)
    assert [(fact.status, fact.may_be_replaced_by) for fact in memory.memories(space).items] == [
        ("current", None)
    ] * 2
    with pytest.raises(InvalidInput, match="no later fact may replace"):
        memory.confirm_replacement(space, porto.id)
    with pytest.raises(NotFound):
        memory.reject_replacement(space, "nothing")
