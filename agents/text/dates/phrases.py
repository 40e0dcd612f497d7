"""Phrases that name one period: a pattern for each, and how to read it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from memstream.agents.text.dates import periods
from memstream.agents.text.dates.direction import counts_from_now
from memstream.agents.text.dates.periods import Period, shift
from memstream.agents.text.dates.tense import clause_between, sentence_around

_MONTHS = {name.lower()[:3]: number for number, name in enumerate(periods.MONTHS, 1)}
_WEEKDAYS = "mon tue wed thu fri sat sun".split()
_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBERS = dict(zip(_SMALL, range(1, 20), strict=True)) | dict(zip(_TENS, range(20, 100, 10), strict=True))
_VAGUE = {"couple": (2.0, 2.0), "few": (2.0, 5.0), "several": (3.0, 7.0), "half": (0.5, 0.5)}
_DAYS_FROM_TODAY = {
    **dict.fromkeys(("day before yesterday", "night before last", "前天", "vorgestern", "anteayer"), -2),
    **dict.fromkeys(
        ("yesterday", "last night", "昨天", "昨日", "어제", "gestern", "ayer", "ontem", "вчера"), -1
    ),
    **dict.fromkeys(
        ("today", "tonight", "今天", "今日", "오늘", "heute", "hoje", "aujourd'hui", "сегодня"), 0
    ),
    **dict.fromkeys(("this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("tomorrow", "tmrw", "明天", "明日", "내일", "demain", "amanhã", "domani", "завтра"), 1),
    **dict.fromkeys(("day after tomorrow", "后天", "übermorgen"), 2),
}
_HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas day": (12, 25),
    "christmas": (12, 25),
    "new year's eve": (12, 31),
    "new year's day": (1, 1),
    "halloween": (10, 31),
    "valentine's day": (2, 14),
}

_MONTH_NAME = "|".join(periods.MONTHS).lower()
_MONTH = rf"(?P<month>{_MONTH_NAME}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)"
WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_TO_DAY = r"(?:\s?(?:-|to|and|until|through)\s?(?:the )?(?P<to>[0-3]?\d)(?:st|nd|rd|th)?)?"
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_IN_YEAR = rf"(?:,? (?:of )?(?:(?P<year>{_YEAR})|(?P<which_year>last|this|next) year))?"
_WHICH = r"(?P<which>last|this past|this coming|this|next|coming)"
COUNT = (
    rf"(?P<count>\d{{1,3}}(?:\.5)?|(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_SMALL[:9])}))?"
    rf"|{'|'.join(_SMALL)}"
    r"|(?:a )?couple(?: of)?|(?:a )?few|several|half an?|an?|another)"
)
UNIT = r"(?P<unit>day|night|week|fortnight|month|year|decade)s?(?P<half> and a half)?"
ROUGHLY = r"(?:(?:about|around|almost|nearly|over|roughly|just|only|like|at least|more than) ){0,2}"


@dataclass(frozen=True, slots=True)
class Setting:
    """When a phrase was said, and which way to look for a period that recurs."""

    today: date
    ahead: bool


Reader = Callable[[re.Match[str], Setting], Period | None]
PHRASES: list[tuple[str, re.Pattern[str], Reader]] = []
"""Each phrase's kind, pattern and reader. Patterns run on lower-cased text."""


def _phrase(kind: str, pattern: str) -> Callable[[Reader], Reader]:
    def register(reader: Reader) -> Reader:
        whole = rf"(?<![a-z0-9$£€#/_])(?<!\d[.,:-])(?:{pattern})(?![a-z0-9%/_]|[.,:]\d)"
        PHRASES.append((kind, re.compile(whole), reader))
        return reader

    return register


def amount(match: re.Match[str]) -> tuple[float, float]:
    """The least and the most that a COUNT of UNITs can mean."""
    words = re.split("[- ]", match["count"] or "one")
    if vague := next((_VAGUE[word] for word in words if word in _VAGUE), None):
        return vague
    count = float(words[0]) if words[0][0].isdigit() else sum(_NUMBERS.get(word, 1) for word in words)
    return (count + 0.5, count + 0.5) if match["half"] else (count, count)


def _choose(options: Iterable[Period], which: str | None, at: Setting) -> Period:
    """One of a recurring period's occurrences, which are given in order."""
    ordered = list(options)
    earlier = [period for period in ordered if period.last < at.today]
    later = [period for period in ordered if period.first > at.today]
    if which in ("last", "this past"):
        return earlier[-1]
    if which in ("next", "coming", "this coming"):
        return later[0]
    if current := [period for period in ordered if period.first <= at.today <= period.last]:
        return current[0]
    return later[0] if at.ahead else earlier[-1]


def _yearly(match: re.Match[str], at: Setting, in_year: Callable[[int], Period]) -> Period:
    if match["year"]:
        return in_year(int(match["year"]))
    if match["which_year"]:
        return in_year(at.today.year + {"last": -1, "this": 0, "next": 1}[match["which_year"]])
    options = []
    for year in range(at.today.year - 4, at.today.year + 5):
        try:
            options.append(in_year(year))
        except ValueError:  # 29 February, or a day that no year has
            continue
    return _choose(options, match.groupdict().get("which"), at)


@_phrase("relative", "|".join(sorted(_DAYS_FROM_TODAY, key=len, reverse=True)))
def _near_day(match: re.Match[str], at: Setting) -> Period:
    return periods.day(shift(at.today, _DAYS_FROM_TODAY[match[0]], "day"))


@_phrase("relative", "the other (?:day|night)")
def _other_day(match: re.Match[str], at: Setting) -> Period:
    return Period(shift(at.today, -7, "day"), shift(at.today, -1, "day"), "span")


@_phrase("relative", rf"{COUNT} {UNIT} (?P<way>ago|back|from now|from today)")
@_phrase("relative", rf"(?P<way>in) {ROUGHLY}{COUNT} {UNIT}(?:'s? time)?")
def _counted(match: re.Match[str], at: Setting) -> Period | None:
    if match["way"] == "in" and not counts_from_now(match.string, *match.span()):
        return None
    sign, unit = -1 if match["way"] in ("ago", "back") else 1, match["unit"]
    first, last = sorted(shift(at.today, sign * count, unit) for count in amount(match))
    if first == last:
        return periods.around(first, unit)
    return Period(periods.around(first, unit).first, periods.around(last, unit).last, "span")


@_phrase("relative", rf"(?:the|these|this) (?P<way>past|last|next|coming) (?:{COUNT} )?{UNIT}(?! of)")
def _stretch(match: re.Match[str], at: Setting) -> Period | None:
    ahead = match["way"] in ("next", "coming")
    in_a_story = ahead and clause_between(*sentence_around(match.string, *match.span())).tense == "past"
    if in_a_story or (match["unit"] in ("day", "night") and not match["count"]):
        return None  # "the next day" counts from a point in a story
    other = shift(at.today, amount(match)[1] * (1 if ahead else -1), match["unit"])
    return Period(min(other, at.today), max(other, at.today), "span")


@_phrase("deictic", rf"{_WHICH} (?P<unit>weekend|week|month|year)")
@_phrase("relative", r"the (?P<unit>weekend|week|month|year) (?P<which>before last|after next)")
@_phrase("relative", r"(?:(?<=over )|(?<=at )|(?<=on ))the (?P<unit>weekend)(?P<which>)(?! of)")
@_phrase("part", r"the (?P<unit>week|month|year)(?P<which>)")
def _calendar_unit(match: re.Match[str], at: Setting) -> Period:
    which, unit = match["which"], match["unit"]
    steps = {"before last": -2, "last": -1, "this past": -1, "this": 0, "": 0, "after next": 2}.get(which, 1)
    if unit != "weekend":
        period_of = {"week": periods.week, "month": periods.month, "year": periods.year}[unit]
        return period_of(shift(at.today, steps, unit))
    if abs(steps) == 2:
        return periods.weekend(shift(at.today, steps, "week"))
    return _choose((periods.weekend(shift(at.today, n, "week")) for n in (-1, 0, 1)), which, at)


@_phrase("weekday", rf"(?:{_WHICH} )?(?P<name>{WEEKDAY})(?: (?:of )?(?P<week>last|this|next) week)?")
@_phrase("deictic", rf"{_WHICH} (?P<name>mon|tues?|wed|weds|thu|thurs?|fri|(?<!this )sat)(?P<week>)")
def _weekday(match: re.Match[str], at: Setting) -> Period:
    named = periods.week(at.today).first + timedelta(days=_WEEKDAYS.index(match["name"][:3]))
    if match["week"]:
        return periods.day(shift(named, {"last": -1, "this": 0, "next": 1}[match["week"]], "week"))
    days = [shift(named, n, "week") for n in (-1, 0, 1)]
    if not match["which"] and not match.string.endswith(("is ", "'s "), 0, match.start()):
        days = [when for when in days if when != at.today]  # one would have said "today"
    return _choose(map(periods.day, days), match["which"], at)


@_phrase("day", rf"(?:{WEEKDAY},? )?(?:the )?{_DAY}{_TO_DAY} (?:of )?{_MONTH}{_IN_YEAR}")
@_phrase("day", rf"(?:{WEEKDAY},? )?{_MONTH} (?:the )?{_DAY}{_TO_DAY}{_IN_YEAR}")
def _day_of_month(match: re.Match[str], at: Setting) -> Period:
    def in_year(year: int) -> Period:
        days = (int(match["day"]), int(match["to"] or match["day"]))
        first, last = sorted(date(year, _MONTHS[match["month"][:3]], day) for day in days)
        return Period(first, last, "day" if first == last else "span")

    return _yearly(match, at, in_year)


@_phrase(
    "relative", r"(?:(?<=on )|(?<=by )|(?<=til ))the (?P<day>[0-3]?\d)(?:st|nd|rd|th)(?! (?!at |and )[a-z])"
)
def _day_alone(match: re.Match[str], at: Setting) -> Period:
    months, day = (periods.month(shift(at.today, n, "month")) for n in range(-2, 3)), int(match["day"])
    return _choose((periods.day(m.first.replace(day=day)) for m in months if day <= m.last.day), None, at)


@_phrase("month", rf"(?:{_WHICH} )?{_MONTH}{_IN_YEAR}")
def _month(match: re.Match[str], at: Setting) -> Period:
    return _yearly(match, at, lambda year: periods.month(date(year, _MONTHS[match["month"][:3]], 1)))


@_phrase("season", rf"(?:{_WHICH} |the )?(?P<name>{'|'.join(periods.SEASON_STARTS)}){_IN_YEAR}")
def _season(match: re.Match[str], at: Setting) -> Period:
    return _yearly(match, at, lambda year: periods.season(match["name"], year))


@_phrase("season", rf"(?:{_WHICH} )?(?P<name>{'|'.join(_HOLIDAYS)}){_IN_YEAR}")
def _holiday(match: re.Match[str], at: Setting) -> Period:
    return _yearly(match, at, lambda year: periods.day(date(year, *_HOLIDAYS[match["name"]])))


@_phrase("year", rf"(?P<year>{_YEAR})(?:-(?P<to>{_YEAR}))?")
def _year(match: re.Match[str], at: Setting) -> Period:
    first, last = sorted((int(match["year"]), int(match["to"] or match["year"])))
    return Period(date(first, 1, 1), date(last, 12, 31), "year" if first == last else "span")


@_phrase("relative", r"(?:(?<=in )|(?<=since )|(?<=during ))the (?P<decade>(?:19|20)\d0|'?[5-9]0)'?s")
def _decade(match: re.Match[str], at: Setting) -> Period:
    first = int(match["decade"].lstrip("'"))
    return periods.months(date(first if first > 100 else 1900 + first, 1, 1), 120, "span")


@_phrase("relative", rf"(?P<y>{_YEAR})[-/年](?P<m>\d\d?)[-/月](?P<d>\d\d?)(?:日|t[\d:.]{{5,15}}z?)?")
def _year_first(match: re.Match[str], at: Setting) -> Period:
    return periods.day(date(int(match["y"]), int(match["m"]), int(match["d"])))


@_phrase("relative", rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<y>{_YEAR})")
def _year_last(match: re.Match[str], at: Setting) -> Period:
    a, b, year = int(match["a"]), int(match["b"]), int(match["y"])
    if match["mark"] != "." and a != b and a <= 12 and b <= 12:
        return periods.year(date(year, 1, 1))  # day and month could be either way round
    return periods.day(date(year, b, a) if b <= 12 else date(year, a, b))


CUE = re.compile(
    rf"\d|(?<![a-z])(?:(?:{WEEKDAY}|day|night|week(?:end)?|fortnight|month|year|decade|hour|minute)s?"
    rf"|last|next|{_MONTH}|{'|'.join([*periods.SEASON_STARTS, *_DAYS_FROM_TODAY, *_HOLIDAYS])})(?![a-z])"
)
"""Every phrase holds one of these."""
