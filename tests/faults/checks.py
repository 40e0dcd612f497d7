"""What must hold once a cluster has come to rest. Each check yields its violations."""

import time
from collections import Counter
from contextlib import closing

import sqlalchemy as sa

from memstream import Settings, Unavailable
from memstream.storage import tables
from memstream.storage.audit import audit
from memstream.storage.index import VectorIndex
from tests.faults.script import MARK
from tests.support.tallies import the_tallies_match_the_records


def the_cluster_comes_to_rest(traffic, store, poisoned):
    def at_rest():
        work = store.progress.work(time.time(), store.generation)
        if (work.unfinished | work.due) - {poisoned and poisoned.key}:
            raise Unavailable("the workers are still busy")
        return []

    return traffic.persist(at_rest)


def an_assistant_reads(traffic, space):
    answer = traffic.persist(
        traffic.memory.ask, **space.address, question="Where has Ana moved?", effort="thorough"
    )
    if answer.missing_blocks or not answer.blocks_read:
        yield f"failed: an ask of space {space.number} missed {answer.missing_blocks or 'every block'}"


def turns_are_there_once(traffic, space):
    export = traffic.persist(traffic.memory.export, **space.address)
    stored = {turn.turn_id: turn.text for turn in export.turns}
    episodes = Counter(turn_id for episode in export.episodes for turn_id in episode.turn_ids)
    for turn_id, turn in space.live.items():
        if stored.get(turn_id) != turn["text"]:
            yield f"lost: {turn['text']!r} was acknowledged, and is stored as {stored.get(turn_id)!r}"
        elif episodes[turn_id] != 1:
            yield f"repeated: {turn['text']!r} is in {episodes[turn_id]} episodes"
    for fact, count in Counter((fact.text, *fact.turn_ids) for fact in export.facts).items():
        if count > 1:
            yield f"repeated: the fact {fact!r} is there {count} times"
    if strangers := {int(owner) for owner, _ in MARK.findall(export.model_dump_json())} - {space.number}:
        yield f"crossed: space {space.number} holds words of {strangers}"


def nothing_erased_is_in_any_table(store, script):
    with store.database.reading() as connection:
        for table in tables.metadata.sorted_tables:
            columns = [column for column in table.c if column is not tables.vectors.c.vector]
            marks = {mark for row in connection.execute(sa.select(*columns)) for mark in _marks(row)}
            for owner, turn in sorted(marks):
                if f"t{turn}" not in script.spaces[int(owner)].live:
                    yield f"back: the table {table.name} holds the erased turn t{turn} of space {owner}"


def status_counts_what_is_stored(store):
    try:
        the_tallies_match_the_records(store)
    except AssertionError as error:
        yield f"tallies: they differ from the records ({error})"


def the_index_matches_the_store(store, settings):
    with closing(VectorIndex(Settings.load(**settings))) as index:
        for key in store.keys():  # noqa: SIM118
            found = audit(store.by_key(key), index)
            if found.differs or found.busy:
                yield f"index: space {key} has {found}"


def recall_matches_the_store(traffic, space):
    """The master's lexical index and cached vectors followed every edit and erasure."""
    found = traffic.persist(traffic.memory.recall, **space.address, question="Ana", k=1000, max_tokens=10**6)
    recalled = {turn.turn_id: turn.text for turn in found.evidence}
    if recalled != {turn_id: turn["text"] for turn_id, turn in space.live.items()}:
        yield f"index: recall finds {len(recalled)} turns in space {space.number}, not {len(space.live)}"


def logs_hold_no_text(folder):
    for log in folder.glob("*.log"):
        if MARK.search(log.read_text(errors="replace")):
            yield f"logged: {log} holds a user's words"


def _marks(row):
    return MARK.findall(" ".join(map(str, row)))
