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
        self._descriptor: int | None = None
        self._closed = False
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

    def wipe(self, numbers: set[int] | None) -> bool:
        """These pages, or all. False if the file is not fit for this, and must be rewritten.

        The caller holds the write lock, and the file has all that the write-ahead log has. So nothing else
        writes to the file, and no reader uses these bytes.
        """
        descriptor = self._descriptor = self._descriptor or os.open(self._path, os.O_RDWR)
        header = os.pread(descriptor, 100, 0)
        (page_bytes,), (has_pointer_maps,) = (
            struct.unpack_from(">H", header, 16),
            struct.unpack_from(">I", header, 52),
        )
        page_bytes = 65_536 if page_bytes == 1 else page_bytes
        pages = os.fstat(descriptor).st_size // page_bytes
        if has_pointer_maps or pages >= _MOST_PAGES:
            return False
        runs = (
            ((first, _PAGES_AT_ONCE) for first in range(2, pages + 1, _PAGES_AT_ONCE))
            if numbers is None
            else ((number, 1) for number in sorted(numbers - {1}))  # the first holds only the schema
        )
        for first, count in runs:
            position = (first - 1) * page_bytes
            run = os.pread(descriptor, count * page_bytes, position)
            for at in range(0, len(run), page_bytes):
                for start, end in _unused(run[at : at + page_bytes]):
                    if run.count(0, at + start, at + end) < end - start:
                        os.pwrite(descriptor, bytes(end - start), position + at + start)
        os.fsync(descriptor)
        return True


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
