"""A line of a Claude Code session log. Much of what it files under `user` was written by the program."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from memstream.readers import names
from memstream.readers.entries import Found, Skipped
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import SYSTEM_PROMPT
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

_OWN_KEYS = {"isSidechain", "leafUuid", "isSnapshotUpdate"}
_NOT_SAID_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
_TAG = r"(?:system|command|local-command|bash|task|teammate|user-prompt)-[a-z-]+|ide_\w+"
# A tag in the middle of a line, which nothing closes, is one that the user is writing about.
_INJECTED = re.compile(
    rf"(?:^[ \t]*|(?<=>))<({_TAG})(?: [^<>]*)?>.*?(?:</\1>|\Z)|<({_TAG})>[^<]*</\2>"
    r"|\A\[Request interrupted by user[^\]]*\]|</?user-memory-input>",
    re.DOTALL | re.MULTILINE,
)
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)


def recognises(value: Mapping[str, Any]) -> bool:
    if "type" not in value:
        return False
    if value.keys() & _OWN_KEYS or value["type"] in ("file-history-snapshot", "queue-operation"):
        return True
    if isinstance(message := value.get("message"), dict):
        return bool(message.get("role") == value["type"])
    return "sessionId" in value and "text" not in names.match(value)


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    line = item.value
    if line.get("isSidechain"):
        yield Skipped("a subagent's work")
    elif not (message := _message(line)):
        yield Skipped("a log's bookkeeping")
    elif _written_by_the_program(line, message):
        yield Skipped(SYSTEM_PROMPT)
    else:
        content = message.get("content")
        parts = content if is_list(content) else [{"type": "text", "text": content or ""}]
        fields = {
            "id": line.get("uuid"),
            "conversation": line.get("sessionId"),
            "said_at": line.get("timestamp"),
            "role": message.get("role"),
            "content": [_typed(part) if message.get("role") == "user" else part for part in parts] or [""],
        }
        # A resumed session starts with a copy of the earlier one.
        yield from scope.said(item.where, fields, copied=True)


def _message(line: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """What the user types while the model is at work is logged as an attachment."""
    attached = line.get("attachment")
    if isinstance(attached, dict) and attached.get("type") == "queued_command":
        typed = attached.get("commandMode", "prompt") == "prompt"
        return attached | {"role": "user", "content": attached.get("prompt")} if typed else None
    message = line.get("message")
    return message if line.get("type") in ("user", "assistant") and isinstance(message, dict) else None


def _written_by_the_program(line: Mapping[str, Any], message: Mapping[str, Any]) -> bool:
    origin = line.get("origin") or message.get("origin")
    return (
        any(line.get(flag) or message.get(flag) for flag in _NOT_SAID_FLAGS)
        or message.get("model") == "<synthetic>"
        or (isinstance(origin, dict) and origin.get("kind", "human") != "human")
    )


def _typed(part: Any) -> Any:
    """A text part, with only what the user typed. A slash command counts if it has arguments."""
    if not (isinstance(part, dict) and isinstance(text := part.get("text"), str)):
        return part
    name, arguments = _COMMAND_NAME.search(text), _COMMAND_ARGUMENTS.search(text)
    command = f"{name[1]} {arguments[1]}" if name and arguments and arguments[1].strip() else ""
    return part | {"text": f"{command} {_INJECTED.sub('', text).strip()}".strip()}
