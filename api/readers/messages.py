"""What callers give to `add`, as turns. Every client loads this module, so it imports no file format."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from memstream.agents.text.secrets import secret_spans
from memstream.core import limits
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.fields import refusing
from memstream.core.inputs import NewTurn
from memstream.core.results import LeftOut
from memstream.readers import names
from memstream.readers.message_fields import SYSTEM_PROMPT, MessageReader, has_data

Message = str | Mapping[str, Any] | BaseModel
"""Text, a mapping, a `NewTurn`, or a message object of a model's SDK or of LangChain."""

Messages = Message | Iterable[Message]

_PROMPT_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_MAX_LEFT_OUT = 100  # a receipt travels with every query that waits for it
_FIELDS_NAMED = 8


def to_turns(items: Messages, *, keep_tools: bool = False) -> tuple[list[NewTurn], list[LeftOut]]:
    """The turns among `items`, and all that is not kept. Item 0 is what stands beside a list of messages."""
    messages, reasons = _listed(items)
    left_out = [LeftOut(item=0, reason=reason) for reason in reasons]
    reader, turns, unlisted = MessageReader(keep_tools=keep_tools), [], 0
    for position, item in enumerate(messages, 1):
        reasons = []
        try:
            if isinstance(item, NewTurn):
                turns.append(item)
            else:
                found = reader.read(item)
                turns += map(turn_of, found.turns)
                # In a file a record may name its space. Here the call does.
                unread = found.unread + ["space"] * any("space" in fields for fields in found.turns)
                reasons = [*found.left_out, *_unread(unread)]
        except InvalidInput as error:
            raise type(error)(f"item {position}: {error}") from None
        if max(position, len(turns)) > limits.MAX_BATCH_TURNS:
            raise LimitExceeded(f"over the limit of {limits.MAX_BATCH_TURNS:,} turns in one call: split it")
        for reason in reasons:
            if len(left_out) < _MAX_LEFT_OUT:
                left_out.append(LeftOut(item=position, reason=reason))
            else:
                unlisted += 1
    if unlisted:
        last = left_out.pop()
        left_out.append(LeftOut(item=last.item, reason=f"{unlisted + 1:,} more things, from this item on"))
    return turns, left_out


def _listed(items: Messages) -> tuple[Iterable[object], list[str]]:
    """The messages, and what a request's body holds beside them."""
    if isinstance(items, Mapping):
        key = "messages" if "messages" in items or "text" in names.match(items) else "contents"
        if isinstance(items.get(key), list) and (key == "messages" or not items.keys() & {"role", "type"}):
            beside = [name for name, value in items.items() if name != key and has_data(value)]
            unread = [name for name in beside if name not in _PROMPT_KEYS]
            return items[key], [SYSTEM_PROMPT] * (len(unread) < len(beside)) + _unread(unread)
    if isinstance(items, str | bytes | Mapping | BaseModel) or not isinstance(items, Iterable):
        return [items], []
    return items, []


def _unread(keys: list[Any]) -> list[str]:
    if not keys:
        return []
    named = ", ".join(f"{key!r:.40}" for key in keys[:_FIELDS_NAMED])
    more = f" and {len(keys) - _FIELDS_NAMED:,} more" if len(keys) > _FIELDS_NAMED else ""
    return [f"the field{'s' * (len(keys) > 1)} {named}{more}: data of your own goes in a turn's `metadata`"]


def turn_of(fields: Mapping[str, Any]) -> NewTurn:
    with refusing():
        return NewTurn.model_validate(fields)


def to_fact(fields: Mapping[str, Any]) -> NewTurn:
    """A secret would give no fact, so one that can be told by its shape is not even sent."""
    turn = turn_of({**fields, "is_fact": True})
    if secret_spans(turn.text):
        raise InvalidInput(
            "text: seems to hold a password, a key or a card number, and no fact may: leave that out"
        )
    return turn
