"""A user's pin on a fact. It keeps the fact from pruning and from being formed anew, and puts it first."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memstream.agents.text.sentences import sentence_spans
from memstream.core.records import Fact, Turn
from memstream.storage.space import Session


def pinned(fact: Fact, at: datetime) -> Fact:
    return replace(fact, pinned_at=fact.pinned_at or at, pruned=False, prune_at=None)


def unpinned(fact: Fact, slot: Iterable[Fact]) -> list[Fact]:
    """The fact without its pin, and likewise those of its slot that could hand a pin back to it."""
    return [
        replace(one, pinned_at=None)
        for one in slot
        if one.pinned and (one.id in (fact.id, fact.repeats) or one.status != "current")
    ]


def settled(facts: Sequence[Fact]) -> list[Fact]:
    """A retracted fact loses its pin, and the pin of a repeat holds for the fact that it repeats."""
    by_id = {fact.id: fact for fact in facts}
    for fact in facts:
        if fact.pinned_at and fact.status == "retracted":
            by_id[fact.id] = replace(fact, pinned_at=None)
        elif fact.pinned_at and fact.repeats:
            by_id[fact.repeats] = pinned(by_id[fact.repeats], fact.pinned_at)
    return list(by_id.values())


def follow_edits(session: Session, before: Mapping[str, Turn], after: Mapping[str, Turn]) -> None:
    """A pin or a verdict outlasts an edit only if the fact's sentences are still there, word for word."""
    for fact in session.facts.holding(before):
        if not (fact.pinned or fact.has_verdict) or fact.steered_at or fact.origin == "user":
            continue
        shifts = [_shift(fact, before[one], after[one]) for one in fact.turn_ids if one in before]
        if None in shifts:
            released = replace(fact, pinned_at=None, confirmed_end=None, rejected_ends=())
            session.facts.put([released], "updated", "edit")
        elif fact.span and shifts and (shift := shifts[0]):
            span = (fact.span[0] + shift, fact.span[1] + shift)
            session.facts.put([replace(fact, span=span)], "updated", "edit")


def _shift(fact: Fact, old: Turn, new: Turn) -> int | None:
    """How many characters the edit moved the fact's sentences by. None if it changed them."""
    if (old.who, old.role, old.said_at) != (new.who, new.role, new.said_at):
        return None
    start, end = fact.span or (0, len(old.text))
    own = [(at, words) for at, words in _sentences(old.text) if at < end and start < at + len(words)]
    now = _sentences(new.text)
    for first in range(len(now) if own else 0):
        if [words for _, words in now[first : first + len(own)]] == [words for _, words in own]:
            return now[first][0] - own[0][0]
    return None


def _sentences(text: str) -> list[tuple[int, str]]:
    """Where each starts, and its words."""
    parts = ((end, text[start:end].lstrip()) for start, end in sentence_spans(text))
    return [(end - len(words), words.rstrip()) for end, words in parts if words]
