"""Chooses among the values that turns give: the newest sincere one, or an earlier one if asked for."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn
from memstream.agents.answering.reader import candidates, confidence, when
from memstream.agents.answering.reader.candidates import Candidate, agree
from memstream.agents.answering.reader.support import coverage, words_in
from memstream.agents.answering.reader.task import Task
from memstream.agents.recall.question import Question
from memstream.agents.text.dates.periods import in_words
from memstream.core.time import Interval

Time = Literal["now", "earlier", "first", "past"]
"""What is asked for: the value that holds, the one before it, the first, or something that happened."""

_EARLIER = re.compile(
    r"\b(?:previous(?:ly)?(?! (?:\w+ )?(?:chat|conversation|discussion))|former(?:ly)?|used? to(?= \w)"
    r"|(?:just )?(?:before|prior to)\b[^?.!,]*(?=[?.!]|$))",
    re.IGNORECASE,
)
_FIRST = re.compile(r"\b(?:original(?:ly)?|initial(?:ly)?|at first|to begin with)\b", re.IGNORECASE)
_LATEST = re.compile(
    r"\b(?:most recent(?:ly)?|latest|so far|(?:have|has) (?:i|we)|when (?:is|are|do|does)"
    r"|how many .* (?:in|over) the (?:last|past))\b",
    re.IGNORECASE,
)
_RIVAL = 0.25  # the chance of another value that is worth telling of
_CLEAR = 1.5  # the log-odds that the model would answer from a turn
_UNDECIDED = 0.5  # below this, a value is not given in place of its rival


@dataclass(frozen=True, slots=True)
class Value:
    """Candidates that agree, likeliest first."""

    candidates: tuple[Candidate, ...]
    chance: float

    def text(self, question: Question) -> str:
        return when.resolved(self.candidates[0].text, self.candidates[0].source, question)

    def dated(self, question: Question) -> str:
        said = Interval.mentioned_at(self.candidates[0].source.turn.said_at)
        return f"{self.text(question)} ({in_words(said)})"


def answer(task: Task, found: Sequence[Candidate]) -> DraftAnswer | None:
    values = ranked(found)
    if not values:
        return None
    time = time_asked(task.question)
    if task.question.kind == "list" and time == "now" and len(items := _side_by_side(values)) > 1:
        items.sort(key=lambda one: one.moment)
        text, cited = ", ".join(one.text for one in items), [one.source for one in items]
        return DraftAnswer(
            text, cited, sum(value.chance for value in values if value.candidates[0] in items), "values"
        )
    last = max(values[0].candidates, key=lambda one: one.moment)
    if (
        time == "now"
        and last.signals["left_behind"]
        and any(one.signals["superseded"] for one in values[0].candidates)
    ):
        return None
    return told(values, task.question)


def _side_by_side(values: Sequence[Value]) -> list[Candidate]:
    """For a plural, clear answers add to each other, unless one is a number or tells of a change."""
    clear = [value.candidates[0] for value in values if not _is_closed(value)]
    clear = [one for one in clear if one.signals["answerable"] > _CLEAR and not one.signals["borrowed"]]
    return [] if any(one.signals["change"] or re.search(r"\d", one.text) for one in clear) else clear


def told(values: Sequence[Value], question: Question) -> DraftAnswer:
    """The likeliest value. If another is nearly as likely and neither is closed, both, with dates."""
    best, time = values[0], time_asked(question)
    draft = DraftAnswer(
        best.text(question), [best.candidates[0].source], best.chance, "event" if time == "past" else "value"
    )
    # Two readings of one turn are no disagreement between turns.
    others = (one for one in values[1:] if one.candidates[0].source is not best.candidates[0].source)
    rival = next(others, None) if time == "now" else None
    if not rival or rival.chance < _RIVAL or _is_closed(rival) or _is_closed(best):
        return draft
    if best.chance >= _UNDECIDED:
        return replace(
            draft, note=f"another turn says {rival.dated(question)}, and nothing shows that it has ended"
        )
    newer, older = sorted((best, rival), key=lambda value: value.candidates[0].moment, reverse=True)
    cited = [value.candidates[0].source for value in (newer, older)]
    both = f"Either {newer.dated(question)} or {older.dated(question)}."
    return DraftAnswer(both, cited, best.chance, "value", undecided=True)


def time_asked(question: Question) -> Time:
    if _FIRST.search(question.text):
        return "first"
    if _EARLIER.search(question.text) and re.search(
        r"\b(?:did|was|were|had|used|previous|former)", question.text, re.IGNORECASE
    ):
        return "earlier"
    if question.frame.of_the_chat:
        return "past"
    return "now" if question.of_the_present or _LATEST.search(question.text) else "past"


def weighed(task: Task, may_answer: Callable[[SourceTurn], bool]) -> list[Candidate]:
    """The candidates, each with its signals for the choice among them."""
    time, text = time_asked(task.question), task.question.text
    plain = text
    if time in ("earlier", "first"):
        # A turn does not know that it will be replaced, so it is asked as if its value still held.
        plain = re.sub(r",? (?=[?.!]|$)", "", " ".join(_FIRST.sub("", _EARLIER.sub("", text)).split()))
        plain = plain if words_in(plain) else text
    found = candidates.read(task, plain, may_answer, follow=time in ("now", "earlier"))
    everything = " ".join(f"{source.lead_in} {source.turn.label} {source.told}" for source in task.sources)
    unknown = 1 - coverage(words_in(plain), everything)

    def more(one: Candidate) -> dict[str, float]:
        """A question may name a value, as in "before Metabase". A number there is likelier to be a date."""
        own = words_in(one.text)
        named = coverage(own, text) == 1 > coverage(own, plain) and not one.text.isdecimal()
        return {"unknown_words": unknown, "named": float(named)}

    return with_rivals(
        [replace(one, signals=one.signals | more(one)) for one in found], time, confidence.ANSWERS
    )


def with_rivals(found: Sequence[Candidate], time: Time, answers: confidence.Weights) -> list[Candidate]:
    """Adds how likely it is that an earlier turn, and that a later one, gives another value."""
    chances = [confidence.chance(answers, one.signals) for one in found]
    result = []
    for one, own in zip(found, chances, strict=True):
        rivals = [
            (other, chance) for other, chance in zip(found, chances, strict=True) if not agree(one, other)
        ]
        later = [chance for other, chance in rivals if other.moment > one.moment]
        earlier = [chance for other, chance in rivals if other.moment < one.moment]
        signals = {"later_rival": _any(later), "earlier_rival": _any(earlier)}
        if time == "first":  # the newest value, with time running backwards
            signals = {"later_rival_now": _any(earlier), "earlier_rival_now": _any(later)}
        else:
            signals |= {name: one.signals[name] for name in ("superseded", "left_behind", "doubted")}
            signals |= {"of": 1.0, "later_rivals": sum(later) - _any(later)}
            signals = {f"{name}_{time}": value for name, value in signals.items()}
        result.append(replace(one, signals=one.signals | signals | {"answers": confidence.log_odds(own)}))
    return result


def _any(chances: Sequence[float]) -> float:
    return 1 - math.prod(1 - chance for chance in chances)


def eligible(found: Sequence[Candidate]) -> list[Candidate]:
    """What came before a value that the question names is not that value, nor one that was told later."""
    named = [one.source.moment for one in found if one.signals["named"]]
    return [
        one for one in found if not one.signals["named"] and not (named and one.source.moment > max(named))
    ]


def ranked(found: Sequence[Candidate]) -> list[Value]:
    """Their chances add up to less than 1: the rest is the chance that none is right."""
    found = eligible(found)
    chances = confidence.shares(confidence.CHOICE, [one.signals for one in found])
    values: list[Value] = []
    for chance, one in sorted(zip(chances, found, strict=True), key=lambda pair: -pair[0]):
        at = next((at for at, value in enumerate(values) if agree(value.candidates[0], one)), None)
        if at is None:
            values.append(Value((one,), chance))
        else:
            values[at] = Value((*values[at].candidates, one), values[at].chance + chance)
    return sorted(values, key=lambda value: -value.chance)


def _is_closed(value: Value) -> bool:
    signals = value.candidates[0].signals
    return bool(signals["superseded"] or signals["left_behind"])
