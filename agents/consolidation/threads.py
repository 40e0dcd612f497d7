"""Links each fact to the later ones that end it, or may.

A link depends on its two facts alone, so the links of a set of facts never depend on the order they came in.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from memstream.agents.consolidation.supersession import place, predates
from memstream.agents.episodes.extractive.claims import identify
from memstream.agents.models.statements import judge, signature
from memstream.core.records import Fact
from memstream.storage.space import Session, Space

_SIGNED_AT_ONCE = 256
_LONGEST_THREAD = 500

Load = Callable[[Iterable[str]], Mapping[str, Fact]]


Pair = tuple[str, str, float]
"""An earlier fact, a later one, and the judge's chance that it ends the earlier."""


class StepPairs:
    """One step's likely pairs, judged before its transaction so that no lock waits for the judge."""

    def __init__(self) -> None:
        self._signed: dict[str, dict[str, str]] = {}  # by subject: the signatures that were compared
        self._judged: set[str] = set()
        self._pairs: list[Pair] = []

    def foresee(self, space: Space, facts: Sequence[Fact]) -> None:
        for subject in {fact.subject for fact in facts}:
            if subject not in self._signed:
                with space.read() as session:
                    self._signed[subject] = dict(session.facts.signatures(subject, signature.VERSION))
            known = self._signed[subject]
            new = _linkable(fact for fact in facts if fact.subject == subject and fact.id not in known)
            self._pairs += _likely_pairs(new | {one: known[one] for one in known if known[one]}, len(new))
            self._judged |= new.keys()
            known |= new

    def among(self, subject: str, fresh: dict[str, str], others: dict[str, str]) -> list[Pair]:
        """The pairs that have a fresh fact in them. What was not foreseen is judged on the spot."""
        signed = fresh | others
        if not (fresh.keys() <= self._judged and signed.items() <= self._signed.get(subject, {}).items()):
            return list(_likely_pairs(signed, len(fresh)))
        return [
            (old, new, chance)
            for old, new, chance in self._pairs
            if old in signed and new in signed and (old in fresh or new in fresh)
        ]


def relinked(
    session: Session, put: Sequence[Fact], removed: Collection[str], pairs: StepPairs | None = None
) -> dict[str, Fact]:
    """The facts of `put` with their links, and the stored facts whose links change with them."""
    touched = [*removed, *(fact.id for fact in put)]
    loosened = [*session.facts.having("ended_by", touched), *session.facts.having("doubted_by", touched)]
    fresh = {fact.id: fact for fact in (*loosened, *put)}
    found: dict[str, Fact] = {}
    for subject in {fact.subject for fact in fresh.values()}:
        stored = session.facts.signatures(subject, signature.VERSION)
        own = [fact for fact in fresh.values() if fact.subject == subject]
        found |= link(own, stored, session.facts.get, pairs)
    return found


def link(
    fresh: Sequence[Fact], stored: Mapping[str, str], load: Load, foreseen: StepPairs | None = None
) -> dict[str, Fact]:
    """Links one subject's `fresh` facts anew: with one another, and with the `stored` signatures."""
    facts = {fact.id: replace(fact, ended_by=None, doubted_by=None) for fact in fresh}
    given = set(facts)
    others = {fact_id: signed for fact_id, signed in stored.items() if signed and fact_id not in facts}
    pairs = (foreseen or StepPairs()).among(fresh[0].subject, _linkable(fresh), others) if fresh else []
    standing = others.keys() | _linkable(fresh).keys()
    pairs += [(one.id, end, 1.0) for one in fresh if (end := one.confirmed_end) and end in standing]
    known = dict(load({one for pair in pairs for one in pair[:2]} - facts.keys())) | facts
    pointed = {one for fact in known.values() for one in (fact.ended_by, fact.doubted_by) if one}
    known |= load(pointed - known.keys())
    places = {fact_id: place(fact) for fact_id, fact in known.items()}
    for old_id, new_id, chance in pairs:
        old = facts.get(old_id) or known[old_id]
        if places[old_id] >= places[new_id] or not _can_end(known[new_id], old):
            continue
        if chance >= judge.SURE or old.confirmed_end == new_id:
            first = min(new_id, old.ended_by or new_id, key=places.__getitem__)
            facts[old_id] = replace(old, ended_by=first, doubted_by=None)
        elif not old.ended_by:
            last = max(new_id, old.doubted_by or new_id, key=places.__getitem__)
            facts[old_id] = replace(old, doubted_by=last)
    unchanged = {one for one, fact in facts.items() if one not in given and fact == known[one]}
    return {fact_id: fact for fact_id, fact in facts.items() if fact_id not in unchanged}


def _linkable(facts: Iterable[Fact]) -> dict[str, str]:
    return {
        fact.id: fact.signature
        for fact in facts
        if fact.signature and fact.signature_version == signature.VERSION and fact.status != "retracted"
    }


def _likely_pairs(signed: Mapping[str, str], fresh: int) -> Iterator[Pair]:
    """Those that have one of the first `fresh` facts in either role."""
    ids, signatures = list(signed), signature.unpacked(signed.values())
    for row in range(fresh):
        near = row + 1 + judge.related(signatures[row + 1 :], signatures[row])
        same = np.full(len(near), row)
        earlier, later = np.concatenate([near, same]), np.concatenate([same, near])
        chances = judge.chances(signatures[earlier], signatures[later])
        for at in np.flatnonzero(chances >= judge.POSSIBLE):
            yield ids[earlier[at]], ids[later[at]], float(chances[at])


def _can_end(new: Fact, old: Fact) -> bool:
    if new.position is None or new.slot == old.slot or predates(new, old):
        return False
    if new.slot in old.rejected_ends:
        return False
    # What one turn says holds together: "I start at Zed. I quit my job" means the job before Zed.
    return new.turn_ids != old.turn_ids


def thread_of(session: Session, facts: Sequence[Fact]) -> list[Fact]:
    """The facts that links and slots lead to from these, in no set order."""
    found: dict[str, Fact] = {}
    reached = list(facts)
    while reached and len(found) < _LONGEST_THREAD:
        new = [
            one for one in session.facts.having("slot", (one.slot for one in reached)) if one.id not in found
        ]
        found |= {one.id: one for one in new}
        ids = [one.id for one in new]
        later = session.facts.get(
            linked for one in new for linked in (one.ended_by, one.doubted_by) if linked
        )
        earlier = [*session.facts.having("ended_by", ids), *session.facts.having("doubted_by", ids)]
        reached = [one for one in (*later.values(), *earlier) if one.id not in found]
    return list(found.values())


def sign_older_facts(space: Space) -> None:
    """Facts from before this model get its signatures, so that new statements can end them."""
    while True:
        with space.read() as session:
            older = session.facts.signed_before(signature.VERSION, _SIGNED_AT_ONCE)
        if not older:
            return
        signed = {(fact.text, fact.subject): identify(fact.text, fact.subject).signature for fact in older}
        with space.write() as session:
            stored = session.facts.get(fact.id for fact in older).values()
            session.facts.put(
                (
                    replace(
                        fact, signature=signed[fact.text, fact.subject], signature_version=signature.VERSION
                    )
                    for fact in stored
                    if (fact.text, fact.subject) in signed
                ),
                action=None,
            )
