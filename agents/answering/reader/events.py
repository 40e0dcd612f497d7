"""Finds the turn that tells of an event, and the day that it happened."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from memstream.agents.answering.evidence import SourceTurn
from memstream.agents.answering.reader.support import Word, coverage, holds, words_in
from memstream.agents.answering.reader.task import Task
from memstream.agents.text.dates import periods
from memstream.agents.text.dates.mentions import DateMention, resolve
from memstream.agents.text.english.names import names_in
from memstream.agents.text.english.verbs import is_past
from memstream.agents.text.sentences import is_question, sentence_spans
from memstream.storage.lexical_terms import terms, words

_SEARCHED = 8
LEAST_COVERAGE = 0.3  # of the event's words, by their rarity
# What a sentence gains as the one that tells of the event, beside 1 for holding all its words.
_IN_ITS_TURN, _RELEVANT, _ACTION, _DATED, _PAST, _ASKED, _AHEAD = 0.5, 0.5, 0.4, 0.3, 0.1, -0.2, -0.3

_DIGITS_ONLY = re.compile(r"\b(?:on|since|from|by|until)(?: the)? (\d\d?)/(\d\d?)\b(?!/)")
_UNIT_BACK = re.compile(r"last (week|month|year)|.*\b(month|year)s? (?:ago|back)", re.IGNORECASE)
_BEGINS = re.compile(r"\b(?:start|beg[aiu]n|join|been|first)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Event:
    source: SourceTurn
    sentence: str
    day: date
    slack: int  # days by which `day` may be off
    named: bool  # the turn names the time. If not, `day` is when it was said.
    coverage: float
    score: float


def tellings(
    task: Task, phrase: str, beside: str = "", action: str = "", least: float = LEAST_COVERAGE
) -> list[Event]:
    """For each turn that may tell of the event, its likeliest sentence. Best first.

    `beside` is another event of the same question. It says what "it" is, and its words prove little.
    `action` is what the events have in common. It helps to choose among the turns that hold the phrase.
    """
    pool = task.find(f"{phrase} {beside}" if len(words_in(phrase)) < 2 else phrase, _SEARCHED)
    held = [set(terms(source.told)) for source in pool]
    skipped, others = words_in(" ".join(task.question.frame.people)), words_in(beside)
    rarity = {
        word: math.log(1 + (len(pool) + 1) / (1 + sum(holds(own, word) for own in held)))
        / (1 + (word in others))
        for word in words_in(phrase)
        if word not in skipped
    }
    named = [word for name in names_in(f"of {phrase}") for word in words_in(name) if word not in skipped]
    if named and not any(holds(own, word) for own in held for word in named):
        return []
    found = [
        _telling(source, rarity, words_in(action), bool(_BEGINS.search(f"{action} {phrase}")))
        for source in pool
    ]
    return sorted((one for one in found if one.coverage >= least), key=lambda one: -one.score)


def distinct(options: Sequence[Sequence[Event]]) -> list[Event] | None:
    """One telling for each event, and no sentence for two if there is another. None if one has none."""
    chosen: dict[int, Event] = {}
    if not all(options):
        return None
    for place in sorted(range(len(options)), key=lambda place: -options[place][0].score):
        taken = {(one.sentence, one.day) for one in chosen.values()}
        free = (one for one in options[place] if (one.sentence, one.day) not in taken)
        chosen[place] = next(free, options[place][0])
    return [chosen[place] for place in range(len(options))]


def dates_in(source: SourceTurn) -> list[DateMention]:
    """Also a day and month in digits, as the nearest past day that they can mean in either order."""
    said, found = source.turn.said_at, resolve(source.told, source.turn.said_at)
    for match in _DIGITS_ONLY.finditer(source.told):
        days = []
        for year in (said.year, said.year - 1):
            for month, day in (match.groups(), match.groups()[::-1]):
                with suppress(ValueError):
                    days.append(date(year, int(month), int(day)))
        if past := [day for day in days if day <= said.date()]:
            found.append(DateMention(periods.day(max(past)).interval(said.tzinfo), *match.span()))
    return found


def day_of(mention: DateMention, source: SourceTurn, beginning: bool = False) -> tuple[date, int]:
    """The likeliest day that a mention means, and by how many days that may be off."""
    said, text = source.turn.said_at.date(), source.told[mention.start : mention.end]
    first, last = mention.interval.start.date(), mention.interval.end.date()
    if first <= said:
        last = min(last, said)
    slack = (last - first).days // 2
    if text.lower().startswith(("since", "for ")) or (beginning and last == said):
        return first, slack // 4
    if (back := _UNIT_BACK.fullmatch(text)) and mention.interval.precision != "span":
        # Said on the 3rd, "two months ago" is nearer to a 3rd than to the middle of its month.
        unit = back[1] or back[2]
        steps = {"week": 1, "month": (said.year - first.year) * 12 + said.month - first.month}
        unit = unit.lower()
        return periods.shift(said, -steps.get(unit, said.year - first.year), unit), slack
    return first + timedelta(days=slack), slack


def _telling(source: SourceTurn, rarity: dict[Word, float], action: Sequence[Word], beginning: bool) -> Event:
    text, said, mentions = source.told, source.turn.said_at.date(), dates_in(source)

    def share(part: str) -> float:
        held = set(terms(part))
        return sum(weight for word, weight in rarity.items() if holds(held, word)) / (
            sum(rarity.values()) or 1
        )

    whole, found = share(text), []
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        places = [m.start() for m in re.finditer(r"\w+", sentence) if share(m[0])] or [0]
        inside = [mention for mention in mentions if start <= mention.start < end]
        behind = [mention for mention in mentions if mention.interval.start.date() <= said]
        mention = min(
            inside or behind,
            key=lambda m: _distance(m, [start + place for place in places], said),
            default=None,
        )
        day, slack = day_of(mention, source, beginning) if mention else (said, 0)
        score = (
            share(sentence)
            + _IN_ITS_TURN * whole
            + _RELEVANT * source.evidence.relevance
            + _ACTION * coverage(action, sentence)
            + _DATED * bool(inside)
            + _PAST * any(map(is_past, words(sentence)))
            + _ASKED * is_question(sentence)
            + _AHEAD * (day > said)
        )
        found.append(Event(source, sentence.strip(), day, slack, bool(mention), whole, score))
    return max(found, key=lambda one: one.score)


def _distance(mention: DateMention, places: Sequence[int], said: date) -> float:
    """In characters from the event's words. A date tends to follow them, and a vague one counts for less."""
    gaps = [mention.start - at if at < mention.start else 2 * max(at - mention.end, 0) for at in places]
    vague = mention.interval.end - mention.interval.start > timedelta(days=1)
    return sum(gaps) / len(gaps) + 25 * vague + 60 * (mention.interval.start.date() > said)
