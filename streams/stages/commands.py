"""What the first stage does with a flush, an erasure, a correction or a pin. Each is recorded once."""

from collections.abc import Sequence
from datetime import datetime

from memstream.agents.consolidation.corrections import set_pin, steer
from memstream.agents.consolidation.verdicts import settle_replacement
from memstream.agents.episodes.formation import form_again
from memstream.agents.erasure import Selection, erase
from memstream.agents.models.statements.model import statement_model
from memstream.agents.vectors import StepVectors
from memstream.core.ids import digest, space_key
from memstream.core.time import in_zone
from memstream.storage import tombstones
from memstream.storage.commands import Command, CommandRows
from memstream.streams.events import Flush, Forget, Steer
from memstream.streams.services import Services
from memstream.streams.stages.records import SentCommand

_SPACES_PER_SLICE = 8


def command_key(tenant: str, command_id: str) -> str:
    return digest("command", tenant, command_id)


def passed_commands(services: Services, kind: str) -> list[Command]:
    """Those that wait for nothing more: the first stage has finished all earlier records of their space."""
    log = services.log.id
    if not (waiting := [command for command in services.store.parked_commands() if command.kind == kind]):
        return []
    frontier = services.store.progress.frontier(log)
    return [c for c in waiting if c.log != log or frontier.has_passed(c.ends, c.space or c.tenant)]


class Commands:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._to_erase: dict[str, list[str]] = {}  # for each tenant's erasure under way, its spaces to come

    def accept(self, sent: SentCommand, log_ends: dict[int, int]) -> tuple[list[str], bool]:
        """Returns the keys of the spaces that it may have changed, and whether it needs another slice."""
        event, services = sent.event, self._services
        command = _command(sent, log_ends, services.log.id)
        if isinstance(event, Flush):
            _flush(command, event, services)
            return [], False
        if command.space is None:
            return self._forget_tenant(command, event.tenant)
        if isinstance(event, Forget):
            _forget(command, command.space, event, services)
        else:
            _steer(command, command.space, event, sent.record.timestamp, services)
        return [command.space], False

    def _forget_tenant(self, command: Command, tenant: str) -> tuple[list[str], bool]:
        store = self._services.store
        with store.database.writing() as connection:
            commands = CommandRows(connection)
            commands.add(command)
            command = commands.one(command.id) or command
            tombstones.bury(connection, command, [tombstones.EVERYTHING])
        names = self._to_erase.pop(command.id, None) or store.directory.names(tenant)
        if command.state == "done":
            return [], False
        keys = erase_spaces(command, tenant, names[:_SPACES_PER_SLICE], self._services)
        if rest := names[_SPACES_PER_SLICE:]:
            self._to_erase[command.id] = rest
        return keys, bool(rest)


def _command(sent: SentCommand, log_ends: dict[int, int], log: str) -> Command:
    event, record = sent.event, sent.record
    # A sender's offsets past the real end would erase turns that nobody has sent yet.
    claimed = {} if isinstance(event, Steer) else log_ends if event.ends is None else event.ends
    ends = {partition: min(end, claimed.get(partition, 0)) for partition, end in log_ends.items()}
    return Command(
        id=command_key(event.tenant, event.id),
        kind="steer" if isinstance(event, Steer) else event.type,
        tenant=digest(event.tenant),
        space=event.space and space_key(event.tenant, event.space),
        log=log,
        ends=ends | {record.partition: record.offset + 1},
    )


def _flush(command: Command, event: Flush, services: Services) -> None:
    if not event.form_again:
        with services.store.commands(write=True) as commands:
            commands.add(command)
        return
    with services.store.space(event.tenant, event.space).write() as session:
        if not session.commands.one(command.id):
            session.commands.add(command)
            form_again(session)


def _forget(command: Command, key: str, event: Forget, services: Services) -> None:
    with services.store.by_key(key).write() as session:
        if not session.commands.one(command.id):
            session.commands.add(command)
            selection = Selection(event.turn_selectors(), event.conversation)
            if event.expiry:  # decided here, so that an edit which put a turn's expiry off comes first
                expired = session.turns.expired(event.expiry.now, event.expiry.oldest_kept)
                selection = Selection({tombstones.selector("turn", turn_id) for turn_id in expired})
            tombstones.bury(session.connection, command, selection.selectors())
            erase(session, command, selection, StepVectors(services.embedder), services.settings.formation)
    services.store.progress.release(key)  # what parked it may be gone


def erase_spaces(command: Command, tenant: str, names: Sequence[str], services: Services) -> list[str]:
    """Returns their keys."""
    spaces = [services.store.space(tenant, name) for name in names]
    for space in spaces:
        with space.write() as session:
            erase(session, command, Selection(), StepVectors(services.embedder), services.settings.formation)
        services.recaller.drop(space.key)
    return [space.key for space in spaces]


def _steer(command: Command, key: str, event: Steer, sent_at: float, services: Services) -> None:
    zone, space = services.settings.timezone, services.store.by_key(key)
    at = in_zone(event.at, zone) if event.at else datetime.fromtimestamp(sent_at, zone)
    vectors = StepVectors(services.embedder)
    if event.text:  # no lock waits for a model to load
        vectors.of_texts([event.text])
        statement_model()
    elif event.type == "pin":  # a pruned fact goes back into the index
        with space.read() as session:
            found = session.facts.get([event.fact_id]).values()
        vectors.of_facts(one for one in found if one.pruned)
    with space.write() as session:
        if not session.commands.one(command.id):
            fact_id = None
            fact, settings = session.facts.one(event.fact_id), services.settings.formation
            if fact and event.type in ("pin", "unpin"):
                set_pin(session, fact, at if event.type == "pin" else None, vectors, settings)
                fact_id = fact.id
            elif fact and event.type in ("confirm_replacement", "reject_replacement"):
                settle_replacement(session, fact, event.type == "confirm_replacement", vectors, settings)
                fact_id = fact.id
            elif fact:
                fact_id = steer(session, fact, event.text, at, vectors, settings)
            session.commands.add(command)
            session.commands.move(command, "parked", outcome={"fact_id": fact_id})
        session.commands.move(command, "done")
