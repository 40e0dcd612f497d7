"""What the hooks for Claude Code do: recall on each prompt, and keep each exchange.

Turns are read from the session's log by the reader that `ingest` uses, so both give a turn the same id.
"""

import asyncio
import io
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel

from memstream.core.errors import DeadlineExceeded
from memstream.core.fields import Name, refusing
from memstream.core.ids import digest
from memstream.core.inputs import NewTurn
from memstream.core.time import utc_now
from memstream.integrations.exchange import Options, recall_unseen
from memstream.integrations.prompts import memory_block, own_words
from memstream.memory import AsyncMemory
from memstream.readers.entries import Entry
from memstream.readers.files import FileReader
from memstream.readers.messages import turn_of
from memstream.readers.sources import SourceFile

__all__ = ["EVENTS", "MAX_TOKENS", "Event", "answer"]

EventName = Literal["UserPromptSubmit", "Stop"]
EVENTS: tuple[str, ...] = get_args(EventName)
MAX_TOKENS = 2_000  # Claude Code puts only a preview in place of a context of over 10,000 characters

_LOG_LAG_SECONDS = 1.5  # Stop may come before its reply is in the log
_POLL_SECONDS = 0.05
_INTERRUPTED = b'"[Request interrupted by user'


class Event(BaseModel):
    """The fields of a hook's input that are used here."""

    hook_event_name: EventName
    session_id: Name
    transcript_path: Path | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None

    @classmethod
    def read(cls, data: bytes) -> "Event":
        with refusing("the hook's input"):
            return cls.model_validate_json(data)


async def answer(event: Event, memory: AsyncMemory, options: Options, deadline: float) -> dict[str, Any]:
    """The hook's output, if it has any. `deadline` is on the monotonic clock."""
    if event.hook_event_name == "Stop":
        await _keep(event, memory, options, deadline)
        return {}
    if not (question := own_words(event.prompt or "")):
        return {}
    seen = _turns_in(_since_compaction(event.transcript_path))
    ids, texts = [str(turn.id) for turn in seen], {turn.text for turn in seen}
    found = await recall_unseen(memory, options, question, seen_ids=ids, seen_texts=texts, deadline=deadline)
    if not (block := memory_block(found.context, utc_now().astimezone(memory.settings.timezone).date())):
        return {}
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, "additionalContext": block}}


async def _keep(event: Event, memory: AsyncMemory, options: Options, deadline: float) -> None:
    def seconds_left() -> float:
        return max(0.9 * (deadline - time.monotonic()), 0.001)

    said = ((turn, own_words(turn.text)) for turn in await _exchange(event))
    turns = [turn.model_copy(update={"text": text}) for turn, text in said if text]
    if not turns:
        return
    receipt = await memory.add(options.space, turns, timeout=seconds_left(), tenant=options.tenant)
    with suppress(DeadlineExceeded):  # the log has it, and the next prompt only might not find it yet
        await memory.wait(receipt, space=options.space, timeout=seconds_left(), tenant=options.tenant)


async def _exchange(event: Event) -> list[NewTurn]:
    """The exchange that has just ended. If its reply does not reach the log, the event's copy stands in."""
    reply, given_up_at = (event.last_assistant_message or "").strip(), time.monotonic() + _LOG_LAG_SECONDS
    while True:
        turns = _turns_in(_last_exchange(event.transcript_path))
        last = turns[-1].text.strip() if turns and turns[-1].role == "assistant" else None
        # The log has a line for each block of a reply, and the event has them joined.
        if last and (not reply or reply.split()[-len(last.split()) :] == last.split()):
            return turns
        if time.monotonic() >= given_up_at:
            break
        await asyncio.sleep(_POLL_SECONDS)
    if not reply:
        return turns
    turn_id = digest(event.session_id, [turn.id for turn in turns[:1]], reply)
    fields = {"id": turn_id, "conversation": event.session_id, "role": "assistant", "text": reply}
    return [*turns, turn_of(fields)]


def _since_compaction(log: Path | None) -> list[bytes]:
    """The lines that the model still has."""
    lines = []
    for line, fields in _newest_first(log):
        if fields.get("subtype") == "compact_boundary":
            break
        lines.append(line)
    return lines[::-1]


def _last_exchange(log: Path | None) -> list[bytes]:
    """The lines from the user's last prompt on. An interrupted exchange gets no Stop, so it is taken too.

    No earlier line is, since its turn may have been forgotten.
    """
    lines: list[bytes] = []
    start = None  # how many of `lines` reach back to a prompt, unless the exchange before was interrupted
    for line, fields in _newest_first(log):
        kind = fields.get("type")
        if fields.get("subtype") == "stop_hook_summary" and lines:
            break
        if kind == "user" and _INTERRUPTED in line:
            start = None
        elif kind in ("user", "assistant") and start is not None and _turns_in([line]):
            break
        elif kind == "user" and _turns_in([line]):
            start = len(lines) + 1
        if kind != "system":
            lines.append(line)
    return lines[:start][::-1]


def _newest_first(log: Path | None) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """A session has no log before its first prompt, and its last line may be half written."""
    for line in reversed(log.read_bytes().splitlines() if log and log.is_file() else []):
        try:
            fields = json.loads(line)
        except ValueError:
            continue
        if isinstance(fields, dict) and not fields.get("isSidechain"):
            yield line, fields


def _turns_in(lines: list[bytes]) -> list[NewTurn]:
    data = b"\n".join(lines)
    source = SourceFile("session.jsonl", "session", len(data), lambda: io.BytesIO(data))
    return [found.turn for found in FileReader(source, "jsonl") if isinstance(found, Entry)]
