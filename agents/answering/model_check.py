"""Checks a generative model's answer against its turns, and against the small reader's answer."""

import re
from dataclasses import replace

from memstream.agents.answering.evidence import DraftAnswer
from memstream.agents.answering.reader.quantities import number_of
from memstream.agents.answering.reader.support import coverage, words_in
from memstream.agents.recall.question import Question
from memstream.agents.text.english.names import names_in
from memstream.storage.lexical_terms import STOP_WORDS, terms, words

_SURE = 0.5  # from this confidence the small reader is likelier right than wrong
_NOT_CURRENT = ("superseded", "expired")


def checked(question: Question, written: DraftAnswer | None, read: DraftAnswer | None) -> DraftAnswer | None:
    """The answer to give, of the model's and the one that the small reader would have given alone."""
    sure = read if read and not read.undecided and (read.confidence or 0) >= _SURE else None
    if not written:
        return _instead(sure, "the model gave no answer")
    if sure and _agree(question, written.text, sure.text):
        return replace(written, confidence=sure.confidence, rule=sure.rule, note=sure.note)
    if sure:
        return _instead(sure, "the model answered otherwise")
    if fault := _fault_in(question, written):
        return _instead(read, f"the model's answer {fault}")
    return written


def _instead(read: DraftAnswer | None, reason: str) -> DraftAnswer | None:
    if not read:
        return None
    return replace(
        read, note="; ".join(filter(None, (f"{reason}, so this is the small reader's", read.note)))
    )


def _fault_in(question: Question, written: DraftAnswer) -> str | None:
    """Why the turns that it cites do not bear it out, if they do not."""
    if question.kind == "closed":
        return None
    told = " ".join(f"{one.lead_in} {one.turn.label} {one.told}" for one in written.cited)
    if not _is_worked_out(question) and _has_its_own_value(written.text, f"{question.text} {told}"):
        return "gives a value that is in no turn that it cites"
    current = told
    for mark in (mark for one in written.cited for mark in one.marks if mark.kind in _NOT_CURRENT):
        current = current.replace(mark.text, " ")
    own = [word for word in words_in(written.text) if word.isdisjoint(question.terms)]
    if question.of_the_present and not question.dated and coverage(own, told) and not coverage(own, current):
        return "is no longer current"
    return None


def _is_worked_out(question: Question) -> bool:
    """A date, a count or a total may rightly be in no turn."""
    return question.frame.asks_when or question.frame.asks_amount or question.frame.gathers


def _has_its_own_value(answer: str, told: str) -> bool:
    """Whether it has a name or a number that `told` lacks. Its other words may be the model's own."""
    # A short answer's first word is its value. A sentence's has a capital whatever it is.
    names = names_in(f"of {answer}" if len(answer.split()) <= 3 else answer)
    if any(words_in(name) and not coverage(words_in(name), told) for name in names):
        return True
    numbers = {_plain(word) for word in words(told)}
    return any(word.isdecimal() and _plain(word) not in numbers for word in words(answer))


def _agree(question: Question, written: str, read: str) -> bool:
    """The model may say more than the small reader, or the same in fewer words."""
    first, second = (_gist(text) - question.terms or _gist(text) for text in (written, read))
    return bool(first and second) and (first <= second or second <= first)


def _gist(text: str) -> set[str]:
    """Its terms, with numbers in digits. A yes or a no counts, where it opens the text."""
    said = words(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    kept = [_plain(word) for word in said if word not in STOP_WORDS]
    return {*terms(" ".join(kept)), *filter(str.isdecimal, kept), *({"yes", "no"} & set(said[:1]))}


def _plain(word: str) -> str:
    return word if (number := number_of(word)) is None else str(number)
