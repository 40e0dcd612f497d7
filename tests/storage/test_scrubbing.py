"""After `scrub`, SQLite's files hold no byte of a deleted row, and every other row is as it was."""

import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from memstream.storage import database as database_module
from memstream.storage import scrubbing
from memstream.storage.database import Database
from tests.support.turns import files_holding


class Churn:
    """Rows of many sizes, written and deleted in random order, which makes SQLite move them between pages."""

    def __init__(self, seed):
        self.rng, self.rows, self.deleted, self.count = random.Random(seed), {}, [], 0

    def step(self, execute):
        for _ in range(150):
            self.count += 1
            key = f"{self.rng.random():.8f}<{self.count}>"
            self.rows[key] = f"<{self.count}>" * self.rng.choice([1, 5, 20, 60, 900])
            execute("INSERT INTO notes VALUES (?, ?)", (key, self.rows[key]))
        for key in self.rng.sample(sorted(self.rows), 40):
            self.rows[key] += key[key.index("<") :] * self.rng.choice([3, 30])
            execute("UPDATE notes SET text = ? WHERE key = ?", (self.rows[key], key))
        for key in self.rng.sample(sorted(self.rows), 100):
            del self.rows[key]
            self.deleted.append(key[key.index("<") :])
            execute("DELETE FROM notes WHERE key = ?", (key,))

    def left_in(self, folder):
        """Deleted rows, and spare copies of others, which would outlast their own row's deletion.

        A key belongs in the file twice: in its row, and in the index.
        """
        held = b"".join(path.read_bytes() for path in folder.glob("notes.db*") if "shm" not in path.name)
        spare = [key for key, count in Counter(re.findall(rb"0\.\d{8}<\d+>", held)).items() if count > 2]
        return [mark for mark in self.deleted if mark.encode() in held] + spare


@pytest.fixture
def database(tmp_path):
    with closing(Database.sqlite(tmp_path / "notes.db")) as opened:
        with opened.writing() as connection:
            connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 50")
            connection.exec_driver_sql("CREATE TABLE notes (key TEXT PRIMARY KEY, text TEXT)")
        yield opened


def churn_in(database, churn, steps=4):
    for _ in range(steps):
        with database.writing() as connection:
            churn.step(connection.exec_driver_sql)


def assert_whole(database, churn):
    with database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert dict(connection.exec_driver_sql("SELECT * FROM notes").all()) == churn.rows


def test_secure_delete_alone_leaves_copies(database, tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "_unused", lambda page: ())
    churn_in(database, churn := Churn(0))
    database.scrub()
    assert churn.left_in(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_each_scrub_leaves_nothing_deleted_and_changes_nothing_else(database, tmp_path, seed):
    churn = Churn(seed)
    for _ in range(4):
        churn_in(database, churn)
        with pytest.raises(ZeroDivisionError), database.writing() as connection:
            connection.exec_driver_sql("PRAGMA cache_size = 10")  # so that it spills into the log
            connection.exec_driver_sql("DELETE FROM notes")
            connection.exec_driver_sql("PRAGMA cache_size = 2000")
            raise ZeroDivisionError
        churn_in(database, churn, 1)
        database.scrub()
        assert churn.left_in(tmp_path) == []
        with database.writing() as connection:  # a cached page must not bring anything back
            connection.exec_driver_sql("UPDATE notes SET text = replace(text, '<', '[')")
            connection.exec_driver_sql("UPDATE notes SET text = replace(text, '[', '<')")
        with database.reading() as connection:
            connection.exec_driver_sql("ROLLBACK")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        assert churn.left_in(tmp_path) == []
        assert_whole(database, churn)


def pages_read_by_a_scrub(database):
    pages, unused = [], scrubbing._unused
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scrubbing, "_unused", lambda page: pages.append(page) or unused(page))
        database.scrub()
    return len(pages)


def as_left_by(ending, database, folder, name="next"):
    """A copy of the files, as the next process would find them. Returns the database's path there."""
    if ending == "a close":
        database.close()
    (folder / name).mkdir()
    for path in folder.glob("notes.*"):
        if "shm" not in path.name:
            shutil.copy2(path, folder / name)
    return folder / name / "notes.db"


@pytest.mark.parametrize("ending", [None, "a close", "a kill"])
def test_a_scrub_reads_only_the_pages_written_since_the_last(database, tmp_path, ending):
    churn_in(database, Churn(0))
    database.scrub()
    with database.writing() as connection:
        connection.exec_driver_sql("INSERT INTO notes VALUES ('new', 'row')")
    with closing(Database.sqlite(as_left_by(ending, database, tmp_path)) if ending else database) as later:
        assert 1 <= pages_read_by_a_scrub(later) <= 8


@pytest.mark.parametrize("seed", range(4))
def test_what_earlier_processes_wrote_is_scrubbed_however_they_ended(database, tmp_path, seed, monkeypatch):
    churn, folder = Churn(seed), tmp_path
    monkeypatch.setattr(database_module, "_MOST_UNSCRUBBED_PAGES", (150, 10_000)[seed % 2])
    database.scrub()
    for _ in range(5):
        with database.writing() as connection:
            connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {churn.rng.choice([50, 1000])}")
        churn_in(database, churn, churn.rng.randint(0, 3))
        path = as_left_by(churn.rng.choice(["a close", "a kill"]), database, folder)
        database.close()
        database, folder = Database.sqlite(path), path.parent
    with closing(database):
        database.scrub()
        assert churn.left_in(folder) == []
        assert_whole(database, churn)


@pytest.mark.parametrize("ending", ["a close", "a kill"])
@pytest.mark.parametrize("fault", ["lost", "torn", "stale", "another program wrote"])
def test_a_note_of_written_pages_that_may_be_wrong_is_not_used(database, tmp_path, ending, fault):
    churn = Churn(0)
    database.scrub()
    stale = (tmp_path / "notes.unscrubbed").read_bytes()
    churn_in(database, churn)
    path = as_left_by(ending, database, tmp_path)
    note = path.with_suffix(".unscrubbed")
    if fault == "lost":
        note.unlink()
    elif fault == "another program wrote":
        with closing(sqlite3.connect(path)) as other, other:
            other.execute("PRAGMA secure_delete = ON")
            churn.step(other.execute)
    else:
        note.write_bytes(stale if fault == "stale" else note.read_bytes()[:-3])
    with closing(Database.sqlite(path)) as later:
        assert pages_read_by_a_scrub(later) == path.stat().st_size // 4096 - 1
        assert churn.left_in(path.parent) == []
        assert_whole(later, churn)


def test_writes_scrub_ahead_but_wait_for_no_reader(database, tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "_MOST_UNSCRUBBED_PAGES", 20)
    churn = Churn(0)
    with database.reading() as reader:
        assert reader.exec_driver_sql("SELECT count(*) FROM notes").scalar() == 0
        churn_in(database, churn)
        assert reader.exec_driver_sql("SELECT count(*) FROM notes").scalar() == 0
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE notes SET text = text WHERE rowid = 1")
    assert pages_read_by_a_scrub(database) <= 8
    assert churn.left_in(tmp_path) == []
    assert_whole(database, churn)


def test_what_another_program_wrote_is_scrubbed_too(database, tmp_path):
    database.scrub()
    churn = Churn(0)
    with closing(sqlite3.connect(tmp_path / "notes.db")) as other:
        other.execute("PRAGMA secure_delete = ON")
        for _ in range(4):
            with other:
                churn.step(other.execute)
            other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        database.scrub()
        assert churn.left_in(tmp_path) == []
    assert_whole(database, churn)


def test_a_file_that_is_not_fit_for_wiping_is_rewritten(database, tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "_MOST_PAGES", 1)
    churn_in(database, churn := Churn(0))
    database.scrub()
    assert churn.left_in(tmp_path) == []
    assert files_holding(tmp_path, next(iter(churn.rows)))
    assert_whole(database, churn)
