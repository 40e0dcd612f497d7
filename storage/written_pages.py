"""Which pages of a SQLite file were written since it was last scrubbed, in this process or an earlier one.

They are read from the write-ahead log after each commit. The log starts again now and then with a new salt,
and the pages so far are then saved in a note, with that salt. After a kill, the note and the log together
give every page. A clean close removes the log, so that note has the file's size and time instead.

A note that is missing, torn or stale matches neither, and then any page may have been written. So the note
needs no fsync, and deleting it costs only time.
"""

import json
import os
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # the size of a page, and the salt that this run of frames has
_FRAME_HEADER = struct.Struct(">II8s8x")  # a page's number, nonzero if it ends a transaction, and the salt
_COARSEST_CLOCK_NS = 2 * 10**9  # of a file system's times


class WrittenPages:
    """Only the database's one writer uses it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = path.with_name(f"{path.name}-wal")
        self._note = path.with_suffix(".unscrubbed")
        self.numbers: set[int] | None = None  # None while any page may have been written
        self._salt, self._read_to = b"", 0

    def resume(self, is_new: bool) -> None:
        """Takes over from the last process. The caller holds the write lock."""
        self.numbers, self._salt = None, b""
        with suppress(OSError, zlib.error):
            logged = self._newly_logged()
            if is_new:
                self.numbers = logged
                return
            stamp, numbers = json.loads(zlib.decompress(self._note.read_bytes()))
            if stamp == (self._salt.hex() or self._size_and_time()):
                self.numbers = logged.union(numbers)

    def note_commit(self, alone: Callable[[], bool]) -> None:
        """It must follow every commit. `alone` says whether no other connection has written."""
        numbers, self.numbers, salt = self.numbers, None, self._salt
        if numbers is None:
            return
        try:
            numbers |= self._newly_logged()
        except OSError:  # the commit stands
            return
        if self._salt != salt:
            if not alone():
                return
            self._save(self._salt.hex(), numbers)
        self.numbers = numbers

    def note_close(self) -> None:
        """The caller holds the write lock, and the file has all that the log has."""
        with suppress(OSError):
            if self.numbers is not None:
                # Dated a little back, so that even a write within the same tick gives it another time.
                times = self._path.stat()
                os.utime(self._path, ns=(times.st_atime_ns, times.st_mtime_ns - _COARSEST_CLOCK_NS))
                self._save(self._size_and_time(), self.numbers)

    def _size_and_time(self) -> str:
        found = self._path.stat()
        return f"{found.st_size} {found.st_mtime_ns}"

    def _save(self, stamp: str, numbers: set[int]) -> None:
        with suppress(OSError):
            self._note.write_bytes(zlib.compress(json.dumps([stamp, sorted(numbers)]).encode()))

    def _newly_logged(self) -> set[int]:
        numbers: set[int] = set()
        with self._log.open("rb", buffering=0) as log:
            if len(header := log.read(_LOG_HEADER.size)) < _LOG_HEADER.size:
                return numbers
            page_bytes, salt = _LOG_HEADER.unpack(header)
            if salt != self._salt:  # the log has started again from its beginning
                self._salt, self._read_to = salt, _LOG_HEADER.size
            position = self._read_to
            while len(frame := os.pread(log.fileno(), _FRAME_HEADER.size, position)) == _FRAME_HEADER.size:
                number, ends_transaction, its_salt = _FRAME_HEADER.unpack(frame)
                if its_salt != salt:
                    break
                numbers.add(number)
                position += _FRAME_HEADER.size + page_bytes
                if ends_transaction:  # frames after the last such one are written over
                    self._read_to = position
        return numbers
