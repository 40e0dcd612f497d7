"""Takes keys, passwords and card numbers out of text, for the setting `redact_secrets`.

What it takes out is gone for good, so it is choosier than `secrets`, which only keeps text out of facts.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, JsonValue

from memstream.agents.text.secrets import INTRODUCTION, REST_OF_SENTENCE

M = TypeVar("M", bound=BaseModel)
Span = tuple[int, int]

REDACTED = "[redacted]"

_FIELDS = ("text", "title", "question", "metadata")
# Some of the library's patterns take quadratic time, so they are given a long text in overlapping windows.
_WINDOW, _OVERLAP = 1000, 300
_TOKEN_REST = re.compile(r"(?:[\w+/=~-]|\.(?=[\w-]))*")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]+-----|\Z)", re.DOTALL)
_INTRODUCED = re.compile(rf"{INTRODUCTION}\s*(?P<value>{REST_OF_SENTENCE})", re.IGNORECASE | re.ASCII)
_QUOTES = "\"'`“”"
_QUOTED = re.compile(r"""(["'`“]).+?["'`”]""")
# The words of an introduced value, up to the first that is no plain word, with any groups of digits after it.
_THROUGH_THE_ODD_WORD = re.compile(
    r"(?:[^\W\d]+ +)*?\S*?(?:\d|[^\w\s,;'’-])\S*?(?:[ -]\d+\b)*(?=[,;]?(?:\s|$))"
)
_LONGER_WORD = re.compile("[a-z]{2}")
_LONG_WORD = re.compile(r"(?<![\w/.@-])[\w-]{24,}", re.ASCII)
_DIGITS = re.compile(r"(?<![\d+.])[2-6](?:\d{12,18}|\d{3}(?:[ -]\d{4}){3}|\d{3}[ -]\d{6}[ -]\d{4,5})(?!\d)")


def redacted(record: M) -> M:
    """A turn, a correction or a question, without its secrets."""
    given = {name: value for name in _FIELDS if (value := getattr(record, name, None))}
    changed = {name: clean for name, value in given.items() if (clean := _in_json(value)) != value}
    return record.model_copy(update=changed) if changed else record


def redact(text: str) -> str:
    parts, position = [], 0
    for start, end in sorted([*_by_the_library(text), *_in_prose(text)]):
        if start >= position:
            parts += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _in_json(value: JsonValue, key: str = "") -> JsonValue:
    if isinstance(value, dict):
        return {name: _in_json(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_json(item, key) for item in value]
    if not isinstance(value, str | int) or isinstance(value, bool):
        return value
    if key and REDACTED in redact(f"{key} = 'a1'"):  # the key says that its value is a secret
        return REDACTED
    return redact(value) if isinstance(value, str) else value


def _by_the_library(text: str) -> Iterator[Span]:
    shapes, assignments = _library_patterns()
    for start in range(0, len(text), _WINDOW):
        window = (start, start + _WINDOW + _OVERLAP)
        for found in (found for pattern in shapes for found in pattern.finditer(text, *window)):
            if found[0].endswith("@"):  # the password in an address
                yield found.span(1)
            else:  # a pattern may end before the key does
                rest = _TOKEN_REST.match(text, found.start() + len(found[0].rstrip(' "\n')))
                yield found.end() - len(found[0].lstrip(' =:"\n')), rest.end() if rest else found.end()
        for pattern, group in assignments.items():
            position = start
            while assigned := pattern.search(text, position, window[1]):
                first, position = assigned.span(group)
                if _LONGER_WORD.match(text, assigned.end(1)):  # as in "secretary"
                    position = assigned.end(1)
                    continue
                if text[first - 1] not in "\"'`":  # with no quotes, the pattern runs on past the value
                    position = first + len(assigned[group].split()[0])
                    if assigned[1].islower() and text[first:position].rstrip(".,!?").isalpha():
                        continue  # prose, as in "the secret: butter"
                yield first, position


@cache
def _library_patterns() -> tuple[list[re.Pattern[str]], dict[re.Pattern[str], int]]:
    """The shapes of providers' keys, and assignments to secret names with the group that has the value."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins import keyword
    from detect_secrets.plugins.ip_public import IPPublicDetector

    detectors: list[type] = list(get_mapping_from_secret_type_to_class().values())
    shapes = [
        shape for one in detectors if one is not IPPublicDetector for shape in getattr(one, "denylist", ())
    ]
    used = (keyword.FOLLOWED_BY_COLON_REGEX, keyword.FOLLOWED_BY_EQUAL_SIGNS_REGEX)
    return shapes, {pattern: keyword.CONFIG_DENYLIST_REGEX_TO_GROUP[pattern] for pattern in used}


def _in_prose(text: str) -> Iterator[Span]:
    """The library is made for source code. It knows no sentence, no card and no newer provider."""
    yield from (found.span() for found in _PRIVATE_KEY.finditer(text))
    yield from (found.span() for found in _DIGITS.finditer(text) if _passes_luhn_check(found[0]))
    yield from (found.span() for found in _LONG_WORD.finditer(text) if _looks_random(found[0]))
    position = 0
    while found := _INTRODUCED.search(text, position):
        start, end = found.span("value")
        near = min(end, start + _OVERLAP)
        value = _QUOTED.match(text, start, near) or _THROUGH_THE_ODD_WORD.match(text, start, near)
        position = value.end() if value and (value.end() < near or near == end) else end
        if text[start] not in _QUOTES:  # a quotation mark at its end closes what stands around it
            position = start + len(text[start:position].rstrip(_QUOTES) or " ")
        yield start, position


def _looks_random(word: str) -> bool:
    """A hash or a UUID has letters of one case, and a name in code has few digits."""
    return word not in (word.lower(), word.upper()) and len(re.findall(r"\d+", word)) >= 3


def _passes_luhn_check(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
