"""Online clustering of episodes into scenes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from memstream.agents.formation.english.periods import describe
from memstream.agents.formation.english.person import display_name
from memstream.agents.formation.english.words import listed
from memstream.core.ids import digest
from memstream.core.records import Episode, Scene, Vectors
from memstream.core.time import Interval

# A scene's record stays the same size however many episodes join it.
_TOPICS_KEPT = 48
_PARTICIPANTS_KEPT = 32
_TOPICS_TOLD = 6
_PARTICIPANTS_TOLD = 4


def nearest(vector: Vectors, centroids: Mapping[str, Vectors], threshold: float) -> str | None:
    if not centroids:
        return None
    ids = sorted(centroids)
    similarities = np.stack([centroids[scene_id] for scene_id in ids]) @ vector
    best = int(similarities.argmax())
    return ids[best] if similarities[best] >= threshold else None


def extend(
    scene: Scene | None, centroid: Vectors | None, episode: Episode, vector: Vectors
) -> tuple[Scene, Vectors]:
    """The scene with `episode` in it, and its new centroid. With no scene, the episode starts one."""
    total = vector if scene is None or centroid is None else centroid * scene.weight + vector
    weight = float(np.linalg.norm(total))
    spans = [episode.said, scene.said] if scene else [episode.said]
    said = Interval(min(span.start for span in spans), max(span.end for span in spans), "span")
    # The episode's own topics go first, so that they win ties and a full list can still change.
    topics = dict(
        (Counter(episode.anchors.topics) + Counter(scene.topics if scene else {})).most_common(_TOPICS_KEPT)
    )
    everyone = dict.fromkeys((*(scene.participants if scene else ()), *episode.anchors.participants))
    participants = tuple(everyone)[:_PARTICIPANTS_KEPT]
    size = scene.size + 1 if scene else 1
    extended = Scene(
        id=scene.id if scene else digest("scene", episode.id),
        size=size,
        said=said,
        summary=episode.narrative
        if size == 1 and episode.narrative
        else _summary(size, said, participants, topics),
        topics=topics,
        participants=participants,
        weight=weight,
        last_seq=max(episode.first_seq, scene.last_seq if scene else 0),
    )
    return extended, (total / max(weight, 1e-12)).astype(np.float32)


def _summary(size: int, said: Interval, participants: tuple[str, ...], topics: Mapping[str, int]) -> str:
    who = listed([display_name(name) for name in participants[:_PARTICIPANTS_TOLD]])
    about = listed(list(topics)[:_TOPICS_TOLD])
    parts = (f"{size} episode{'s' * (size > 1)}", who and f"with {who}", about and f"about {about}")
    return f"{' '.join(filter(None, parts))} ({describe(said)})."
