"""Dates in text, resolved against the moment of speaking and in its offset.

This runs on every question and every turn, and has to weigh tense and context, so it does not use dateparser.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from memstream.agents.text.dates import periods
from memstream.agents.text.dates.direction import (
    counts_from_now,
    direction_of_date,
    direction_of_duration,
    is_moved,
)
from memstream.agents.text.dates.periods import Period
from memstream.agents.text.dates.phrases import (
    COUNT,
    CUE,
    PHRASES,
    ROUGHLY,
    UNIT,
    WEEKDAY,
    Reader,
    Setting,
    amount,
)
from memstream.agents.text.dates.tense import clause_between, sentence_around
from memstream.agents.text.english.words import FUNCTION_WORDS
from memstream.core.time import Interval

_REACH = 48  # characters round a cue: more than the longest phrase
# A date that seems further ahead than this was also a few weeks ago, and that one may well be meant.
_FAR_AHEAD = timedelta(days=300)
_FOLD = str.maketrans(string.ascii_uppercase + "’–\xa0", string.ascii_lowercase + "'- ")

_PART = re.compile(r"\b(?:(early|mid|late)[- ](?:in )?|the (start|beginning|middle|end) of )$")
_THIRDS = {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
_ORDINAL_WEEK = re.compile(r"\bthe (first|second|third|last) week (?:of|in) $")
_OF_TIME = re.compile(
    r"\b(?:in|since|until|till|til|during|throughout|through|before|after|around|circa|as of|starting"
    r"|(?:planned|booked|scheduled|set|due) for)\s$"
)
_MAYBE_OF_TIME = re.compile(r"\b(?:by|from|for|of|on|at|over|about)\s$")
_DETERMINER = re.compile(r"(?:\b(?:the|a|an|my|our|his|her|their|your|its|that|one)|'s)\s$")
_HABIT = re.compile(r"\b(?:every|each|any|most|per|black|good|happy|cyber)\s(?:other )?$")
_NTH = re.compile(r"\b(?:the|my|our) (?:first|second|third|fourth) $")
_QUANTITY = re.compile(
    r" ?(?:(?!(?:was|is|as|has|his|this|its|plus|thanks|things|\w+ous)\b)[a-z]{2,20}s|k|km|kg|m|ft|feet"
    r"|people|percent|rpm|usd|eur|gbp|yen|mg|ml|kcal|mb|gb|am|pm|sq|square)\b"
)
_NEXT_WORD = re.compile(r" ([a-z]+)")
_PHRASE_END = re.compile(r"\s*(?:$|[^\w\s']|(?:i|we|and|but|so|to|with|at|in|for|when|on|onwards?|my)\b)")
_ALSO_NAMES = ("april", "may", "june", "august", "march", "jan", "mar")
_ROUTINE = re.compile(rf"\b(?:every|each|usually|always|normally|often|typically|weekly|{WEEKDAY}s)\b[^,]*$")
_ROUTINE_FOLLOWS = re.compile(r" (?:(?:morning|afternoon|evening|night)s\b|(?:\w+ ){0,3}(?:every|each) )")
_SEVERAL_DAYS = re.compile(rf"(?<!from )(?<!between ){WEEKDAY}(?:(?:,? and |, | ?[&/-] ?| to ){WEEKDAY})+")
_INTRODUCED = re.compile(r"\b(?:on|by|in|for|since|until|till|before|after|from|to|of|due|is|was)\s$")
_NAME_GOES_ON = re.compile(r" (?!I\b)[A-Z][a-z]")
_TITLE_GOES_ON = re.compile(r"(?: [A-Z][a-z]+){2}")
_VERSION = re.compile(r"\b(?:version|v|build|release|firmware) $")

_RANGE_OPENS = re.compile(r"\b(?:between|from) $")
_RANGE_JOINS = re.compile(r" ?(?:and|to|until|till|through|-) ?")
_OPEN_ENDED = re.compile(r"\b(since|until|till|til|through) $")
_DURATION = re.compile(rf"\bfor {ROUGHLY}{COUNT} (?:more )?{UNIT}\b(?! (?:ago|back|an?|every|each|per)\b)")
_CLOCK = re.compile(r"\b(?:(in) )?(\d{1,3}|an?|one|two|three|half an) (hour|minute)s?( ago)?\b")


@dataclass(frozen=True, slots=True)
class DateMention:
    """Characters `start` to `end` name `interval`. They take in "since" and "for", not "in" or "on"."""

    interval: Interval
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Found:
    period: Period
    start: int
    end: int
    sure: bool = True  # an unsure one, such as a bare "March", counts only as the end of a range
    dated: bool = False  # names its year
    guessed: bool = False  # it could lie behind or ahead, so it counts only in a range that settles which


def resolve(text: str, said_at: datetime, *, assume_past: bool = False) -> list[DateMention]:
    """The dates that `text` names, in order and without overlaps.

    A date that could lie behind or ahead is left out. With `assume_past`, which suits a question put to
    memory, it lies behind.
    """
    lowered = text.lower() if text.isascii() else text.translate(_FOLD)  # offsets must not move
    mentions = []
    for start, end in _windows(lowered):
        today = said_at.date()
        points = _longest(_points(text, lowered, start, end, today, assume_past))
        found = [_open_ended(lowered, item, today) for item in _ranges(lowered, points) if item.sure]
        found = [item for item in _with_durations(lowered, start, end, found, today) if not item.guessed]
        mentions += [
            DateMention(item.period.interval(said_at.tzinfo), item.start, item.end) for item in found
        ]
        mentions += _clock_times(lowered, start, end, said_at)
    return sorted(mentions, key=lambda mention: mention.start)


def _windows(lowered: str) -> list[tuple[int, int]]:
    windows: list[tuple[int, int]] = []
    for cue in CUE.finditer(lowered):
        start = max(0, cue.start() - _REACH)
        if windows and start <= windows[-1][1]:
            start = windows.pop()[0]
        windows.append((start, cue.end() + _REACH))
    return windows


def _before(pattern: re.Pattern[str], lowered: str, position: int) -> re.Match[str] | None:
    return pattern.search(lowered, max(0, position - 24), position)


def _points(
    text: str, lowered: str, start: int, end: int, today: date, assume_past: bool
) -> Iterator[_Found]:
    for kind, pattern, read in PHRASES:
        for match in pattern.finditer(lowered, start, end):
            if _before(_HABIT, lowered, match.start()) or _in_a_name(match, text):
                continue
            if not (found := _read(kind, match, read, today, assume_past)):
                continue
            recurs = kind == "weekday" and not assume_past and _recurs(match, found.period.first >= today)
            found = replace(found, sure=_is_date(kind, match, text) and not recurs)
            yield (
                _part_of(lowered, found) if kind in ("month", "season", "year", "deictic", "part") else found
            )


def _read(kind: str, match: re.Match[str], read: Reader, today: date, assume_past: bool) -> _Found | None:
    """Reads the phrase both ways, and asks the grammar only if the two differ."""
    try:
        behind, ahead = read(match, Setting(today, ahead=False)), read(match, Setting(today, ahead=True))
    except (ValueError, OverflowError, IndexError):  # a day or a year that the calendar lacks
        return None
    if behind is None or ahead is None:
        return None
    if behind == ahead:
        return _Found(behind, *match.span(), dated=bool(match.groupdict().get("year")))
    direction = direction_of_date(match.string, *match.span(), kind, assume_past)
    if direction == "ahead":
        return _Found(ahead, *match.span(), guessed=not assume_past and ahead.first - today > _FAR_AHEAD)
    return _Found(behind, *match.span(), guessed=direction is None)


def _recurs(match: re.Match[str], ahead: bool) -> bool:
    """Whether a weekday is part of a routine, as in "gym is on Tuesday and Thursday"."""
    if match["which"] or match["week"]:
        return False
    before, after = sentence_around(match.string, *match.span())
    lists = _SEVERAL_DAYS.finditer(before + match[0] + after)
    listed = any(days.start() <= len(before) < days.end() for days in lists)
    return bool(
        _NTH.search(before)
        or _ROUTINE_FOLLOWS.match(after)
        or (ahead and (listed or _ROUTINE.search(before)))
    )


def _in_a_name(match: re.Match[str], text: str) -> bool:
    """Whether the phrase is in a title or a version number, going by quotes, capitals and the word before."""
    lowered, (start, end) = match.string, match.span()
    if _before(_VERSION, lowered, start) and lowered[start].isdigit() and "." in match[0]:
        return True
    if text[start - 1 : start] in ('"', "“") and text[end : end + 1] in ('"', "”"):
        return True
    if re.fullmatch(WEEKDAY, match[0]) and text[start].isupper() and _TITLE_GOES_ON.match(text, end):
        return True
    if not text[start:end].istitle() or not sentence_around(lowered, start, end)[0].rstrip()[-1:].isalpha():
        return False
    if re.search(r"yesterday|today|tomorrow|tonight| ago", match[0]):  # these take no capital of their own
        return True
    return (
        match[0].isalpha()
        and bool(_NAME_GOES_ON.match(text, end))
        and not _before(_INTRODUCED, lowered, start)
    )


def _is_date(kind: str, match: re.Match[str], text: str) -> bool:
    """Rules out the other senses of words like "may", "fall", "2000" and "last week"."""
    lowered, (start, end), groups = match.string, match.span(), match.groupdict()
    if kind in ("relative", "part"):
        return kind == "relative"
    may_be_a_verb = groups.get("month") in ("may", "march") and text[match.start("month")].islower()
    if may_be_a_verb and not _before(_INTRODUCED, lowered, start) and not groups["year"]:
        before_a_verb = match[0].endswith("may") and not _PHRASE_END.match(lowered, end)
        if before_a_verb or _QUANTITY.match(lowered, end) or groups.get("which") == "this":
            return False
    if kind == "day":
        return True
    if kind in ("deictic", "weekday") or groups.get("which"):
        return not _before(_DETERMINER, lowered, start)
    if kind != "year" and (groups["year"] or groups["which_year"]):
        return True
    if kind == "year":
        introduced = _before(_OF_TIME, lowered, start) or _before(_MAYBE_OF_TIME, lowered, start)
        priced = lowered.endswith(("for ", "at ", "about ", "over ", "of ", "on "), 0, start)
        return bool(groups["to"] or (introduced and not priced)) and not _QUANTITY.match(lowered, end)
    moved_to = lowered.endswith(" to ", 0, start) and is_moved(sentence_around(lowered, start, end)[0])
    if moved_to or _before(_OF_TIME, lowered, start):
        return not lowered.startswith(("'s", "-"), end) and not (
            kind == "season" and _before_a_noun(lowered, end)
        )
    plain = groups.get("month") not in _ALSO_NAMES and groups.get("name") != "fall"
    return plain and bool(_before(_MAYBE_OF_TIME, lowered, start) and _PHRASE_END.match(lowered, end))


def _before_a_noun(lowered: str, end: int) -> bool:
    word = _NEXT_WORD.match(lowered, end)
    return word is not None and (word[1] == "of" or word[1] not in FUNCTION_WORDS)


def _part_of(lowered: str, found: _Found) -> _Found:
    if part := _before(_PART, lowered, found.start):
        period = periods.third(found.period, _THIRDS[part[1] or part[2]])
        return replace(found, period=period, start=part.start(), sure=True)
    if part := _before(_ORDINAL_WEEK, lowered, found.start):
        weeks = {"first": 0, "second": 1, "third": 2}.get(part[1])
        first = (
            found.period.last - timedelta(6) if weeks is None else found.period.first + timedelta(7 * weeks)
        )
        return replace(
            found, period=Period(first, first + timedelta(6), "week"), start=part.start(), sure=True
        )
    return found


def _longest(candidates: Iterator[_Found]) -> list[_Found]:
    kept: list[_Found] = []
    for item in sorted(candidates, key=lambda item: (item.start, -item.end)):
        if not kept or item.start >= kept[-1].end:
            kept.append(item)
        elif item.sure and not kept[-1].sure:
            kept[-1] = item
    return kept


def _ranges(lowered: str, points: list[_Found]) -> list[_Found]:
    """Joins "from March to May" into one."""
    joined: list[_Found] = []
    for item in points:
        opens = joined and _before(_RANGE_OPENS, lowered, joined[-1].start)
        if not opens or not _RANGE_JOINS.fullmatch(lowered, joined[-1].end, item.start):
            joined.append(item)
        elif is_moved(sentence_around(lowered, joined[-1].start, item.end)[0]):
            joined[-1] = item  # "moved from Friday to Monday" is no range
        elif not _QUANTITY.match(lowered, item.end):
            opening = joined.pop()
            guessed = opening.guessed and not item.dated
            joined.append(_Found(_spanning(opening, item), opens.start(), item.end, guessed=guessed))
    return joined


def _spanning(opening: _Found, closing: _Found) -> Period:
    """An end that names no year takes its occurrence nearest to the other."""
    first, last = opening.period.first, closing.period.last
    if opening.dated and closing.dated:
        return Period(min(first, closing.period.first), max(last, opening.period.last), "span")
    if closing.dated:
        first = periods.shift(first, last.year - first.year, "year")
        return Period(first if first <= last else periods.shift(first, -1, "year"), last, "span")
    if last < first and opening.period.precision == "day" and (first - last).days < 7:
        return Period(first, last + timedelta(7), "span")
    if last < first or (opening.dated and closing.period.precision in ("day", "month")):
        last = periods.shift(last, first.year - last.year, "year")
    return Period(first, last if first <= last else periods.shift(last, 1, "year"), "span")


def _open_ended(lowered: str, found: _Found, today: date) -> _Found:
    word = _before(_OPEN_ENDED, lowered, found.start)
    if not word or found.guessed:
        return found
    period = found.period
    if word[1] == "since" and period.first <= today:
        period = Period(period.first, today, "span")
    elif word[1] != "since" and period.last >= today:
        period = Period(today, period.last, "span")
    return _Found(period, word.start(), found.end)


def _with_durations(lowered: str, start: int, end: int, found: list[_Found], today: date) -> list[_Found]:
    """A duration runs from the date beside it, up to now in the perfect, and from now in the present."""
    by_start, by_end = {item.start: item for item in found}, {item.end: item for item in found}
    for match in _DURATION.finditer(lowered, start, end):
        count, unit = amount(match)[1], match["unit"]
        gaps = (" ", " from ", " starting ", ", starting ", " starting on ", " on ", " in ")
        following = (
            by_start.get(match.end() + len(gap)) for gap in gaps if lowered.startswith(gap, match.end())
        )
        beside = next(filter(None, following), None) or by_end.get(match.start() - 1)
        direction = direction_of_duration(lowered, *match.span(), unit)
        try:
            if beside and beside.period.precision == "day":
                last = periods.shift(beside.period.first, count, unit)
                period = Period(beside.period.first, last, "span")
                by_start.pop(beside.start, None)
                span = min(beside.start, match.start()), max(beside.end, match.end())
                item = _Found(period, *span, guessed=beside.guessed)
            elif beside or direction is None:
                continue
            else:
                other = periods.shift(today, count if direction == "ahead" else -count, unit)
                item = _Found(Period(min(other, today), max(other, today), "span"), *match.span())
        except (ValueError, OverflowError):
            continue
        by_start[item.start] = item
    return _longest(iter(by_start.values()))


def _is_a_time(lowered: str, match: re.Match[str]) -> bool:
    """With no verb, as in "dinner in 20 minutes", it may be how long something takes."""
    clause = clause_between(*sentence_around(lowered, *match.span()))
    return clause.tense != "unknown" and counts_from_now(lowered, *match.span())


def _clock_times(lowered: str, start: int, end: int, said_at: datetime) -> Iterator[DateMention]:
    for match in _CLOCK.finditer(lowered, start, end):
        if match[4] or (match[1] and _is_a_time(lowered, match)):
            count = (
                int(match[2])
                if match[2].isdigit()
                else {"two": 2, "three": 3, "half an": 0.5}.get(match[2], 1)
            )
            moment = said_at + timedelta(**{f"{match[3]}s": -count if match[4] else count})
            yield DateMention(Interval(moment, moment, "minute"), *match.span())
