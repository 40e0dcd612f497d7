"""What reading a file gives. `where` is the file and line, as a user would look for them."""

from dataclasses import dataclass
from typing import Any

from memstream.core.inputs import NewTurn
from memstream.core.results import FactInfo


@dataclass(frozen=True, slots=True)
class Said:
    """A message under the native field names, not yet validated."""

    where: str
    fields: dict[str, Any]
    verbatim: bool = False  # already a valid turn, to be stored exactly as it is
    spare_id: str | None = None  # for a document whose file name another file has taken
    copied: bool = False  # other conversations may hold a copy of it, under the same id
    withdrawn: bool = False  # a memory that its source no longer holds true
    ownerless: bool = False  # a memory whose listing does not say whose it is


@dataclass(frozen=True, slots=True)
class Entry:
    """A valid turn that has an id and a conversation."""

    where: str
    turn: NewTurn
    space: str | None  # None where the file names none
    named_conversation: bool  # False where it was made up from the file's path, or may hold only a copy
    spare_id: str | None = None
    withdrawn: bool = False
    ownerless: bool = False


@dataclass(frozen=True, slots=True)
class Steering:
    """The facts of an export whose user had corrected, retracted or pinned some of them."""

    where: str
    space: str
    facts: list[FactInfo]


@dataclass(frozen=True, slots=True)
class Skipped:
    """A message that is no memory, such as a system prompt."""

    reason: str


@dataclass(frozen=True, slots=True)
class Problem:
    where: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Notice(Problem):
    """Worth telling, and no failure."""


@dataclass(frozen=True, slots=True)
class Unrecognised(Problem):
    """A record of no known shape. A file of only these is in an unknown format."""

    keys: tuple[str, ...] = ()


Found = Said | Steering | Skipped | Problem
