"""Where one episode ends and the next begins."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from memstream.agents.formation.english.words import content_words
from memstream.core.records import Turn, Vectors
from memstream.core.settings.formation import FormationSettings
from memstream.core.tokens import estimate_tokens

Cut = Literal["gap", "topic", "size"]

_SAME_TOPIC = 0.25
_TURNS_TO_SET_A_TOPIC = 4
_WORDS_TO_RAISE_A_TOPIC = 3  # "Thanks!" is far from every topic, and starts none


def cut_before(
    turns: Sequence[Turn],
    vectors: Sequence[Vectors] | Vectors,
    turn: Turn,
    vector: Vectors,
    settings: FormationSettings,
) -> Cut | None:
    """Why `turn` does not belong with the open episode's `turns`, if it does not."""
    if not turns:
        return None
    # The nearest turn, not the last, since a late arrival may belong in the middle.
    if min(abs(turn.said_at - other.said_at) for other in turns).total_seconds() > settings.gap_seconds:
        return "gap"
    tokens = sum(estimate_tokens(other.text) for other in (*turns, turn))
    if len(turns) >= settings.episode_turns or tokens > settings.episode_tokens:
        return "size"
    if (
        settings.topic_cuts
        and len(turns) >= _TURNS_TO_SET_A_TOPIC
        and _shifts(turns[-1], vectors, turn, vector)
    ):
        return "topic"
    return None


def _shifts(previous: Turn, vectors: Sequence[Vectors] | Vectors, turn: Turn, vector: Vectors) -> bool:
    replies = turn.role != "user" or (
        previous.who != turn.who and previous.text.rstrip().endswith(("?", "？"))
    )
    if replies or float(np.max(np.asarray(vectors) @ vector)) >= _SAME_TOPIC:
        return False
    return len(content_words(turn.text)) >= _WORDS_TO_RAISE_A_TOPIC or (
        not turn.text.isascii() and len(turn.text) > 12
    )
