"""A message of a Slack export, which has a folder for each channel and a file for each day."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from memstream.core.errors import InvalidInput
from memstream.readers.entries import Found, Problem, Said, Skipped
from memstream.readers.json_values import JsonItem, read_document
from memstream.readers.layouts import SLACK_DAY
from memstream.readers.message_fields import NO_TEXT
from memstream.readers.scope import Scope
from memstream.readers.sources import SourceFile

# Every other subtype is a notice: someone joined, a topic was set, a message was deleted.
_SPOKEN_SUBTYPES = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_MAX_MEMBERS_BYTES = 200_000_000  # about 100,000 members
_TIMESTAMP = re.compile(r"\d{9,10}\.\d+")
_REFERENCE = re.compile(r"<((?:[@#!]|\w{1,20}:)[^<>|]+)(?:\|([^<>]*))?>")
_ESCAPE = re.compile("&(?:amp|lt|gt);")  # the only three that Slack writes


class _Person(NamedTuple):
    name: str | None = None
    zone: str | None = None
    is_bot: bool = False


def recognises(value: Mapping[str, Any]) -> bool:
    is_message = value.get("type") == "message" or "user_profile" in value
    return is_message and bool(_TIMESTAMP.fullmatch(str(value.get("ts"))))


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    message, people = item.value, _people(scope.source.members)
    if people is None:
        raise InvalidInput(
            f"the export's users.json is not Slack's list of members, or is over {_MAX_MEMBERS_BYTES:,} "
            "bytes: mend it, or remove it"
        )
    if message.get("subtype") not in _SPOKEN_SUBTYPES:
        yield Skipped("a service notice")
        return
    text = _REFERENCE.sub(lambda found: _as_shown(found[1], found[2], people), str(message.get("text") or ""))
    if not text.strip():
        yield Skipped(NO_TEXT)
        return
    person = people.get(str(message.get("user"))) or _person({"profile": message.get("user_profile")})
    bot = _person({"profile": message.get("bot_profile")}).name or message.get("username")
    path = PurePath(scope.source.identity)
    channel = path.parent.name if SLACK_DAY.fullmatch(path.name) else message.get("channel")
    fields = {
        "id": f"{channel}:{message['ts']}" if channel else None,
        "conversation": channel or None,
        "speaker": person.name or bot or message.get("user") or message.get("bot_id"),
        "role": "assistant" if person.is_bot or ("bot_id" in message and not person.name) else None,
        "text": _ESCAPE.sub(lambda found: html.unescape(found[0]), text),
        "said_at": _time(message["ts"], person.zone),
        # A thread stays in its channel, as its first message gets its `thread_ts` only when someone replies.
        "metadata": {"thread": message["thread_ts"]} if "thread_ts" in message else None,
    }
    yield Said(
        item.where, scope.shared | {name: value for name, value in fields.items() if value is not None}
    )


@lru_cache(maxsize=1)
def _people(members: SourceFile | None) -> dict[str, _Person] | None:
    """Read once for all the files of an export. None if the list cannot be read."""
    if members is None:
        return {}
    if members.size > _MAX_MEMBERS_BYTES:
        return None
    people = {}
    with members.open() as text:
        for item in read_document(text, members.name):
            if isinstance(item, Problem) or not isinstance(item.value, dict):
                return None
            people[str(item.value.get("id"))] = _person(item.value)
    return people


def _person(user: Mapping[str, Any]) -> _Person:
    known = {**user, **(user["profile"] if isinstance(user.get("profile"), dict) else {})}
    spellings = (known.get("real_name"), user.get("real_name"), known.get("display_name"), known.get("name"))
    is_bot = bool(user.get("is_bot")) or user.get("id") == "USLACKBOT"
    return _Person(next(filter(None, spellings), None), user.get("tz"), is_bot)


def _as_shown(target: str, label: str | None, people: Mapping[str, _Person]) -> str:
    """Mentions and links are written as <@U123>, <#C123|general>, <!here> and <https://…|label>."""
    if target.startswith("@"):
        return f"@{people.get(target[1:], _Person()).name or label or target[1:]}"
    if target.startswith("#"):
        return f"#{label or target[1:]}"
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    return f"{label} ({target})" if label and label not in target else label or target


def _time(timestamp: str, zone: str | None) -> object:
    """In the speaker's own offset where the export tells it: "yesterday" is the speaker's yesterday."""
    with suppress(TypeError, ValueError, KeyError, OSError):
        moment = datetime.fromtimestamp(float(timestamp), ZoneInfo(zone or ""))
        if offset := moment.utcoffset():
            return moment.replace(tzinfo=timezone(offset))
    return timestamp
