"""Removes turns, and all that was made from them, from the record store."""

from collections.abc import Collection
from dataclasses import dataclass

from memstream.agents.lifecycle.embedding import StepVectors
from memstream.agents.lifecycle.withdrawal import withdraw
from memstream.core.settings.formation import FormationSettings
from memstream.storage import tombstones
from memstream.storage.commands import Command
from memstream.storage.space import Session


@dataclass(frozen=True, slots=True)
class Selection:
    """Some turns, one conversation, or with neither everything."""

    turn_ids: Collection[str] | None = None
    conversation: str | None = None

    @property
    def everything(self) -> bool:
        return self.turn_ids is None and self.conversation is None

    def selectors(self) -> list[str]:
        if self.turn_ids is not None:
            return [tombstones.selector("turn", turn_id) for turn_id in self.turn_ids]
        return [
            tombstones.EVERYTHING
            if self.everything
            else tombstones.selector("conversation", self.conversation)
        ]

    def holds(self, turn_id: str, conversation: str) -> bool:
        return (
            turn_id in self.turn_ids
            if self.turn_ids is not None
            else self.conversation in (None, conversation)
        )


def erase(
    session: Session,
    command: Command,
    selection: Selection,
    vectors: StepVectors,
    settings: FormationSettings,
) -> None:
    """Erases what was written below the command's offsets. What came later is a new write, and stays."""
    below = session.turns.below(command.log, command.ends)
    doomed = [turn_id for turn_id, conversation in below.items() if selection.holds(turn_id, conversation)]
    if selection.everything and len(doomed) == session.turns.count():
        facts = session.facts.count()
        session.clear()
    else:
        # An edit that names no conversation would otherwise bring one of these back.
        tombstones.bury(
            session.connection, command, Selection(doomed).selectors() if selection.conversation else []
        )
        facts = withdraw(session, doomed, "forget", vectors, settings)
        earlier = session.revisions.below(command.log, command.ends)
        rewritten = session.turns.get(revision.turn_id for revision in earlier)
        session.revisions.delete(
            r.id for r in earlier if selection.holds(r.turn_id, rewritten[r.turn_id].conversation)
        )
    if doomed:
        session.state.purges += 1
        session.commands.tally(command.id, turns=len(doomed), facts=facts)
