"""A line of a Codex rollout: a Responses API item, bare in older logs and under `payload` in newer ones."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memstream.readers import names
from memstream.readers.entries import Found, Skipped
from memstream.readers.json_values import JsonItem
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# Codex sends its own context as parts of a user's message, each wholly inside one tag.
_INJECTED = re.compile(
    r"<([a-z]+_\w+|skill|subagents)\b.*</\1>|# AGENTS\.md instructions\b.*|</?image\b[^<>]*>", re.DOTALL
)
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:\n", re.MULTILINE)
_BOOKKEEPING = Skipped("a log's bookkeeping")


def recognises(value: Mapping[str, Any]) -> bool:
    if "payload" in value:
        return value.get("type") in _LINE_TYPES
    return value == {"record_type": "state"} or _is_old_header(value)


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    line = item.value
    payload = line.get("payload", line)
    if not isinstance(payload, dict):
        yield _BOOKKEEPING
    elif line.get("type") == "session_meta" or _is_old_header(line):
        # Old logs date only the session. With that date, a turn's id does not depend on the file's path.
        session = {"conversation": payload.get("id"), "said_at": payload.get("timestamp")}
        scope.shared.update({field: value for field, value in session.items() if value})
        scope.shared["by_subagent"] = "subagent" in str(payload.get("source"))
        yield _BOOKKEEPING
    elif "type" not in payload or ("payload" in line and line.get("type") != "response_item"):
        yield _BOOKKEEPING  # events repeat the items
    elif scope.shared.get("by_subagent"):
        yield Skipped("a subagent's work")
    elif payload["type"] != "message" and not re.search("call|reasoning", str(payload["type"])):
        yield _BOOKKEEPING
    else:
        # Only some versions give an item an id, so none is used.
        message = payload | {"id": None, "said_at": line.get("timestamp")}
        if payload.get("role") == "user" and is_list(payload.get("content")):
            message["content"] = [_typed(part) for part in payload["content"]] or [""]
        yield from scope.said(item.where, message)


def _is_old_header(value: Mapping[str, Any]) -> bool:
    own = {"id", "timestamp"} <= value.keys() and bool(value.keys() & {"instructions", "git"})
    return own and "text" not in names.match(value) and not any(map(is_list, value.values()))


def _typed(part: Any) -> Any:
    if not (isinstance(part, dict) and isinstance(text := part.get("text"), str)):
        return part
    typed = "" if _INJECTED.fullmatch(text.strip()) else _AFTER_EDITOR_CONTEXT.split(text)[-1]
    return part | {"text": typed.strip()}
