"""Turns cut episodes into drafts: by a model where there is one, and by extraction otherwise."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memstream.agents.formation import extractive
from memstream.agents.formation.generative import GenerativeFormation
from memstream.agents.lifecycle import retries
from memstream.core.errors import ModelError
from memstream.core.records import Anchors, Draft, Episode, Turn
from memstream.core.settings.formation import FormationSettings
from memstream.monitoring import metrics
from memstream.storage.space import Space

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Material:
    episode: Episode
    turns: list[Turn]


class Former:
    def __init__(self, generative: GenerativeFormation | None, settings: FormationSettings) -> None:
        self._generative = generative
        self._settings = settings

    def waiting(self, space: Space, limit: int) -> list[Material]:
        with space.read() as session:
            episodes = session.episodes.in_state("cut", limit)
            turns = session.turns.get(turn_id for episode in episodes for turn_id in episode.turn_ids)
        return [
            Material(e, sorted((turns[one] for one in e.turn_ids), key=lambda t: (t.said_at, t.position)))
            for e in episodes
        ]

    def form(self, material: Material) -> Episode:
        episode = replace(material.episode, state="formed")
        if self._generative:
            try:
                return replace(episode, draft=self._generative.form(episode, material.turns))
            except ModelError as error:
                episode = retries.failed(episode, "extraction", error.reason, self._settings)
        try:
            return replace(episode, draft=extractive.form(episode, material.turns, self._settings))
        except Exception:  # text that trips a rule must not hold up the partition; `status` shows it
            _logger.exception("extraction failed")
            episode = retries.failed(episode, "extraction", "internal", self._settings)
            return replace(
                episode, draft=Draft(narrative="", anchors=Anchors(), event_time=episode.said, facts=())
            )

    def keep(self, space: Space, formed: Sequence[Episode]) -> None:
        """Stores each draft, unless a turn was edited or erased, or another worker came first."""
        with space.write() as session:
            stored = session.episodes.get(episode.id for episode in formed)
            live = [
                episode
                for episode in formed
                if (now := stored.get(episode.id)) and now.state == "cut" and now.revision == episode.revision
            ]
            session.episodes.put(live, action=None)
            dropped = sum(episode.draft.dropped for episode in live if episode.draft)
            session.state.count(dropped_facts=dropped)
        metrics.DROPPED_FACTS.inc(dropped)
