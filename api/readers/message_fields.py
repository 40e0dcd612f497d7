"""One message, in the shape of any model's API or chat framework, under the native field names."""

import re
from collections.abc import Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.fields import Metadata
from memstream.core.ids import digest
from memstream.readers import names
from memstream.readers.parts import THINKING, TOOL_CALL, Parts, ToolUse, is_list, result_text, sorted_parts

SYSTEM_PROMPT = "a system prompt"
TOOL_RESULT = "a tool result, kept only with the keep_tools option"
NO_TEXT = "a message with no text"

_TIME_OF_DAY = re.compile(r"\D{0,4}\d{1,2}[:.h]\d\d")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_CALL_KEYS = ("tool_calls", "function_call", "toolInvocations")
_UNSPOKEN_KEYS = ("refusal", "audio")
_BOOKKEEPING_KEYS = ("type", "tool_call_id", *_CALL_KEYS)
# Items of OpenAI's Responses API. New kinds keep coming, and are named like the old.
_RESPONSES_ITEMS = re.compile(r"\w+_(call|output|result)|mcp_\w+|item_reference|compaction")
_RESPONSES_ITEMS_WITH_TEXT = ("function_call", "function_call_output", "web_search_call", "file_search_call")
_INHERITED_BY_RESULTS = ("conversation", "said_at", "metadata", "revision", "expires_at", "space")
_METADATA: TypeAdapter[Any] = TypeAdapter(Metadata)
_CALLS_REMEMBERED = 1_000


class NotAMessage(InvalidInput):
    """It has nothing that could be a message's text. A file of only these is in some other format."""


@dataclass(slots=True)
class MessageFields:
    """The turns of one message, not yet validated, and what it holds beside them."""

    turns: list[dict[str, Any]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    unread: list[Any] = field(default_factory=list)  # keys that carry data and stand for no field


class MessageReader:
    """Reads messages in their order, so that a tool's result gets the name that its call gave."""

    def __init__(self, *, keep_tools: bool) -> None:
        self._keep_tools = keep_tools
        self._tool_names: dict[str | None, str] = {}

    def read(self, item: object) -> MessageFields:
        if isinstance(item, str):
            return MessageFields([{"text": item}])
        message = _unwrapped(item)
        kind, text_keys = str(message.get("type")), names.match(message).get("text", [])
        if kind == "reasoning":
            return MessageFields(left_out=[THINKING])
        fields, unread = _renamed(message)
        found, parts = MessageFields(), Parts()
        if kind in _RESPONSES_ITEMS_WITH_TEXT or (not text_keys and _RESPONSES_ITEMS.fullmatch(kind)):
            parts, unread = _responses_item(kind, message), []
        elif (role := names.role_of(fields.pop("role", None), fields.get("speaker"))) == "system":
            return MessageFields(left_out=[SYSTEM_PROMPT])
        elif role == "tool":
            parts = _tool_message(message, text_keys)
        else:
            parts, text, unread_texts = _content(message, text_keys)
            unread += unread_texts
            if has_data(text) and (not isinstance(text, str) or text.strip()):
                found.turns.append(fields | {"text": text} | ({"role": role} if role else {}))
            else:
                _check_that_it_may_be_silent(message, text_keys, role)
        found.left_out = parts.left_out + [TOOL_CALL] * bool(parts.calls)
        self._add_results(parts, fields, found)
        if found.turns:
            found.unread = unread
        found.left_out = list(dict.fromkeys(found.left_out)) or [NO_TEXT] * (not found.turns)
        return found

    def _add_results(self, parts: Parts, fields: dict[str, Any], found: MessageFields) -> None:
        """Results come before the message's own words, which may speak of them."""
        if not self._keep_tools:
            found.left_out += [TOOL_RESULT] * bool(parts.results)
            return
        if len(self._tool_names) > _CALLS_REMEMBERED:
            self._tool_names.clear()
        self._tool_names |= {call.call_id: call.name for call in parts.calls if call.call_id and call.name}
        results = []
        for number, use in enumerate(parts.results, 1):
            if not (text := _storable(result_text(use.result, found.left_out), found.left_out)):
                continue
            turn = {name: fields[name] for name in _INHERITED_BY_RESULTS if name in fields}
            if name := (use.name or self._tool_names.get(use.call_id, "")).strip():
                turn["speaker"] = name[: limits.MAX_NAME_CHARS]
            if "id" in fields:
                is_whole_message = len(parts.results) == 1 and not (found.turns or parts.calls)
                turn["id"] = fields["id"] if is_whole_message else bounded_id(f"{fields['id']}#tool{number}")
            results.append(turn | {"role": "tool", "text": text})
        found.turns[:0] = results


def has_data(value: object) -> bool:
    return not (value is None or value is False or (isinstance(value, Sized) and not len(value)))


def bounded_id(wanted: str) -> str:
    return wanted if len(wanted) <= limits.MAX_NAME_CHARS else digest(wanted)


def whole_characters(value: Any, depth: int = 0) -> Any:
    """JavaScript cuts an emoji in half when it cuts a string. A half cannot be stored: it becomes U+FFFD."""
    if isinstance(value, str):
        return value if value.isascii() else _HALF_A_CHARACTER.sub("\ufffd", value)
    if isinstance(value, dict) and depth <= limits.MAX_METADATA_DEPTH:
        return {whole_characters(key): whole_characters(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list) and depth <= limits.MAX_METADATA_DEPTH:
        return [whole_characters(inner, depth + 1) for inner in value]
    return value


def _unwrapped(item: object) -> Mapping[str, Any]:
    """LangChain's `messages_to_dict` and `dumpd` put a message's fields one level down."""
    if isinstance(item, BaseModel):
        item = item.model_dump()
    if not isinstance(item, Mapping):
        raise NotAMessage(f"expected text or an object with `text` or `content`, got {type(item).__name__}")
    if "text" not in names.match(item) and "role" not in item:
        if isinstance(data := item.get("data"), Mapping) and "type" in item:
            return {key: value for key, value in item.items() if key != "data"} | dict(data)
        if isinstance(data := item.get("kwargs"), Mapping) and is_list(path := item.get("id")) and path:
            return {"type": re.sub("Message(Chunk)?$", "", str(path[-1]))} | dict(data)
    return item


def _renamed(message: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """Every field but the text, and the keys whose data no field took."""
    matched = names.match(message)
    fields: dict[str, Any] = {}
    taken = {*_BOOKKEEPING_KEYS, *matched.get("text", ())}
    for name, keys in matched.items():
        given = [key for key in keys if name != "text" and message[key] is not None and message[key] != ""]
        if given:
            fields[name] = message[given[0]]
            taken.update(key for key in given if message[key] == fields[name])
    clock = {names.plain(key): key for key in matched.get("said_at", ())}
    day, hour = (message.get(clock.get(name, "")) for name in ("date", "time"))
    if day and fields.get("said_at") == day and _TIME_OF_DAY.match(str(hour)):
        fields["said_at"] = f"{day} {hour}"
        taken.add(clock["time"])
    if isinstance(author := fields.get("speaker"), Mapping):
        fields["speaker"] = author.get("name") or author.get("username") or author.get("id")
    if "value" in message and names.role_named(str(message.get("from"))):  # ShareGPT
        fields.setdefault("role", fields.pop("speaker"))
    if names.role_named(kind := str(message.get("type")).removesuffix("MessageChunk")):  # LangChain
        fields.setdefault("role", kind)
    if has_data(tags := fields.pop("tags", None)) and not _put_in_metadata(tags, fields):
        taken -= set(matched["tags"])
    return fields, [key for key, value in message.items() if key not in taken and has_data(value)]


def _put_in_metadata(tags: object, fields: dict[str, Any]) -> bool:
    """False if they do not fit, or if the metadata has other tags."""
    if isinstance(tags, set | frozenset | tuple):
        tags = list(tags) if isinstance(tags, tuple) else sorted(tags, key=str)
    metadata = fields.get("metadata", {})
    if not isinstance(metadata, Mapping) or metadata.get("tags", tags) != tags:
        return False
    try:
        fields["metadata"] = _METADATA.validate_python({**metadata, "tags": tags})
    except ValidationError:
        return False
    return True


def _responses_item(kind: str, item: Mapping[str, Any]) -> Parts:
    parts = Parts()
    if kind.endswith(("_output", "_result")):
        parts.results.append(ToolUse.of(item))
    elif kind.endswith("_call") and not kind.startswith("image"):  # that one's result is a picture
        parts.add_call(item, kind.removesuffix("_call"))
    else:
        parts.left_out.append(f"an item that nobody said ({kind:.40})")
    return parts


def _tool_message(message: Mapping[str, Any], text_keys: list[str]) -> Parts:
    """Its content is the result, or parts that each hold one."""
    content = next((message[key] for key in text_keys if has_data(message[key])), None)
    if is_list(content):
        with suppress(InvalidInput):
            if (parts := sorted_parts(content)).results:
                return parts
    use = ToolUse.of(message)
    return Parts(results=[use._replace(result=use.result if content is None else content)])


def _content(message: Mapping[str, Any], text_keys: list[str]) -> tuple[Parts, object, list[str]]:
    """The parts, the text, and the keys that hold other text. Vercel has `content` and `parts` together."""
    parts, text, unread = Parts(), None, []
    for key in (key for key in text_keys if message[key] is not None):
        value = message[key]
        if is_list(value):
            try:
                parts = sorted_parts(value)
            except InvalidInput:
                if text is None:
                    raise
                unread.append(key)
                continue
            value = parts.text
        if text is None or (text == "" and isinstance(value, str)):
            text = value
        elif has_data(value) and str(value).split() != str(text).split():
            unread.append(key)
    for key in () if parts.calls else _CALL_KEYS:
        for call in message[key] if is_list(message.get(key)) else [message.get(key)]:
            if call:
                parts.add_call(call if isinstance(call, Mapping) else {})
    return parts, text, unread


def _check_that_it_may_be_silent(message: Mapping[str, Any], text_keys: list[str], role: object) -> None:
    """A message may hold only pictures or calls. Any other without text is a mistake."""
    if (
        any(is_list(message[key]) and message[key] for key in text_keys)
        or any(message.get(key) for key in (*_CALL_KEYS, *_UNSPOKEN_KEYS))
        or (role == "assistant" and ("content" in message or "parts" in message))
    ):
        return
    if any(message[key] is not None for key in text_keys):
        raise InvalidInput("text: is empty")
    refusal = InvalidInput if text_keys else NotAMessage
    raise refusal("text: is missing: give `text` or `content`")


def _storable(result: str, left_out: list[str]) -> str:
    """The caller did not write a tool's result, so it is made to fit and not refused."""
    encoded: bytes = whole_characters(result).replace("\0", "\ufffd").strip().encode()
    if len(encoded) > limits.MAX_TEXT_BYTES:
        left_out.append(f"the end of a tool result, past the limit of {limits.MAX_TEXT_BYTES:,} bytes")
    return encoded[: limits.MAX_TEXT_BYTES].decode(errors="ignore")
