"""`MemstreamStore`: a LangGraph store whose items are the documents of one space."""

import asyncio
import json
import operator
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from memstream.core import limits
from memstream.core.errors import InvalidInput, require_extra
from memstream.core.fields import Metadata
from memstream.core.ids import digest
from memstream.core.inputs import NewTurn
from memstream.core.results import TurnInfo
from memstream.core.time import utc_now
from memstream.integrations.bridge import Bridge
from memstream.integrations.exchange import Options
from memstream.memory import AsyncMemory, Memory
from memstream.readers.messages import turn_of

require_extra("langgraph", "memstream.integrations.langgraph")

from langgraph.store.base import (  # noqa: E402
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

__all__ = ["MemstreamStore"]

Namespace = tuple[str, ...]

_NOT_INDEXED = "(not indexed)"
_METADATA: TypeAdapter[dict[str, Any]] = TypeAdapter(Metadata)
_FEWEST_RANKED = 100  # so that the first pages of a search are cut from the same ranking
_NEVER = datetime(8999, 1, 1, tzinfo=UTC)
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class MemstreamStore(BaseStore):
    """A write returns once it can be read and searched, and a delete once the item is erased.

    `index` names the fields that a query searches, for a `put` that names none. Unset, all of them.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        space: str = "langgraph",
        *,
        index: Sequence[str] | None = None,
        tenant: str | None = None,
    ) -> None:
        if isinstance(index, str | Mapping):
            raise InvalidInput("index: must be a list of fields, as in ['text']: no embedder is needed")
        self._bridge = Bridge(memory)
        self._memory = self._bridge.memory
        self._space = Options.checked(space=space, tenant=tenant).space
        self._index = index
        self._tenant = tenant

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._bridge.start(partial(self._run, list(ops)), caller_blocks=True).result()

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        work = self._bridge.start(partial(self._run, list(ops)), caller_blocks=False)
        return await asyncio.wrap_future(work)

    async def _run(self, ops: list[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads come before writes, and a key's last write wins."""
        results = [None if isinstance(op, PutOp) else await self._read(op) for op in ops]
        if writes := {_id_of(op): op for op in ops if isinstance(op, PutOp)}:
            await self._write(writes)
        return results

    async def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            held = await self._held([_id_of(op)])
            return next((Item(**_fields_of(turn)) for turn in held.values() if _is_live(turn)), None)
        if isinstance(op, SearchOp):
            return await self._search(op)
        if isinstance(op, ListNamespacesOp):
            return await self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is not an operation of a LangGraph store")

    async def _write(self, writes: Mapping[str, PutOp]) -> None:
        held = await self._held(writes)
        documents = [
            _document(op, self._index, held.get(turn_id))
            for turn_id, op in writes.items()
            if op.value is not None
        ]
        if documents:
            receipt = await self._memory.add(self._space, documents, tenant=self._tenant)
            await self._memory.wait(receipt, space=self._space, tenant=self._tenant)
        if deleted := [turn_id for turn_id in held if writes[turn_id].value is None]:
            await self._memory.forget(self._space, turn_ids=deleted, tenant=self._tenant)

    async def _search(self, op: SearchOp) -> list[SearchItem]:
        _check_page(op)
        _check_filter(op.filter)
        found: list[SearchItem] = []
        async for turn, score in self._candidates(op):
            item = SearchItem(**_fields_of(turn), score=score)
            if _has_fields(item.value, op.filter or {}):
                found.append(item)
            if len(found) >= op.offset + op.limit:
                break
        return found[op.offset : op.offset + op.limit]

    async def _candidates(self, op: SearchOp) -> AsyncIterator[tuple[TurnInfo, float | None]]:
        """The items that recall finds, best first, and then the namespace's others, which have no score."""
        where, scores = _under(op.namespace_prefix), {}
        if op.query and op.query.strip():
            wanted = limits.MAX_K if op.filter else max(op.offset + op.limit, _FEWEST_RANKED)
            found = await self._memory.recall(
                self._space,
                op.query,
                min(wanted, limits.MAX_K),
                where=where | {"indexed": True},
                standing=False,
                tenant=self._tenant,
            )
            hits = sorted(found.evidence, key=lambda hit: -hit.relevance)
            scores = {hit.turn_id: hit.relevance for hit in hits}
            whole = await self._held(hit.turn_id for hit in hits if hit.excerpt)
            for hit in hits:
                if (turn := whole.get(hit.turn_id) if hit.excerpt else hit) and _is_live(turn):
                    yield turn, hit.relevance
        async for turn in self._listed(where):
            if turn.turn_id not in scores:
                yield turn, None

    async def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        _check_page(op)
        conditions = op.match_conditions or ()
        prefixes = [tuple(one.path) for one in conditions if one.match_type == "prefix"]
        prefix = prefixes[0] if prefixes else ()
        where = _under(prefix[: prefix.index("*")] if "*" in prefix else prefix)
        namespaces = {tuple(turn.metadata["namespace"]) async for turn in self._listed(where)}
        matching = (one for one in namespaces if all(_meets(one, condition) for condition in conditions))
        return sorted({one[: op.max_depth] for one in matching})[op.offset : op.offset + op.limit]

    async def _held(self, ids: Iterable[str]) -> dict[str, TurnInfo]:
        ids = list(ids)
        turns = await self._memory.turns(self._space, ids, tenant=self._tenant) if ids else []
        return {turn.turn_id: turn for turn in turns}

    async def _listed(self, where: Mapping[str, Any]) -> AsyncIterator[TurnInfo]:
        cursor, limit = None, _FEWEST_RANKED
        while True:
            page = await self._memory.memories(
                self._space, "turn", where=where, cursor=cursor, limit=limit, tenant=self._tenant
            )
            for turn in cast(list[TurnInfo], page.items):
                if _is_live(turn):
                    yield turn
            if not page.next_cursor:
                return
            cursor, limit = page.next_cursor, limits.MAX_PAGE


def _id_of(op: GetOp | PutOp) -> str:
    return digest("langgraph", op.namespace, op.key)


def _under(prefix: Namespace) -> dict[str, Any]:
    """The metadata of every item whose namespace starts with these labels."""
    return {"store": "langgraph"} | {f"namespace_{n}": label for n, label in enumerate(prefix)}


def _document(op: PutOp, index: Sequence[str] | None, held: TurnInfo | None) -> NewTurn:
    """The text is what a query searches, and the metadata holds the item."""
    assert op.value is not None
    try:
        as_json = json.dumps(dict(op.value), ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"value: must be a mapping that JSON can hold: {error}") from None
    text = _searched_text(op.value, index if op.index is None else op.index)
    now = utc_now()
    metadata = _under(op.namespace) | {
        "namespace": list(op.namespace),
        "key": op.key,
        "indexed": bool(text),
        "created_at": held.metadata["created_at"] if held and _is_live(held) else now.isoformat(),
        "updated_at": now.isoformat(),
    }
    try:
        metadata = _METADATA.validate_python(metadata | {"value": json.loads(as_json)})
    except ValidationError:  # too large or too deep for metadata, so the text has to hold it
        text = as_json
    # An edit keeps the fields that it leaves out, so an earlier expiry has to be overruled.
    lasting = _NEVER if held and held.expires_at else None
    fields = {
        "id": _id_of(op),
        "kind": "document",
        "text": text or _NOT_INDEXED,
        "metadata": metadata,
        # By the clock, so that of two writers at once the later one wins, and neither is taken for a retry.
        "revision": max(int(now.timestamp() * 1e6), held.revision + 1 if held else 0),
        "expires_at": lasting if op.ttl is None else now + timedelta(minutes=op.ttl),
    }
    return turn_of(fields)


def _searched_text(value: Mapping[str, Any], index: Sequence[str] | bool | None) -> str:
    if index is None:
        lines = list(_lines(value))
    else:
        paths = () if isinstance(index, bool) else index
        lines = [text for path in paths for text in get_text_at_path(value, path)]
    return "\n".join(lines).replace("\0", " ").strip()


def _lines(value: object, name: str = "") -> Iterator[str]:
    """A value in plain words, a line for each leaf: an embedder reads that better than JSON."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _lines(inner, f"{name} {key}".lstrip())
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _lines(inner, name)
    elif value is not None:
        yield f"{name}: {value}"


def _fields_of(turn: TurnInfo) -> dict[str, Any]:
    stored = {name: turn.metadata[name] for name in ("key", "created_at", "updated_at")}
    try:
        value = turn.metadata["value"] if "value" in turn.metadata else json.loads(turn.text)
    except ValueError:  # a secret was redacted from the middle of its JSON
        value = {"text": turn.text}
    return stored | {"namespace": tuple(turn.metadata["namespace"]), "value": value}


def _is_live(turn: TurnInfo) -> bool:
    """An item is hidden from the moment that it expires, though its erasure comes a little later."""
    return turn.expires_at is None or turn.expires_at > utc_now()


def _check_page(op: SearchOp | ListNamespacesOp) -> None:
    if min(op.limit, op.offset) < 0:
        raise InvalidInput("limit and offset: must not be negative")


def _check_filter(wanted: object) -> None:
    for name, inner in wanted.items() if isinstance(wanted, Mapping) else ():
        if name.startswith("$") and name not in ("$eq", "$ne", *_ORDERINGS):
            raise InvalidInput(f"filter: {name} is not one of $eq, $ne, {', '.join(_ORDERINGS)}")
        _check_filter(inner)


def _has_fields(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(name), inner) for name, inner in wanted.items())


def _matches(value: Any, wanted: Any) -> bool:
    """LangGraph's filters. Unlike in `where`, a list matches an equal list, and a mapping looks inside."""
    if isinstance(wanted, Mapping):
        if any(name.startswith("$") for name in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and _has_fields(value, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name not in _ORDERINGS:
        return bool(value == operand) == (name == "$eq")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):  # texts, such as dates, are in order too
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    pairs = zip(condition.path, labels, strict=False)
    return size <= len(namespace) and all(wanted in ("*", label) for wanted, label in pairs)
