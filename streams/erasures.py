"""Finishes each erasure once the first stage has passed it: removes the copies, and confirms it."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from memstream.core.ids import digest
from memstream.core.time import utc_now
from memstream.storage.commands import Command
from memstream.storage.progress import ERASURE
from memstream.storage.space import Space
from memstream.streams.services import Services
from memstream.streams.stages.commands import erase_spaces, passed_commands
from memstream.streams.stages.parking import Parking

# Scrubbing stops SQLite's other writers, so a stream of erasures gets at most this share of the time.
_SCRUBBING_SHARE = 0.1
_LONGEST_REST_SECONDS = 30


class Erasures:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store
        self.rested_at = 0.0  # when the last scrubbing has had its rest
        self._rest_until = 0.0  # the same, if other erasures were waiting then

    async def finish(self) -> None:
        services = self._services
        if not await services.in_thread(passed_commands, services, "forget"):
            return
        await asyncio.sleep(self._rest_until - time.monotonic())
        if not (erasures := await services.in_thread(self._remove_copies)):
            return
        started = time.monotonic()
        await services.in_thread(self._store.database.scrub)
        rest = min((time.monotonic() - started) / _SCRUBBING_SHARE, _LONGEST_REST_SECONDS)
        outcome = {"completed_at": utc_now(), "log_expires_at": await services.log.expire()}
        await services.in_thread(self._confirm, erasures, outcome)
        services.progressed.notify()
        more = await services.in_thread(self._others_wait)
        self.rested_at = time.monotonic() + rest
        self._rest_until = self.rested_at if more else 0.0

    def _others_wait(self) -> bool:
        return any(command.kind == "forget" for command in self._store.parked_commands())

    def _remove_copies(self) -> list[Command]:
        """Returns the erasures for which that worked."""
        erasures = passed_commands(self._services, "forget")
        parking = Parking(self._services, ERASURE)
        return [
            command
            for command in erasures
            if parking.run(command.space or command.tenant, partial(self._remove_copies_of, command))
        ]

    def _remove_copies_of(self, command: Command, _: Space) -> bool:
        services, store = self._services, self._store
        for key in {command.space} if command.space else self._finish_tenant(command):
            services.indexer.sync(store.by_key(key))
            services.recaller.drop(key)
        services.assistant.sweep(store, command.space)
        with store.dead_letters(write=True) as letters:
            letters.delete_erased(command.log, space=command.space, tenant=command.tenant)
        return True

    def _finish_tenant(self, command: Command) -> set[str]:
        """Another worker may have been writing a new space of the tenant as the tombstone went in."""
        tenant = next((name for name in self._store.tenants() if digest(name) == command.tenant), None)
        if tenant:
            erase_spaces(command, tenant, self._store.directory.names(tenant), self._services)
        return self._store.progress.spaces_unpurged(tenant)

    def _confirm(self, erasures: Sequence[Command], outcome: dict[str, object]) -> None:
        with self._store.commands(write=True) as commands:
            for command in erasures:
                tallied = (commands.one(command.id) or command).outcome
                commands.move(command, "done", outcome=tallied | outcome)
