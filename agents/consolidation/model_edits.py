"""Sets a model's new facts beside the stored ones that they may repeat, change or end."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter

from memstream.agents.consolidation.supersession import contradicts
from memstream.agents.consolidation.threads import StepPairs
from memstream.agents.episodes.generative.checks import coverage
from memstream.agents.models.statements import signature
from memstream.agents.vectors import StepVectors
from memstream.core.records import Fact, Operation
from memstream.storage.index import VectorIndex
from memstream.storage.nearest import nearest
from memstream.storage.space import Session, Space

# Cosines under the default embedder. Both are judgement, not fitted.
_RELATED = 0.5
_REWORDED = 0.75
_SHARED = 0.6  # of its words, that a statement must have in common with a fact that it rewords
_RELATED_PER_FACT = 3


def related_facts(
    space: Space,
    index: VectorIndex,
    vectors: StepVectors,
    facts: Sequence[Fact],
    episode_ids: Collection[str],
) -> dict[str, list[Fact]]:
    """For each fact, its subject's current ones from other episodes: any it may end, then the nearest."""
    near = {
        e.item_id: [h.item_id for h in nearest(space, index, e.vector, ["fact"], 16) if h.score >= _RELATED]
        for e in vectors.of_facts(facts)
    }
    for fact_id, ended in _possibly_ended(space, facts).items():
        near[fact_id] = [*ended, *near[fact_id]]
    with space.read() as session:
        stored = session.facts.get(fact_id for ids in near.values() for fact_id in ids)
        in_slots = session.facts.having("slot", (fact.slot for fact in facts))
    related = {}
    for fact in facts:
        found = [f for f in in_slots if f.slot == fact.slot] + [
            stored[i] for i in near[fact.id] if i in stored
        ]
        usable = {
            f.id: f
            for f in found
            if f.status == "current" and f.subject == fact.subject and f.episode_id not in episode_ids
        }
        if usable:
            related[fact.id] = list(usable.values())[:_RELATED_PER_FACT]
    return related


def _possibly_ended(space: Space, facts: Sequence[Fact]) -> dict[str, list[str]]:
    """The stored facts that the judge links each of these to, likeliest first."""
    found: dict[str, list[str]] = {}
    for subject in {fact.subject for fact in facts}:
        fresh = {fact.id: fact.signature for fact in facts if fact.subject == subject and fact.signature}
        with space.read() as session:
            stored = session.facts.signatures(subject, signature.VERSION)
        others = {one: signed for one, signed in stored.items() if signed and one not in fresh}
        for old, new, _ in sorted(StepPairs().among(subject, fresh, others), key=lambda pair: -pair[2]):
            if old in others:
                found.setdefault(new, []).append(old)
    return found


def completing(fact: Fact, target: Fact) -> Fact:
    """A fuller wording takes its target's place, and the target becomes its repeat, not something untrue.

    The ledger keeps the first of two facts with one value, so the wording is dated just before its target.
    """
    return replace(
        fact,
        slot=target.slot,
        value=target.value,
        negated=target.negated,
        said_at=target.said_at - timedelta(microseconds=1),
        counts_from=target.counts_from,
        kind=target.kind,
        expires_at=target.expires_at,
        attribute=target.attribute or fact.attribute,
        signature=target.signature,
    )


def applied(fact: Fact, operation: Operation, target: Fact | None) -> Fact:
    """Applies a model's edit by moving the fact into its target's slot. The later of the two then stands."""
    if target is None or operation == "ADD":
        return fact
    moved = replace(fact, slot=target.slot, attribute=target.attribute or fact.attribute)
    if operation == "UPDATE" and contradicts(moved, target):
        return moved
    if operation == "UPDATE" and not target.negated and fact.value != target.value:
        return replace(moved, negated=False)  # it denies other words than the target's, so it is a rival
    return replace(moved, value=target.value, negated=target.negated != (operation != "NONE"))


def under_steering(session: Session, vectors: StepVectors, facts: Sequence[Fact]) -> list[Fact]:
    """Leaves out what only rewords a fact that the user has corrected, retracted or pinned."""
    cited = {turn_id for fact in facts for turn_id in fact.turn_ids}
    steered = [fact for fact in session.facts.holding(cited) if fact.held_by_user and fact.origin != "user"]

    def overruled(fact: Fact) -> bool:
        for other in steered:
            if fact.id == other.id:
                return True
            if set(fact.turn_ids).isdisjoint(other.turn_ids):
                continue
            if fact.span and other.span:
                if fact.span[0] < other.span[1] and other.span[0] < fact.span[1]:
                    return True
                continue
            mine, theirs = vectors.of_texts([fact.text, other.text])
            reworded = mine @ theirs >= _REWORDED and not (
                fact.span and coverage(fact.text, other.text, fact.subject) < _SHARED
            )
            if (fact.slot, fact.value) == (other.slot, other.value) or reworded:
                return True
        return False

    return [fact for fact in facts if not overruled(fact)]


def lineage_of(facts: Collection[Fact]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(turn_id for fact in facts for turn_id in (*fact.lineage, *fact.turn_ids)))


def still_stored(session: Session, facts: Collection[Fact]) -> bool:
    """Whether a model saw them as they are: none was erased, corrected or retracted while it worked."""
    stored = session.facts.get(fact.id for fact in facts)
    standing = attrgetter("text", "steered_at", "superseded_by")
    return all(fact.id in stored and standing(stored[fact.id]) == standing(fact) for fact in facts)
