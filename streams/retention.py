"""Finds the turns whose time is up, and sends an erasure for each space that holds some."""

import time

from memstream.core.ids import digest
from memstream.storage.directory import Expiring
from memstream.streams.events import Expiry, Forget
from memstream.streams.log import Message
from memstream.streams.services import Services
from memstream.streams.topology import TURNS

_DAY_SECONDS = 86_400
_SWEEPS_PER_AGEING = 120  # ages are days, and finding old turns means a look into every space of the tenant


class Retention:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._sweeps = 0
        self._sent: dict[Expiring, int] = {}  # the sweep that sent each erasure which may still be in the log

    async def sweep(self) -> list[Forget]:
        """Returns the erasures that it sent."""
        services, now = self._services, time.time()
        days = services.settings.retention_days
        oldest_kept = {tenant: now - age * _DAY_SECONDS for tenant, age in days.items()}
        self._sent = {one: at for one, at in self._sent.items() if self._sweeps - at < _SWEEPS_PER_AGEING}
        aged = {} if self._sweeps % _SWEEPS_PER_AGEING else oldest_kept
        due = await services.in_thread(self._due, now, aged) - self._sent.keys()
        erasures = [
            Forget(
                id=digest("expiry", *space, now),
                tenant=space.tenant,
                space=space.name,
                expiry=Expiry(now=now, oldest_kept=oldest_kept.get(space.tenant)),
            )
            for space in due
        ]
        if erasures:
            await services.log.publish([Message(TURNS, str(one.space), one) for one in erasures])
        self._sent |= dict.fromkeys(due, self._sweeps)
        self._sweeps += 1
        return erasures

    def _due(self, now: float, oldest_kept: dict[str, float]) -> set[Expiring]:
        directory = self._services.store.directory
        aged = (
            space for tenant, moment in oldest_kept.items() for space in directory.past_age(tenant, moment)
        )
        return {*directory.past_expiry(now), *aged}
