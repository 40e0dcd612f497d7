"""Makes an export's corrections, retractions and pins again, on the facts that its turns have just given."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.results import FactInfo
from memstream.readers.entries import Problem, Steering
from memstream.storage.lexical_terms import terms

if TYPE_CHECKING:
    from memstream import Memory

_SAME_FACT = 0.5  # of two facts' words, that they share


def replay(memory: "Memory", space: str, tenant: str | None, steering: Steering) -> Iterator[Problem]:
    # A space may have more facts than fit in memory, and only those that may be a counterpart are needed.
    times = {fact.said_at for fact in steering.facts}
    sources = {tuple(fact.turn_ids) for fact in steering.facts}
    held = {
        _meaning(fact): fact
        for fact in _facts(memory, space, tenant)
        if fact.said_at in times or tuple(fact.turn_ids) in sources
    }
    corrections = sorted(
        (fact for fact in steering.facts if fact.is_correction), key=lambda fact: fact.said_at
    )
    for correction in corrections:
        if _meaning(correction) in held:
            continue
        replaced = (
            _counterpart(fact, held) for fact in steering.facts if fact.superseded_by == correction.id
        )
        if target := next(filter(None, replaced), None):
            held[_meaning(correction)] = memory.correct(
                space, target.id, correction.text, at=correction.said_at, tenant=tenant
            )
        else:
            cause = f"the fact that {correction.id} corrects was not formed here: add its text as a turn"
            yield Problem(steering.where, cause)
    for fact in steering.facts:
        # A retracted fact that was not formed here needs nothing.
        target = _counterpart(fact, held) if fact.status == "retracted" and fact.steered_at else None
        if target and target.status != "retracted":
            memory.retract(space, target.id, at=fact.steered_at, tenant=tenant)
    for fact in (fact for fact in steering.facts if fact.pinned):
        if not (target := _counterpart(fact, held)):
            cause = f"the pinned fact {fact.id} was not formed here: write it with `add-fact --pin`"
            yield Problem(steering.where, cause)
        elif not target.pinned:
            with suppress(InvalidInput):  # it has been retracted here, which is the later word
                memory.pin(space, target.id, tenant=tenant)


def _counterpart(fact: FactInfo, held: Mapping[tuple[object, ...], FactInfo]) -> FactInfo | None:
    """The same fact, or else the nearest from its turn: another version may word it otherwise."""
    if (same := held.get(_meaning(fact))) or fact.origin == "user":
        return same
    words = set(terms(fact.text))

    def shared(other: FactInfo) -> float:
        theirs = set(terms(other.text))
        return len(words & theirs) / max(len(words | theirs), 1)

    of_its_turn = [one for one in held.values() if one.turn_ids == fact.turn_ids and one.origin != "user"]
    nearest = max(of_its_turn, key=shared, default=None)
    return nearest if nearest and shared(nearest) >= _SAME_FACT else None


def _meaning(fact: FactInfo) -> tuple[object, ...]:
    """A model's facts and corrections get other ids when they are made again."""
    return fact.text, fact.subject, fact.said_at


def _facts(memory: "Memory", space: str, tenant: str | None) -> Iterator[FactInfo]:
    cursor = None
    while True:
        page = memory.memories(space, kind="fact", cursor=cursor, limit=limits.MAX_PAGE, tenant=tenant)
        yield from (item for item in page.items if isinstance(item, FactInfo))
        if not (cursor := page.next_cursor):
            return
