"""Generations of vectors: a new one is built beside the live one, and then takes its place."""

import sqlalchemy as sa

from memstream.core.records import ItemKind
from memstream.storage.database import Database
from memstream.storage.space import Session
from memstream.storage.tables import generations, vectors

c = generations.c


class Generations:
    """A newer one than the live one is unfinished. An older one is waiting to be dropped."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, embedder: str) -> int:
        """The generation to build: the live or unfinished one of this embedder, or else a new one."""
        with self._database.writing() as connection:
            rows = connection.execute(sa.select(generations)).all()
            live = max((row.number for row in rows if row.live), default=0)
            if own := [row.number for row in rows if row.embedder == embedder and row.number >= live]:
                return int(own[0])
            number: int = max((row.number for row in rows), default=0) + 1
            connection.execute(generations.insert(), {"number": number, "embedder": embedder, "live": False})
            return number

    def switch_to(self, number: int) -> None:
        with self._database.writing() as connection:
            connection.execute(generations.update().values(live=c.number == number))

    def other_than(self, number: int) -> list[int]:
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(c.number).where(c.number != number)))

    def drop(self, number: int) -> None:
        with self._database.writing() as connection:
            connection.execute(vectors.delete().where(vectors.c.generation == number))
            connection.execute(generations.delete().where(c.number == number))


def missing(session: Session, kind: ItemKind, generation: int) -> list[str]:
    """Items that have a vector in another generation, and none in this one."""
    v = vectors.c
    held = sa.select(v.item_id).where(v.space == session.state.key, v.kind == kind, v.vector.is_not(None))
    query = held.where(v.generation != generation).except_(held.where(v.generation == generation))
    return sorted(session.connection.scalars(query))
