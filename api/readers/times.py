"""Times as files spell them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, timedelta, timezone
from functools import cached_property, lru_cache
from typing import Literal

from memstream.core.errors import InvalidInput

DateOrder = Literal["dmy", "mdy"]

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_FIRST = re.compile(r"(?<![\d:])(\d{4})[./-] ?(\d\d?)[./-] ?(\d\d?)(?!\d)\.?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]| ) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])\.?")
_WORD = re.compile(r"[A-Za-z]{3}|[^\W\x00-\x7f]")
_COMPACT_ISO = re.compile(r"\d{8}[T ]\d\d")
# What phones and spreadsheets write beside a 12-hour clock, without spaces and dots.
_MORNING = "am vorm öö ص 오전 上午 早上 清晨 午前 inthemorning damanhã delamañana"
_AFTERNOON = "pm nachm ös م 오후 下午 傍晚 午後 intheafternoon intheevening datarde delatarde"
_NOON = "中午 noon meio-dia"
_NIGHT = "晚上 凌晨 atnight danoite damadrugada delanoche delamadrugada"
_HOURS_OF = {
    word: hours
    for words, hours in [
        ("uhr h", range(24)),
        (_MORNING, range(12)),
        (_AFTERNOON, range(12, 24)),
        (_NOON, range(11, 15)),
        (_NIGHT, [*range(19, 24), *range(7)]),
    ]
    for word in words.split()
}
# A time of day as local settings write it: 9.30, klo 9.30, 09h30, 9:30 Uhr, 9:30 p. m., 下午9:30.
_LOCAL_CLOCK = re.compile(
    r"(?:(?:klo|kl\.?|um|à|às|a las|alle|om) )?(?P<before>\D*)"
    r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>\D*)",
    re.IGNORECASE,
)
# C's and Twitter's order: Wed Jan 01 10:00:00 +0000 2025.
_YEAR_AFTER_CLOCK = re.compile(r"(\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$")
_SHARED_ZONE_NAME = re.compile(r"\b[CI]ST$")  # America's or China's; India's, Ireland's or Israel's
_SPREADSHEET_DAYS = range(20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet's times have no offset)
_EPOCH_SECONDS = range(10**8, 10**10)  # 1973 to 2286
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class AmbiguousDate(InvalidInput):
    """Every date like it in the file has the same fault, so reading stops."""


class Clock:
    """Reads one file's times. `spellings` goes through them all, and is called only to settle a doubt."""

    def __init__(self, order: DateOrder | None, spellings: Callable[[], Iterable[object]]) -> None:
        self._order = order
        self._spellings = spellings

    def read(self, value: object, field: str = "said_at") -> datetime:
        if isinstance(value, datetime):
            return value
        text = " ".join(str(value).split())
        if zone := _SHARED_ZONE_NAME.search(text):
            raise InvalidInput(f"{field}: {zone[0]} names several time zones: write the offset, as in +05:30")
        try:
            return _from_number(text) if _NUMBER.fullmatch(text) else self._from_words(text)
        except AmbiguousDate:
            raise
        except (ValueError, OverflowError):
            cause = "is not a whole date: use ISO 8601, as in 2025-03-12T09:30:00Z"
            raise InvalidInput(f"{field}: {value!r:.60} {cause}") from None

    def _from_words(self, text: str) -> datetime:
        if found := _YEAR_FIRST.search(text):
            year, month, day = map(int, found.groups())
        elif found := _YEAR_LAST.search(text):
            day, month, year = int(found[1]), int(found[3]), int(found[4])
            if self._order_of(found) == "mdy":
                day, month = month, day
            if len(found[4]) == 2:
                year += 2000 if year < 69 else 1900  # POSIX's rule
        elif _WORD.search(text) or _COMPACT_ISO.match(text):
            return _spelled(text)
        else:
            # dateparser finds a date in almost any three numbers, such as a spreadsheet's 1.72E+12.
            raise ValueError
        date = datetime(year, month, day).date()  # noqa: DTZ001 (only checks that the day exists)
        rest = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,،").removeprefix("T")
        if (clock := _time_of(rest)) is not None:
            return datetime.combine(date, clock)
        try:
            return datetime.fromisoformat(f"{date} {rest}".strip())
        except ValueError:
            # With the month's name, no language's own order of numbers can move the day.
            moment = _spelled(f"{date:%d %B %Y} {rest}")
            if moment.date() != date:
                raise
            return moment

    def _order_of(self, date: re.Match[str]) -> DateOrder:
        if order := self._order or _only_order(date):
            return order
        if int(date[1]) == int(date[3]):
            return "dmy"
        if len(self._orders_in_file) == 1:
            return next(iter(self._orders_in_file))
        if date[2] == "." and not self._orders_in_file:
            return "dmy"  # wherever dates have dots, the day comes first
        raise AmbiguousDate(
            f"said_at: {date[0]!r} could have the day or the month first, and the file does not settle it: "
            "pass --date-order dmy or --date-order mdy"
        )

    @cached_property
    def _orders_in_file(self) -> set[DateOrder]:
        dates = (_YEAR_LAST.search(str(value)) for value in self._spellings())
        return {order for date in dates if date and (order := _only_order(date))}


def _time_of(text: str) -> time | None:
    if not (clock := _LOCAL_CLOCK.fullmatch(text)):
        return None
    hour = int(clock["hour"])
    if word := re.sub(r"[ .]", "", clock["before"] + clock["after"]).lower():
        if word not in _HOURS_OF:
            return None
        if hour <= 12 and hour not in _HOURS_OF[word]:
            hour = (hour + 12) % 24
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


def _only_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[3])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in _COMPACT and text.startswith(("19", "20")):
        return datetime.strptime(text, _COMPACT[len(text)])  # noqa: DTZ007 (read in the configured zone)
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if int(number / per_second) in _EPOCH_SECONDS:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


@lru_cache(maxsize=1024)
def _spelled(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        import dateparser  # slow to import, and most files never need it

    # JavaScript's Date.toString() ends in the zone's name, in brackets.
    text = re.sub(r" \([^)]*\)$", "", text[:100])
    text = _YEAR_AFTER_CLOCK.sub(r"\2 \1", text)
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    moment: datetime | None = dateparser.parse(text, settings=settings)
    if moment is None:
        raise ValueError
    offset = moment.utcoffset()
    return moment if offset is None else moment.replace(tzinfo=timezone(offset))
