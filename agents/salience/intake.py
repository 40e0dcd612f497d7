"""The first stage's work: stores each turn with its salience and its vectors."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from memstream.agents.consolidation import pins
from memstream.agents.consolidation.written import WrittenFacts
from memstream.agents.erasure import withdraw
from memstream.agents.models.embedder import Embedder
from memstream.agents.salience.admission import Admission, Arrival, admit
from memstream.agents.salience.scoring import score
from memstream.agents.vectors import StepVectors
from memstream.core.ids import digest
from memstream.core.records import Embedding, Turn, Vectors
from memstream.core.settings import Settings
from memstream.storage import tombstones
from memstream.storage.journal import SpaceState
from memstream.storage.space import Session
from memstream.storage.store import RecordStore
from memstream.storage.vectors import by_item

_NOVELTY_WINDOW = 64  # turns: enough to notice small talk, at a cost that does not grow with the space
_GATHERED_TURNS, _GATHERED_CHARS = 8, 4000
_PASSAGES_PER_SLICE = 48
_ABANDONED_SECONDS = 3600  # by then a long turn that gets no slice has gone to another worker

Address = tuple[str, str]
"""A tenant and a space."""


class Intake:
    def __init__(self, store: RecordStore, embedder: Embedder, settings: Settings) -> None:
        self._store = store
        self._embedder = embedder
        self._settings = settings.formation
        self._least_indexed = settings.recall.least_indexed_passages
        self._begun: dict[tuple[int, int], tuple[float, StepVectors]] = {}  # by position in the log

    def take(
        self, batch: Mapping[Address, Sequence[Arrival]], in_slices: bool = False
    ) -> dict[Address, Admission]:
        """In slices, each call embeds a part of one long turn, and only the last stores it."""
        admitted = {address: self._foresee(address, arrivals) for address, arrivals in batch.items()}
        foreseen = [turn for turns in admitted.values() for turn in turns]
        vectors = self._embed_a_slice(*foreseen) if in_slices and foreseen else StepVectors(self._embedder)
        if vectors is None:
            return {}
        vectors.of_turns(foreseen)
        return {one: self._write(one, arrivals, admitted[one], vectors) for one, arrivals in batch.items()}

    def _foresee(self, address: Address, arrivals: Sequence[Arrival]) -> list[Turn]:
        """The turns that will be stored, so that no duplicate and nothing erased is embedded."""
        space = self._store.space(*address)
        is_plain = not any(arrival.turn.is_fact for arrival in arrivals)
        if is_plain and not space.may_know([arrival.id for arrival in arrivals], digest(address[0])):
            return list(admit(arrivals, {}, [], SpaceState(key=space.key)).turns.values())
        with space.read() as session:
            return list(_admit(session, address[0], arrivals).turns.values())

    def _embed_a_slice(self, turn: Turn) -> StepVectors | None:
        now, position = time.monotonic(), (turn.log_partition, turn.log_offset)
        _, vectors = self._begun.pop(position, (now, StepVectors(self._embedder)))
        self._begun = {at: one for at, one in self._begun.items() if now - one[0] < _ABANDONED_SECONDS}
        if vectors.embed_part(turn, _PASSAGES_PER_SLICE):
            return vectors
        self._begun[position] = (now, vectors)
        return None

    def _write(
        self, address: Address, arrivals: Sequence[Arrival], foreseen: Sequence[Turn], vectors: StepVectors
    ) -> Admission:
        space, written = self._store.space(*address), WrittenFacts(vectors, self._settings)
        written.foresee(space, foreseen)
        with space.write() as session:
            # Decided again under the lock: another worker may hold this space too.
            admission = _admit(session, address[0], arrivals)
            session.revisions.put(admission.history)
            session.turns.put(admission.relabelled.values(), "updated", "metadata")
            if admission.turns:
                turns = sorted(admission.turns.values(), key=lambda turn: turn.seq)
                embeddings = vectors.of_turns(turns)
                turns = _scored(session, turns, embeddings)
                before = session.turns.get(admission.edited)
                session.turns.add([turn for turn in turns if turn.id not in admission.edited])
                session.turns.put((turn for turn in turns if turn.id in admission.edited), "updated", "edit")
                if admission.edited:
                    pins.follow_edits(session, before, admission.turns)
                    withdraw(session, admission.edited, "edit", vectors, self._settings)
                session.vectors.put(embeddings)
                written.store(session, turns)
                session.state.tenant, session.state.name = address
                session.state.seq, session.state.last_undated = admission.seq, admission.last_undated
                session.state.passages += len(embeddings)
                if not session.state.indexed and session.state.passages >= self._least_indexed:
                    session.vectors.enter_the_index()
            admission.wakes = self._schedule_the_cut(session.state, admission)
        return admission

    def _schedule_the_cut(self, state: SpaceState, admission: Admission) -> bool:
        """Returns whether the later stages are to be woken now.

        They cost about as much for one turn as for several, and cut the same episodes. So short turns
        wait until a few have gathered, or until the first has been idle for long enough to end its episode.
        """
        size = sum(len(turn.text) for turn in admission.turns.values())
        gathered = state.seq - state.cut_seq >= min(_GATHERED_TURNS, self._settings.episode_turns)
        said = [turn.said_at.timestamp() for turn in admission.turns.values() if turn.kind == "turn"]
        said = [*filter(None, [state.last_said]), *said]
        ends_a_session = any(abs(later - at) > self._settings.gap_seconds for at, later in pairwise(said))
        state.last_said = said[-1] if said else None
        now = gathered or ends_a_session or size >= _GATHERED_CHARS or bool(admission.edited)
        due = time.time() + (0 if now else self._settings.idle_seconds)
        state.cut_at = min(due, state.cut_at or due)
        return now


def _admit(session: Session, tenant: str, arrivals: Sequence[Arrival]) -> Admission:
    if not session.may_know([arrival.id for arrival in arrivals], digest(tenant)):
        return admit(arrivals, {}, [], session.state)
    written = [
        tombstones.Written(
            tombstones.selectors_of(arrival.id, arrival.conversation), arrival.partition, arrival.offset
        )
        for arrival in arrivals
    ]
    scopes = (session.state.key, digest(tenant))
    erased = tombstones.erased(session.connection, scopes, arrivals[0].log, written)
    live = [arrival for arrival, gone in zip(arrivals, erased, strict=True) if not gone]
    stored = session.turns.get(arrival.id for arrival in live)
    return admit(live, stored, session.revisions.having("turn_id", stored), session.state)


def _scored(session: Session, turns: Sequence[Turn], embeddings: Sequence[Embedding]) -> list[Turn]:
    """Each turn is compared with the same earlier ones, however the turns were batched."""
    own = by_item(embeddings)
    stored = by_item(session.vectors.of_latest_turns(_NOVELTY_WINDOW))
    earlier = [vector for turn_id, vector in stored.items() if turn_id not in own]
    rows: Vectors = np.stack([*earlier, *(own[turn.id] for turn in turns)])
    scored = []
    for row, turn in enumerate(turns, len(earlier)):
        nearest = (rows[max(0, row - _NOVELTY_WINDOW) : row] @ rows[row]).max(initial=0.0)
        salience, reasons = score(turn, max(0.0, 1 - float(nearest)))
        scored.append(replace(turn, salience=salience, reasons=reasons))
    return scored
