"""Turns a call of a method into a call of the route of its name, whose body has the same arguments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, to_jsonable_python

from memstream.core.errors import InvalidInput
from memstream.core.fields import Moment, refusing
from memstream.core.ids import new_id
from memstream.core.inputs import NewTurn
from memstream.core.results import Receipt
from memstream.core.settings import Settings
from memstream.core.time import in_zone
from memstream.memory.link import seconds, shortened
from memstream.memory.server_link import ServerLink
from memstream.streams.events import TurnEvent

# Made twice, these might erase a newer write, store a second exchange, or settle the next doubt.
_NOT_REPEATABLE = {"forget", "correct", "chat", "reject_replacement"}
_SLOW = {"export", "add_fact", "flush", "wait", "forget", "correct", "retract", "pin", "unpin"}
_LISTS = {"turns": "turns", "profile": "profiles"}  # the field of the reply that holds the method's list
_MOMENTS = ("as_of", "now", "at", "said_at")
_MOMENT = TypeAdapter[datetime](Moment)
_BODY_BYTES = (
    4_000_000  # a quarter of a server's usual limit, since JSON in ASCII is up to three times longer
)


class Server:
    def __init__(self, settings: Settings) -> None:
        self.link = ServerLink(settings)
        self._settings = settings
        self._results: dict[str, TypeAdapter[Any]] = {}

    async def call(self, method: Any, arguments: dict[str, Any]) -> Any:
        name = method.__name__
        timeout = seconds(arguments.get("timeout"), self._usual_timeout(name))
        body = {
            field: self._sendable(field, value) for field, value in arguments.items() if value is not None
        }
        if "timeout" in method.__annotations__:
            body["timeout"] = timeout
        if name == "forget":
            body.setdefault("space", None)
        elif name == "add_fact":
            body.setdefault("turn_id", new_id())
        repeatable = name not in _NOT_REPEATABLE or body.get("dry_run") is True
        reply = await self.link.post(name, body, timeout, repeatable)
        if name not in self._results:
            self._results[name] = TypeAdapter(get_type_hints(method)["return"])
        return self._results[name].validate_python(reply[_LISTS[name]] if name in _LISTS else reply or None)

    async def add(
        self, space: str, events: Sequence[TurnEvent], tenant: str | None, timeout: float
    ) -> Receipt:
        """Each turn has its id already, so a part that is sent twice is stored once."""
        receipts = []
        for turns in _in_parts(events):
            body = {"space": space, "turns": turns, "verbatim": True, "tenant": tenant, "timeout": timeout}
            receipts.append(Receipt.model_validate(await self.link.post("add", body, timeout, True)))
        whole = {
            "offsets": {p: offset for one in receipts for p, offset in one.offsets.items()},
            "first_offsets": {
                p: offset for one in reversed(receipts) for p, offset in one.first_offsets.items()
            },
            "turn_ids": [turn_id for one in receipts for turn_id in one.turn_ids],
            "redacted": [turn_id for one in receipts for turn_id in one.redacted],
        }
        return receipts[0].model_copy(update=whole)

    def _usual_timeout(self, name: str) -> float:
        if name in ("ask", "chat"):
            return self._settings.ask_timeout
        slow = name in _SLOW or name.endswith("_replacement")
        return self._settings.write_timeout if slow else self._settings.recall_timeout

    def _sendable(self, field: str, value: Any) -> Any:
        if field in _MOMENTS and "timezone" in self._settings.model_fields_set:
            with refusing(field):
                value = in_zone(_MOMENT.validate_python(value), self._settings.timezone)
        if isinstance(value, str):  # as it is, for the server to refuse half of a surrogate pair by name
            return value
        try:
            return to_jsonable_python(
                shortened(value) if isinstance(value, Receipt) else value, fallback=_plain
            )
        except (PydanticSerializationError, ValueError) as error:
            raise InvalidInput(f"{field}: cannot be sent as JSON: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise ValueError(f"it holds a {type(value).__name__}")


def _in_parts(events: Sequence[TurnEvent]) -> Iterator[list[dict[str, Any]]]:
    """A turn that came with no date is sent with none, so that an edit keeps the old one."""
    part: list[dict[str, Any]] = []
    size = 0
    for event in events:
        if size > _BODY_BYTES:
            yield part
            part, size = [], 0
        fields = NewTurn.model_fields.keys() - ({"said_at"} if event.undated else set())
        part.append(event.model_dump(mode="json", include=fields, exclude_none=True))
        size += len(event.encode())
    yield part
