"""Removes erased turns from the record store, and all that was derived from erased or edited ones."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from memstream.agents.consolidation import scenes
from memstream.agents.consolidation.ledger import Ledger
from memstream.agents.episodes import blocks
from memstream.agents.text.secrets import secret_spans
from memstream.agents.text.sentences import blanked
from memstream.agents.vectors import StepVectors
from memstream.core.records import Anchors, Episode, Fact
from memstream.core.settings.formation import FormationSettings
from memstream.core.time import Interval
from memstream.storage import tombstones
from memstream.storage.commands import Command
from memstream.storage.space import Session

Cause = Literal["edit", "forget"]


@dataclass(frozen=True, slots=True)
class Selection:
    """Some turns, one conversation, or with neither everything."""

    turns: Collection[str] | None = None  # a tombstone's selector for each
    conversation: str | None = None

    @property
    def everything(self) -> bool:
        return self.turns is None and self.conversation is None

    def selectors(self) -> list[str]:
        if self.turns is not None:
            return list(self.turns)
        return [
            tombstones.EVERYTHING
            if self.everything
            else tombstones.selector("conversation", self.conversation)
        ]

    def holds(self, turn_id: str, conversation: str) -> bool:
        if self.turns is not None:
            return tombstones.selector("turn", turn_id) in self.turns
        return self.conversation in (None, conversation)


def erase(
    session: Session,
    command: Command,
    selection: Selection,
    vectors: StepVectors,
    settings: FormationSettings,
) -> None:
    """Erases what was written below the command's offsets. What came later is a new write, and stays."""
    below = session.turns.below(command.log, command.ends)
    erased_ids = [
        turn_id for turn_id, conversation in below.items() if selection.holds(turn_id, conversation)
    ]
    if selection.everything and len(erased_ids) == session.turns.count():
        facts = session.facts.count()
        session.clear()
    else:
        if selection.conversation:  # an edit that names none would otherwise bring one of these back
            tombstones.bury(session.connection, command, (tombstones.selector("turn", i) for i in erased_ids))
        facts = withdraw(session, erased_ids, "forget", vectors, settings)
        earlier = session.revisions.below(command.log, command.ends)
        rewritten = session.turns.get(revision.turn_id for revision in earlier)
        session.revisions.delete(
            r.id for r in earlier if selection.holds(r.turn_id, rewritten[r.turn_id].conversation)
        )
    if erased_ids:
        session.state.purges += 1
        session.commands.tally(command.id, turns=len(erased_ids), facts=facts)


def withdraw(
    session: Session,
    turn_ids: Collection[str],
    cause: Cause,
    vectors: StepVectors,
    settings: FormationSettings,
) -> int:
    """Returns how many facts were deleted. Episodes that keep a turn are left to be formed again."""
    gone = set(turn_ids) if cause == "forget" else set()
    episode_ids = {turn.episode_id for turn in session.turns.get(turn_ids).values() if turn.episode_id}
    session.turns.delete(gone, "erased", cause)
    session.revisions.delete(revision.id for revision in session.revisions.having("turn_id", gone))
    session.vectors.remove("turn", turn_ids)

    facts = session.facts.holding(turn_ids)
    held = {fact.id: fact for fact in facts if _outlasts(fact, gone)}
    deleted = [fact for fact in facts if fact.id not in held]
    rebuilt = [_from_cited_turns(session, fact) for fact in held.values() if gone]
    Ledger(session, vectors, settings).change(put=rebuilt, remove=deleted, cause=cause)
    blank = "a model's reason, withdrawn with a turn that it had read"
    session.edits.put((replace(e, reason=blank, lineage=()) for e in session.edits.holding(turn_ids)), None)

    episodes = list(session.episodes.get(episode_ids).values())
    for episode in episodes:
        _reopen(session, episode, cause)
    scenes.rebuild(session, {episode.scene_id for episode in episodes if episode.scene_id})
    blocks.leave_out(session, set(turn_ids), cause)
    return len(deleted)


def facts_erased_with(session: Session, turn_ids: Collection[str]) -> list[Fact]:
    gone = set(turn_ids)
    return [fact for fact in session.facts.holding(gone) if not _outlasts(fact, gone)]


def _outlasts(fact: Fact, gone: set[str]) -> bool:
    """A user's word on a fact holds for as long as the turns that the fact cites are there."""
    return fact.held_by_user and gone.isdisjoint(fact.turn_ids)


def _from_cited_turns(session: Session, fact: Fact) -> Fact:
    """Its wording may owe something to the erased turn, so the words that it cites take its place."""
    text = " ".join(turn.indexed_text() for turn in session.turns.in_order(fact.turn_ids))
    text = " ".join(blanked(text, secret_spans(text)).split())
    said = Interval.mentioned_at(fact.said_at)
    return replace(fact, text=text, lineage=fact.turn_ids, anchors=Anchors(), event_time=said, signature="")


def _reopen(session: Session, episode: Episode, cause: Cause) -> None:
    session.vectors.remove("episode", [episode.id])
    turns = session.turns.get(episode.turn_ids)
    if not turns:
        session.episodes.delete([episode.id], "erased", cause)
        return
    times = [turn.said_at for turn in turns.values()]
    is_open = episode.state == "open"
    bare = Episode(
        id=episode.id,
        conversation=episode.conversation,
        session_id=episode.session_id,
        turn_ids=tuple(turn_id for turn_id in episode.turn_ids if turn_id in turns),
        said=Interval(min(times), max(times), "span"),
        first_seq=episode.first_seq,
        state="open" if is_open else "cut",
        revision=episode.revision + 1,
        cut_reason=episode.cut_reason,
        due_at=episode.due_at if is_open else None,
    )
    session.episodes.put([bare], "withdrawn", cause)
