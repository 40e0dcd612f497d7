"""Embeds all that is stored again, with another embedder. Nothing is extracted again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from memstream.agents.consolidation.ledger import is_indexed
from memstream.agents.models.embedder import Embedder
from memstream.agents.vectors import StepVectors
from memstream.core.records import Change, Embedding, ItemKind
from memstream.storage.database import in_chunks
from memstream.storage.index import VectorIndex
from memstream.storage.indexing import IndexWriter
from memstream.storage.reindex import Generations, missing
from memstream.storage.space import Session, Space
from memstream.storage.store import RecordStore
from memstream.storage.vectors import centroid

_BATCH = 128  # items that an interruption can cost


class Reindexed(BaseModel):
    embedder: str
    spaces: int
    embedded: int  # turns and facts, in this run


def reindex(
    store: RecordStore, index: VectorIndex, embedder: Embedder, progress: Callable[[int, int], None]
) -> Reindexed:
    """Resumes where an earlier run stopped. `progress` gets the items embedded so far, and their total.

    Workers with the old embedder may run until the switch. After it their writes wait in the log.
    """
    embedder.embed_query("A model that cannot be loaded must leave no trace.")
    generations, writer = Generations(store.database), IndexWriter(index)
    number = store.generation = generations.begin(embedder.name)
    spaces = [store.by_key(key) for key in store.keys()]  # noqa: SIM118
    total = sum(len(_missing(space, kind)) for space in spaces for kind in ("turn", "fact"))
    done = 0

    def count(more: int) -> None:
        nonlocal done
        done += more
        progress(done, max(done, total))

    for space in spaces:
        _fill(space, embedder, count, announce=False)
        writer.rebuild(space)
    generations.switch_to(number)
    spaces = [store.by_key(key) for key in store.keys()]  # noqa: SIM118
    for space in spaces:
        with space.write():
            pass  # waits for a write that began before the switch
        _fill(space, embedder, count, announce=True)
        writer.sync(space)
    for other in generations.other_than(number):
        index.drop_generation(other)
        generations.drop(other)
    return Reindexed(embedder=embedder.name, spaces=len(spaces), embedded=done)


def _missing(space: Space, kind: ItemKind) -> list[str]:
    with space.read() as session:
        return missing(session, kind, space.generation)


def _fill(space: Space, embedder: Embedder, count: Callable[[int], None], announce: bool) -> None:
    """`announce` tells readers of the new generation what was added."""

    def store(session: Session, rows: Sequence[Embedding]) -> None:
        session.vectors.put(rows)
        for kind, item_id in dict.fromkeys((row.kind, row.item_id) for row in rows) if announce else ():
            session.journal.note(Change(kind, item_id, "updated", "reindex"))

    for kind in ("turn", "fact"):
        ids = _missing(space, kind)
        for start in range(0, len(ids), _BATCH):
            batch, vectors = ids[start : start + _BATCH], StepVectors(embedder)
            with space.read() as session:
                turns = session.turns.get(batch if kind == "turn" else ())
                facts = session.facts.get(batch if kind == "fact" else ())
            vectors.of_turns(turns.values())
            vectors.of_facts(facts.values())
            with space.write() as session:  # read again: one may have been edited or erased meanwhile
                store(session, vectors.of_turns(session.turns.get(turns).values()))
                store(session, vectors.of_facts(filter(is_indexed, session.facts.get(facts).values())))
            count(len(batch))
    gists: tuple[ItemKind, ...] = ("episode", "block")
    for kind, derive in zip(gists, (_episodes, _blocks), strict=True):
        for chunk in in_chunks(_missing(space, kind)):
            with space.write() as session:
                store(session, derive(session, chunk))
    if announce or _missing(space, "scene"):
        with space.write() as session:
            store(session, _scenes(session))


def _episodes(session: Session, ids: Sequence[str]) -> list[Embedding]:
    episodes = session.episodes.having("id", ids)
    turns = session.vectors.whole("turn", (one for episode in episodes for one in episode.turn_ids))
    return [
        Embedding(
            kind="episode", item_id=episode.id, vector=centroid([turns[one] for one in episode.turn_ids])
        )
        for episode in episodes
        if turns.keys() >= set(episode.turn_ids)
    ]


def _blocks(session: Session, ids: Sequence[str]) -> list[Embedding]:
    found = []
    for block in session.blocks.having("id", ids):
        passages = session.vectors.get("turn", (span.turn_id for span in block.spans))
        rows = [
            passage.vector
            for span in block.spans
            for passage in passages
            if passage.item_id == span.turn_id and passage.start < span.end and span.start < passage.end
        ]
        if {passage.item_id for passage in passages} == {span.turn_id for span in block.spans}:
            found.append(Embedding(kind="block", item_id=block.id, vector=centroid(rows)))
    return found


def _scenes(session: Session) -> list[Embedding]:
    """Those whose centroid is missing, or has fallen behind because the scene grew."""
    found = []
    for scene in session.scenes.all():
        members = session.episodes.having("scene_id", [scene.id])
        rows = list(session.vectors.whole("episode", (episode.id for episode in members)).values())
        held = session.vectors.whole("scene", [scene.id]).get(scene.id)
        if rows and (held is None or not np.allclose(held, centroid(rows), atol=1e-3)):
            found.append(Embedding(kind="scene", item_id=scene.id, vector=centroid(rows)))
            session.scenes.put([replace(scene, weight=float(np.linalg.norm(np.sum(rows, axis=0))))], None)
    return found
