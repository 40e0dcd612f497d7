"""The third stage."""

import asyncio
from collections.abc import Sequence
from functools import partial

from memstream.agents.lifecycle.consolidating import Consolidator
from memstream.agents.lifecycle.evolving import Evolver
from memstream.storage.space import Space
from memstream.streams.events import Changed, Wake
from memstream.streams.log import Message, Outcome, Record
from memstream.streams.processors.background import Background
from memstream.streams.processors.wakes import woken
from memstream.streams.services import Services
from memstream.streams.topology import CHANGES, FORMED

_VERSIONS_PER_STEP = 256
_CHANGES_PER_EVENT = 500  # with the longest ids, still one Kafka message


class ConsolidationProcessor:
    """Merges formed episodes into facts and scenes, ends flushes, and publishes what changed."""

    def __init__(self, services: Services) -> None:
        self._services = services
        parts = (services.generative, services.embedder, services.index, services.settings.formation)
        self._consolidator = Consolidator(*parts)
        self._evolver = Evolver(*parts)
        self._by_model = Background(services, self._consolidate) if services.generative else None

    async def process(self, records: Sequence[Record]) -> Outcome:
        await self._services.backfill.give_way()
        outcome = Outcome()
        for wake in woken(records):
            if await asyncio.to_thread(self._step, self._services.store.by_key(wake.key), outcome):
                self._services.pulse.beat()
            if self._by_model:
                self._by_model.start(wake.key)
        return outcome

    def _consolidate(self, space: Space) -> bool:
        if worked := self._consolidator.step(space) or self._evolver.step(space):
            self._services.indexer.sync(space)
        return worked

    def _step(self, space: Space, outcome: Outcome) -> bool:
        """Returns whether a flush ended."""
        more = not self._by_model and self._consolidate(space)
        self._consolidator.prune(space)
        with space.read() as session:
            state = session.state
            cut = session.commands.in_state("cut", space.key)
            flushes = [flush for flush in cut if not session.episodes.unfinished(flush.seq)]
            entries = session.journal.entries(state.published_version, _VERSIONS_PER_STEP)
        self._services.indexer.sync(space)
        if flushes:
            with self._services.store.commands(write=True) as commands:
                for flush in flushes:
                    commands.move(flush, "done")

        if state.tenant and state.name:
            for version, changes in entries:
                for start in range(0, len(changes), _CHANGES_PER_EVENT):
                    some = changes[start : start + _CHANGES_PER_EVENT]
                    event = Changed(tenant=state.tenant, space=state.name, version=version, changes=some)
                    outcome.messages.append(Message(CHANGES, state.name, event))
        if entries:
            outcome.delivered.append(partial(_mark_published, space, entries[-1][0]))
        if more or len(entries) == _VERSIONS_PER_STEP:
            outcome.messages.append(Message(FORMED, space.key, Wake(key=space.key)))
        return bool(flushes)


def _mark_published(space: Space, version: int) -> None:
    with space.write() as session:
        session.journal.mark_published(version)
