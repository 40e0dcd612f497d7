"""The signals, within one turn, of whether a value is its speaker's own, lasting answer to a question."""

import math
import re
from typing import TYPE_CHECKING

from memstream.agents.answering.evidence import SourceTurn, best_sentence
from memstream.agents.answering.reader import confidence, named_time
from memstream.agents.answering.reader.quantities import quantities_in
from memstream.agents.answering.reader.support import coverage, only_repeats, words_in
from memstream.agents.answering.reader.task import Task
from memstream.agents.text.english.verbs import is_past
from memstream.agents.text.sentences import is_question
from memstream.storage.lexical_terms import terms, words

if TYPE_CHECKING:
    from memstream.agents.models.t5.model import Decoded
    from memstream.agents.models.t5.spotter import Spot

LEAST_LOGPROB = -6.0  # a reply this unlikely is a guess, and is not worth finishing

_UNREAD = -2.0  # the log-odds that the model would answer from a turn that it was not given
_SUREST = 9.0  # of the spotter's log-odds
_UNSPOTTED = dict.fromkeys(("value", "ended", "statement", "any_value", "not_now", "change"), -5.0)

_DETERMINED = r"(?: (?:the|my|our|a|an|that|his|her|their))?(?: \w+)?\W+$"
_LEAVING = (
    r"\b(?:instead of|rather than|no (?:more|longer)|not|used to(?: \w+)?|old|ex|former|quit|left|stopped"
    r"|dropped|ditched|sold|cancell?ed|replac(?:ed|es|ing)|swapped|traded(?: in)?|g[ai]ven? up|done with|off)"
)
_LEFT_BEFORE = re.compile(_LEAVING + _DETERMINED, re.IGNORECASE)
_LEFT_WITHIN = re.compile(rf"(?:(?:i|we) )?{_LEAVING} \w", re.IGNORECASE)
_FROM = re.compile(rf"\bfrom{_DETERMINED}", re.IGNORECASE)
_LEFT_AFTER = re.compile(
    r"^(?: \w+){0,2} (?:any ?more|died|broke|is (?:gone|out|history|over)|has (?:gone|left)|left|retired)\b",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:now|instead|switch|chang|mov(?:ed|ing)|replac|swap|upgrad|new\b|no (?:more|longer)|any ?more"
    r"|from .{1,40} to |these days)",
    re.IGNORECASE,
)
_OF_SOMEONE_ELSE = re.compile(
    r"\b(?:he|she|they|his|her|their|hes|shes|theyre)\b|\w's\b|\b(?:my|our|a) \w+ (?:\w+ )?(?:\w+[^s\W]s"
    r"|has|is|said)\b",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"\b(?:my|our|the) ((?:[\w'-]+ ){1,4})(?:is|are)\b", re.IGNORECASE)
_OWNED = re.compile(r"(?:\b(?:my|our|the) |^(?=\w+ (?:is|has) ))(\w+(?: \w+)?)", re.IGNORECASE)
_OF_THE_SPEAKER = re.compile(r"\b(?:i|im|ive|my|me|we|our|us|user)\b", re.IGNORECASE)
_UNSURE = re.compile(
    r"\b(?:if|might|maybe|would|could|should|thinking (?:of|about)|considering|tempted|wish|imagine|suppose"
    r"|pretend"
    r"|trial|trying|borrow\w*|temporar\w+|for (?:now|a|the|two|three) ?(?:day|week|month|weekend)?s?"
    r"|this week|while|until|once|just (?:for|this))\b",
    re.IGNORECASE,
)
_ASKS_NUMBER = re.compile(
    r"\bhow (?:many|much|long|old|far|big|tall)\b|\bwhat (?:time|size|year|version|\w+ number)\b",
    re.IGNORECASE,
)


def names_two(text: str, source: SourceTurn) -> bool:
    """Whether the value's sentence also holds the one that it replaced, or that replaced it."""
    sentence = best_sentence(source.told, frozenset(), text)
    before = sentence.partition(text)[0]
    return _is_left_behind(text, sentence) or bool(
        re.search(r"\bfrom .{1,40} to\b|\binstead\b|\breplac", sentence) or _LEFT_BEFORE.search(before)
    )


def _is_left_behind(text: str, sentence: str) -> bool:
    before, found, after = sentence.partition(text)
    moved = _FROM.search(before) and re.match(r"(?: \w+){0,2} to\b", after)
    # The model may give the verb with the value. "Quit smoking" is an answer, unless a successor follows.
    succeeded = _LEFT_WITHIN.match(text) and (_CHANGE.search(after) or after.startswith(" for "))
    return bool(found and (moved or succeeded or _LEFT_BEFORE.search(before) or _LEFT_AFTER.search(after)))


def measure(task: Task, question: str, source: SourceTurn, text: str) -> dict[str, float]:
    """`text` is the value that the turn gives for `question`. weights.json says what each is worth."""
    asked, own = words_in(question), words_in(text)
    sentence = best_sentence(source.told, task.question.terms, text)
    clause = re.split(r"[,;:]| (?:but|and|so) ", sentence.partition(text)[0])[-1]
    subject = _SUBJECT.search(clause)
    nouns = words_in(" ".join(_OWNED.findall(clause)))
    marked = {mark.kind for mark in source.marks if coverage(own, mark.text) > 0.5}
    stated = [fact for fact in source.facts if coverage(own, fact.text) > 0.5]
    return {
        "relevance": source.evidence.relevance,
        "its_words": coverage(asked, f"{source.lead_in} {source.told}"),
        "in_its_sentence": coverage(asked, sentence),
        "said_of_another": float(subject is not None and not coverage(words_in(subject[1]), question)),
        "after_another_noun": float(bool(nouns) and not coverage(nouns, question)),
        "echo": 0.0 if " or " in question else coverage(own, question),
        "only_echo": float(only_repeats(text, question)),
        "no_number": float(
            bool(_ASKS_NUMBER.search(question)) and not (quantities_in(text) or re.search(r"\d", text))
        ),
        "long": math.log(len(text.split())),
        "clause": float(bool(_OF_THE_SPEAKER.search(text)) or ", " in text),
        "in_the_past": float(any(map(is_past, words(clause))) and not _CHANGE.search(sentence)),
        "unchanged": float(not (_CHANGE.search(sentence) or any(map(is_past, words(source.told))))),
        "assistant": float(source.turn.role != "user"),
        "stated": float(bool(stated)),
        "lasting": float(any(fact.kind == "fact" and fact.attribute for fact in stated)),
        "passing": float("expired" in marked or any(fact.kind != "fact" for fact in stated)),
        "borrowed": float(bool(marked & {"pasted", "supposed", "joking"})),
        "superseded": float("superseded" in marked),
        "doubted": float("doubted" in marked),
        "left_behind": float(_is_left_behind(text, sentence)),
        "change": float(bool(_CHANGE.search(sentence))),
        "speaker": float(bool(_OF_THE_SPEAKER.search(clause))),
        "someone_else": float(
            bool(_OF_SOMEONE_ELSE.search(clause)) and not _OF_SOMEONE_ELSE.search(question)
        ),
        "unsure": float(bool(_UNSURE.search(sentence))),
        "asked": float(is_question(sentence)),
        "in_its_time": named_time.fit(task, source),
    }


def of_the_reader(text: str, reply: "Decoded | None") -> dict[str, float]:
    """`reply` is what the model wrote from the value's turn, if it read it. It may be another value."""
    answerable = confidence.log_odds(1 - reply.refusal) if reply else _UNREAD
    written = bool(reply and reply.logprob >= LEAST_LOGPROB and is_same_value(reply.text, text))
    return {
        "answerable": answerable,
        "refused": min(answerable + 2, 0.0),
        "obvious": max(answerable - 2, 0.0),
        "unread": float(not reply),
        "written": float(written),
        "likelihood": reply.logprob if reply and written else 0.0,
        "written_answerable": answerable * written,
    }


def of_the_spotter(text: str, alone: "Spot | None", following: "Spot | None") -> dict[str, float]:
    """`alone` is from the question, and `following` from the question and an earlier value."""
    first, last = alone or following, following or alone
    assert first and last
    plain, told = (spot.of(text) or _UNSPOTTED for spot in (first, last))
    return {
        "spotted": _capped(plain["value"]),
        "spotted_after": _capped(told["value"]),
        "spotted_turn": _capped(first.odds),
        "spotted_surely": max(_capped(plain["value"]), 0.0),
        "spotted_itself": float(is_same_value(last.value, text)),
        "following": float(following is not None),
        **{f"spotted_{name}": _capped(told[name]) for name in _UNSPOTTED if name != "value"},
    }


def is_same_value(one: str, other: str) -> bool:
    first, second = set(terms(one)), set(terms(other))
    return first <= second or second <= first if first and second else one == other


def _capped(log_odds: float) -> float:
    return max(-_SUREST, min(_SUREST, log_odds))
