"""Takes back everything that was derived from turns that were edited or erased."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from memstream.agents.lifecycle import grouping, packing
from memstream.agents.lifecycle.embedding import StepVectors
from memstream.agents.lifecycle.timeline import Timeline
from memstream.core.records import Anchors, Episode, Fact
from memstream.core.settings.formation import FormationSettings
from memstream.core.time import Interval
from memstream.storage.space import Session

Cause = Literal["edit", "forget"]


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
    # A user's word on a fact holds for as long as the turns that the fact cites are there.
    steered = {fact.id: fact for fact in facts if fact.steered_at and gone.isdisjoint(fact.turn_ids)}
    doomed = [fact for fact in facts if fact.id not in steered]
    rebuilt = [_from_cited_turns(session, fact) for fact in steered.values() if gone]
    Timeline(session, vectors, settings).change(put=rebuilt, remove=doomed, cause=cause)
    blank = "a model's reason, withdrawn with a turn that it had read"
    session.edits.put((replace(e, reason=blank, lineage=()) for e in session.edits.holding(turn_ids)), None)

    episodes = list(session.episodes.get(episode_ids).values())
    for episode in episodes:
        _reopen(session, episode, cause)
    grouping.rebuild(session, {episode.scene_id for episode in episodes if episode.scene_id})
    packing.leave_out(session, set(turn_ids), cause)
    return len(doomed)


def _from_cited_turns(session: Session, fact: Fact) -> Fact:
    """Its wording may owe something to the erased turn, so the words that it cites take its place."""
    text = " ".join(turn.indexed_text() for turn in session.turns.in_order(fact.turn_ids))
    said = Interval.mentioned_at(fact.said_at)
    return replace(fact, text=text, lineage=fact.turn_ids, anchors=Anchors(), event_time=said)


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
