"""Says which words of a turn should not be taken as true of its speaker now. The rest is left unmarked."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from memstream.agents.recall.question import Question
from memstream.agents.text.english.person import FIRST_PERSON
from memstream.agents.text.sentences import blanked
from memstream.core.records import Borrowed, Fact, Turn
from memstream.core.results import Mark, MarkKind
from memstream.storage.lexical_terms import terms

REMARKS: dict[MarkKind, str] = {
    "superseded": "no longer current",
    "doubted": "a later statement may replace this",
    "expired": "likely expired",
    "retracted": "retracted by the user",
    "corrected": "corrected by the user, no longer current",
    "pasted": "pasted or quoted, not the speaker's own words",
    "recalled": "an earlier recall sent back, not said anew",
    "supposed": "only supposed",
    "joking": "probably not meant seriously",
}
_QUOTED_WHOLE, _QUOTED_EDGE = 20, 6  # words


def marks_of(
    turn: Turn,
    facts: Sequence[Fact],
    borrowed: Sequence[Borrowed],
    others: Mapping[str, Fact],
    as_of: float,
    now: float,
) -> tuple[Mark, ...]:
    """`facts` cite the turn, and `others` holds the facts that they are linked to."""
    marks = [Mark(kind=part.voice, text=turn.text[part.start : part.end]) for part in borrowed]
    for fact in sorted(facts, key=lambda fact: fact.id):
        if not fact.is_correction and (kind := mark_kind(fact, others, as_of, now)):
            words = turn.text[slice(*fact.span)] if fact.span else fact.text
            marks.append(Mark(kind=kind, text=words, fact_id=fact.id))
    return tuple(marks)


def mark_kind(fact: Fact, others: Mapping[str, Fact], as_of: float, now: float) -> MarkKind | None:
    if fact.status == "retracted" and (not fact.steered_at or fact.steered_at.timestamp() <= as_of):
        return "retracted"
    if fact.valid_until and fact.valid_until.timestamp() <= as_of:
        closer = others.get(fact.superseded_by or "")
        return "corrected" if closer and closer.is_correction else "superseded"
    if fact.expires_at and fact.expires_at.timestamp() < now:
        return "expired"
    return "doubted" if is_doubted(fact, others, as_of) else None


def is_doubted(fact: Fact, others: Mapping[str, Fact], as_of: float) -> bool:
    later = others.get(fact.ended_by or fact.doubted_by or "")
    return later is not None and later.said_at.timestamp() <= as_of


def remarks(marks: Sequence[Mark], whole: str, shown: str) -> Iterator[str]:
    """What a prompt is told of each mark. `shown` is the part of the `whole` turn that the prompt has."""
    for mark in marks:
        words = mark.text.split()
        edges = (" ".join(words[:_QUOTED_EDGE]), " ".join(words[-_QUOTED_EDGE:]))
        if shown != whole and mark.text in whole and not _overlaps(mark.text, shown):
            continue
        if mark.text.strip(" .!") == whole.strip(" .!"):
            yield REMARKS[mark.kind]
        else:
            quoted = " ".join(words) if len(words) <= _QUOTED_WHOLE else " … ".join(edges)
            yield f'{REMARKS[mark.kind]}: "{quoted[:300]}"'


def _overlaps(words: str, shown: str) -> bool:
    return words[:24] in shown or words[-24:] in shown or shown.strip("… ") in words


class BorrowedWords:
    """The words of one turn that are not its speaker's own."""

    def __init__(self, turn: Turn, parts: Sequence[Borrowed]) -> None:
        self._turn = turn
        self.parts = tuple(parts)
        self._in_first_person = [
            part for part in parts if FIRST_PERSON.search(turn.text, part.start, part.end)
        ]

    @cached_property
    def own_terms(self) -> frozenset[str]:
        return frozenset(terms(blanked(self._turn.text, ((part.start, part.end) for part in self.parts))))

    def misleading(self, question: Question) -> list[Borrowed]:
        """Those that could pass for an answer to this question.

        Pasted words cannot if the question is about what was written round them ("what did my landlord
        say?"), and they get the benefit of the doubt if nothing was.
        """
        if question.frame.people or not question.about_someone:
            return [part for part in self.parts if part.voice == "recalled"]

        def misleads(part: Borrowed) -> bool:
            if part.voice != "pasted":
                return part.voice == "recalled" or question.of_the_present
            if part not in self._in_first_person:
                return False
            return bool(self.own_terms) and question.terms.isdisjoint(self.own_terms)

        return [part for part in self.parts if misleads(part)]
