"""Offsets from UTC that have seconds, as zones had before standard time."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from memstream.core.fields import Moment
from memstream.core.results import Export
from memstream.streams.events import decode_turns_record
from tests.support.turns import turn

MOMENT = TypeAdapter(Moment)
DAY = timedelta(days=1) - timedelta(microseconds=1)


# Python itself reads an offset of less than a second as UTC.
@given(st.timedeltas(-DAY, DAY).filter(lambda offset: not 0 < abs(offset.total_seconds()) < 1))
def test_a_moment_in_any_offset_is_the_same_instant_after_json(offset):
    moment = datetime(1910, 6, 1, tzinfo=timezone(offset))
    sent = MOMENT.dump_json(MOMENT.validate_python(moment.isoformat()))
    assert TypeAdapter(datetime).validate_json(sent) == moment


def test_a_foreign_producers_record_keeps_its_instant():
    record = {"type": "turn", "space": "ana", "text": "Hello.", "said_at": "2025-03-12T09:30:00+05:30:15"}
    assert decode_turns_record(json.dumps(record).encode()).said_at.isoformat() == "2025-03-12T09:30:45+05:31"


def through_json(export):
    return Export.model_validate_json(export.model_dump_json())


def test_early_dates_and_offsets_with_seconds_are_stored_and_exported(open_memory):
    memory = open_memory(timezone="Europe/Helsinki")
    memory.add("ana", [turn("I live in an old house.", said_at="2025-03-12T09:30:00+05:30:15")])
    memory.add("bo", [turn("I moved to Turku yesterday.", said_at="1910-06-01")])
    memory.flush("ana")
    memory.correct("ana", memory.memories("ana").items[0].id, "My house was built in 1910.")
    memory.flush("bo")

    ana, bo = memory.export("ana"), memory.export("bo")
    assert (through_json(ana), through_json(bo)) == (ana, bo)
    assert ana.turns[0].said_at == datetime(2025, 3, 12, 3, 59, 45, tzinfo=UTC)
    (built,) = (fact.event_time for fact in ana.facts if "1910" in fact.text)
    assert (f"{built.start:%F}", f"{built.end:%F}") == ("1910-01-01", "1910-12-31")
    assert bo.turns[0].said_at.isoformat() == "1910-06-01T00:00:00+01:39"


def test_a_folder_that_already_holds_such_offsets_opens_and_goes_on(open_memory, tmp_path):
    with open_memory() as memory:
        memory.add("ana", [turn("I live in Porto.", metadata={"seen": "2025-03-12T09:30:00+05:30:15"})])
        memory.flush("ana")
    with closing(sqlite3.connect(tmp_path / "data" / "records.db")) as db, db:
        for table, column in [
            ("turns", "said_at"),
            ("episodes", "said"),
            ("episodes", "event_time"),
            ("facts", "said_at"),
            ("facts", "event_time"),
            ("scenes", "said"),
        ]:
            db.execute(f"UPDATE {table} SET {column} = replace({column}, '+00:00', '+05:30:15')")
        assert json.loads(db.execute("SELECT said FROM scenes").fetchone()[0])["end"].endswith("+05:30:15")

    memory = open_memory()
    memory.add("ana", [turn("I moved to Graz.", said_at="2025-09-01T10:00:00Z")])
    memory.flush("ana")
    export = memory.export("ana")
    assert through_json(export) == export
    assert [fact.status for fact in export.facts] == ["superseded", "current"]
    assert export.turns[0].said_at == datetime(2025, 3, 12, 3, 59, 45, tzinfo=UTC)
    assert export.turns[0].metadata == {"seen": "2025-03-12T09:30:00+05:30:15"}
