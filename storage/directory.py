"""Look-ups across spaces. They give names, counts and times, and never what was said."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from memstream.core.ids import digest, space_key
from memstream.core.results import SpaceInfo, SpacePage
from memstream.storage import tallies
from memstream.storage.database import Database
from memstream.storage.items import past_its_expiry, too_old
from memstream.storage.progress import Parked
from memstream.storage.tables import TALLIED, episodes, parked, spaces, turns


class Expiring(NamedTuple):
    """A space that holds turns whose time is up."""

    tenant: str
    name: str
    version: int


_EXPIRING = sa.select(spaces.c.tenant, spaces.c.name, spaces.c.version)
_TALLY = sa.select(*(spaces.c[column] for column in ("name", "counters", *TALLIED)))
_ITS_TURNS = turns.c.space == spaces.c.key


class Directory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, tenant: str, cursor: str | None, limit: int) -> SpacePage:
        """A tenant's spaces, by name. The cursor is the last name of the page before."""
        query = sa.select(
            spaces.c.name,
            spaces.c.turns,
            spaces.c.facts,
            sa.select(sa.func.max(turns.c.arrived_at)).where(_ITS_TURNS).scalar_subquery(),
        ).where(spaces.c.tenant == tenant, sa.true() if cursor is None else spaces.c.name > cursor)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(spaces.c.name).limit(limit + 1)).all()
        items = [
            SpaceInfo(
                name=name, turns=held, facts=known, last_activity=at and datetime.fromtimestamp(at, UTC)
            )
            for name, held, known, at in rows[:limit]
        ]
        return SpacePage(items=items, next_cursor=items[-1].name if len(rows) > limit else None)

    def totals(self, tenant: str, name: str | None) -> dict[str, Any]:
        """The fields of `Status` that count records: for one space, or summed over the tenant's."""
        if name is None:
            chosen, names = spaces.c.tenant == tenant, self.names(tenant)
            # Few episodes have failed, so each looks up its space, and not each space its episodes.
            its_episodes: sa.ColumnElement[bool] = sa.exists().where(chosen, spaces.c.key == episodes.c.space)
        else:
            key = space_key(tenant, name)
            chosen, its_episodes = spaces.c.key == key, episodes.c.space == key
        uncut = sa.select(sa.func.count()).where(
            chosen, spaces.c.cut_at.is_not(None), _ITS_TURNS, turns.c.seq > spaces.c.cut_seq
        )
        failed = sa.select(episodes.c.failure, sa.func.count()).group_by(episodes.c.failure)
        failed = failed.where(episodes.c.failure.is_not(None), its_episodes)
        with self._database.reading() as connection:
            if name is None:
                fields = tallies.totals(connection, tenant) | {"spaces": names}
            else:
                fields = dict(connection.execute(_TALLY.where(chosen)).mappings().first() or {})
                fields["spaces"] = [name] if fields.pop("name", None) else []
            return fields | {
                "pending_turns": connection.scalar(uncut),
                "failures": {cause: number for cause, number in connection.execute(failed)},  # noqa: C416
            }

    def names(self, tenant: str) -> list[str]:
        """They are fetched as one value, which is several times faster than a row for each."""
        as_list = sa.func.json_group_array if self._database.is_sqlite else sa.func.json_agg
        query = sa.select(as_list(spaces.c.name, type_=sa.JSON)).where(spaces.c.tenant == tenant)
        return sorted(self._database.look(query)[0][0] or ())

    def parked(self, tenant: str, name: str | None) -> dict[str, str]:
        """Causes, by the space's name. The tenant's own erasure is under "*"."""
        query = sa.select(parked, spaces.c.tenant, spaces.c.name).outerjoin(
            spaces, spaces.c.key == parked.c.space
        )
        names, causes = {digest(tenant): "*"} | ({space_key(tenant, name): name} if name else {}), {}
        for *work, its_tenant, its_name in self._database.look(query.order_by(parked.c.work)):
            if shown := names.get(work[0]) or (name is None and its_tenant == tenant and its_name):
                causes[shown] = str(Parked(*work))
        return causes

    def past_expiry(self, now: float) -> list[Expiring]:
        """It reads only the turns that are due, so it is cheap however many spaces there are."""
        due = sa.select(turns.c.space).where(past_its_expiry(now))
        return self._expiring(spaces.c.key.in_(due))

    def past_age(self, tenant: str, oldest_kept: float) -> list[Expiring]:
        """It looks into each of the tenant's spaces."""
        has_old_turns = sa.or_(*(sa.exists().where(_ITS_TURNS, old) for old in too_old(oldest_kept)))
        return self._expiring(spaces.c.tenant == tenant, has_old_turns)

    def _expiring(self, *conditions: sa.ColumnElement[bool]) -> list[Expiring]:
        return [Expiring(*row) for row in self._database.look(_EXPIRING.where(*conditions))]
