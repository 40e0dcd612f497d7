"""Look-ups across spaces. They give names, counts and times, and never what was said."""

from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from memstream.core.results import SpaceInfo, SpacePage
from memstream.storage.database import Database
from memstream.storage.items import past_its_expiry, too_old
from memstream.storage.tables import facts, spaces, turns


class Expiring(NamedTuple):
    """A space that holds turns whose time is up."""

    tenant: str
    name: str
    version: int


_EXPIRING = sa.select(spaces.c.tenant, spaces.c.name, spaces.c.version)
_ITS_TURNS = turns.c.space == spaces.c.key


class Directory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, tenant: str, cursor: str | None, limit: int) -> SpacePage:
        """A tenant's spaces, by name. The cursor is the last name of the page before."""
        current = (facts.c.space == spaces.c.key) & (facts.c.status == "current")
        query = sa.select(
            spaces.c.name,
            sa.select(sa.func.count()).where(_ITS_TURNS).scalar_subquery(),
            sa.select(sa.func.count()).where(current).scalar_subquery(),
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

    def past_expiry(self, now: float) -> list[Expiring]:
        """It reads only the turns that are due, so it is cheap however many spaces there are."""
        due = sa.select(turns.c.space).where(past_its_expiry(now))
        return self._expiring(spaces.c.key.in_(due))

    def past_age(self, tenant: str, oldest_kept: float) -> list[Expiring]:
        """It looks into each of the tenant's spaces."""
        has_old_turns = sa.or_(*(sa.exists().where(_ITS_TURNS, old) for old in too_old(oldest_kept)))
        return self._expiring(spaces.c.tenant == tenant, has_old_turns)

    def _expiring(self, *conditions: sa.ColumnElement[bool]) -> list[Expiring]:
        with self._database.reading() as connection:
            return [Expiring(*row) for row in connection.execute(_EXPIRING.where(*conditions))]
