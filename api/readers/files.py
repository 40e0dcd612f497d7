"""Reads one file of any supported format as valid turns with stable ids."""

import sqlite3
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, TextIO

from pydantic import TypeAdapter

from memstream.core.errors import InvalidInput
from memstream.core.fields import Name, refusing
from memstream.core.ids import digest
from memstream.core.inputs import NewTurn
from memstream.readers import names
from memstream.readers.documents import read_text
from memstream.readers.entries import Entry, Found, Notice, Problem, Said, Skipped, Steering
from memstream.readers.formats import whatsapp
from memstream.readers.json_values import read_document, read_lines
from memstream.readers.message_fields import MessageReader, whole_characters
from memstream.readers.messages import turn_of
from memstream.readers.scope import Scope
from memstream.readers.shapes import messages_in
from memstream.readers.sources import Format, SourceFile
from memstream.readers.tables import read_table
from memstream.readers.times import AmbiguousDate, Clock, DateOrder
from memstream.readers.unknown import UNKNOWN_FORMAT, said_once

_HEAD_CHARS = 1 << 16
_SPACE: TypeAdapter[str | None] = TypeAdapter(Name | None)
_COUNT = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
_CLAIM = "INSERT INTO ids VALUES (?, ?) ON CONFLICT DO UPDATE SET who = who RETURNING who"


class FileReader:
    """Iterates over a file in bounded memory, but for one conversation or one document.

    `keep_tools` keeps tools' results. `records` keeps each row whole, as a turn that gives no facts.
    `columns` gives the file's own name for a field, as in `{"text": "Description"}`.
    """

    def __init__(
        self,
        source: SourceFile,
        form: Format | None = None,
        date_order: DateOrder | None = None,
        *,
        keep_tools: bool = False,
        records: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self._source = source
        self._own_conversation = source.conversation
        self._asked_form = form
        self._keep_tools = keep_tools
        self._records = records
        self._columns = columns or {}
        self._clock = Clock(date_order, self._spellings)
        self._previous: NewTurn | None = None
        self.bytes_read = 0

    def __iter__(self) -> Iterator[Entry | Steering | Skipped | Problem]:
        return said_once(self._read(), self._source.name)

    def _read(self) -> Iterator[Entry | Steering | Skipped | Problem]:
        name = self._source.name
        try:
            # An unnamed SQLite database spills to a temporary file.
            with self._source.open() as text, closing(sqlite3.connect("")) as seen:
                seen.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID")
                seen.execute("CREATE TABLE ids (key TEXT PRIMARY KEY, who TEXT) WITHOUT ROWID")
                for found in self._find(text):
                    self.bytes_read = text.buffer.tell()
                    if not isinstance(found, Said):
                        yield found
                        continue
                    try:
                        entry = self._entry(found, seen)
                        yield from _respelling(entry, seen)
                        yield entry
                    except AmbiguousDate as error:
                        yield Problem(found.where, f"{error}; the rest of the file was not read")
                        return
                    except InvalidInput as error:
                        yield Problem(found.where, str(error))
        except InvalidInput as error:
            yield Problem(name, str(error))
        except UnicodeError:
            cause = "is not UTF-8 text: save it as UTF-8 (in Excel, as CSV UTF-8) and ingest it again"
            is_named = self._asked_form or self._source.format
            yield Problem(name, cause if is_named else f"{UNKNOWN_FORMAT}, or {cause}")
        except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            yield Problem(name, f"cannot be read: {getattr(error, 'strerror', None) or error}")

    def _find(self, text: TextIO) -> Iterator[Found]:
        head = text.read(_HEAD_CHARS).lstrip()
        text.seek(0)
        if not head:
            return
        name, form = self._source.name, self._asked_form or self._source.format
        if not self._asked_form and form in ("text", None) and whatsapp.recognises(head):
            yield from whatsapp.read(text, name)
            return
        if form == "text":
            yield from read_text(text, self._source)
            return
        form = form or ("jsonl" if head[0] in "[{" else "csv")
        scope = Scope(self._source, MessageReader(keep_tools=self._keep_tools), self._columns)
        with tempfile.SpooledTemporaryFile(_HEAD_CHARS) as spool:
            one_object = False
            if form == "csv":
                values = read_table(text, name, self._columns, as_records=self._records)
            elif _has_a_value_a_line(head, form):
                values = read_lines(text, name, spool)
            else:
                values, one_object = read_document(text, name, spool), head[0] == "{"
            yield from messages_in(values, scope, one_object=one_object, as_records=self._records)

    def _spellings(self) -> Iterator[object]:
        with self._source.open() as text:
            for found in self._find(text):
                if isinstance(found, Said):
                    yield found.fields.get("said_at", found.fields.get("started_at"))

    def _entry(self, said: Said, seen: sqlite3.Connection) -> Entry:
        fields = whole_characters(said.fields if said.verbatim else _tidied(said.fields))
        named = fields.get("conversation")
        fields.setdefault("conversation", self._own_conversation)
        timed = "said_at" in fields
        if timed:
            fields["said_at"] = self._clock.read(fields["said_at"])
        elif fields.get("kind") != "document":
            fields["said_at"] = self._nearest_time(fields)
        if "expires_at" in fields:
            fields["expires_at"] = self._clock.read(fields["expires_at"], "expires_at")
        turn = self._previous = turn_of(fields)
        with refusing("space"):
            space = _SPACE.validate_python(fields.get("space"))
        if space is None and "space" in self._columns:
            raise InvalidInput(f"{self._columns['space']}: is missing, and names the space")
        if turn.id is None:
            # Repeats are numbered, not lines: mending or removing a bad line then moves no other turn's id.
            anchor = turn.said_at if timed else self._source.identity
            key = digest(named, anchor, turn.speaker, turn.role, turn.title, turn.text)
            turn = turn.model_copy(update={"id": digest(key, seen.execute(_COUNT, [key]).fetchone()[0])})
        elif turn.revision is None and turn.role != "tool" and (who := turn.speaker or turn.role):
            # Nobody edits another's turn. Such an id is something else, like the number of a chat.
            (first,) = seen.execute(_CLAIM, [digest(space, turn.id), who]).fetchone()
            if first != who:
                raise InvalidInput(
                    f"id: {turn.id!r:.60} is also the id of another speaker's turn: "
                    "give each turn its own id, or none"
                )
        at_home = named is not None and not said.copied
        return Entry(said.where, turn, space, at_home, said.spare_id, said.withdrawn, said.ownerless)

    def _nearest_time(self, fields: dict[str, Any]) -> object:
        """A turn with no time stays beside its neighbours, instead of moving to the day of the import."""
        if self._previous and self._previous.conversation == str(fields["conversation"]):
            return self._previous.said_at
        return self._clock.read(fields["started_at"]) if "started_at" in fields else None


def _respelling(entry: Entry, seen: sqlite3.Connection) -> Iterator[Notice]:
    """`ANA` may be `Ana`, or another account. Only the user knows."""
    if not (speaker := entry.turn.speaker) or entry.turn.role == "tool":
        return
    if seen.execute(_COUNT, [digest("speaker", entry.space, speaker)]).fetchone()[0] == 1:
        key = digest("spelling", entry.space, names.plain(speaker) or speaker)
        (first,) = seen.execute(_CLAIM, [key, speaker]).fetchone()
        if first != speaker:
            cause = (
                f"note: {speaker!r} and {first!r} are kept as two speakers: if they are one, use one spelling"
            )
            yield Notice(entry.where, cause)


def _has_a_value_a_line(head: str, form: Format) -> bool:
    """JSON and JSON Lines are often saved under each other's name."""
    first_line, _, rest = head.partition("\n")
    if form == "jsonl":
        return not (first_line.strip() == "{" or (head[0] == "[" and not (rest and _closed(first_line))))
    return rest.lstrip().startswith("{") and _closed(first_line)


def _closed(line: str) -> bool:
    return line[0] + line.rstrip()[-1] in ("{}", "[]")


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """One spelling for each name and word, however the file's system stores accents."""
    tidy = {}
    for field, value in fields.items():
        if isinstance(value, str):
            value = unicodedata.normalize("NFC", value if field == "text" else value.strip())
            value = value.lower() if field == "kind" else value
        if value != "":
            tidy[field] = value
    return tidy
