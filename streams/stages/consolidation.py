"""The third stage."""

import time
from collections.abc import Sequence
from functools import partial

from memstream.agents.consolidation.consolidator import Consolidator
from memstream.agents.consolidation.self_evolution import SelfEvolution
from memstream.storage.commands import Command
from memstream.storage.space import Space
from memstream.streams.events import Wake
from memstream.streams.log import Message, Outcome, Record
from memstream.streams.services import Services
from memstream.streams.stages.parking import Parking
from memstream.streams.stages.wakes import Background, woken
from memstream.streams.topology import FORMED


class ConsolidationProcessor:
    """Merges formed episodes into facts and scenes, writes the index, and ends flushes."""

    def __init__(self, services: Services) -> None:
        self._services = services
        parts = (services.generative, services.embedder, services.index, services.settings.formation)
        self._consolidator = Consolidator(*parts)
        self._self_evolution = SelfEvolution(*parts)
        self._by_model = Background(services, "editing", self._consolidate) if services.generative else None

    async def process(self, records: Sequence[Record]) -> Outcome:
        services, outcome = self._services, Outcome()
        wakes = woken(records, "consolidation", services)
        parking = await services.in_thread(Parking, services, "consolidation", [wake.key for wake in wakes])
        for wake in wakes:
            if await services.in_thread(parking.run, wake.key, partial(self._step, wake, outcome)):
                services.progressed.notify()
            if self._by_model:
                self._by_model.start(wake.key)
        return outcome

    def _consolidate(self, space: Space) -> bool:
        return self._consolidator.step(space) or self._self_evolution.step(space)

    def _step(self, wake: Wake, outcome: Outcome, space: Space) -> bool:
        """Writes the record store, then the index, then the outcome. Returns whether a flush ended."""
        more_episodes = not self._by_model and self._consolidate(space)
        with space.read() as session:  # before the index is written, so that it holds all that these tell of
            cut = session.commands.in_state("cut", space.key)
            flushes = [flush for flush in cut if not session.episodes.unfinished(flush.seq)]
            indexed, prunable = session.state.indexed, session.facts.due(time.time(), 1)
        if prunable:
            self._consolidator.prune(space)
        if indexed:
            self._services.indexer.sync(space)
        self._end(flushes)
        self._services.unpublished.add(space.key)
        if more_episodes:
            outcome.messages.append(Message(FORMED, space.key, wake))
        return bool(flushes)

    def _end(self, flushes: Sequence[Command]) -> None:
        if flushes:
            with self._services.store.commands(write=True) as commands:
                for flush in flushes:
                    commands.move(flush, "done")
