"""Answers "when" from resolved dates, so that "last week" does not come back as "last week"."""

import re

from memstream.agents.answering.evidence import DraftAnswer, SourceTurn, best_sentence
from memstream.agents.answering.reader import confidence
from memstream.agents.answering.reader.task import Task
from memstream.agents.recall.question import Question
from memstream.agents.text.dates.mentions import resolve
from memstream.agents.text.dates.periods import in_words
from memstream.agents.text.dates.phrases import WEEKDAY
from memstream.core.time import Interval

_BEGINNING = re.compile(r"\b(?:start|begin|began|first|since)", re.IGNORECASE)
_WEEKDAY = re.compile(rf"(?:on )?{WEEKDAY}", re.IGNORECASE)
_OF_A_HABIT = re.compile(
    r"\bwhen do(?:es)?\b|\b(?:week)?days? (?:of the week )?(?:do|does|is|are)\b", re.IGNORECASE
)
_TURNS_READ = 3
_REFUSAL_LIMIT = 0.8  # tuned for flan-t5-base on two of LoCoMo's conversations


def answer(task: Task) -> DraftAnswer | None:
    """The model only says whether a turn tells of the event. Its date is worked out here."""
    for source in [source for source in task.told if source.turn.kind == "turn"][:_TURNS_READ]:
        time = event_time(source, task.question)
        record = f"{task.record([source])}\nThis happened on {as_answer(time)}."
        (reply,) = task.ask(task.question.text, [record], 1)
        if reply.refusal < _REFUSAL_LIMIT:
            signals = {
                "answerable": confidence.log_odds(1 - reply.refusal),
                "dated": time.precision != "mention",
            }
            return confidence.draft(as_answer(time, task.question), [source], "date", **signals)
    return None


def event_time(source: SourceTurn, question: Question) -> Interval:
    """The date nearest to the sentence that the question is about, or else the day that it was said."""
    text = source.told
    start = text.find(sentence := best_sentence(text, question.terms))
    end = start + len(sentence)
    mentions = resolve(text, source.turn.said_at)
    if not mentions:
        return Interval.mentioned_at(source.turn.said_at)
    return min(mentions, key=lambda mention: max(start - mention.start, mention.end - end, 0)).interval


def resolved(answer: str, source: SourceTurn, question: Question) -> str:
    """An answer that is nothing but a relative date, as that date. A habit's weekday stays a weekday."""
    if _WEEKDAY.fullmatch(answer) and _OF_A_HABIT.search(question.text):
        return answer
    for mention in resolve(source.told, source.turn.said_at):
        if source.told[mention.start : mention.end].lower() == answer.lower():
            return answer if mention.interval.precision == "span" else as_answer(mention.interval)
    return answer


def as_answer(time: Interval, question: Question | None = None) -> str:
    """No more precise than the speaker was, nor than the question asks."""
    start, end, unit = time.start, time.end, question.unit if question else None
    days = (end.date() - start.date()).days + 1
    if time.precision == "year" or (unit == "year" and start.year == end.year):
        return f"{start:%Y}"
    if time.precision == "month" or (unit == "month" and days <= 31):
        return f"{start:%B %Y}"
    first_day = in_words(Interval.mentioned_at(start))
    if days == 1:
        return f"{start:%A} {first_day}" if unit == "day" else first_day
    if time.precision == "week" and days == 7:
        return f"the week of {first_day}"
    if days <= 3 and end.weekday() == 6:
        return f"the weekend of {first_day}"
    if question and _BEGINNING.search(question.text):
        return f"{start:%Y}" if days >= 365 else f"{start:%B %Y}" if days >= 60 else first_day
    return in_words(time)
