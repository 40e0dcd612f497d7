"""Wipes the unused bytes of a SQLite file's pages, where copies of deleted rows may lie.

`secure_delete` wipes a row where it stands. But when SQLite moves rows to make room it leaves the old bytes
behind, in the unused part of the page. `VACUUM` removes those by rewriting the whole file. This does it in
place, and only for the pages that were written since the last time. It follows sqlite.org/fileformat.html.
"""

import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

# The size of the header of each kind of tree page, by its first byte. Any other page starts with a page
# number, whose first byte is 0 or 1 as long as the file has fewer pages than this.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_MOST_PAGES = 2**25
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # the size of a page, and the salt that this run of frames has
_FRAME_HEADER = struct.Struct(">II8s8x")  # a page's number, nonzero if it ends a transaction, and the salt
_PAGES_AT_ONCE = 64


# Closing a descriptor drops all of a process's locks on its file, SQLite's too. So descriptors are closed
# only once the process has no database left open on that file.
_lock = Lock()
_databases: Counter[Path] = Counter()
_descriptors: defaultdict[Path, list[int]] = defaultdict(list)


class Scrubber:
    """Each database has one, which it uses under its writer's lock and closes after its connections."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._log = self._path.with_name(f"{self._path.name}-wal")
        self._descriptor: int | None = None
        self._closed = False
        self._written: set[int] | None = None  # None while any page may have been
        self._salt, self._read_to = b"", 0
        with _lock:
            _databases[self._path] += 1

    def close(self) -> None:
        with _lock:
            _databases[self._path] -= not self._closed
            self._closed = True
            if self._descriptor is not None:
                _descriptors[self._path].append(self._descriptor)
                self._descriptor = None
            if not _databases[self._path]:
                del _databases[self._path]
                for descriptor in _descriptors.pop(self._path, ()):
                    os.close(descriptor)

    def lose_track(self) -> None:
        """The next wipe goes through the whole file."""
        self._written = None

    def note_commit(self) -> None:
        """Reads from the write-ahead log which pages were written. It must follow every commit."""
        written, self._written = self._written, None
        if written is not None:
            written.update(self._newly_logged())
            self._written = written

    def wipe(self) -> bool:
        """The caller holds the write lock. False if the file is not fit for this, and must be rewritten."""
        descriptor = self._descriptor = self._descriptor or os.open(self._path, os.O_RDWR)
        header = os.pread(descriptor, 100, 0)
        (page_bytes,), (has_pointer_maps,) = (
            struct.unpack_from(">H", header, 16),
            struct.unpack_from(">I", header, 52),
        )
        page_bytes = 65_536 if page_bytes == 1 else page_bytes
        pages = os.fstat(descriptor).st_size // page_bytes
        # With the log empty and the lock held, nothing else writes to the file. No reader uses these bytes.
        if self._log.stat().st_size or has_pointer_maps or pages >= _MOST_PAGES:
            return False
        runs = (
            ((first, _PAGES_AT_ONCE) for first in range(2, pages + 1, _PAGES_AT_ONCE))
            if self._written is None
            else ((number, 1) for number in sorted(self._written - {1}))  # the first holds only the schema
        )
        for first, count in runs:
            position = (first - 1) * page_bytes
            run = os.pread(descriptor, count * page_bytes, position)
            for at in range(0, len(run), page_bytes):
                for start, end in _unused(run[at : at + page_bytes]):
                    if run.count(0, at + start, at + end) < end - start:
                        os.pwrite(descriptor, bytes(end - start), position + at + start)
        os.fsync(descriptor)
        self._written, self._salt = set(), b""
        return True

    def _newly_logged(self) -> Iterator[int]:
        with self._log.open("rb", buffering=0) as log:
            if not (header := log.read(_LOG_HEADER.size)):
                return
            page_bytes, salt = _LOG_HEADER.unpack(header)
            if salt != self._salt:  # the log has started again from its beginning
                self._salt, self._read_to = salt, _LOG_HEADER.size
            frame_bytes, position = _FRAME_HEADER.size + page_bytes, log.seek(self._read_to)
            while len(frames := log.read(_PAGES_AT_ONCE * frame_bytes)) >= frame_bytes:
                for at in range(0, len(frames) - frame_bytes + 1, frame_bytes):
                    number, ends_transaction, its_salt = _FRAME_HEADER.unpack_from(frames, at)
                    if its_salt != salt:
                        return
                    yield number
                    position += frame_bytes
                    if ends_transaction:  # frames after the last such one are written over
                        self._read_to = position


def _unused(page: bytes) -> Iterator[tuple[int, int]]:
    """The gap between a tree page's list of cells and the cells, and the bodies of its free blocks."""
    if not (header_bytes := _HEADER_BYTES.get(page[0])):
        return
    free_block, cells, content = struct.unpack_from(">HHH", page, 1)
    position = content or 65_536
    if not header_bytes + 2 * cells <= position <= len(page):
        return  # it is damaged, which SQLite reports
    yield header_bytes + 2 * cells, position
    while position <= free_block <= len(page) - 4:
        following, size = struct.unpack_from(">HH", page, free_block)
        position = free_block + max(size, 4)
        if position <= len(page):
            yield free_block + 4, position
        free_block = following
