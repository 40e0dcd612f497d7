"""Merges formed episodes into a space's facts and scenes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memstream.agents.consolidation import model_edits, narratives, scenes, threads
from memstream.agents.consolidation.ledger import Ledger, Reason
from memstream.agents.episodes.formation import failed, is_waiting, recovered
from memstream.agents.episodes.generative import GenerativeFormation
from memstream.agents.models.embedder import Embedder
from memstream.agents.vectors import StepVectors
from memstream.core.records import Draft, Embedding, Episode, Fact
from memstream.core.settings.formation import FormationSettings
from memstream.monitoring import metrics
from memstream.storage.index import VectorIndex
from memstream.storage.space import Session, Space
from memstream.storage.vectors import centroid

_EPISODES_PER_STEP = 32
_SLICE_SECONDS = 0.5
_PRUNED_PER_STEP = 1024


@dataclass(slots=True)
class _Proposal:
    episode: Episode
    draft: Draft
    facts: list[Fact]
    reasons: dict[str, Reason] = field(default_factory=dict)
    seen: list[Fact] = field(default_factory=list)  # the stored facts that a model was shown


class Consolidator:
    def __init__(
        self,
        generative: GenerativeFormation | None,
        embedder: Embedder,
        index: VectorIndex,
        settings: FormationSettings,
    ) -> None:
        self._generative = generative
        self._embedder = embedder
        self._index = index
        self._settings = settings

    def step(self, space: Space) -> bool:
        """Returns whether there was anything to do. A model sees one episode's facts before the next's."""
        with space.read() as session:
            formed = session.episodes.in_state("formed", 1 if self._generative else _EPISODES_PER_STEP)
        if not formed:
            return False
        threads.sign_older_facts(space)
        vectors, pairs = StepVectors(self._embedder), threads.StepPairs()
        proposals = [self._propose(episode, episode.draft) for episode in formed if episode.draft]
        proposals = _prepare_a_slice(space, proposals, vectors, pairs)
        for proposal in proposals:
            self._decide(space, proposal, vectors)
        with space.write() as session:
            stored = session.episodes.get(episode.id for episode in formed)
            unchanged = {episode.id for episode in formed if stored.get(episode.id) == episode}
            live = [
                p
                for p in proposals
                if p.episode.id in unchanged and model_edits.still_stored(session, p.seen)
            ]
            self._store_facts(session, live, vectors, pairs)
            self._store_episodes(session, live)
            first_time = (p.episode for p in live if p.episode.revision == 0)
            turns = session.turns.get(turn_id for episode in first_time for turn_id in episode.turn_ids)
        for turn in turns.values():
            metrics.CONSOLIDATED.observe(max(0.0, time.time() - turn.published_at))
        return True

    def prune(self, space: Space) -> None:
        with space.write() as session:
            ledger = Ledger(session, StepVectors(self._embedder), self._settings)
            ledger.prune(session.facts.due(time.time(), _PRUNED_PER_STEP))

    def _propose(self, episode: Episode, draft: Draft) -> _Proposal:
        facts = [replace(fact, episode_id=episode.id) for fact in draft.facts if self._settings.facts]
        return _Proposal(episode, draft, facts)

    def _decide(self, space: Space, proposal: _Proposal, vectors: StepVectors) -> None:
        if not (self._generative and proposal.draft.method == "generative" and self._settings.supersession):
            return
        related = model_edits.related_facts(
            space, self._index, vectors, proposal.facts, [proposal.episode.id]
        )
        if not related:
            return
        try:
            decisions = self._generative.decide(proposal.facts, related)
        except Exception as error:
            proposal.episode = failed(proposal.episode, "edits", error, self._settings)
            return
        seen = {fact.id: fact for facts in related.values() for fact in facts}
        lineage = model_edits.lineage_of([*proposal.facts, *seen.values()])
        facts = {fact.id: fact for fact in proposal.facts}
        for decision in decisions:
            target = seen.get(decision.target_id or "")
            facts[decision.fact_id] = model_edits.applied(facts[decision.fact_id], decision.operation, target)
            proposal.reasons[decision.fact_id] = Reason(decision.reason, lineage)
        proposal.facts, proposal.seen = list(facts.values()), list(seen.values())

    def _store_facts(
        self, session: Session, proposals: Sequence[_Proposal], vectors: StepVectors, pairs: threads.StepPairs
    ) -> None:
        """An episode that is formed again keeps the facts that come out the same, and loses the others."""
        proposed = {fact.id: fact for proposal in proposals for fact in proposal.facts}
        old = session.facts.having("episode_id", (proposal.episode.id for proposal in proposals))
        kept = {fact.id for fact in old if fact.held_by_user or _same_claim(fact, proposed.get(fact.id))}
        new = [fact for fact in proposed.values() if fact.id not in kept]
        Ledger(session, vectors, self._settings).change(
            put=model_edits.under_steering(session, vectors, new) if old else new,
            remove=[fact for fact in old if fact.id not in kept],
            reasons={fact_id: why for proposal in proposals for fact_id, why in proposal.reasons.items()},
            pairs=pairs,
        )

    def _store_episodes(self, session: Session, proposals: Sequence[_Proposal]) -> None:
        episodes = [self._consolidated(proposal.episode, proposal.draft) for proposal in proposals]
        episodes = [narratives.as_steered(session, e) if e.revision else e for e in episodes]
        turns = session.vectors.whole("turn", (one for episode in episodes for one in episode.turn_ids))
        vectors = {episode.id: centroid([turns[one] for one in episode.turn_ids]) for episode in episodes}
        session.vectors.put(Embedding(kind="episode", item_id=one, vector=vectors[one]) for one in vectors)
        without_scene = [episode for episode in episodes if not episode.scene_id and self._settings.scenes]
        joined = scenes.join(session, without_scene, vectors, self._settings.scene_similarity)
        session.episodes.put(replace(e, scene_id=joined.get(e.id, e.scene_id)) for e in episodes)
        scenes.rebuild(session, {episode.scene_id for episode in episodes if episode.scene_id})

    def _consolidated(self, episode: Episode, draft: Draft) -> Episode:
        if not is_waiting(episode):
            episode = recovered(episode)
        examined = draft.method == "generative" and self._settings.self_evolution and not episode.failure
        return replace(
            episode,
            state="provisional" if examined else "committed",
            narrative=draft.narrative,
            anchors=draft.anchors,
            event_time=draft.event_time,
            method=draft.method,
            borrowed=draft.borrowed,
            draft=None,
        )


def _prepare_a_slice(
    space: Space, proposals: list[_Proposal], vectors: StepVectors, pairs: threads.StepPairs
) -> list[_Proposal]:
    """Embeds and judges the first proposals' facts, twice as many each time, for as long as a slice lasts."""
    deadline, done = time.monotonic() + _SLICE_SECONDS, 0
    while done < len(proposals) and (not done or time.monotonic() < deadline):
        facts = [fact for proposal in proposals[done : 2 * done + 1] for fact in proposal.facts]
        vectors.of_facts(facts)
        pairs.foresee(space, facts)
        done = 2 * done + 1
    return proposals[:done]


def _same_claim(stored: Fact, proposed: Fact | None) -> bool:
    names = ("text", "slot", "value", "negated", "origin", "said_at", "event_time", "span", "signature")
    return proposed is not None and all(getattr(stored, name) == getattr(proposed, name) for name in names)
