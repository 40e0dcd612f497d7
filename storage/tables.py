"""The record store's tables. A change here needs a migration: a test compares the two."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, Text

from memstream.core.records import Anchors, Borrowed, Change, Draft, Span
from memstream.core.time import Interval
from memstream.storage.columns import JsonText, MomentText

metadata = sa.MetaData()

_STRINGS = JsonText(tuple[str, ...])
_INTERVAL = JsonText(Interval)
_ANCHORS = JsonText(Anchors)
_OFFSETS = JsonText(dict[int, int])
_COUNTS = JsonText(dict[str, int])


def _table(
    name: str,
    key: dict[str, Any],
    required: dict[str, Any] | None = None,
    optional: dict[str, Any] | None = None,
    indexes: tuple[str, ...] = (),
    sparse_indexes: tuple[str, ...] = (),
) -> sa.Table:
    """A sparse index leaves out the rows in which its last column is null, as it is in most."""

    def index(columns: str, only: sa.ColumnElement[bool] | None = None) -> sa.Index:
        return _index(f"{name}_by_{columns.replace(' ', '_')}", *columns.split(), only=only)

    return sa.Table(
        name,
        metadata,
        *(sa.Column(column, kind, primary_key=True, autoincrement=False) for column, kind in key.items()),
        *(sa.Column(column, kind, nullable=False) for column, kind in (required or {}).items()),
        *(sa.Column(column, kind) for column, kind in (optional or {}).items()),
        *map(index, indexes),
        *(index(columns, sa.column(columns.split()[-1]).is_not(None)) for columns in sparse_indexes),
    )


def _index(name: str, *columns: Any, only: sa.ColumnElement[bool] | None) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=only, postgresql_where=only)


_ITEM = {"space": Text, "id": Text}
TALLIED = ("turns", "episodes", "pending_episodes", "facts", "scenes", "blocks")
"""The fields of `Status` that every write keeps up. Only current facts count."""
_TALLY = dict.fromkeys(TALLIED, BigInteger) | {"counters": _COUNTS}

# fmt: off
spaces = _table(
    "spaces",
    {"key": Text},
    {"seq": BigInteger, "cut_seq": BigInteger, "version": BigInteger, "published_version": BigInteger,
     "journal_floor": BigInteger, "purges": BigInteger, "purged": BigInteger, "passages": BigInteger,
     "indexed": Boolean, **_TALLY},
    {"tenant": Text, "name": Text, "last_undated": Double, "last_said": Double, "cut_at": Double},
    indexes=("tenant name", "cut_at", "indexed"),
    sparse_indexes=("tenant cut_at",),
)
# Each of these indexes holds only the few spaces that meet its condition, so a sweep reads no others.
UNPUBLISHED = spaces.c.published_version < spaces.c.version
UNPURGED = spaces.c.purged < spaces.c.purges
_index("spaces_unpublished", spaces.c.key, only=UNPUBLISHED)
_index("spaces_unpurged", spaces.c.key, only=UNPURGED)
tallies = _table("tallies", {"tenant": Text, "id": Text}, _TALLY)  # `tenant` is a digest
turns = _table(
    "turns",
    _ITEM,
    {"sort_key": Text, "text": Text, "said_at": MomentText, "conversation": Text, "role": Text, "kind": Text,
     "metadata": JsonText(dict[str, Any]), "revision": BigInteger, "seq": BigInteger, "position": BigInteger,
     "salience": Double, "reasons": _STRINGS, "published_at": Double, "arrived_at": Double, "log": Text,
     "log_partition": Integer, "log_offset": BigInteger, "is_fact": Boolean},
    {"speaker": Text, "title": Text, "episode_id": Text, "erase_at": Double},
    indexes=("space seq", "space position", "space sort_key", "space arrived_at"),
    sparse_indexes=("erase_at",),
)
revisions = _table(
    "revisions",
    _ITEM,
    {"turn_id": Text, "revision": BigInteger, "text": Text, "replaced_at": Double, "log": Text,
     "log_partition": Integer, "log_offset": BigInteger},
    indexes=("space turn_id",),
)
episodes = _table(
    "episodes",
    _ITEM,
    {"sort_key": Text, "conversation": Text, "session_id": Text, "turn_ids": _STRINGS, "said": _INTERVAL,
     "first_seq": BigInteger, "state": Text, "revision": Integer, "narrative": Text, "anchors": _ANCHORS,
     "method": Text, "attempts": Integer, "borrowed": JsonText(tuple[Borrowed, ...])},
    {"cut_reason": Text, "event_time": _INTERVAL, "draft": JsonText(Draft), "scene_id": Text, "failure": Text,
     "due_at": Double},
    indexes=("state space first_seq", "space session_id", "space scene_id"),
    sparse_indexes=("due_at", "failure"),
)
facts = _table(
    "facts",
    _ITEM,
    {"sort_key": Text, "text": Text, "subject": Text, "turn_ids": _STRINGS, "lineage": _STRINGS,
     "said_at": MomentText, "event_time": _INTERVAL, "slot": Text, "value": Text, "negated": Boolean,
     "kind": Text, "origin": Text, "anchors": _ANCHORS, "salience": Double, "status": Text,
     "pruned": Boolean, "signature": Text, "signature_version": Integer, "rejected_ends": _STRINGS},
    {"attribute": Text, "expires_at": MomentText, "episode_id": Text, "superseded_by": Text,
     "valid_until": MomentText, "repeats": Text, "steered_at": MomentText, "prune_at": Double,
     "span": JsonText(tuple[int, int]), "position": BigInteger, "counts_from": MomentText, "ended_by": Text,
     "doubted_by": Text, "pinned_at": MomentText, "confirmed_end": Text},
    indexes=("space slot", "space episode_id", "space sort_key", "space signature_version subject"),
    sparse_indexes=("prune_at", "space ended_by", "space doubted_by"),
)
edits = _table(
    "edits",
    _ITEM,
    {"fact_id": Text, "operation": Text, "reason": Text, "lineage": _STRINGS, "at": Double},
    {"cause_id": Text},
    indexes=("space fact_id",),
    sparse_indexes=("space cause_id",),
)
scenes = _table(
    "scenes",
    _ITEM,
    {"sort_key": Text, "size": Integer, "said": _INTERVAL, "summary": Text, "topics": _COUNTS,
     "participants": _STRINGS, "weight": Double, "last_seq": BigInteger},
    indexes=("space last_seq",),
)
blocks = _table(
    "blocks",
    _ITEM,
    {"number": Integer, "spans": JsonText(tuple[Span, ...]), "tokens": Integer, "sealed": Boolean,
     "summary": Text},
    indexes=("space number",),
)
# Which turns each fact, edit and block was made from.
lineage = _table(
    "lineage",
    {"space": Text, "kind": Text, "turn_id": Text, "item_id": Text},
    indexes=("space kind item_id",),
)
# A row with no vector is a removal that Milvus has yet to see.
vectors = _table(
    "vectors",
    {"space": Text, "kind": Text, "item_id": Text, "generation": Integer, "start": Integer},
    {"end": Integer, "stamp": BigInteger, "pending": Boolean},
    {"vector": LargeBinary},
)
_index("vectors_by_pending_space", vectors.c.pending, vectors.c.space, only=vectors.c.pending == sa.true())
journal = _table(
    "journal",
    {"space": Text, "version": BigInteger},
    {"changes": JsonText(tuple[Change, ...]), "at": Double},
)
# `scope` is a space's key or a tenant's digest, and `selector` is a digest too: a tombstone holds no text.
tombstones = _table(
    "tombstones", {"scope": Text, "selector": Text, "command_id": Text}, {"log": Text, "ends": _OFFSETS}
)
commands = _table(
    "commands",
    {"id": Text},
    {"kind": Text, "tenant": Text, "log": Text, "ends": _OFFSETS, "state": Text, "seq": BigInteger,
     "outcome": JsonText(dict[str, Any]), "at": Double},
    {"space": Text},
    indexes=("state space",),
)
watermarks = _table(
    "watermarks",
    {"log": Text, "partition": Integer},
    {"next_offset": BigInteger},
    {"read_to": BigInteger, "reader": Text},
)
# The spaces that have unfinished records between a watermark and its `read_to`. `tenant` is a digest.
backlog = _table(
    "backlog",
    {"log": Text, "tenant": Text, "space": Text, "partition": Integer},
    {"first_offset": BigInteger, "turns": BigInteger, "size": BigInteger},
)
parked = _table(
    "parked", {"space": Text, "work": Text}, {"cause": Text, "attempts": Integer, "until": Double}
)
dead_letters = _table(
    "dead_letters",
    {"log": Text, "partition": Integer, "offset": BigInteger},
    {"code": Text, "cause": Text, "value": LargeBinary, "at": Double},
    {"key": LargeBinary, "tenant": Text, "space": Text, "turn_id": Text, "conversation": Text},
    indexes=("space",),
)
outages = _table("outages", {"stage": Text}, {"cause": Text})
generations = _table("generations", {"number": Integer}, {"embedder": Text, "live": Boolean})
# fmt: on
