import time
from datetime import UTC, datetime, timedelta

from memstream.streams.embedded.queue import LOG_FILE, DurableQueue
from memstream.streams.events import Expiry, Forget, TurnEvent
from tests.support.turns import files_holding, turn

CARD = "4111 1111 1111 1111"


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def left_in_the_log(folder, *events):
    queue = DurableQueue(folder / LOG_FILE)
    queue.append([(b"ana", event.encode()) for event in events])
    queue.close()


def test_what_expired_while_the_folder_was_closed_is_in_no_file_once_it_opens(open_memory, tmp_path):
    turns = [
        turn("I keep axolotls.", id="old", said_at=days_ago(40)),
        turn("I play the cello.", id="young", said_at=days_ago(20)),
        turn("I own a kayak.", id="spared", said_at=days_ago(40), expires_at=days_ago(-1)),
    ]
    with open_memory() as memory:
        memory.add("ana", turns, tenant="acme")
        memory.add("ana", [turn("I keep bees.", id="old", said_at=days_ago(400))])
        memory.flush("ana", tenant="acme")
    memory = open_memory(retention_days={"acme": 30})
    assert {one.turn_id for one in memory.export("ana", tenant="acme").turns} == {"young", "spared"}
    assert files_holding(tmp_path / "data", "axolotl") == []
    assert memory.status("ana").turns == 1


def test_a_turn_that_is_dated_in_the_future_ages_from_its_arrival(open_memory):
    with open_memory() as memory:
        memory.wait(memory.add("ana", [turn("I keep bees.", said_at="2999-01-01T00:00:00Z")]))
    assert open_memory(retention_days={"default": 1e-9}).status("ana").turns == 0


def test_an_edit_that_puts_an_expiry_off_beats_the_erasure_behind_it_in_the_log(open_memory, tmp_path):
    open_memory().close()
    sent = [TurnEvent(space="ana", id="m1", text="I keep bees.", expires_at=days_ago(n)) for n in (1, -1)]
    left_in_the_log(tmp_path / "data", *sent, Forget(id="f", space="ana", expiry=Expiry(now=time.time())))
    memory = open_memory()
    memory.flush("ana")
    assert [one.turn_id for one in memory.export("ana").turns] == ["m1"]


def test_a_redacted_secret_is_in_no_file_and_the_receipt_names_its_turn(open_memory, tmp_path):
    owner = open_memory(redact_secrets=True, share=True)
    receipt = owner.add("ana", [turn(f"Charge {CARD}.", id="m1"), turn("I keep bees.", id="m2")])
    assert receipt.redacted == ["m1"]
    # The owner's setting covers a client that has none.
    client = open_memory(share=True)
    client.add("ana", [turn("My password is hunter2", id="m3")])
    client.flush("ana")
    owner.correct("ana", owner.memories("ana").items[0].id, f"Ana keeps wasps, and pays with {CARD}.")
    assert [one.text for one in client.turns("ana", ["m1", "m3"])] == [
        "Charge [redacted].",
        "My password is [redacted]",
    ]
    assert files_holding(tmp_path / "data", CARD) == files_holding(tmp_path / "data", "hunter2") == []
