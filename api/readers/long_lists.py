"""A JSON array too long to hold in memory, kept in a temporary file while its export is read."""

import hashlib
import io
import json
from array import array
from collections.abc import Iterator, Sequence
from typing import IO, Any


class LongList(Sequence[Any]):
    """It stands in the place of a list, so a format sees its whole object whatever the order of the keys."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._offsets = array("q")
        self._long_items: dict[int, Any] = {}  # by index: small here, as their own long lists are on disk
        self._hash = hashlib.sha256()

    def append(self, where: str, value: Any, source: str | None) -> None:
        """`source` is the value's JSON, or None if the value was itself too long to read whole."""
        if source is None:
            self._long_items[len(self)] = value
        self._hash.update((source or repr(value)).encode())
        self._offsets.append(self._spool.seek(0, io.SEEK_END))
        # JSON has line breaks only between its tokens, so an item can be written as one line.
        self._spool.write(f"[{json.dumps(where)},{source or 'null'}]".replace("\n", " ").encode() + b"\n")

    def located(self) -> Iterator[tuple[str, Any]]:
        """Each item, after its file and line."""
        return map(self._item, range(len(self)))

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        return self._item(range(len(self))[index])[1]

    def __repr__(self) -> str:
        """The same for the same content: a conversation with no name is named by its content."""
        return f"<{len(self):,} items, {self._hash.hexdigest()}>"

    def _item(self, index: int) -> tuple[str, Any]:
        self._spool.seek(self._offsets[index])
        where, value = json.loads(self._spool.readline())
        return where, self._long_items.get(index, value)
