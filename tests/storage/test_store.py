"""One suite for both record stores."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memstream import ConfigurationError, Settings
from memstream.core.records import Embedding, Turn
from memstream.storage import outbox, progress, tables
from memstream.storage.index import VectorIndex
from memstream.storage.indexing import IndexWriter
from memstream.storage.nearest import nearest
from memstream.storage.store import RecordStore
from memstream.storage.watermarks import BacklogReport, Mark, Waiting
from tests.support.tallies import assert_tallies_are_right


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Settings.load(data=tmp_path, database_url=url)


@pytest.fixture
def store(settings):
    store = RecordStore.open(settings)
    yield store
    store.close()


@pytest.fixture
def index(settings):
    index = VectorIndex(settings)
    yield index
    index.close()


def explaining(tmp_path):
    """A store on SQLite, and a list that gets the plan of each statement."""
    store = RecordStore.open(Settings.load(data=tmp_path))
    plans = []

    @sa.event.listens_for(store.database.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, *_):
        plans.extend(row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    return store, plans


def a_turn(turn_id, **fields):
    said_at = datetime.fromisoformat("2024-01-01T00:30:00+09:00")
    return Turn(**{"id": turn_id, "text": "Hello.", "said_at": said_at} | fields)


def vector(turn_id, axis):
    return Embedding(kind="turn", item_id=turn_id, vector=np.eye(4, dtype=np.float32)[axis])


def test_the_migrations_build_exactly_the_tables(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_store_from_a_later_version_is_refused(store, settings):
    with store.database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigurationError, match=r"format 9999.*upgrade memstream"):
        RecordStore.open(settings)


def test_a_turn_comes_back_as_it_was_stored_and_only_in_its_space(store):
    turn = a_turn("'; DROP TABLE turns --", text="豆腐脑 100% \\ 🐈", metadata={"a": [1, None, "\0", 1.5]})
    with store.space("t", "one").write() as session:
        session.turns.put([turn])
    with store.space("t", "one").read() as session:
        assert session.turns.all() == [turn]
        assert session.turns.all()[0].said_at.utcoffset() == turn.said_at.utcoffset()
    for tenant, name in (("t", "two"), ("u", "one"), ("to", "ne")):
        with store.space(tenant, name).read() as session:
            assert session.turns.get([turn.id]) == {}


def test_a_failed_transaction_leaves_nothing(store):
    space = store.space("t", "one")
    with pytest.raises(ZeroDivisionError), space.write() as session:
        session.turns.put([a_turn("m1")])
        session.state.seq = 1 // 0
    with space.read() as session:
        assert (session.turns.count(), session.state.version) == (0, 0)


def test_writers_of_one_space_take_turns(store):
    def next_seq(_):
        with store.space("t", "one").write() as session:
            session.state.seq += 1
        return session.state.seq

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(next_seq, range(60))) == list(range(1, 61))


def test_the_tallies_follow_writers_at_once_with_their_failures_and_erasures(store, settings):
    def write(seed):
        rng = random.Random(seed)
        tenant, name = rng.choice("tu"), rng.choice("abcd")
        with suppress(ZeroDivisionError), store.space(tenant, name).write() as session:
            session.state.tenant, session.state.name = tenant, name
            session.turns.put(a_turn(turn_id) for turn_id in rng.choices("123456", k=3))
            session.turns.delete(rng.choices("123456", k=2))
            session.state.count(dropped_facts=rng.randrange(2))
            if rng.random() < 0.1:
                session.clear()
            assert 1 / rng.randrange(8)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(150)))
    assert_tallies_are_right(settings)
    assert store.directory.totals("t", None)["turns"] > 0


@pytest.mark.postgres
def test_a_writer_that_stalls_on_its_tally_holds_up_no_other_space(postgres_url):
    def add_a_turn(name):
        with store.space("t", name).write() as session:
            session.state.tenant, session.state.name = "t", name
            session.turns.put([a_turn("m1")])

    with closing(RecordStore.open(Settings.load(database_url=postgres_url))) as store:
        add_a_turn("one")
        with ThreadPoolExecutor(1) as pool, store.database.writing() as stalled:
            stalled.execute(sa.select(tables.tallies).with_for_update())
            pool.submit(add_a_turn, "two").result(timeout=20)
        assert store.directory.totals("t", None)["turns"] == 2


def test_a_tenants_totals_visit_its_spaces_only_for_their_names(tmp_path):
    store, plans = explaining(tmp_path)
    store.directory.totals("t", None)
    store.close()
    assert not [plan for plan in plans if plan.startswith("SCAN")]
    assert [plan for plan in plans if plan.startswith("SEARCH spaces") and plan.endswith("(tenant=?)")] == [
        "SEARCH spaces USING COVERING INDEX spaces_by_tenant_name (tenant=?)"
    ]


def test_a_watermark_never_moves_back(store):
    for marks in ({0: 5, 1: 2}, {0: 3, 1: 4}):
        report = BacklogReport({partition: Mark(at, at) for partition, at in marks.items()}, {})
        store.progress.report("log", "reader", BacklogReport({}, {}), report)
    assert store.progress.watermarks("log") == {0: 5, 1: 4}
    assert store.progress.behind("log", {0: 5, 1: 6, 2: 1}) == 3


def test_a_partitions_backlog_is_always_that_of_one_reader(store):
    def report(settled, read_to, **firsts):
        waiting = {(0, "tenant", space): Waiting(first, 1, 100) for space, first in firsts.items()}
        return BacklogReport({0: Mark(settled, read_to)}, waiting)

    def passed():
        return [space for space in "abc" if store.progress.frontier("log").has_passed({0: 8}, space)]

    nothing, evicted = BacklogReport({}, {}), report(2, 10, a=2, b=5)
    store.progress.report("log", "evicted", nothing, evicted)
    assert (passed(), store.progress.waiting("log", "tenant")) == (["c"], (2, 200))
    store.progress.report("log", "new", nothing, taken_over := report(2, 12, a=2))
    assert passed() == ["b", "c"]
    store.progress.report("log", "evicted", evicted, late := report(5, 10, b=5))
    assert passed() == ["a", "c"]
    store.progress.report("log", "new", taken_over, report(12, 12))
    store.progress.report("log", "evicted", late, report(6, 10, b=6))
    assert (passed(), store.progress.waiting("log", "tenant")) == (["a", "b", "c"], (0, 0))


def test_a_search_stays_within_its_space(store, index):
    one, two = store.space("t", "one"), store.space("t", "two")
    for space, rows in (
        (one, [vector("same", 0), vector('x" or space != "', 1)]),
        (two, [vector("same", 2)]),
    ):
        with space.write() as session:
            session.vectors.put(rows)
            session.vectors.enter_the_index()
        IndexWriter(index).sync(space)
    hits = index.search(one, vector("", 2).vector, ["turn"], 10)
    assert {hit.item_id: hit.score for hit in hits} == {"same": 0, 'x" or space != "': 0}
    assert [hit.score for hit in index.search(two, vector("", 2).vector, ["turn"], 10)] == [1]


def test_a_slow_index_writer_does_not_bring_back_what_was_erased(store, index, monkeypatch):
    space, write = store.space("t", "one"), index.write
    with space.write() as session:
        session.vectors.put([vector("erased", 0), vector("kept", 1)])
        session.vectors.enter_the_index()

    def overtaken(*arguments):
        monkeypatch.undo()
        with space.write() as session:
            session.vectors.remove("turn", ["erased"])
        IndexWriter(index).sync(space)
        write(*arguments)

    monkeypatch.setattr(index, "write", overtaken)
    IndexWriter(index).sync(space)
    assert [hit.item_id for hit in index.search(space, vector("", 0).vector, ["turn"], 10)] == ["kept"]


def test_the_nearest_vectors_are_the_same_before_and_after_milvus_has_them(store, index):
    space = store.space("t", "one")

    def found():
        return {hit.item_id: hit.score for hit in nearest(space, index, vector("", 0).vector, ["turn"], 10)}

    with space.write() as session:
        session.vectors.put([vector("a", 0), vector("b", 1)])
    IndexWriter(index).sync(space)
    assert found() == {"a": 1, "b": 0}
    assert index._client is None  # a small space never starts Milvus
    with space.write() as session:
        session.vectors.enter_the_index()
    assert (index.count(space), found()) == (0, {"a": 1, "b": 0})
    IndexWriter(index).sync(space)
    assert (index.count(space), found()) == (2, {"a": 1, "b": 0})
    with space.write() as session:
        session.vectors.put([vector("a", 2), vector("c", 0)])
    assert found() == {"a": 0, "b": 0, "c": 1}


def test_a_sweep_reads_no_table_that_grows_with_the_spaces(tmp_path):
    store, plans = explaining(tmp_path)
    assert store.progress.work(0, 1) == progress.Work(set(), set(), set())
    assert (
        store.parked_commands()
        == store.directory.past_expiry(0)
        == outbox.OutboxRows(store.database).left_behind(0)
        == []
    )
    store.close()
    assert {plan for plan in plans if plan.startswith("SCAN") and "parked" not in plan} == {
        "SCAN spaces USING INDEX spaces_unpurged",
        "SCAN spaces USING INDEX spaces_unpublished",
    }


def test_a_look_up_by_a_column_that_is_mostly_null_uses_its_sparse_index(tmp_path):
    store = RecordStore.open(Settings.load(data=tmp_path))
    plans = []
    with store.space("t", "one").read() as session:

        @sa.event.listens_for(session.connection, "before_cursor_execute")
        def explain(connection, cursor, statement, parameters, *_):
            plans.append(cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchone()[3])

        for ids in (["a"], ["a", "b"]):
            session.facts.having("ended_by", ids)
            session.facts.having("doubted_by", ids)
            session.edits.having("cause_id", ids)
    store.close()
    used = ["facts_by_space_ended_by", "facts_by_space_doubted_by", "edits_by_space_cause_id"]
    assert [plan.split()[4] for plan in plans] == 2 * used


def test_more_rows_than_one_statement_holds_are_stored_replaced_and_assigned(store):
    space, ids = store.space("t", "one"), [f"t{number}" for number in range(2500)]
    with space.write() as session:
        session.turns.put(a_turn(one) for one in ids[:1500])
        session.turns.put(a_turn(one, text="Again.") for one in ids[1000:])
        session.turns.assign(dict.fromkeys(ids[:2400], "long") | dict.fromkeys(ids[2400:-1], "short"))
    with space.read() as session:
        stored = Counter((turn.text, turn.episode_id) for turn in session.turns.all())
    assert stored == {
        ("Hello.", "long"): 1000,
        ("Again.", "long"): 1400,
        ("Again.", "short"): 99,
        ("Again.", None): 1,
    }
