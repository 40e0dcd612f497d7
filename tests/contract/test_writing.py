import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memstream import InvalidInput, LimitExceeded, Receipt, TurnRefused
from tests.support.turns import turn


def texts(memory, space):
    return [one.text for one in memory.export(space).turns]


def record(space, **fields):
    return json.dumps({"space": space} | fields).encode()


def test_a_recall_after_a_receipt_reads_that_write(memory, space):
    sent = turn("I keep bees on the roof.", id="m1", conversation="c1", metadata={"app": {"v": 2}})
    found = memory.recall(space, "Who keeps bees?", after=memory.add(space, [sent]))
    (hit,) = found.evidence
    assert (hit.turn_id, hit.text, hit.speaker, hit.metadata) == (
        "m1",
        sent["text"],
        "Ana",
        {"app": {"v": 2}},
    )
    assert not found.partial
    assert sent["text"] in found.context


def test_the_speakers_offset_is_kept(memory, space):
    receipt = memory.add(space, [turn("Good night.", id="m1", said_at="2024-01-01T00:30:00+09:00")])
    assert memory.turns(space, ["m1"], after=receipt)[0].said_at.isoformat() == "2024-01-01T00:30:00+09:00"


def test_flush_consolidates_everything_sent_before_it(memory, space):
    memory.add(space, [turn(f"I planted {n} trees in row {n}.") for n in range(300)])
    memory.flush(space)
    status = memory.status(space)
    assert (status.turns, status.pending_turns, status.pending_episodes) == (300, 0, 0)
    assert min(status.episodes, status.facts, status.scenes, status.blocks) > 0


def test_flush_of_an_unknown_space_returns_and_creates_nothing(memory, space):
    memory.flush(space)
    assert space not in memory.status().spaces


def test_two_turns_with_the_same_words_stay_two(memory, space):
    memory.wait(memory.add(space, ["yes", "yes"]))
    assert texts(memory, space) == ["yes", "yes"]


def test_concurrent_writers_each_get_their_own_receipt(memory, space):
    def write(number):
        receipt = memory.add(space, [turn(f"Note {number}.", id=f"m{number}")])
        return [one.text for one in memory.turns(space, [f"m{number}"], after=receipt)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(24))) == [[f"Note {number}."] for number in range(24)]


def test_a_late_retry_does_not_undo_an_edit(memory, space):
    for text in ("I own a cat.", "I own a dog.", "I own a cat."):
        memory.wait(memory.add(space, [turn(text, id="m1")]))
    assert texts(memory, space) == ["I own a dog."]


def test_the_highest_revision_wins(memory, space):
    memory.wait(memory.add(space, [turn(f"Draft {n}.", id="m1", revision=n) for n in (1, 3, 2)]))
    assert texts(memory, space) == ["Draft 3."]


def test_an_edit_keeps_the_fields_that_it_leaves_out(memory, space):
    memory.add(space, [turn("I own a cat.", id="m1", conversation="c1")])
    (edited,) = memory.turns(space, ["m1"], after=memory.add(space, [{"id": "m1", "text": "I own a dog."}]))
    assert (edited.text, edited.speaker, edited.said_at.year) == ("I own a dog.", "Ana", 2025)


def test_an_id_from_another_conversation_is_refused_to_the_caller(memory, space):
    memory.add(space, [turn("First.", id="m1", conversation="c1")])
    receipt = memory.add(space, [turn("Second.", id="m1", conversation="c2"), turn("Third.", id="m2")])
    with pytest.raises(TurnRefused, match=r"'m1'.*another conversation"):
        memory.recall(space, "anything", after=receipt)
    assert texts(memory, space) == ["First.", "Third."]


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        (turn("  "), InvalidInput, "item 2: text: is empty"),
        (turn("Hi.", said_at="soon"), InvalidInput, "item 2: said_at: 'soon' is not a date"),
        (turn("x" * 500_001), LimitExceeded, "item 2: text: is over the limit"),
        (turn("\x01" * 400_000), LimitExceeded, "item 2: the record has"),
        (turn("half a pair \ud83d"), InvalidInput, "item 2: text"),
    ],
    ids=["empty", "date", "long", "long once escaped", "surrogate"],
)
def test_a_bad_turn_is_refused_with_its_cause_and_nothing_is_sent(memory, space, bad, error, cause):
    with pytest.raises(error, match=cause):
        memory.add(space, [turn("Fine."), bad])
    memory.flush(space)
    assert memory.status(space).turns == 0


def test_bad_records_become_dead_letters_and_those_behind_them_go_on(memory, space, send_raw):
    receipt = send_raw(
        b'{"space": "' + space.encode() + b'", "id": "cut", "text": "cut sho',
        b"\xff\xfe",
        record(space, id="future", text="Hi.", schema_version=2),
        record(space, id="empty", text=""),
        record(space, id="undatable", text="Hi.", said_at="soon"),
        record(space, id="huge", text="x" * 1_000_001),
        record(space, id="good", text="The good one."),
    )
    with pytest.raises(TurnRefused):
        memory.wait(receipt, space=space)
    try:
        memory.wait(receipt)
    except TurnRefused as error:
        causes = error.refused
    assert "not valid JSON" in causes["cut"]
    assert "unknown schema version 2" in causes["future"]
    assert "text: is empty" in causes["empty"]
    assert "not a date" in causes["undatable"]
    assert "over the limit" in causes["huge"]
    assert memory.status(space).dead_letters == 6
    assert texts(memory, space) == ["The good one."]


def test_a_foreign_turn_without_an_id_is_one_turn_only_if_it_has_a_time(memory, space, send_raw):
    dated, undated = (
        record(space, text="Dated.", said_at="2025-01-01T00:00:00"),
        record(space, text="Undated."),
    )
    memory.wait(send_raw(dated, undated, dated, undated))
    assert texts(memory, space) == ["Dated.", "Undated.", "Undated."]


def test_a_receipt_from_another_log_is_refused(memory, space):
    with pytest.raises(InvalidInput, match="the receipt is from the log 'other'"):
        memory.recall(space, "anything", after=Receipt(log="other", offsets={0: 0}))


def test_a_receipt_that_is_never_reached_gives_a_partial_result(memory, space):
    receipt = memory.add(space, [turn("I keep bees.")])
    memory.recall(space, "bees", after=receipt)
    ahead = receipt.model_copy(update={"offsets": {0: 2**40}})
    found = memory.recall(space, "bees", after=ahead, timeout=3)
    assert found.partial
    assert any("`after`" in note for note in found.notes)
