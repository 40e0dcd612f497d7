"""Reads a record of the turns topic: a turn with its identity settled, a command, or a refusal."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import get_args

from pydantic_core import from_json

from memstream.agents.salience.admission import Arrival
from memstream.agents.salience.intake import Address
from memstream.agents.text.redaction import redacted
from memstream.core.errors import InvalidInput, MemstreamError
from memstream.core.ids import DEFAULT_CONVERSATION, DEFAULT_TENANT, digest, space_key
from memstream.core.limits import MAX_NAME_CHARS
from memstream.core.settings import Settings
from memstream.core.time import in_zone
from memstream.storage import tombstones
from memstream.storage.dead_letters import Refused
from memstream.streams.backlog import BATCH_WEIGHT, Claim
from memstream.streams.events import (
    DeadLetter,
    Flush,
    Forget,
    Steer,
    SteerType,
    TurnEvent,
    decode_turns_record,
)
from memstream.streams.log import Record
from memstream.streams.outages import cause_of

logger = logging.getLogger(__name__)

_LETTER_BYTES = 150_000  # escaped for JSON it may grow sixfold, and must still fit in a message
_NAME_CHARS = MAX_NAME_CHARS + 1  # a longer name is refused anyway, and must not fill a cache
_COMMANDS = {"flush", "forget", *get_args(SteerType)}
_LEAST_WEIGHT = 256
_COMMAND_WEIGHT = BATCH_WEIGHT // 8


@dataclass(frozen=True, slots=True)
class SentTurn:
    address: Address
    arrival: Arrival
    record: Record


@dataclass(frozen=True, slots=True)
class SentCommand:
    event: Flush | Forget | Steer
    record: Record


def claim_of(record: Record) -> Claim:
    """Whose record it is, as far as that can be read. Its Kafka key may be anything, so the value decides."""
    names = names_in(record.value)
    kind = names.get("type", "turn")
    is_command = kind in _COMMANDS
    space = names.get("space", "") if is_command else _space_of(record, names)
    tenant, key = _digests(names.get("tenant", DEFAULT_TENANT)[:_NAME_CHARS], space[:_NAME_CHARS])
    if not is_command:
        return Claim(tenant, key, max(_LEAST_WEIGHT, len(record.value)), is_turn=True)
    if not space:
        return Claim(tenant, key, BATCH_WEIGHT, is_command=True)
    if kind == "flush":
        return Claim(tenant, key, _LEAST_WEIGHT)
    return Claim(tenant, key, _COMMAND_WEIGHT, is_command=True)


@lru_cache(1024)
def _digests(tenant: str, space: str) -> tuple[str, str]:
    return digest(tenant), space and space_key(tenant, space)


def _space_of(record: Record, names: dict[str, str]) -> str:
    return names.get("space") or (record.key or b"").decode(errors="replace")


def read(record: Record, log: str, settings: Settings) -> SentTurn | SentCommand | Refused:
    try:
        event = decode_turns_record(record.value)
        event.check_tenant(settings.require_tenant)
        if settings.redact_secrets:  # a foreign producer's secrets are in the log, and go no further
            event = redacted(event)
        if isinstance(event, TurnEvent):
            return SentTurn((event.tenant, event.space), _arrival(event, record, log, settings), record)
        return SentCommand(event, record)
    except InvalidInput as error:
        return refuse(record, log, error)
    except Exception as error:  # reading needs no store, so this can only be the record's own fault
        logger.exception("could not read a record")
        return refuse(record, log, MemstreamError(f"reading it failed with {cause_of(error)}"))


def _arrival(event: TurnEvent, record: Record, log: str, settings: Settings) -> Arrival:
    if event.said_at:
        said_at = in_zone(event.said_at, settings.timezone)
        made_id = event.id or digest(event.conversation, event.speaker, said_at.timestamp(), event.text)
    else:
        said_at = datetime.fromtimestamp(record.timestamp, settings.timezone)
        made_id = event.id or digest(log, record.partition, record.offset)
    return Arrival(
        turn=event,
        id=made_id,
        said_at=datetime.fromisoformat(said_at.isoformat()),  # a fixed offset, as the store gives back
        dated=event.said_at is not None and not event.undated,
        erase_at=in_zone(event.expires_at, settings.timezone).timestamp() if event.expires_at else None,
        log=log,
        partition=record.partition,
        offset=record.offset,
        published_at=record.timestamp,
    )


def refuse(record: Record, log: str, error: MemstreamError) -> Refused:
    """Notes whose record it is, as far as that can be read, so that an erasure finds it."""
    names = names_in(record.value)
    tenant = names.get("tenant", DEFAULT_TENANT)
    space = _space_of(record, names)
    return Refused(
        log=log,
        partition=record.partition,
        offset=record.offset,
        code=error.code,
        cause=str(error).replace("\0", ""),
        key=record.key,
        value=record.value,
        tenant=digest(tenant),
        space=space_key(tenant, space) if space else None,
        turn_id=tombstones.selector("turn", names["id"]) if "id" in names else None,
        conversation=tombstones.selector("conversation", names.get("conversation", DEFAULT_CONVERSATION)),
    )


def names_in(value: bytes) -> dict[str, str]:
    try:
        fields = from_json(value.decode(errors="replace"), allow_partial=True)
    except ValueError:
        return {}
    pairs = fields.items() if isinstance(fields, dict) else ()
    return {name: str(given) for name, given in pairs if isinstance(given, str | int)}


def dead_letter(refused: Refused) -> DeadLetter:
    return DeadLetter(
        topic=refused.log,
        partition=refused.partition,
        offset=refused.offset,
        code=refused.code,
        cause=refused.cause,
        value=refused.value[:_LETTER_BYTES].decode(errors="replace"),
        truncated=len(refused.value) > _LETTER_BYTES,
        at=datetime.fromtimestamp(refused.at, UTC),
    )
