"""The embedded turns topic: one partition, in a SQLite table. Only one thread may use it."""

import json
import sqlite3
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memstream.core.errors import ConfigurationError, Unavailable
from memstream.core.ids import new_id
from memstream.streams.log import Record

LOG_FILE = "log.db"
_FORMAT = 1
_MOST_HANDED_OVER = 8  # records


class DurableQueue:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._translated():
            self._db = sqlite3.connect(path, check_same_thread=False)
            for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
                self._db.execute(f"PRAGMA {pragma}")
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found > _FORMAT:
                raise ConfigurationError(
                    f"{path} has format {found}, from a later memstream: upgrade memstream"
                )
            if not found:
                self._create()
            row = self._db.execute("SELECT id, next_offset FROM log").fetchone()
        self.id: str = row[0]
        self.end: int = row[1]
        self._newest: deque[list[Record]] = deque(maxlen=1)

    def append(self, rows: Sequence[tuple[bytes, bytes]]) -> int:
        """Stores keys and values durably, and returns the offset of the first."""
        first, now = self.end, time.time()
        with self._translated(), self._db:
            numbered = ((offset, now, *row) for offset, row in enumerate(rows, first))
            self._db.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", numbered)
            self._db.execute("UPDATE log SET next_offset = ?", [first + len(rows)])
        if len(rows) <= _MOST_HANDED_OVER:
            self._newest.append([Record(0, offset, now, *row) for offset, row in enumerate(rows, first)])
        self.end = first + len(rows)
        return first

    def hand_over(self, start: int) -> list[Record]:
        """The few records that were just appended, if they begin at `start`. One other thread may ask."""
        newest = self._newest.pop() if self._newest else []
        return newest if newest and newest[0].offset == start else []

    def fetch(self, start: int, most_bytes: int) -> list[Record]:
        records = []
        with self._translated():
            rows = self._db.execute("SELECT * FROM turns WHERE offset >= ? ORDER BY offset", [start])
            for row in rows:
                records.append(Record(0, *row))
                if (most_bytes := most_bytes - len(records[-1].value)) <= 0:
                    break
            rows.close()
        return records

    def get(self, offsets: Sequence[int]) -> list[Record]:
        query = "SELECT * FROM turns WHERE offset IN (SELECT value FROM json_each(?))"
        with self._translated():
            return [Record(0, *row) for row in self._db.execute(query, [json.dumps(offsets)])]

    def resume(self, watermark: int) -> int:
        """Returns the first offset to process. Either file may be an older copy than the other."""
        self.end = max(self.end, watermark)
        with self._translated(), self._db:
            self._db.execute("DELETE FROM turns WHERE offset < ?", [watermark])
        return self.oldest()

    def oldest(self) -> int:
        return next((record.offset for record in self.fetch(0, 0)), self.end)

    def delete(self, offsets: Iterable[int]) -> None:
        with self._translated(), self._db:
            self._db.executemany("DELETE FROM turns WHERE offset = ?", ([offset] for offset in offsets))

    def scrub(self) -> None:
        with self._translated():
            self._db.execute("VACUUM")
            if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Unavailable(f"another program is reading {self._path}, so erasure cannot finish yet")

    def shrink_if_empty(self) -> None:
        """The file would otherwise keep the size of its largest backlog."""
        with self._translated():
            if self._db.execute("PRAGMA freelist_count").fetchone()[0] and self.oldest() == self.end:
                self._db.execute("VACUUM")

    def close(self) -> None:
        self._db.close()

    def _create(self) -> None:
        with self._db:
            self._db.execute("BEGIN")
            self._db.execute("CREATE TABLE log (id TEXT NOT NULL, next_offset INTEGER NOT NULL)")
            self._db.execute("CREATE TABLE turns (offset INTEGER PRIMARY KEY, at REAL, key BLOB, value BLOB)")
            self._db.execute("INSERT INTO log VALUES (?, 0)", [f"embedded-{new_id()}"])
            self._db.execute(f"PRAGMA user_version = {_FORMAT}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise Unavailable(f"the log {self._path} is unavailable: {error}") from error
        except sqlite3.DatabaseError as error:
            raise ConfigurationError(f"{self._path} is damaged: {error}") from error
