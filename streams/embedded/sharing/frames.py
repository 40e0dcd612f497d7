"""What crosses a shared folder's socket: the records of the public topics, with a length before each.

The owner first sends a `Greeting`. After that each frame from a client gets one frame back, under its number.
"""

import asyncio
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from pydantic import BaseModel

_HEAD = struct.Struct("!QBI")  # a frame's number, its kind, and how many parts follow
_LENGTH = struct.Struct("!I")


class Kind(IntEnum):
    GREETING = 0
    PUBLISH = 1  # a key and a value for each record of `turns`
    QUERY = 2  # one record of `queries`
    OFFSETS = 3
    REPLY = 4  # one record of `replies`


class Frame(NamedTuple):
    number: int
    kind: int
    parts: Sequence[bytes]

    def encode(self) -> bytes:
        head = _HEAD.pack(self.number, self.kind, len(self.parts))
        return b"".join([head, *(_LENGTH.pack(len(part)) + part for part in self.parts)])


class Greeting(BaseModel):
    revision: int
    log: str


async def read_frame(stream: asyncio.StreamReader) -> Frame:
    """Raises `EOFError` or `OSError` if the other side has gone."""
    number, kind, count = _HEAD.unpack(await stream.readexactly(_HEAD.size))
    parts = []
    for _ in range(count):
        (length,) = _LENGTH.unpack(await stream.readexactly(_LENGTH.size))
        parts.append(await stream.readexactly(length))
    return Frame(number, kind, parts)
