"""One process at a time in a data folder."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from memstream.core.errors import ConfigurationError, FolderInUse


class FolderLock:
    """The lock dies with its process. The owner file does not, and so tells of an unclean stop."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._owner = path / "owner"
        self._lock = FileLock(path / "lock", blocking=False, thread_local=False)
        self.unclean = False

    def __enter__(self) -> Self:
        try:
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire()
            self.unclean = self._owner.exists()
            self._owner.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        except Timeout:
            owner = "another process"
            with suppress(OSError):
                owner = self._owner.read_text() or owner
            raise FolderInUse(
                f"the data folder {self._path} is in use by {owner}: stop it, or share one `memstream serve`"
            ) from None
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise ConfigurationError(f"cannot use {self._path} as a data folder: {cause}") from None
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not (failure and self.unclean):  # the check that an unclean stop calls for may not have run
            self._owner.unlink(missing_ok=True)
        self._lock.release()
