"""A model's failure on an episode is recorded, and its work is tried again later."""

import time
from dataclasses import replace
from typing import Literal

from memstream.core.records import Episode
from memstream.core.settings.formation import FormationSettings
from memstream.storage.space import Space

Step = Literal["extraction", "edits", "self-evolution"]

_LONGEST_WAIT_SECONDS = 6 * 3600
_PER_STEP = 64


def failed(episode: Episode, step: Step, reason: str, settings: FormationSettings) -> Episode:
    wait = min(settings.retry_seconds * 2 ** min(episode.attempts, 32), _LONGEST_WAIT_SECONDS)
    return replace(
        episode, failure=f"{step}:{reason}", attempts=episode.attempts + 1, due_at=time.time() + wait
    )


def is_waiting(episode: Episode) -> bool:
    return episode.failure is not None and episode.due_at is not None


def recovered(episode: Episode) -> Episode:
    return replace(episode, failure=None, attempts=0, due_at=None)


def resume_due(space: Space) -> None:
    """Sends each episode whose wait is over back to the step that failed. It shows as failed until then."""
    with space.write() as session:
        for episode in session.episodes.due(time.time(), _PER_STEP):
            examined = (episode.failure or "").startswith("self-evolution")
            again = replace(episode, revision=episode.revision + 1, due_at=None)
            session.episodes.put([replace(again, state="provisional" if examined else "cut")], action=None)
