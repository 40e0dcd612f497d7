"""Backup and restore of a deployment: the record store is copied, and everything else follows from it."""

from contextlib import closing
from pathlib import Path

from memstream.core.errors import ConfigurationError, FolderInUse, InvalidInput, require_extra
from memstream.core.results import Result
from memstream.core.settings import Settings
from memstream.operations.access import existing_store, index_lock, open_log
from memstream.storage.backup import opened_backup, restore_into, write_backup
from memstream.storage.index import VectorIndex, collection_name
from memstream.storage.indexing import IndexWriter
from memstream.storage.progress import Progress
from memstream.storage.store import RecordStore
from memstream.streams.embedded.folder import FolderLock
from memstream.streams.topology import TURNS


class Copied(Result):
    turns: int
    facts: int
    notes: list[str]


async def back_up(settings: Settings, path: Path) -> Copied:
    notes = []
    with existing_store(settings) as store:
        if not settings.kafka.bootstrap_servers:
            notes = await _drain(settings, store)
        try:
            counts = write_backup(store.database, path)
        except OSError as error:
            raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    return Copied(turns=counts["turns"], facts=counts["facts"], notes=notes)


async def restore(settings: Settings, path: Path, accept_gap: bool) -> Copied:
    with opened_backup(path) as backup:
        notes = await _check_topic(settings, Progress(backup), accept_gap)
        lock = index_lock(settings) if settings.kafka.bootstrap_servers else FolderLock(settings.data)
        with (
            lock,
            closing(VectorIndex(settings)) as index,
            closing(_store_to_fill(settings, index)) as store,
        ):
            counts = restore_into(store.database, backup)
            store.use_live_generation()
            if not settings.milvus_uri:
                index.discard_files()  # they may hold rows that the backup does not
            elif index.has_generation(earlier := RecordStore(backup).generation):
                notes.append(
                    f"the Milvus collection {collection_name(earlier)} was left alone: drop it if the "
                    "deployment that made the backup is gone"
                )
            writer = IndexWriter(index)
            for key in store.indexed():
                writer.sync(store.by_key(key))
    return Copied(turns=counts["turns"], facts=counts["facts"], notes=notes)


def _store_to_fill(settings: Settings, index: VectorIndex) -> RecordStore:
    if settings.milvus_uri:
        index.is_lite  # noqa: B018 (it connects, so that an outage is refused before anything is changed)
    return RecordStore.open(settings, restoring=True)


async def _drain(settings: Settings, store: RecordStore) -> list[str]:
    """The embedded log is not in a backup, so what waits there is stored first."""
    try:
        async with open_log(settings) as log:
            ends = await log.end_offsets()
    except FolderInUse:
        return ["the folder is in use, so turns that were not yet searchable are left out"]
    behind = store.progress.behind(log.id, ends)
    return [f"{behind:,} records are not yet searchable, and are left out"] if behind else []


async def _check_topic(settings: Settings, backup: Progress, accept_gap: bool) -> list[str]:
    """Workers replay the topic from the backup's watermarks, which redoes later turns and erasures."""
    lost = "erasures made after the backup are undone: make them again"
    if not settings.kafka.bootstrap_servers:
        return [lost]
    require_extra("kafka", "A cluster")
    from memstream.streams.kafka.topics import Topics

    topics, name = Topics(settings.kafka), settings.kafka.topic_prefix + TURNS
    marks = backup.watermarks(name)
    if not marks or TURNS not in await topics.names():
        return [lost]
    if gap := sum(max(0, first - marks.get(p, 0)) for p, first in (await topics.oldest(TURNS)).items()):
        cause = f"{gap:,} records of {name} have expired since the backup"
        if not accept_gap:
            raise ConfigurationError(
                f"{cause}, so their turns would be lost and their erasures undone: use a newer backup, "
                "or --accept-gap"
            )
        return [f"{cause}: send their turns and erasures again"]
    return [f"start the workers: they will replay {name} from where the backup ends"]
