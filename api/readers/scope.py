"""What a record is read with: its file, the user's choices, and what it inherits from around it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memstream.core.errors import InvalidInput
from memstream.readers.entries import Found, Problem, Said, Skipped
from memstream.readers.message_fields import MessageReader
from memstream.readers.sources import SourceFile


@dataclass(frozen=True, slots=True)
class Scope:
    source: SourceFile
    messages: MessageReader
    columns: Mapping[str, str]  # the user's own name for a field
    shared: dict[str, Any] = field(default_factory=dict)  # fields that a message takes, unless it has its own
    owner: object = None  # the user whose memories these are, where a listing names one beside them

    def said(self, where: str, message: object, *, copied: bool = False) -> Iterator[Found]:
        """The turns of a message in any shape that `add` takes."""
        found = self.messages.read(message)
        for fields in found.turns:
            yield Said(where, self.shared | fields, copied=copied)
        if not found.turns:
            yield Skipped(found.left_out[-1])

    def said_or_problem(self, where: str, message: object) -> Iterator[Found]:
        """For one of a conversation's messages, whose fault must not cost the others."""
        try:
            yield from self.said(where, message)
        except InvalidInput as error:
            yield Problem(where, str(error))
