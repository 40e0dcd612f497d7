"""Where cache files lie: one folder for each space, one file for each block, bounded in bytes."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Key(NamedTuple):
    """Both parts are digests, and so safe in a path."""

    space: str
    block: str


class Folder:
    """Keeps no state but the files, so several processes may share it. A file's time is its last use."""

    def __init__(self, root: Path, budget: int) -> None:
        self._root = root
        self._budget = budget
        self.size = 0  # as of the last write or removal

    def path(self, key: Key) -> Path:
        return self._root / key.space / f"{key.block}.safetensors"

    def keys(self, space: str | None = None) -> set[Key]:
        """Every block with a file, finished or not."""
        paths = self._root.glob(f"{space or '*'}/*")
        return {Key(path.parent.name, path.name.partition(".")[0]) for path in paths}

    def write(self, key: Key, size: int, save: Callable[[Path], None]) -> None:
        """The file appears whole or not at all. The least recently used files make room for it."""
        if size > self._budget:
            return
        self._shrink(self._budget - size)
        path = self.path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{uuid.uuid4().hex}.part")
        try:
            save(unfinished)
            unfinished.replace(path)
            self.size += size
        finally:
            unfinished.unlink(missing_ok=True)

    def touch(self, key: Key) -> None:
        with suppress(OSError):
            os.utime(self.path(key))

    def remove(self, key: Key) -> None:
        folder = self._root / key.space
        for path in folder.glob(f"{key.block}.*"):
            with suppress(FileNotFoundError):
                size = path.stat().st_size
                path.unlink()
                self.size = max(0, self.size - size)
        with suppress(OSError):
            folder.rmdir()

    def _shrink(self, limit: int) -> None:
        files = []
        for path in self._root.glob("*/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        self.size = sum(size for _, size, _ in files)
        for _, size, path in sorted(files):
            if self.size <= limit:
                break
            path.unlink(missing_ok=True)
            self.size -= size
