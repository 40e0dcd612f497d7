"""Moves a space's cursor over new turns, and cuts its conversations into episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memstream.agents.answering.blocks import block_tokens
from memstream.agents.formation import cuts
from memstream.agents.lifecycle import packing
from memstream.core.ids import digest
from memstream.core.records import Episode, Turn
from memstream.core.settings import Settings
from memstream.core.settings.formation import FormationSettings
from memstream.core.time import Interval
from memstream.storage.space import Session, Space

_SEQS_PER_STEP = 256


@dataclass(frozen=True, slots=True)
class Advance:
    sealed_blocks: list[str]
    more: bool


def advance(space: Space, settings: Settings, idle_before: float | None) -> Advance:
    """One bounded step. The cursor moves in the transaction that stores its results."""
    with space.write() as session:
        state = session.state
        flushes = session.commands.in_state("ready", space.key)
        through = max(
            state.cut_seq, min(state.seq, state.cut_seq + _SEQS_PER_STEP, *(f.seq for f in flushes))
        )
        turns = session.turns.between(state.cut_seq, through)
        _place(session, [t for t in turns if t.kind == "turn" and not t.episode_id], settings.formation)
        sealed = packing.append(session, turns, block_tokens(settings))
        state.cut_seq = through

        reached = [flush for flush in flushes if flush.seq <= through]
        for flush in reached:
            _cut(session, [e for e in session.episodes.in_state("open") if e.first_seq <= flush.seq], "flush")
            session.commands.move(flush, "cut")
        if idle_before and through == state.seq:
            idle = [e for e in session.episodes.in_state("open") if e.due_at and e.due_at <= idle_before]
            _cut(session, idle, "idle")
        return Advance(sealed, more=through < state.seq or len(reached) < len(flushes))


def _cut(session: Session, episodes: Sequence[Episode], reason: str) -> None:
    session.episodes.put((_closed(episode, reason) for episode in episodes), action=None)


def _closed(episode: Episode, reason: str) -> Episode:
    return replace(episode, state="cut", cut_reason=reason, due_at=None)


def _place(session: Session, arrived: Sequence[Turn], settings: FormationSettings) -> None:
    conversations = {turn.conversation for turn in arrived}
    if not conversations:
        return
    current = {
        e.conversation: e for e in session.episodes.in_state("open") if e.conversation in conversations
    }
    turns = session.turns.get(turn_id for episode in current.values() for turn_id in episode.turn_ids)
    turns |= {turn.id: turn for turn in arrived}
    vectors = session.vectors.whole("turn", turns)
    closed, placed = [], {}
    for turn in arrived:
        episode, session_id = current.get(turn.conversation), None
        if episode:
            members = [turns[turn_id] for turn_id in episode.turn_ids]
            rows = [vectors[turn_id] for turn_id in episode.turn_ids]
            if reason := cuts.cut_before(members, rows, turn, vectors[turn.id], settings):
                closed.append(_closed(episode, reason))
                session_id = None if reason == "gap" else episode.session_id
                episode = None
        episode = episode or _started(session.state.key, turn, session_id)
        current[turn.conversation] = replace(
            episode,
            turn_ids=(*episode.turn_ids, turn.id),
            said=Interval(min(episode.said.start, turn.said_at), max(episode.said.end, turn.said_at), "span"),
            due_at=turn.arrived_at + settings.idle_seconds,
        )
        placed[turn.id] = episode.id
    session.episodes.put([*closed, *current.values()], action=None)
    session.turns.assign(placed)


def _started(key: str, turn: Turn, session_id: str | None) -> Episode:
    episode_id = digest(key, turn.position)
    return Episode(
        id=episode_id,
        conversation=turn.conversation,
        session_id=session_id or episode_id,
        turn_ids=(),
        said=Interval(turn.said_at, turn.said_at, "span"),
        first_seq=turn.position,
    )
