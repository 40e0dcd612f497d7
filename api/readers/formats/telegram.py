"""The `result.json` of Telegram Desktop: one chat, or a whole account."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from itertools import islice
from typing import Any

from memstream.readers.entries import Found, Problem, Said, Skipped
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import NO_TEXT
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope

_ACCOUNT_LISTS = ("chats", "left_chats")
_OWN_KEYS = {"date_unixtime", "text_entities", "from_id", "actor_id", "actor"}
_ZONE_STEP = timedelta(minutes=15)


def recognises(value: Mapping[str, Any]) -> bool:
    if _chat_lists(value) or _is_message(value):
        return True
    return is_list(messages := value.get("messages")) and any(map(_is_message, islice(messages, 5)))


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    if _is_message(item.value):
        yield _message(item, {}, scope)
        return
    lists = _chat_lists(item.value)
    for chat in (chat for chats in lists for chat in item.items_of(chats)) if lists else [item]:
        if not (isinstance(chat.value, dict) and is_list(messages := chat.value.get("messages", []))):
            yield Problem(chat.where, "Telegram chat: expected an object with a list of `messages`")
            continue
        yield from (_message(message, chat.value, scope) for message in chat.items_of(messages))


def _chat_lists(value: Mapping[str, Any]) -> list[Any]:
    sections = (value.get(key) for key in _ACCOUNT_LISTS)
    return [
        section["list"] for section in sections if isinstance(section, dict) and is_list(section.get("list"))
    ]


def _is_message(value: object) -> bool:
    if not (isinstance(value, dict) and value.get("type") in ("message", "service") and "date" in value):
        return False
    return bool(value.keys() & _OWN_KEYS) or ("from" in value and is_list(value.get("text")))


def _message(item: JsonItem, chat: Mapping[str, Any], scope: Scope) -> Found:
    message = item.value
    if not isinstance(message, dict):
        return Problem(item.where, f"Telegram message: expected an object, got {message!r:.40}")
    if message.get("type") == "service" or chat.get("type") == "verification_codes":
        return Skipped("a service notice")
    # Formatted text is a list of runs, which were typed with nothing between them.
    runs = message["text"] if is_list(message.get("text")) else [message.get("text")]
    text = "".join(str((run.get("text") if isinstance(run, dict) else run) or "") for run in runs)
    if not text.strip():
        return Skipped(NO_TEXT)
    sender = message.get("from") or message.get("from_id")  # a deleted account has no name
    fields = {"text": text, "speaker": sender, "said_at": _time(message), "conversation": chat.get("id")}
    metadata = {"chat": chat["name"]} if chat.get("name") else {}
    if "id" in chat and "id" in message:
        fields["id"] = f"{chat['id']}:{message['id']}"  # each group numbers its messages from 1
    if "forwarded_from" in message:  # these are not the sender's own words
        fields["speaker"], metadata["forwarded_by"] = message["forwarded_from"] or "someone else", sender
    elif chat.get("type") == "bot_chat" and message.get("from_id") in (
        chat.get("id"),
        f"user{chat.get('id')}",
    ):
        fields["role"] = "assistant"
    fields["metadata"] = metadata or None
    return Said(
        item.where, scope.shared | {name: value for name, value in fields.items() if value is not None}
    )


def _time(message: Mapping[str, Any]) -> object:
    """`date` is the exporter's local time with no offset. Beside the exact time, it gives that offset."""
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        exact = datetime.fromtimestamp(int(message["date_unixtime"]), UTC)
        offset = datetime.fromisoformat(message["date"]).replace(tzinfo=UTC) - exact
        if abs(offset) <= timedelta(hours=14) and not offset % _ZONE_STEP:
            return exact.astimezone(timezone(offset))
    return message.get("date_unixtime") or message.get("date")
