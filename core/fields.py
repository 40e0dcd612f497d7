"""Validated field types that events, queries and HTTP bodies share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, ValidationError

from memstream.core import limits
from memstream.core.errors import InvalidInput, LimitExceeded
from memstream.core.time import portable_instant

_EPOCH_MILLISECONDS_FROM = 2e10  # as seconds, this would be the year 2603
_YEARS = range(1000, 9000)  # leaves room for date arithmetic on either side


def _storable(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    if "\0" in text:
        raise ValueError("holds a NUL character, which cannot be stored: remove it")
    return text


def _within_text_limit(text: str) -> str:
    if len(text.encode()) > limits.MAX_TEXT_BYTES:
        raise LimitExceeded(f"is over the limit of {limits.MAX_TEXT_BYTES:,} bytes: send it in parts")
    return text


def _number_as_name(value: object) -> object:
    return str(value) if type(value) is int else value


def _moment(value: object) -> datetime:
    try:
        if isinstance(value, datetime):
            moment = value
        elif isinstance(value, date | str):
            moment = datetime.fromisoformat(str(value))
        elif isinstance(value, int | float) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(value / 1000 if value > _EPOCH_MILLISECONDS_FROM else value, UTC)
        else:
            raise ValueError
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{value!r:.40} is not a date: use ISO 8601, as in 2025-03-12T09:30:00Z") from None
    if moment.year not in _YEARS:
        raise ValueError(f"the year {moment.year} is outside {_YEARS.start} to {_YEARS.stop - 1}")
    return portable_instant(moment)


def _shallow(value: Any) -> Any:
    level = [value]
    for _ in range(limits.MAX_METADATA_DEPTH + 1):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return value
    raise LimitExceeded(f"is nested deeper than the limit of {limits.MAX_METADATA_DEPTH} levels")


def _small(value: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()) > limits.MAX_METADATA_BYTES:
        raise LimitExceeded(f"is over the limit of {limits.MAX_METADATA_BYTES:,} bytes")
    return value


Name = Annotated[
    str,
    Field(min_length=1, max_length=limits.MAX_NAME_CHARS),
    BeforeValidator(_number_as_name),
    AfterValidator(_storable),
]
Text = Annotated[str, AfterValidator(_within_text_limit), AfterValidator(_storable)]
Question = Annotated[str, Field(max_length=limits.MAX_QUESTION_CHARS), AfterValidator(_storable)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Metadata = Annotated[dict[str, JsonValue], BeforeValidator(_shallow), AfterValidator(_small)]
Names = Annotated[list[Name], Field(max_length=limits.MAX_IDS)]
_SpaceList = Annotated[list[Name], Field(min_length=1, max_length=limits.MAX_SPACES)]
_ONE_SPACE, _SEVERAL_SPACES = TypeAdapter[str](Name), TypeAdapter[list[str]](_SpaceList)
# Told apart before validation, so that a refusal gives one cause and not one for each alternative.
Spaces = Annotated[
    Name | _SpaceList,
    BeforeValidator(
        lambda given: (_SEVERAL_SPACES if isinstance(given, list | tuple) else _ONE_SPACE).validate_python(
            given
        )
    ),
]
Seconds = Annotated[float, Field(gt=0, le=limits.MAX_TIMEOUT_SECONDS)]

_LIMIT_ERRORS = {"too_long", "string_too_long", "less_than_equal"}


def refusal(error: ValidationError, subject: str = "") -> InvalidInput:
    """One line that names each bad field and its cause."""
    problems = error.errors(include_url=False, include_input=False)[:3]
    causes = [
        f"{'.'.join(map(str, p['loc']))}: {p['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for p in problems
    ]
    over_limit = any(
        p["type"] in _LIMIT_ERRORS or isinstance(p.get("ctx", {}).get("error"), LimitExceeded)
        for p in problems
    )
    message = f"{subject}: {'; '.join(causes)}".removeprefix(": ")
    return LimitExceeded(message) if over_limit else InvalidInput(message)


@contextmanager
def refusing(subject: str = "") -> Iterator[None]:
    """Turns a validation failure into a refusal."""
    try:
        yield
    except ValidationError as error:
        raise refusal(error, subject) from None
