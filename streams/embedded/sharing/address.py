"""Where a shared folder's socket is: in a folder of its own, which only the owning user may enter."""

import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memstream.core.errors import ConfigurationError

_FOLDER, _SOCKET = "sharing", "socket"
WAITING_CLIENTS = 1024


def socket_path(data: Path) -> Path:
    return (data / _FOLDER).resolve() / _SOCKET


@contextmanager
def listening(data: Path) -> Iterator[socket.socket]:
    """Only the holder of the folder's lock may call this. Clients queue up until it accepts them."""
    with socket.socket(socket.AF_UNIX) as listener, ExitStack() as made:
        try:
            _bind(listener, data / _FOLDER, made)
        except OSError as error:
            cause = error.strerror or error
            raise ConfigurationError(
                f"cannot make the socket that shares {data}: {cause}: set MEMSTREAM_SHARE=false"
            ) from None
        yield listener


def _bind(listener: socket.socket, home: Path, made: ExitStack) -> None:
    _remove(home)
    made.callback(_remove, home)
    home.mkdir(mode=0o700)
    try:
        listener.bind(str(home / _SOCKET))
    except OSError:  # a socket's path has about 100 bytes at most, and some file systems hold no sockets
        _remove(home)
        home.symlink_to(made.enter_context(tempfile.TemporaryDirectory(prefix="memstream-")))
        listener.bind(str(home.resolve() / _SOCKET))
    (home / _SOCKET).chmod(0o600)
    listener.listen(WAITING_CLIENTS)


def _remove(home: Path) -> None:
    if home.is_symlink():
        home.unlink()
    else:
        shutil.rmtree(home, ignore_errors=True)
