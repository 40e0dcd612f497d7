"""Follows a turn to everything made from it, or a fact back to its turns, and says why."""

from collections.abc import Iterator, Sequence

from memstream.agents.lifecycle.inspection import edit_log, in_time_order
from memstream.core.errors import NotFound
from memstream.core.records import Episode, Fact, Turn
from memstream.core.results import EpisodeInfo, Explanation, SceneInfo, TurnInfo
from memstream.core.settings.formation import FormationSettings
from memstream.storage.space import Session


def explain(session: Session, item_id: str, settings: FormationSettings) -> Explanation:
    turn, fact = session.turns.one(item_id), session.facts.one(item_id)
    if turn:
        turns, facts = [turn], [one for one in session.facts.holding([turn.id]) if turn.id in one.turn_ids]
    elif fact:
        turns = session.turns.in_order(fact.turn_ids)
        facts = [fact, *session.facts.get(filter(None, (fact.superseded_by, fact.repeats))).values()]
    else:
        raise NotFound(f"this space has no turn or fact {item_id!r}: `memories` lists them with their ids")
    episodes = list(session.episodes.get(one.episode_id for one in turns if one.episode_id).values())
    scenes = session.scenes.get(episode.scene_id for episode in episodes if episode.scene_id).values()
    earlier = sorted(
        session.revisions.having("turn_id", [item_id]), key=lambda r: (r.revision, r.replaced_at)
    )
    edits = session.edits.having("fact_id", [one.id for one in facts] if turn else [item_id])
    if turn:
        reasons = list(_about_turn(turn, episodes, facts, settings))
    else:
        reasons = [*_standing(facts[0]), *(f"{edit.operation}: {edit.reason}" for edit in edit_log(edits))]
    return Explanation(
        id=item_id,
        kind="turn" if turn else "fact",
        reasons=reasons,
        salience=(turn or facts[0]).salience,
        turns=[TurnInfo.of(one) for one in turns],
        earlier_texts=[revision.text for revision in earlier],
        facts=in_time_order(facts),
        edits=edit_log(edits),
        episodes=[EpisodeInfo.model_validate(episode) for episode in episodes],
        scenes=[SceneInfo.model_validate(scene) for scene in scenes],
        block_ids=sorted(block.id for block in session.blocks.holding(one.id for one in turns)),
    )


def _about_turn(
    turn: Turn, episodes: Sequence[Episode], facts: Sequence[Fact], settings: FormationSettings
) -> Iterator[str]:
    yield f"salience {turn.salience:.2f}: {', '.join(turn.reasons) or 'nothing stands out'}"
    if failure := next((episode.failure for episode in episodes), None):
        yield f"work on its episode failed ({failure}), and will be tried again"
    for fact in facts:
        if fact.status != "current" or fact.pruned:
            yield from (f"fact {fact.id} is {standing}" for standing in _standing(fact))
    if facts:
        return
    if turn.kind == "document":
        yield "skipped by extraction: a document is searched, and gives no facts"
    elif not episodes or episodes[0].state in ("open", "cut", "formed"):
        yield "not consolidated yet: `flush` closes its episode"
    elif turn.role != "user":
        yield f"skipped by extraction: what the {turn.role} said is not a fact about the user"
    elif turn.salience < settings.min_salience:
        yield f"skipped by extraction: salience is under {settings.min_salience:g}; it is still searchable"
    else:
        yield "no fact was found in it; it is still searchable"


def _standing(fact: Fact) -> Iterator[str]:
    yield {
        "current": "current",
        "superseded": f"superseded by fact {fact.superseded_by}",
        "repeated": f"a repeat of fact {fact.repeats}",
        "retracted": "retracted by the user",
    }[fact.status]
    if fact.pruned:
        yield f"pruned from the indexes: its salience is {fact.salience:.2f}, and no recall used it"
