"""Publishes what changed in each space on `changes`, at least once, and many spaces' changes together."""

import time
from collections.abc import Iterator, Sequence

from memstream.storage.outbox import ENTRIES_AT_ONCE, Entry, OutboxRows
from memstream.streams.events import Changed
from memstream.streams.log import Message
from memstream.streams.services import Services
from memstream.streams.topology import CHANGES

_CHANGES_PER_EVENT = 500  # with the longest ids, still one Kafka message


class Outbox:
    """Each process publishes for the spaces that it changed. What one leaves behind, any other takes on."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._rows = OutboxRows(services.store.database)

    async def publish(self) -> None:
        services, waiting = self._services, self._services.unpublished
        while keys := [waiting.pop() for _ in range(min(len(waiting), ENTRIES_AT_ONCE))]:
            entries = await services.in_thread(self._rows.entries, keys)
            if entries:
                await services.log.publish(list(_events(entries)))
                await services.in_thread(self._rows.mark_published, {one.key: one.version for one in entries})
            if len(entries) == ENTRIES_AT_ONCE:
                waiting.update(keys)

    async def adopt(self) -> None:
        before = time.time() - self._services.settings.sweep_seconds
        self._services.unpublished.update(await self._services.in_thread(self._rows.left_behind, before))


def _events(entries: Sequence[Entry]) -> Iterator[Message]:
    for _, tenant, name, version, changes in entries:
        if tenant and name:
            for start in range(0, len(changes), _CHANGES_PER_EVENT):
                some = changes[start : start + _CHANGES_PER_EVENT]
                yield Message(
                    CHANGES, name, Changed(tenant=tenant, space=name, version=version, changes=some)
                )
