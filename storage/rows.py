"""One kind of record in one space. Every statement here is bound to that space."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

import sqlalchemy as sa

from memstream.core.records import Change, ChangeAction, ItemKind
from memstream.storage.database import in_chunks, upsert
from memstream.storage.journal import Journal, SpaceState
from memstream.storage.tables import lineage


class _Item(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=_Item)


class Rows(Generic[T]):
    table: sa.Table
    record: type[T]
    kind: ItemKind | None = None  # set where changes go to the journal
    order = "id"
    tallied_by: str | None = None  # the column that `tallied_as` reads, for records that `status` counts

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "record"):
            cls._fields = [field.name for field in dataclasses.fields(cls.record)]
            cls._select = sa.select(*(cls.table.c[name] for name in cls._fields))

    _fields: ClassVar[list[str]]
    _select: ClassVar[Any]

    def __init__(self, connection: sa.Connection, state: SpaceState, journal: Journal) -> None:
        self._connection = connection
        self._state = state
        self._space = state.key
        self._journal = journal

    def get(self, ids: Iterable[str]) -> dict[str, T]:
        return {item.id: item for item in self.having("id", ids)}

    def one(self, item_id: str) -> T | None:
        return self.get([item_id]).get(item_id)

    def having(self, column: str, values: Iterable[object]) -> list[T]:
        """Records whose `column` is one of `values`, in no set order."""
        query, chunks = self._having(column), in_chunks(list(dict.fromkeys(values)))
        rows = (self._connection.execute(query, {"space": self._space, "values": some}) for some in chunks)
        return [self._record(row) for some in rows for row in some]

    def all(self) -> list[T]:
        return list(self._find(order=self.table.c[self.order]))

    def in_time_order(self, cursor: str | None, newest_first: bool, batch: int) -> Iterator[T]:
        """The records beyond `cursor`, which is a record's `sort_key`. They are read `batch` at a time."""
        key = self.table.c.sort_key
        while True:
            beyond = [] if cursor is None else [key < cursor if newest_first else key > cursor]
            items = list(self._find(*beyond, order=key.desc() if newest_first else key, limit=batch))
            yield from items
            if len(items) < batch:
                return
            cursor = self.sort_key(items[-1])

    def count(self, *conditions: sa.ColumnElement[bool]) -> int:
        return self._connection.scalar(sa.select(sa.func.count()).where(self._mine, *conditions)) or 0

    def put(self, items: Iterable[T], action: ChangeAction | None = "added", reason: str = "") -> None:
        """Stores records. `action=None` keeps a change that no reader can see out of the journal."""
        if not (latest := {item.id: item for item in items}):
            return
        self._take_off_the_tally(list(latest))
        upsert(self._connection, self.table, [self._row(item) for item in latest.values()])
        self._put_on_the_tally(latest.values())
        self._note(latest, action, reason)

    def delete(self, ids: Iterable[str], action: ChangeAction = "withdrawn", reason: str = "") -> None:
        ids = list(ids)
        self._take_off_the_tally(list(dict.fromkeys(ids)))
        for chunk in in_chunks(ids):
            self._connection.execute(self.table.delete().where(self._mine, self.table.c.id.in_(chunk)))
        self._note(ids, action, reason)

    def sort_key(self, item: T) -> str:
        raise NotImplementedError

    def tallied_as(self, value: str) -> tuple[str, ...]:
        """The counts that include a record with this value in `tallied_by`."""
        return (self.table.name,)

    def _put_on_the_tally(self, items: Iterable[T]) -> None:
        if column := self.tallied_by:
            self._tally((getattr(item, column) for item in items), 1)

    def _take_off_the_tally(self, ids: Sequence[str]) -> None:
        """Those of these records that are stored, before they are replaced or deleted."""
        for some in in_chunks(ids) if self.tallied_by else ():
            query = self._having("id", only=self.tallied_by)
            self._tally(self._connection.scalars(query, {"space": self._space, "values": some}), -1)

    def _tally(self, values: Iterable[str], amount: int) -> None:
        for name in (name for value in values for name in self.tallied_as(value)):
            setattr(self._state, name, getattr(self._state, name) + amount)

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        return self.table.c.space == self._space

    def _find(self, *conditions: Any, order: Any = None, limit: int | None = None) -> Iterator[T]:
        query = self._select.where(self._mine, *conditions).order_by(order).limit(limit)
        return map(self._record, self._connection.execute(query))

    @classmethod
    @cache
    def _having(cls, column: str, only: str | None = None) -> sa.Executable:
        """Building a statement costs more than running it, and these are run for every turn."""
        c = cls.table.c
        return cast(
            sa.Executable,
            (sa.select(c[only]) if only else cls._select).where(
                c.space == sa.bindparam("space"), c[column].in_(sa.bindparam("values", expanding=True))
            ),
        )

    def _record(self, row: Sequence[object]) -> T:
        return self.record(**dict(zip(self._fields, row, strict=True)))

    def _row(self, item: T) -> dict[str, Any]:
        row = {name: getattr(item, name) for name in self._fields} | {"space": self._space}
        return row | {"sort_key": self.sort_key(item)} if "sort_key" in self.table.c else row

    def _note(self, ids: Iterable[str], action: ChangeAction | None, reason: str) -> None:
        if self.kind and action:
            for item_id in ids:
                self._journal.note(Change(self.kind, item_id, action, reason))


class DerivedRows(Rows[T]):
    """Records that can be found from the turns they were made from."""

    def sources(self, item: T) -> Iterable[str]:
        raise NotImplementedError

    def holding(self, turn_ids: Iterable[str]) -> list[T]:
        ids: list[str] = []
        for chunk in in_chunks(list(turn_ids)):
            query = sa.select(lineage.c.item_id).where(self._my_lineage, lineage.c.turn_id.in_(chunk))
            ids += self._connection.scalars(query)
        return self.having("id", ids)

    def put(self, items: Iterable[T], action: ChangeAction | None = "added", reason: str = "") -> None:
        items = list(items)
        super().put(items, action, reason)
        self._unlink([item.id for item in items] if action != "added" else [])
        links = [
            {"space": self._space, "kind": self.table.name, "turn_id": turn_id, "item_id": item.id}
            for item in items
            for turn_id in set(self.sources(item))
        ]
        upsert(self._connection, lineage, links, replace=False)

    def delete(self, ids: Iterable[str], action: ChangeAction = "withdrawn", reason: str = "") -> None:
        ids = list(ids)
        super().delete(ids, action, reason)
        self._unlink(ids)

    def _unlink(self, ids: Sequence[str]) -> None:
        for chunk in in_chunks(ids):
            self._connection.execute(lineage.delete().where(self._my_lineage, lineage.c.item_id.in_(chunk)))

    @property
    def _my_lineage(self) -> sa.ColumnElement[bool]:
        return (lineage.c.space == self._space) & (lineage.c.kind == self.table.name)
