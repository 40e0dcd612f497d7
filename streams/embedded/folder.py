"""One process at a time owns a data folder."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from memstream.core.errors import ConfigurationError, FolderInUse
from memstream.core.settings import Settings
from memstream.storage.lite_files import LiteFiles


def with_absolute_folder(settings: Settings) -> Settings:
    """The process may change its working directory while the folder is open."""
    return settings.model_copy(update={"data": settings.data.expanduser().resolve()})


class FolderLock:
    """The lock dies with its process. The owner file does not, and so tells of an unclean stop.

    While `unclean` is set, the holder must compare the index with the record store. An index whose files
    have changed since it was closed calls for the same, so it sets `unclean` too.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._owner = path / "owner"
        self._lock = FileLock(path / "lock", blocking=False, thread_local=False)
        self._index = LiteFiles(path)
        self._abandoned = self.unclean = False

    def __enter__(self) -> Self:
        try:
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire()
            self._abandoned = self._owner.exists()
            self.unclean = self._abandoned or self._index.need_checking()
            self._owner.write_text(_this_process())
        except Timeout:
            owner = "another process"
            with suppress(OSError):
                owner = self._owner.read_text(errors="replace") or owner
            if owner == _this_process():
                raise FolderInUse(
                    f"the data folder {self._path} is already open in this process ({owner}): use the memory "
                    "that has it open, or close that first"
                ) from None
            raise FolderInUse(
                f"the data folder {self._path} is in use by {owner}: stop it, or open the folder with "
                "share=True in every process"
            ) from None
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise ConfigurationError(f"cannot use {self._path} as a data folder: {cause}") from None
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # After a failure the comparison may not have run. The owner file stays, unless the index asks for it.
        if not (failure and self.unclean and (self._abandoned or not self._index.need_checking())):
            self._owner.unlink(missing_ok=True)
        self._lock.release()


def _this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"
