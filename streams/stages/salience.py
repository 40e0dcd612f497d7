"""The first stage."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from memstream.agents.salience.admission import Arrival
from memstream.agents.salience.intake import Address, Intake
from memstream.core.errors import InvalidInput, MemstreamError, TurnRefused, Unavailable
from memstream.core.ids import digest, space_key
from memstream.monitoring import metrics
from memstream.storage.dead_letters import Refused
from memstream.streams.backlog import BATCH_WEIGHT
from memstream.streams.events import Changed, Forget, Wake
from memstream.streams.log import Message, Outcome, Record
from memstream.streams.outages import OUTAGES, cause_of
from memstream.streams.services import Services
from memstream.streams.stages.commands import Commands
from memstream.streams.stages.records import SentCommand, SentTurn, dead_letter, read, refuse
from memstream.streams.topology import CHANGES, DEAD_LETTERS, SCORED

logger = logging.getLogger(__name__)

Sent = TypeVar("Sent", SentTurn, SentCommand)


@dataclass(slots=True)
class _Effects:
    """What one batch has done so far."""

    refused: list[Refused]
    spaces: dict[str, str] = field(default_factory=dict)  # the tenant of each that is to be woken, by key
    publication_times: list[float] = field(default_factory=list)  # of its new and edited turns
    outcome: Outcome = field(default_factory=Outcome)


class SalienceProcessor:
    """Stores each turn, scores it and makes it searchable. Commands take effect in their place in the log."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._intake = Intake(services.store, services.embedder, services.settings)
        self._commands = Commands(services)

    async def process(self, records: Sequence[Record]) -> Outcome:
        services, log = self._services, self._services.log
        items: list[SentTurn | SentCommand | Refused] = []

        def apply_unless_commands() -> Outcome | None:
            """Only a command needs the log's ends, which only the event loop can ask for."""
            items.extend(read(record, log.id, services.settings) for record in records)
            return None if any(isinstance(item, SentCommand) for item in items) else self._apply(items, {})

        if outcome := await services.in_thread(apply_unless_commands):
            return outcome
        return await services.in_thread(self._apply, items, await log.end_offsets())

    def _apply(self, items: Sequence[SentTurn | SentCommand | Refused], ends: dict[int, int]) -> Outcome:
        """Writes the record store, and returns what to publish."""
        effects = _Effects(refused=[item for item in items if isinstance(item, Refused)])
        accepted = (item for item in items if not isinstance(item, Refused))
        for _, group in itertools.groupby(accepted, type):  # turns between two commands are stored together
            run = list(group)
            if turns := [item for item in run if isinstance(item, SentTurn)]:
                self._isolate(self._store_turns, turns, effects)
            for sent in (item for item in run if isinstance(item, SentCommand)):
                self._isolate(partial(self._run_commands, ends), [sent], effects)
        for published_at in effects.publication_times:
            metrics.SEARCHABLE.observe(max(0.0, time.time() - published_at))
        wakes = [Wake(key=key, tenant=digest(tenant)) for key, tenant in effects.spaces.items()]
        effects.outcome.messages += self._dead_letters(effects.refused)
        effects.outcome.messages += [Message(SCORED, wake.key, wake) for wake in wakes]
        return effects.outcome

    def _isolate(
        self,
        work: Callable[[list[Sent], _Effects], None],
        items: list[Sent],
        effects: _Effects,
        failed_alone: bool = False,
    ) -> None:
        """After a fault the records are halved, until one fails twice alone. That one is a dead letter."""
        try:
            work(items, effects)
            return
        except OUTAGES:
            raise
        except Exception as error:
            fault = error
        self._check_embedder()
        if half := len(items) // 2:
            self._isolate(work, items[:half], effects)
            self._isolate(work, items[half:], effects)
        elif not failed_alone:
            self._isolate(work, items, effects, failed_alone=True)
        else:
            logger.error("a record failed, and is a dead letter", exc_info=fault)
            cause = MemstreamError(f"it failed with {cause_of(fault)}")
            log = self._services.log.id
            effects.refused.append(
                refuse(items[0].record, log, fault if isinstance(fault, InvalidInput) else cause)
            )

    def _check_embedder(self) -> None:
        """An embedder that fails on every text is an outage, and no record's fault."""
        try:
            self._services.embedder.embed(["ready"])
        except OUTAGES:
            raise
        except Exception as error:
            raise Unavailable(f"the embedder fails on any text: {cause_of(error)}") from error

    def _store_turns(self, turns: list[SentTurn], effects: _Effects) -> None:
        batch: dict[Address, list[Arrival]] = defaultdict(list)
        for turn in turns:
            batch[turn.address].append(turn.arrival)
        # The backlog gives a long record a batch of its own.
        admissions = self._intake.take(batch, in_slices=len(turns[0].record.value) >= BATCH_WEIGHT)
        if not admissions:
            effects.outcome.unfinished = True
            return
        records = {(turn.record.partition, turn.record.offset): turn.record for turn in turns}
        for (tenant, space), admission in admissions.items():
            self._services.unpublished.add(key := space_key(tenant, space))
            if admission.wakes:
                effects.spaces[key] = tenant
            effects.publication_times += [turn.published_at for turn in admission.turns.values()]
            for arrival, cause in admission.refused:
                record = records[arrival.partition, arrival.offset]
                effects.refused.append(refuse(record, arrival.log, TurnRefused(cause)))

    def _run_commands(self, ends: dict[int, int], commands: list[SentCommand], effects: _Effects) -> None:
        for sent in commands:
            keys, effects.outcome.unfinished = self._commands.accept(sent, ends)
            self._services.commands_accepted += 1
            self._services.commands_wait = True
            effects.spaces |= dict.fromkeys(keys, sent.event.tenant)
            if isinstance(sent.event, Forget) and sent.event.everything and not effects.outcome.unfinished:
                gone = Changed(tenant=sent.event.tenant, space=sent.event.space, everything_erased=True)
                effects.outcome.messages.append(Message(CHANGES, gone.space or gone.tenant, gone))

    def _dead_letters(self, refused: Sequence[Refused]) -> list[Message]:
        if not refused:
            return []
        with self._services.store.dead_letters(write=True) as letters:
            kept = letters.add(refused)
        for one in kept:
            metrics.DEAD_LETTERS.labels(one.code).inc()
        return [
            Message(DEAD_LETTERS, (one.key or b"").decode(errors="replace"), dead_letter(one)) for one in kept
        ]
