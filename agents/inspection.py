"""Shows what a space remembers, and explains where each turn and fact came from."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from memstream.agents import profiles
from memstream.agents.consolidation.supersession import in_order
from memstream.agents.consolidation.threads import thread_of
from memstream.core.errors import NotFound
from memstream.core.ids import digest, space_key
from memstream.core.records import Edit, Episode, Fact, Turn
from memstream.core.results import (
    EditInfo,
    EpisodeInfo,
    Explanation,
    FactInfo,
    History,
    Page,
    Profiles,
    SceneInfo,
    Status,
    TurnInfo,
)
from memstream.core.settings.formation import FormationSettings
from memstream.storage.space import Session
from memstream.storage.store import RecordStore


def turns(session: Session, ids: Sequence[str]) -> Page:
    found: dict[str, Turn] = session.turns.get(ids)
    return Page(items=[TurnInfo.of(found[turn_id]) for turn_id in ids if turn_id in found])


def profile(session: Session, participant: str | None, now: datetime) -> Profiles:
    """Built on each read, so that no stored copy can outlive an edit or an erasure."""
    facts = session.facts.for_profiles(participant)
    episodes = session.episodes.get(fact.episode_id for fact in facts if fact.episode_id)
    scene_of = {episode.id: episode.scene_id for episode in episodes.values() if episode.scene_id}
    waiting = session.state.pending_episodes + session.turns.count_after(session.state.cut_seq)
    return Profiles(profiles=profiles.build(facts, scene_of, now, pending=bool(waiting)))


def find_fact(session: Session, fact_id: str) -> Fact:
    if fact := session.facts.one(fact_id):
        return fact
    raise NotFound.fact(fact_id)


def history(session: Session, fact_id: str) -> History:
    fact = find_fact(session, fact_id)
    # In stored format 1 a correction may lie in another slot than its fact: then only an edit links the two.
    links = [*session.edits.having("fact_id", [fact.id]), *session.edits.having("cause_id", [fact.id])]
    linked = session.facts.get(one for edit in links for one in (edit.fact_id, edit.cause_id) if one)
    facts = thread_of(session, [fact, *linked.values()])
    edits = session.edits.having("fact_id", (one.id for one in facts))
    return History(facts=in_time_order(facts), edits=edit_log(edits))


def in_time_order(facts: Sequence[Fact]) -> list[FactInfo]:
    return [FactInfo.of(fact) for fact in in_order(facts)]


def edit_log(edits: Sequence[Edit]) -> list[EditInfo]:
    return [
        EditInfo(
            fact_id=edit.fact_id,
            operation=edit.operation,
            reason=edit.reason,
            cause_id=edit.cause_id,
            at=datetime.fromtimestamp(edit.at, UTC),
        )
        for edit in sorted(edits, key=lambda edit: edit.at)
    ]


def status(store: RecordStore, tenant: str, name: str | None, embedder: str, log: str) -> Status:
    fields, key = store.directory.totals(tenant, name), name and space_key(tenant, name)
    with store.dead_letters() as letters:
        fields["dead_letters"] = letters.count(space=key, tenant=digest(tenant))
    fields["backlog_turns"], fields["backlog_bytes"] = store.progress.waiting(log, digest(tenant), key)
    fields["pending_turns"] += fields["backlog_turns"]
    troubles = {"parked": store.directory.parked(tenant, name), "outages": store.progress.outages()}
    return Status.model_validate(fields | troubles | {"embedder": embedder})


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
    if turn.counts_from:
        yield "it is dated after it was sent, so what is said from that day on outranks it"
    for part in (part for episode in episodes for part in episode.borrowed if part.turn_id == turn.id):
        yield f"characters {part.start} to {part.end} are {part.voice}, and give no fact"
    for fact in facts:
        if fact.status != "current" or fact.pruned:
            yield from (f"fact {fact.id} is {standing}" for standing in _standing(fact))
    if facts:
        return
    if turn.kind == "document":
        yield "skipped by extraction: a document is searched, and gives no facts"
    elif turn.is_fact:
        yield "it gave no fact: it seems to hold a secret, or lines of an earlier recall"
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
    if fact.status == "current" and fact.doubted_by:
        yield f"perhaps replaced by fact {fact.doubted_by}"
    if fact.pinned:
        yield "pinned"
    if fact.pruned:
        yield f"pruned from the indexes: its salience is {fact.salience:.2f}, and no recall used it"
