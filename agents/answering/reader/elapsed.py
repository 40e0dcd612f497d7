"""The time between two events, since one, or from the start of something to its end."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import combinations

from memstream.agents.answering.evidence import DraftAnswer
from memstream.agents.answering.reader import confidence
from memstream.agents.answering.reader.events import LEAST_COVERAGE, Event, distinct, tellings
from memstream.agents.answering.reader.quantities import DAYS_IN, written
from memstream.agents.answering.reader.support import words_in
from memstream.agents.answering.reader.task import Task

_ASKS = re.compile(
    r"\bhow (?:many (?P<unit>day|week|month|year)s|long|much time)\b(?! (?:an?|per|each|every|old|older"
    r"|younger)\b)"
    r"(?P<rest>[^?.!]*(?:\.\w[^?.!]*)*)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b(?:(?:the )?(?:day|date|time)(?: that| when)?(?= (?:i|we)\b)|pass(?:ed)?|elapsed?|gone by|went by"
    r"|(?:did|does|has) it take|take$|last$|in total|altogether|from start to (?:finish|end)"
    r"|start to finish)\b",
    re.IGNORECASE,
)
_LATER_EVENT = r"\b(?:when|by the time|before|until|till|after)\b"
_TWO_EVENTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bbetween (.+) and ((?:the|my|our|i|we|when)\b.+)",
        r"\bbetween (.+?) and (.+)",
        r"\bfrom (.+) (?:to|until|till) ((?:the|my|our|me|us|when|\w+ing)\b.+)",
        r"^ ?(?:before|after) (.+?) (?:did|was|were|had|do|does|is) (.+)",
        rf"(?:\bsince |^ ?ago )?(.+?) {_LATER_EVENT} (.+)",
    )
]
_UNTIL_NOW = re.compile(r"^ ?ago (.+)|\bsince (.+)|^ ?(?:have|has) (.+)", re.IGNORECASE)
_OF_THE_PAST = re.compile(r"\b(?:did|was|were|took|spent|lasted)\b", re.IGNORECASE)
_START = re.compile(r"\b(?:start|beg[aiu]n|kick(?:ed|ing)? off|first day)", re.IGNORECASE)
_END = re.compile(r"\b(?:finish|complet|end(?:ed|s)\b|last day|finally|done\b)", re.IGNORECASE)
_ENDS_CONSIDERED = 5


def asks_for_it(task: Task) -> bool:
    return bool(_ASKS.search(task.question.text))


def names_two_events(task: Task) -> bool:
    """If it does, a length of time that some turn states is likely to be of something else."""
    asked = _ASKS.search(task.question.text)
    return bool(asked and (_two_events(asked["rest"]) or asked["rest"].startswith(" ago")))


def answer(task: Task) -> DraftAnswer | None:
    if not (asked := _ASKS.search(task.question.text)):
        return None
    unit, rest = (asked["unit"] or "").lower(), asked["rest"]
    if phrases := _two_events(rest):
        first, second = phrases
        events = distinct([tellings(task, first, second), tellings(task, second, first)])
        return _between(events, unit) if events else None
    if since := _UNTIL_NOW.search(rest):
        phrase = _bare(since[1] or since[2] or since[3])
        found = [one for one in tellings(task, phrase) if one.day <= task.now.date()]
        if not found or (since[3] and not (found[0].named or _START.search(found[0].sentence))):
            return None  # that something was mentioned on a day does not show that it began then
        text = _length(found[0].day, task.now.date(), unit) + " ago" * bool(since[1])
        return _draft(text, found[:1])
    return _from_start_to_end(task, _bare(rest), unit) if _OF_THE_PAST.search(rest) else None


def _two_events(rest: str) -> tuple[str, str] | None:
    for pattern in _TWO_EVENTS:
        if found := pattern.search(rest):
            first, second = _bare(found[1]), _bare(found[2])
            if words_in(first) and words_in(second):
                return first, second
    return None


def _bare(phrase: str) -> str:
    return " ".join(_FILLER.sub(" ", phrase.strip(" ,")).split())


def _from_start_to_end(task: Task, phrase: str, unit: str) -> DraftAnswer | None:
    """The two best tellings on different days. Words of starting and of ending help to pick them.

    One end is often told in other words, as "he is home" ends a stay in hospital. It must then name its day.
    """
    told = tellings(task, phrase, least=0)
    found = [one for one in told if one.coverage >= LEAST_COVERAGE or _is_news(one)]
    found = sorted(found[:_ENDS_CONSIDERED], key=lambda one: one.day)

    def fit(pair: tuple[Event, Event]) -> float:
        start, end = pair
        cues = bool(_START.search(start.sentence)) + bool(_END.search(end.sentence))
        own = sum(one.score + one.source.evidence.relevance + _is_news(one) for one in pair)
        return own + cues / 3

    pairs = [(start, end) for start, end in combinations(found, 2) if start.day < end.day]
    dated = [pair for pair in pairs if pair[0].named or pair[1].named or _START.search(pair[0].sentence)]
    if not dated or not any(one.coverage for one in max(dated, key=fit)):
        return None
    start, end = ends = max(dated, key=fit)
    return confidence.draft(
        _length(start.day, end.day, unit),
        [one.source for one in ends],
        "span",
        coverage=min(one.coverage for one in ends),
        relevance=min(one.source.evidence.relevance for one in ends),
        news=all(map(_is_news, ends)),
    )


def _is_news(event: Event) -> bool:
    """Whether it says that it has just happened."""
    return event.named and 0 <= (event.source.turn.said_at.date() - event.day).days <= 1


def _between(events: Sequence[Event], unit: str) -> DraftAnswer | None:
    first, last = sorted(one.day for one in events)
    if first == last and not all(one.named and one.sentence != events[0].sentence for one in events[1:]):
        return None
    return _draft(_length(first, last, unit), events)


def _draft(text: str, events: Sequence[Event]) -> DraftAnswer:
    return confidence.draft(
        text,
        [one.source for one in events],
        "elapsed",
        coverage=min(one.coverage for one in events),
        dated=all(one.named for one in events),
    )


def _length(first: date, last: date, unit: str) -> str:
    """With no unit asked for, the largest that loses little."""
    days = (last - first).days
    if not unit:
        unit = next((one for one in ("year", "month", "week") if _is_well_told_in(days, one)), "day")
    count = round(days / DAYS_IN[unit])
    return written(count, unit) if count else written(days, "day")


def _is_well_told_in(days: int, unit: str) -> bool:
    count = days / DAYS_IN[unit]
    return count >= 3 or abs(count - max(round(count), 1)) < 0.2
