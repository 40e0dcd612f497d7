"""Answers "when" from resolved dates, so that "last week" does not come back as "last week"."""

import re
from datetime import datetime

from memstream.agents.answering.clues import Clue
from memstream.agents.answering.questions import Question
from memstream.agents.answering.quotes import best_sentence
from memstream.agents.formation.dates import resolve
from memstream.core.time import Interval

_BEGINNING = re.compile(r"\b(?:start|begin|began|first|since)", re.IGNORECASE)


def event_time(clue: Clue, question: Question) -> Interval:
    """The date nearest to the sentence that the question is about, or else the day that it was said."""
    text = clue.told
    start = text.find(sentence := best_sentence(text, question.terms))
    end = start + len(sentence)
    mentions = resolve(text, clue.turn.said_at)
    if not mentions:
        return Interval.mentioned_at(clue.turn.said_at)
    return min(mentions, key=lambda mention: max(start - mention.start, mention.end - end, 0)).interval


def resolved(answer: str, clue: Clue) -> str:
    """An answer that is nothing but a relative date, as that date."""
    for mention in resolve(clue.told, clue.turn.said_at):
        if clue.told[mention.start : mention.end].lower() == answer.lower():
            return answer if mention.interval.precision == "span" else in_words(mention.interval)
    return answer


def in_words(time: Interval, question: Question | None = None) -> str:
    """No more precise than the speaker was, nor than the question asks."""
    start, end, unit = time.start, time.end, question.unit if question else None
    days = (end.date() - start.date()).days + 1
    if time.precision == "year" or (unit == "year" and start.year == end.year):
        return f"{start:%Y}"
    if time.precision == "month" or (unit == "month" and days <= 31):
        return f"{start:%B %Y}"
    if days == 1:
        return f"{start:%A} {_day(start)}" if unit == "day" else _day(start)
    if time.precision == "week" and days == 7:
        return f"the week of {_day(start)}"
    if days <= 3 and end.weekday() == 6:
        return f"the weekend of {_day(start)}"
    first, last = (_day(day) if days < 60 else f"{day:%B %Y}" for day in (start, end))
    if question and _BEGINNING.search(question.text):
        return f"{start:%Y}" if days >= 365 else first
    if start.year == end.year:
        first = first.rpartition(" ")[0] if start.month != end.month else str(start.day)
    return f"{first} to {last}"


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"
