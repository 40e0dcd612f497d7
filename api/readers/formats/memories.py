"""What the listings of other memory products share: each memory becomes a fact in its user's space."""

from collections.abc import Iterator, Mapping
from typing import Any

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.readers import names
from memstream.readers.entries import Found, Notice, Said
from memstream.readers.json_values import JsonItem
from memstream.readers.message_fields import bounded_id, has_data
from memstream.readers.scope import Scope

# Where a record has several, the narrowest owner comes first.
_OWNER_KEYS = ("userid", "useruuid", "bankid", "groupid", "graphid", "graphuuid", "agentid", "appid", "runid")


def by_plain_names(record: Mapping[str, Any]) -> dict[str, Any]:
    """Python's SDKs write `created_at`, and JavaScript's `createdAt`. Empty fields are dropped."""
    return {names.plain(key): value for key, value in record.items() if has_data(value)}


def owner_in(record: Mapping[str, Any]) -> object:
    known = by_plain_names(record)
    return next((known[key] for key in _OWNER_KEYS if key in known), None)


def as_fact(
    item: JsonItem,
    scope: Scope,
    *,
    text: object,
    memory_id: object,
    owner: object,
    conversation: object,
    said_at: object,
    metadata: object,
    more_metadata: Mapping[str, Any],
    speaker: object = None,
    expires_at: object = None,
    withdrawn: bool = False,
) -> Iterator[Found]:
    if not text:
        raise InvalidInput("is a memory with no text")
    if not isinstance(metadata, dict | None):
        raise InvalidInput("metadata: is not an object")
    own_space = (names.renamed(item.value, scope.columns) if scope.columns else item.value).get("space")
    fields = {
        "text": text,
        "id": None if memory_id is None else bounded_id(str(memory_id)),
        "space": own_space or scope.shared.get("space") or owner or scope.owner,
        "conversation": conversation,
        "speaker": speaker,
        "said_at": said_at,
        "expires_at": expires_at,
        "metadata": {key: value for key, value in more_metadata.items() if has_data(value)}
        | (metadata or {}),
        "is_fact": True,
    }
    if isinstance(text, str) and len(text) > limits.MAX_FACT_CHARS:
        fields |= {"is_fact": None, "kind": "document"}
        yield Notice(
            item.where, f"note: is over {limits.MAX_FACT_CHARS:,} characters, so it is kept as a document"
        )
    fields = {name: value for name, value in fields.items() if value is not None}
    yield Said(item.where, fields, withdrawn=withdrawn, ownerless="space" not in fields)
