"""Keeps a space's scenes in step with its episodes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from memstream.agents.formation import scenes
from memstream.core.ids import digest
from memstream.core.records import Embedding, Episode, Scene, Vectors
from memstream.storage.space import Session

_RECENT_SCENES = 256  # an episode is compared with this many, so its cost does not grow with the space


def join(
    session: Session, episodes: Sequence[Episode], vectors: Mapping[str, Vectors], threshold: float
) -> dict[str, str]:
    """Puts each episode in its nearest scene, or in a new one. Returns the scene of each."""
    if not episodes:
        return {}
    centroids = session.vectors.whole("scene", session.scenes.latest_ids(_RECENT_SCENES))
    known = set(centroids)
    touched: dict[str, Scene] = {}
    joined = {}
    for episode in episodes:
        nearest = scenes.nearest(vectors[episode.id], centroids, threshold)
        scene = (touched.get(nearest) or session.scenes.one(nearest)) if nearest else None
        grown, centroid = scenes.extend(scene, centroids.get(nearest or ""), episode, vectors[episode.id])
        if scene is None:  # an episode that is formed again may find its first scene still standing
            grown = replace(grown, id=digest(grown.id, episode.revision))
        touched[grown.id], centroids[grown.id], joined[episode.id] = grown, centroid, grown.id
    session.scenes.put(scene for scene in touched.values() if scene.id not in known)
    session.scenes.put((scene for scene in touched.values() if scene.id in known), "updated", "grown")
    session.vectors.put(Embedding(kind="scene", item_id=one, vector=centroids[one]) for one in touched)
    return joined


def rebuild(session: Session, scene_ids: Collection[str]) -> None:
    """Makes each scene again from the episodes that it still has."""
    for scene_id in scene_ids:
        members = sorted(session.episodes.having("scene_id", [scene_id]), key=lambda one: one.first_seq)
        vectors = session.vectors.whole("episode", (episode.id for episode in members))
        scene = centroid = None
        for episode in members:
            scene, centroid = scenes.extend(scene, centroid, episode, vectors[episode.id])
        if scene is None or centroid is None:
            session.scenes.delete([scene_id], "withdrawn", "empty")
            session.vectors.remove("scene", [scene_id])
        else:
            session.scenes.put([replace(scene, id=scene_id)], "updated", "rebuilt")
            session.vectors.put([Embedding(kind="scene", item_id=scene_id, vector=centroid)])
