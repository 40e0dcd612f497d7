"""Whether a write is searchable, a command done, or a tenant's backlog short enough to add to."""

import time

from memstream.core.errors import InvalidInput, Unavailable, error_for
from memstream.core.ids import digest, space_key
from memstream.core.results import FactInfo, Receipt
from memstream.storage import dead_letters, tombstones
from memstream.storage.progress import ERASURE
from memstream.streams.query.requests import Completion
from memstream.streams.services import Services
from memstream.streams.stages.commands import command_key
from memstream.streams.stages.records import names_in


def is_unread(services: Services, receipt: Receipt) -> bool:
    """Whether it is known, with no look at the record store, that the first stage has yet to pass a write."""
    read_to = services.read_to if services.progressed.alone and receipt.log == services.log.id else {}
    return any(read_to[p] <= receipt.offsets[p] for p in read_to.keys() & receipt.offsets.keys())


def write_completion(
    services: Services, receipt: Receipt, tenant: str, space: str | None
) -> Completion | None:
    """It waits for one space's records: the one named, or else the receipt's. With neither, for all."""
    log, key = services.log.id, space and space_key(tenant, space)
    if receipt.log != log:
        raise InvalidInput(f"the receipt is from the log {receipt.log!r}, and this memory reads {log!r}")
    ends = {partition: offset + 1 for partition, offset in receipt.offsets.items()}
    for scope in {key, receipt.space_key} - {None} or {None}:
        frontier = services.store.progress.frontier(log, digest(tenant) if scope == key else None, scope)
        if not frontier.has_passed(ends, scope):
            return None
    ranges = {p: (receipt.first_offsets.get(p, last), last) for p, last in receipt.offsets.items()}
    refused = dead_letters.within(services.store.database, log, ranges, space=key, tenant=digest(tenant))
    if refused and receipt.turn_ids:  # another sender's records may lie between this one's
        own = {tombstones.selector("turn", turn_id) for turn_id in receipt.turn_ids}
        refused = [one for one in refused if one.turn_id in own]
    causes = {names_in(one.value).get("id", f"{one.partition}:{one.offset}"): one.cause for one in refused}
    return Completion(done=True, refused=causes)


def all_stored(services: Services, ends: dict[int, int], tenant: str, space: str | None) -> Completion | None:
    """Whether the first stage has finished a space's records below `ends`, or with no space a tenant's."""
    key = space and space_key(tenant, space)
    frontier = services.store.progress.frontier(services.log.id, digest(tenant), key)
    return Completion(done=True) if frontier.has_passed(ends, key or digest(tenant)) else None


def command_completion(services: Services, command_id: str, tenant: str) -> Completion | None:
    command = services.store.command(command_key(tenant, command_id))
    if command is None or (command.kind == "steer" and command.state != "done"):
        with services.store.dead_letters() as letters:
            for letter in letters.with_id(command_id, digest(tenant)):
                raise error_for(letter.code, f"the command is a dead letter: {letter.cause}")
        return None
    if command.state != "done":
        for parked in services.store.progress.parked([command.space or command.tenant]):
            if parked.until > time.time() and (command.kind == "forget") == (parked.work == ERASURE):
                raise Unavailable(f"the space is parked, and will be tried again: {parked}")
        return None
    fact = None
    if command.space and (fact_id := command.outcome.get("fact_id")):
        with services.store.by_key(command.space).read() as session:
            fact = session.facts.one(fact_id)
    return Completion.model_validate(command.outcome | {"done": True, "fact": fact and FactInfo.of(fact)})


def room(services: Services, tenant: str, space: str | None) -> Completion | None:
    """Up to twice the bound, a space with no backlog of its own need not wait for another's."""
    progress, log, bound = services.store.progress, services.log.id, services.settings.max_backlog_bytes
    _, size = progress.waiting(log, digest(tenant))
    if size < bound:
        return Completion(done=True)
    if (
        space
        and size < 2 * bound
        and not any(progress.waiting(log, digest(tenant), space_key(tenant, space)))
    ):
        return Completion(done=True, crowded=True)
    return None
