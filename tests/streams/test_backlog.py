import random
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from memstream.storage.watermarks import Frontier
from memstream.streams import backlog as module
from memstream.streams import signals
from memstream.streams.backlog import BATCH_WEIGHT, Backlog, Claim
from memstream.streams.log import Record
from memstream.streams.signals import Backfill


def filled(*runs):
    """Each run is a tenant, a space, how many records it sends, and their weight."""
    backlog = Backlog()
    for tenant, space, count, weight in runs:
        for _ in range(count):
            record = Record(0, backlog.records, 0.0, None, b"x" * weight)
            backlog.add(record, Claim(tenant, space, weight, bool(space), not space))
    return backlog


def served(backlog, pace=None, most_lanes=16):
    """Takes and finishes a batch, and returns how many records each space had in it."""
    backlog.finish(batch := backlog.take(pace, most_lanes))
    return {lane.space: len(entries) for lane, entries in batch.items()}


def test_a_live_turn_overtakes_a_backfill_and_is_not_acknowledged_before_it():
    backlog = filled(("t", "old", 5000, 300), ("t", "new", 1, 300))
    assert served(backlog, "live") == {"new": 1}
    assert backlog.settled() == {0: 0}
    assert served(backlog, "live") == {}
    assert served(backlog, "bulk") == {"old": BATCH_WEIGHT // 300}


def test_a_tenant_with_many_spaces_gets_no_more_than_a_tenant_with_one():
    backlog = filled(*(("many", f"s{n}", 100, 300) for n in range(50)), ("one", "only", 1000, 300))
    for _ in range(5):
        assert "only" in served(backlog, "bulk", most_lanes=2)


def test_an_import_of_many_short_spaces_is_not_live_work():
    backlog = filled(*(("many", f"s{n}", 2, 300) for n in range(50)), ("one", "only", 1, 300))
    assert served(backlog, "live") == {"only": 1}


def test_a_long_record_is_a_batch_of_its_own_and_others_come_between_its_slices():
    backlog = filled(("a", "paste", 1, 499_000), ("a", "paste", 1, 300), ("b", "import", 1000, 300))
    for _ in range(2):
        batch = backlog.take("bulk", 16)
        assert [(lane.space, len(entries)) for lane, entries in batch.items()] == [("paste", 1)]
        backlog.put_back(batch)
        assert served(backlog, "bulk").keys() == {"import"}


def test_a_tenant_has_few_long_records_under_way_at_once():
    backlog, begun = filled(*(("a", f"s{n}", 1, 499_000) for n in range(10))), set()
    for _ in range(20):
        backlog.put_back(batch := backlog.take("bulk", 16))
        begun |= batch.keys()
    assert len(begun) == 2


def test_a_write_does_not_overtake_its_tenants_erasure():
    backlog = filled(("a", "", 1, BATCH_WEIGHT), ("a", "own", 1, 300), ("b", "other", 1, 300))
    assert served(backlog, "live") == {"other": 1}
    assert served(backlog, "commands") == {"": 1}
    assert served(backlog, "live") == {"own": 1}


def test_past_its_window_only_places_are_kept_but_a_live_turn_is_held(monkeypatch):
    monkeypatch.setattr(module, "WINDOW_BYTES", 20_000)
    batch = filled(("t", "old", 30, 1600), ("t", "new", 1, 100)).take(None, 16)
    held = {lane.space: sum(bool(entry.record) for entry in entries) for lane, entries in batch.items()}
    assert held == {"old": 10, "new": 1}


def test_a_partition_is_paused_while_it_has_too_many_records(monkeypatch):
    monkeypatch.setattr(module, "MOST_RECORDS", 10)
    backlog = filled(("t", "old", 10, 300))
    assert backlog.full() == {0}
    served(backlog)
    assert backlog.full() == set()


def test_offsets_that_hold_no_record_are_settled():
    backlog = Backlog()
    backlog.add(Record(0, 3, 0.0, None, b""), Claim("t", "s", 1))
    backlog.reach(0, 5)
    assert backlog.settled() == {0: 3}
    served(backlog)
    assert backlog.settled() == {0: 5}


CLAIMS = st.builds(
    Claim,
    st.sampled_from("tu"),
    st.sampled_from(["a", "b", ""]),
    st.sampled_from([300, 9000, BATCH_WEIGHT]),
    is_command=st.booleans(),
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), CLAIMS), max_size=60), st.integers())
def test_each_space_keeps_its_order_and_nothing_unfinished_is_reported_as_done(sent, seed):
    rng = random.Random(seed)
    backlog, done, taken = Backlog(), [], {}
    for offset, (partition, claim) in [*enumerate(sent)] * 2:
        backlog.add(Record(partition, offset, 0.0, None, b"x"), claim._replace(space=key_of(claim)))
    while backlog.records:
        pace = rng.choice(["live", "bulk", "commands"])
        if pace not in taken:
            taken[pace] = backlog.take(pace, rng.randint(1, 3))
        elif rng.random() < 0.2:
            backlog.put_back(taken.pop(pace))
        else:
            backlog.finish(batch := taken.pop(pace))
            done += [entry.offset for entries in batch.values() for entry in entries]
        marks, waiting = backlog.report()
        frontier = Frontier(marks, {(p, space): one.first_offset for (p, _, space), one in waiting.items()})
        for offset, (partition, claim) in enumerate(sent):
            if claim.space:
                assert frontier.has_passed({partition: offset + 1}, key_of(claim)) == (offset in done)
            assert offset in done or backlog.settled()[partition] <= offset
    assert sorted(done) == list(range(len(sent)))
    for lane in {(partition, *claim[:2]) for partition, claim in sent}:
        own = [offset for offset in done if (sent[offset][0], *sent[offset][1][:2]) == lane]
        assert own == sorted(own)


def key_of(claim):
    return claim.space and claim.tenant + claim.space


def test_later_stages_wait_out_a_short_backfill_and_step_now_and_then_in_a_long_one(monkeypatch):
    backfill, gave_way = Backfill(), []
    for second, goes_on in ((0, True), (4, True), (6, True), (7, True), (8, False), (100, True), (106, True)):
        monkeypatch.setattr(signals, "time", SimpleNamespace(monotonic=lambda at=second: at))
        backfill.note("space", goes_on)
        gave_way.append(backfill.gives_way("episodes", "space"))
    assert gave_way == [True, True, False, True, False, True, False]
