"""The usual names of a turn's fields and roles, in JSON keys and in table headers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.records import Role

# Where a record has several names for one field, the earlier name wins.
_FIELDS = {
    "text": "text content message body utterance msg messagetext messagecontent messagebody value parts",
    "id": "id turnid messageid msgid uuid",
    "conversation": "conversation conversationid sessionid session threadid thread chatid chat "
    "dialogueid dialogid convid channel",
    "speaker": "speaker speakername sender sendername author authorname from name username user who userid",
    "role": "role",
    "said_at": "saidat timestamp timestampms timestamputc datetime createdat createdon "
    "createtime createdtime sentat senton senttime postedat messagetime messagedate created sent ts when "
    "date time",
    "title": "title",
    "kind": "kind",
    "is_fact": "isfact",
    "metadata": "metadata",
    "revision": "revision",
    "expires_at": "expiresat",
    "tags": "tags",
    "space": "space",
}
_RANKED = {name: (rank, field) for field, names in _FIELDS.items() for rank, name in enumerate(names.split())}

_ROLE_NAMES: dict[Role, str] = {
    "user": "user human customer",
    "assistant": "assistant aiassistant ai bot chatbot gpt chatgpt llm model agent bard bing",
    "system": "system developer",
    "tool": "tool function functioncall observation",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
# Not "Bing", "Agent" or "Developer": a person may be called that.
_MACHINE_SPEAKERS = {"assistant", "aiassistant", "ai", "bot", "chatbot", "gpt", "chatgpt", "llm", "system"}
_PERSON_CALLED_AI = "Ai"


FIELDS = tuple(_FIELDS)


def plain(name: str) -> str:
    """`Sent At (UTC)`, `sent_at` and `sentAt` are one name."""
    return _plain(name[: limits.MAX_NAME_CHARS])  # so that the cache holds no long text


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=256)
def _match(names: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    known = (name for name in names if plain(name) in _RANKED)
    for name in sorted(known, key=lambda name: _RANKED[plain(name)]):
        found.setdefault(_RANKED[plain(name)][1], []).append(name)
    return found


def match(names: Iterable[object]) -> dict[str, list[str]]:
    """For each field, those of `names` that stand for it, best first."""
    return _match(tuple(name for name in names if isinstance(name, str)))


def renamed(record: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    """`columns` gives the user's own name for a field, which then stands in place of the usual names."""
    matched, own = match(record), {plain(name) for name in columns.values()}
    usual = {key for field in columns for key in matched.get(field, ())}
    kept = {key: value for key, value in record.items() if key not in usual and plain(key) not in own}
    for field, name in columns.items():
        kept.update((field, value) for key, value in record.items() if plain(key) == plain(name))
    return kept


def role_named(name: str) -> Role | None:
    return _ROLES.get(plain(name))


def role_of(role: object, speaker: object) -> Role | None:
    """The stated role, or else the one that a speaker such as `Assistant` implies."""
    if role is None:
        machine = (
            isinstance(speaker, str) and plain(speaker) in _MACHINE_SPEAKERS and speaker != _PERSON_CALLED_AI
        )
        return role_named(str(speaker)) if machine else None
    if known := role_named(str(role)):
        return known
    raise InvalidInput(f"role: {role!r:.40} is not user, assistant, system or tool: a name goes in `speaker`")
