from hypothesis import given, settings
from hypothesis import strategies as st

from memstream.streams import backlog as module
from memstream.streams.backlog import Backlog
from memstream.streams.log import Record


def record(offset, key=b"a", partition=0, size=100):
    return Record(partition, offset, 0.0, key, b"x" * size)


def filled(records):
    backlog = Backlog()
    for one in records:
        backlog.add(one)
    return backlog


def test_a_live_turn_overtakes_a_backfill_and_is_not_acknowledged_before_it():
    backlog = filled([*(record(n) for n in range(5000)), record(5000, b"live")])
    batch = backlog.take(512)
    backlog.finish(batch)
    assert batch[-1].key == b"live"
    assert backlog.settled() == {0: len(batch) - 1}


def test_a_partition_is_paused_while_its_window_is_full(monkeypatch):
    monkeypatch.setattr(module, "WINDOW_BYTES", 10_000)
    backlog = filled([*(record(n, size=1000) for n in range(10)), record(0, partition=1)])
    assert backlog.full() == {0}
    backlog.finish(backlog.take(512))
    assert backlog.full() == set()


def test_offsets_that_hold_no_record_are_settled():
    backlog = filled([record(3)])
    backlog.reach(0, 5)
    assert backlog.settled() == {0: 3}
    backlog.finish(backlog.take(1))
    assert backlog.settled() == {0: 5}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.sampled_from([b"a", b"b", None])), max_size=80),
    st.integers(1, 40),
)
def test_each_key_keeps_its_order_and_nothing_unfinished_is_settled(sent, limit):
    records = [record(offset, key, partition) for offset, (partition, key) in enumerate(sent)]
    backlog, done = filled(records + records), []
    while backlog:
        batch = backlog.take(limit)
        foreseen = backlog.settled(finishing=batch)
        backlog.finish(batch)
        done += batch
        assert backlog.settled() == foreseen
        assert all(one in done for one in records if one.offset < foreseen[one.partition])
    for lane in set(sent):
        assert [r for r in done if (r.partition, r.key) == lane] == [
            r for r in records if (r.partition, r.key) == lane
        ]
