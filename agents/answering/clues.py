"""Merges recalled turns, verified quotes and the standing of facts into what an answer is written from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from memstream.agents.answering.quotes import best_sentence, locate
from memstream.agents.answering.reading import Quote
from memstream.agents.answering.sentences import sentences
from memstream.agents.recall.filters import allows
from memstream.core.inputs import Inquiry
from memstream.core.records import Fact, Turn
from memstream.core.results import Evidence
from memstream.storage.lexical_terms import terms
from memstream.storage.space import Session

_LEAD_IN_CHARS = 160
_QUOTE_WEIGHT = 3.0  # of an assistant's full confidence, on the scale of recall's scores
_WHOLE_CHARS = 1500  # of a longer turn that only an assistant found, its quote alone is read


@dataclass(frozen=True, slots=True, kw_only=True)
class Clue:
    turn: Turn
    evidence: Evidence
    told: str  # the evidence without what has been struck out, and with the user's corrections
    lead_in: str = ""  # the question that it replies to
    quoted: float = 0.0  # an assistant's confidence
    corrected: bool = False
    outdated: bool = False  # it holds a statement that a later one replaced

    @property
    def moment(self) -> tuple[bool, datetime, int]:
        """Its place in time. Documents have none, and come first."""
        return self.turn.kind == "turn", self.turn.said_at, self.turn.position


def recalled(session: Session, evidence: Sequence[Evidence]) -> list[Clue]:
    """Leaves out what was erased or edited since the search."""
    turns = session.turns.get(item.turn_id for item in evidence)
    live = (item for item in evidence if item.turn_id in turns and item.text in turns[item.turn_id].text)
    return [Clue(turn=turns[item.turn_id], evidence=item, told=item.text) for item in live]


def with_quotes(
    session: Session, clues: Sequence[Clue], quotes: Sequence[Quote], inquiry: Inquiry, zone: tzinfo
) -> tuple[list[Clue], int]:
    """The clues, then the turns that only assistants found. Also how many quotes were not in their turn."""
    turns = session.turns.get(quote.turn_id for quote in quotes)
    merged, invented = {clue.turn.id: clue for clue in clues}, 0
    for quote in sorted(quotes, key=lambda quote: -quote.score):
        turn = turns.get(quote.turn_id)
        if not turn or not (words := locate(quote.text, turn.text)):
            invented += 1
            continue
        clue = merged.get(turn.id)
        if clue.quoted if clue else not allows(inquiry, turn, zone):
            continue
        if not clue or words not in clue.told:
            text = turn.text if len(turn.text) <= _WHOLE_CHARS else words
            ranks = clue.evidence.model_dump(include={"score", "relevance"}) if clue else {}
            found = Evidence.of(turn, text=text, excerpt=text != turn.text, **ranks)
            clue = Clue(turn=turn, evidence=found, told=text)
        evidence = clue.evidence.model_copy(update={"quote": words})
        merged[turn.id] = replace(clue, evidence=evidence, quoted=quote.score)
    return list(merged.values()), invented


def as_they_stand(
    session: Session, clues: Sequence[Clue], as_of: datetime | None, *, current: bool
) -> list[Clue]:
    """Strikes out what the user took back and, for a `current` answer, what a better clue replaced."""
    facts = session.facts.holding(clue.turn.id for clue in clues)
    originals = session.facts.get(fact.repeats for fact in facts if fact.repeats)
    standing: list[Clue] = []
    for rank, clue in enumerate(clues):
        better = {other.turn.id for other in clues[:rank]}
        struck, corrections, outdated = set(), [], False
        held: dict[str, list[str]] = defaultdict(list)
        for own in (fact for fact in facts if clue.turn.id in fact.turn_ids):
            fact = originals.get(own.repeats or "", own)
            replaced = fact.status == "superseded" and _by(fact.valid_until, as_of)
            withdrawn = fact.steered_at and (replaced or fact.status == "retracted")
            if own.origin == "user":
                if _by(own.said_at, as_of) and not replaced and fact.status != "retracted":
                    corrections.append(own.text)
                continue
            sentence = best_sentence(clue.turn.text, set(terms(own.text)))
            if withdrawn and _by(fact.steered_at, as_of):
                struck.add(sentence)
            elif replaced:
                outdated = True
                if current and not better.isdisjoint(_later_turns(session, fact)):
                    struck.add(sentence)
            else:
                held[sentence].append(f" {own.text}")
        # A sentence may state several things. Those that still hold take its place.
        kept = "".join(
            "".join(held[part.strip()]) if part.strip() in struck else part for part in sentences(clue.told)
        )
        if told := " ".join((*corrections, kept.strip())).strip():
            standing.append(replace(clue, told=told, corrected=bool(corrections), outdated=outdated))
    return standing


def with_lead_ins(session: Session, clues: Sequence[Clue], inquiry: Inquiry, zone: tzinfo) -> list[Clue]:
    """A reply such as "About three years" means nothing without the question before it."""
    before: dict[str, str] = {}
    for block in session.blocks.holding(clue.turn.id for clue in clues if clue.turn.kind == "turn"):
        ids = list(dict.fromkeys(span.turn_id for span in block.spans))
        before.update(zip(ids[1:], ids, strict=False))
    turns = session.turns.get(before[clue.turn.id] for clue in clues if clue.turn.id in before)

    def lead_in(clue: Clue) -> str:
        other, own = turns.get(before.get(clue.turn.id, "")), clue.turn
        if not other or other.conversation != own.conversation or other.who == own.who or own.kind != "turn":
            return ""
        asked = [part.strip() for part in sentences(other.text[-4 * _LEAD_IN_CHARS :]) if part[-1] in "?？"]
        if not asked or len(asked[-1]) > _LEAD_IN_CHARS or not allows(inquiry, other, zone):
            return ""
        return f"{other.who}: {asked[-1]}"

    return [replace(clue, lead_in=lead_in(clue)) for clue in clues]


def best_first(clues: Sequence[Clue]) -> list[Clue]:
    """A quote lifts its turn. One that recall missed starts level with recall's last hit."""
    last = min((clue.evidence.score for clue in clues if clue.evidence.score), default=0.0)
    return sorted(clues, key=lambda clue: -((clue.evidence.score or last) + _QUOTE_WEIGHT * clue.quoted))


def _by(moment: datetime | None, as_of: datetime | None) -> bool:
    return moment is None or as_of is None or moment <= as_of


def _later_turns(session: Session, fact: Fact) -> Iterable[str]:
    """The turns of the facts that came after it on its timeline."""
    later = session.facts.having("slot", [fact.slot])
    return (turn_id for other in later if other.said_at > fact.said_at for turn_id in other.turn_ids)
