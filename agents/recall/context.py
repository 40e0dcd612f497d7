"""Packs standing facts and hits into a token budget, and writes them out for a prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from memstream.agents.recall.excerpts import excerpt, joined, key_sentences
from memstream.agents.recall.hits import Found, Hit
from memstream.agents.recall.lines import DATES_SHOWN, cost, dates_in, fact_line, turn_line
from memstream.core.results import Evidence, FactInfo, Recollection
from memstream.core.settings.recall import RecallSettings
from memstream.core.tokens import estimate_tokens

_WHOLE_TOKENS = 1024  # a longer turn is given by its matching passage
_SHORTEST_EXCERPT = 24
# The tokens of a turn that the context shows, and a further amount that the hits share by their scores.
_OF_A_REPLY, _OF_A_TURN, _OF_A_DOCUMENT, _SHARED = 50, 110, 160, 700


@dataclass(slots=True)
class Packed:
    evidence: list[Evidence] = field(default_factory=list)
    facts: list[FactInfo] = field(default_factory=list)
    context: str = ""
    notes: list[str] = field(default_factory=list)


def recollection(
    found: Found, max_tokens: int | None, signals: bool, settings: RecallSettings
) -> Recollection:
    packed = pack(found, max_tokens, signals, settings)
    return Recollection(
        evidence=packed.evidence,
        facts=packed.facts,
        context=packed.context,
        context_tokens=estimate_tokens(packed.context),
        partial=found.partial,
        pending_turns=found.pending_turns,
        notes=found.notes + packed.notes,
    )


def pack(found: Found, max_tokens: int | None, signals: bool, settings: RecallSettings) -> Packed:
    """The standing facts open the context. The hits follow in time order, and the best are fitted first."""
    packed = Packed(facts=list(found.facts))
    budget = max_tokens or math.inf
    opening: list[str] = []
    room = budget * settings.standing_share if max_tokens and found.hits else budget
    told: set[str] = set()

    def tell(fact: FactInfo, label: str, room: float) -> str | None:
        """The fact's line, if it fits. Every fact in the context is in `facts` too."""
        if fact.id in told or cost(line := fact_line(fact, label, found.among_people)) > room:
            return None
        told.add(fact.id)
        if all(fact.id != other.id for other in packed.facts):
            packed.facts.append(fact)
        return line

    for standing in found.standing:
        if line := tell(standing.fact, standing.kind, room):
            opening.append(line)
            room -= cost(line)
    room = budget - sum(map(cost, opening))
    lines: list[tuple[tuple[object, ...], str]] = []

    def add_facts(facts: Sequence[FactInfo], label: str) -> None:
        nonlocal room
        for fact in facts:
            if line := tell(fact, label, room):
                lines.append(((True, fact.said_at, math.inf), line))
                room -= cost(line)

    current = [fact for fact in found.facts if fact.status == "current"]
    add_facts([fact for fact in current if fact.is_correction], "correction")
    allowances = _allowances(found.hits) if settings.sentences else [math.inf] * len(found.hits)
    for rank, (hit, allowance) in enumerate(zip(found.hits, allowances, strict=True)):
        # Long turns share the budget, so that the first cannot crowd out the rest.
        share = min(room, max(room / min(len(found.hits) - rank, 3), 8 * _SHORTEST_EXCERPT))
        if shown := _fit(hit, found, allowance, share, _SHORTEST_EXCERPT if rank else 1):
            text, line = shown
            turn, room = hit.turn, room - cost(line)
            lines.append(((turn.kind == "turn", turn.said_at, turn.position), line))
            more = {
                "score": hit.score,
                "relevance": hit.relevance,
                "signals": hit.parts() if signals else None,
                "marks": list(hit.marks),
            }
            packed.evidence.append(Evidence.of(turn, text=text, excerpt=text != turn.text, **more))
    given = {item.turn_id for item in packed.evidence}
    later = [fact for hit in found.hits if hit.turn.id in given for fact in hit.later_words]
    add_facts([fact for fact in later if fact.is_correction], "correction")
    add_facts([fact for fact in later if given.isdisjoint(fact.turn_ids)], "update")
    # An extracted fact only repeats its turn's words. A model's fact says more.
    add_facts([f for f in current if f.origin != "extractive" and given.isdisjoint(f.turn_ids)], "fact")
    packed.context = "\n".join([*opening, *(line for _, line in sorted(lines))])
    if cut := sum(item.excerpt for item in packed.evidence):
        packed.notes.append(f"{cut} of the hits are excerpts: the whole turn is too long to show")
    if left_out := len(found.hits) - len(packed.evidence):
        packed.notes.append(f"{left_out} of the hits did not fit in max_tokens={max_tokens}")
    if left_out := len(found.standing) - len(opening):
        packed.notes.append(
            f"{left_out} of the standing facts did not fit in their share of max_tokens={max_tokens}"
        )
    return packed


def _allowances(hits: Sequence[Hit]) -> list[float]:
    """A score is a logarithm of odds, so a hit that stands well above the rest is shown at length."""
    best = max((hit.score for hit in hits), default=0.0)
    odds = [math.exp(hit.score - best) for hit in hits]
    total = sum(odds)
    least = (
        _OF_A_DOCUMENT
        if hit.turn.kind == "document"
        else _OF_A_TURN
        if hit.turn.role == "user"
        else _OF_A_REPLY
        for hit in hits
    )
    return [tokens + _SHARED * own / total for tokens, own in zip(least, odds, strict=True)]


def _fit(hit: Hit, found: Found, allowance: float, room: float, shortest: int) -> tuple[str, str] | None:
    """The hit's text as evidence, and its line. Only the budget or a very long turn cuts the evidence."""
    turn = hit.turn
    fits = estimate_tokens(turn.text) <= min(room, _WHOLE_TOKENS)
    if fits and cost(line := _line(hit, found, (0, len(turn.text)), allowance)) <= room:
        return turn.text, line
    size = int(min(room - cost(turn_line(turn, "…  …")), _WHOLE_TOKENS))
    while size >= shortest:
        start, end = excerpt(turn.text, hit.start, hit.end, found.terms, size)
        if start < end and cost(line := _line(hit, found, (start, end), allowance)) <= room:
            return turn.text[start:end], line
        size = size * 3 // 4
    return None


def _line(hit: Hit, found: Found, span: tuple[int, int], allowance: float) -> str:
    turn = hit.turn
    if estimate_tokens(turn.text[slice(*span)]) <= allowance:
        if span != (0, len(turn.text)):
            return turn_line(turn, joined(turn.text, [span]), hit.marks)
        if (line := hit.memo.get(hit.marks)) is None:
            line = hit.memo[hit.marks] = turn_line(turn, turn.text, hit.marks)
        return str(line)
    chosen, dates = key_sentences(hit, span, found.rarity, allowance), list[str]()
    for sentence in chosen:
        if turn.kind == "turn" and len(dates) < DATES_SHOWN:
            if sentence.dates is None:
                sentence.dates = dates_in(turn.text[sentence.start : sentence.end], turn)
            dates += sentence.dates
    return turn_line(turn, joined(turn.text, ((one.start, one.end) for one in chosen)), hit.marks, dates)
