"""The text file of WhatsApp's "Export chat", from an iPhone or from Android.

Its notices are in the phone's language, so they are told by their form wherever they have one.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import IO

from memstream.readers.entries import Found, Said, Skipped
from memstream.readers.message_fields import NO_TEXT

_DATE = r"\d{1,4}[./-]\s?\d\d?[./-]\s?\d{1,4}"
_CLOCK = r"\d\d?[:.h]\d\d(?:[:.]\d\d)?[^\d\]\n]{0,18}?"
_STAMP = rf"(?P<time>{_DATE}[^\d\n]{{1,10}}{_CLOCK}|{_CLOCK},? {_DATE})"
_IPHONE = re.compile(rf"\[{_STAMP}\]\s")
_ANDROID = re.compile(rf"{_STAMP}\s[-–]\s")
# A notice that quotes a group's name may hold a colon too.
_SENDER = re.compile(r'(?:~\s)?([^:"“„«]{1,80}?):(?:\s|$)')
_LOG_LEVELS = re.compile("TRACE|DEBUG|INFO|NOTICE|WARN|ERROR|CRITICAL|FATAL")
# The app puts this before its own words. Other marks of direction stand around names and numbers.
_APP_MARK = "\u200e"
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_APP_PHRASE = r"<(?:[^\W\x00-\x7f]|[A-Z][a-zß-ÿ']+ )[^<>=/\n]{2,60}>"  # <Media omitted>, in any language
_EDITED = re.compile(rf" {_APP_PHRASE}\Z")
_NOT_TYPED = re.compile(
    rf"{_APP_PHRASE}|<attached: .*>|[A-Z]{{3}}-\d{{8}}-WA\d+\.?\w* \(.*\)|.*\(file attached\)|null"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|This message was deleted\.?|You deleted this message\.?|Missed (?:voice|video) call"
    r"|Messages and calls are end-to-end encrypted\..*"
)


def recognises(head: str) -> bool:
    """It starts with a dated line, and its dated lines name people, where a program's log names levels."""
    lines = [_DIRECTION_MARKS.sub("", line) for line in head.splitlines()]
    if not (header := _header_of(lines[0])):
        return False
    senders = [
        found[1] for line in lines if (at := header.match(line)) and (found := _SENDER.match(line, at.end()))
    ]
    return bool(senders) and not any(map(_LOG_LEVELS.match, senders))


def read(text: IO[str], name: str) -> Iterator[Found]:
    """A message runs to the next line that is dated as the first line is."""
    header, start, lines = None, 0, list[str]()
    for number, line in enumerate(text, 1):
        bare = _DIRECTION_MARKS.sub("", line).lstrip("\ufeff")
        header = header or _header_of(bare.lstrip())
        if header and header.match(bare if lines else bare.lstrip()):
            if lines:
                yield _message(f"{name}:{start}", header, lines)
            start, lines = number, [line.lstrip("\ufeff \t")]
        elif lines:
            lines.append(line)
    if header and lines:
        yield _message(f"{name}:{start}", header, lines)


def _header_of(line: str) -> re.Pattern[str] | None:
    return next((header for header in (_IPHONE, _ANDROID) if header.match(line)), None)


def _message(where: str, header: re.Pattern[str], lines: list[str]) -> Found:
    first = _DIRECTION_MARKS.sub("", lines[0]).strip("\n")
    dated = header.match(first)
    if not (dated and (sender := _SENDER.match(first, dated.end()))):
        return Skipped("a service notice")
    # The same place in the line as it was written, with its marks.
    colons = first.count(":", 0, sender.end())
    body = "".join([lines[0].split(":", colons)[-1].lstrip(), *lines[1:]]).rstrip()
    body = body.replace(f"{_APP_MARK}@", "@")  # a mention is typed
    if header is _IPHONE and (lines[0].startswith(_APP_MARK) or body.startswith(_APP_MARK)):
        body = body.partition(_APP_MARK)[0]  # an attachment's caption comes before the app's words
    opening, _, rest = body.partition("\n")
    is_attachment = opening.startswith(_APP_MARK) and opening.endswith(")")
    if is_attachment or _NOT_TYPED.fullmatch(_DIRECTION_MARKS.sub("", opening).strip()):
        body = rest  # on Android a caption comes on the next line
    if not (typed := _EDITED.sub("", _DIRECTION_MARKS.sub("", body)).strip()):
        return Skipped(NO_TEXT)
    said_at = "".join(str(unicodedata.decimal(character, character)) for character in dated["time"])
    fields = {"speaker": sender[1], "said_at": said_at, "text": typed}
    return Said(where, fields | ({"role": "assistant"} if sender[1] == "Meta AI" else {}))
