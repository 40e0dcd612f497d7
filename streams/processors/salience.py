"""The first stage."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext

from memstream.agents.lifecycle.arrivals import Arrival
from memstream.agents.lifecycle.intake import Address, Intake
from memstream.core.errors import TurnRefused
from memstream.core.ids import space_key
from memstream.monitoring import metrics
from memstream.storage.dead_letters import Refused
from memstream.streams.events import Changed, Forget, Wake
from memstream.streams.log import Message, Outcome, Record
from memstream.streams.processors import commands, reading
from memstream.streams.processors.reading import SentCommand, SentTurn
from memstream.streams.services import Services
from memstream.streams.topology import CHANGES, DEAD_LETTERS, SCORED

_BACKFILL_RECORDS = 16  # a batch this large is not a live conversation


def _past_the_last(records: Sequence[Record]) -> dict[int, int]:
    return {record.partition: record.offset + 1 for record in records}


class SalienceProcessor:
    """Stores each turn, scores it and makes it searchable. Commands take effect in their place in the log."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._intake = Intake(services.store, services.embedder, services.settings.formation)
        self.settled: Callable[[Sequence[Record]], dict[int, int]] = _past_the_last
        """The watermarks once a batch is done. A runner that lets records overtake others replaces it."""

    async def process(self, records: Sequence[Record]) -> Outcome:
        services, log = self._services, self._services.log
        with services.backfill.running() if len(records) >= _BACKFILL_RECORDS else nullcontext():
            items = await asyncio.to_thread(
                lambda: [reading.read(r, log.id, services.settings) for r in records]
            )
            ends = await log.end_offsets() if any(isinstance(item, SentCommand) for item in items) else {}
            messages = await asyncio.to_thread(self._apply, records, items, ends, self.settled(records))
        services.pulse.beat()
        return Outcome(messages)

    def _apply(
        self,
        records: Sequence[Record],
        items: Sequence[SentTurn | SentCommand | Refused],
        ends: dict[int, int],
        watermarks: dict[int, int],
    ) -> list[Message]:
        services = self._services
        refused = [item for item in items if isinstance(item, Refused)]
        touched: set[str] = set()
        published: list[float] = []
        messages = []
        accepted = (item for item in items if not isinstance(item, Refused))
        for _, group in itertools.groupby(accepted, type):
            run = list(group)
            # A redelivered turn touches its space too: its first attempt may have stopped before the index.
            if turns := [item for item in run if isinstance(item, SentTurn)]:
                touched.update(space_key(*address) for address in {turn.address for turn in turns})
                published += self._take(turns, records, refused)
            for sent in (item for item in run if isinstance(item, SentCommand)):
                touched.update(commands.accept(sent, ends, services))
                if isinstance(sent.event, Forget) and sent.event.everything:
                    gone = Changed(tenant=sent.event.tenant, space=sent.event.space, everything_erased=True)
                    messages.append(Message(CHANGES, gone.space or gone.tenant, gone))
        for key in touched:
            services.indexer.sync(services.store.by_key(key))
        messages += self._keep(refused)
        services.store.progress.advance(services.log.id, watermarks)
        now = time.time()
        for moment in published:
            metrics.SEARCHABLE.observe(max(0.0, now - moment))
        return messages + [Message(SCORED, key, Wake(key=key)) for key in touched]

    def _take(
        self, turns: Iterable[SentTurn], records: Sequence[Record], refused: list[Refused]
    ) -> list[float]:
        """Returns when each new or edited turn was published, and adds conflicts to `refused`."""
        batch: dict[Address, list[Arrival]] = defaultdict(list)
        for turn in turns:
            batch[turn.address].append(turn.arrival)
        admissions = self._intake.take(batch).values()
        for arrival, cause in (conflict for admission in admissions for conflict in admission.refused):
            record = next(
                r for r in records if (r.partition, r.offset) == (arrival.partition, arrival.offset)
            )
            refused.append(reading.refuse(record, arrival.log, TurnRefused(cause)))
        return [turn.published_at for admission in admissions for turn in admission.turns.values()]

    def _keep(self, refused: Sequence[Refused]) -> list[Message]:
        if not refused:
            return []
        with self._services.store.dead_letters(write=True) as letters:
            kept = letters.add(refused)
        for one in kept:
            metrics.DEAD_LETTERS.labels(one.code).inc()
        return [
            Message(DEAD_LETTERS, (one.key or b"").decode(errors="replace"), reading.dead_letter(one))
            for one in kept
        ]
