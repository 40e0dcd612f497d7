"""`where`, `as_of` and `exclude`: which turns a caller allows."""

import operator
import time
from collections.abc import Callable, Mapping
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
from pydantic import JsonValue, TypeAdapter

from memstream.agents.recall.cache.columns import Mask
from memstream.agents.recall.cache.tags import OWN_FIELDS, Tags
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.core.errors import InvalidInput
from memstream.core.fields import Moment, refusing
from memstream.core.inputs import Inquiry
from memstream.core.records import Turn
from memstream.core.time import in_zone
from memstream.core.where import (
    AllOf,
    AnyOf,
    BareObject,
    Bounded,
    Condition,
    Not,
    OneOf,
    Present,
    Range,
    SaidWithin,
    parse,
    unknown_operator,
)

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)
_DATE_CHARS = len("2025-03-12")
_REST_OF_DAY = 86_400 - 1e-6
_COMPARISONS: dict[Range, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


def allows(inquiry: Inquiry, turn: Turn, zone: tzinfo) -> bool:
    turn_table = TurnTable(gap_seconds=0)
    turn_table.put([turn])
    try:
        return bool(allowed(inquiry, turn_table, zone)[0])
    except InvalidInput:  # the search accepted `where`, so it is only this turn that holds no such object
        return False


def allowed(inquiry: Inquiry, turn_table: TurnTable, zone: tzinfo) -> Mask:
    found = matching(inquiry.where, turn_table, zone) & known(inquiry, turn_table, zone)
    found[[turn_table.numbers[turn_id] for turn_id in inquiry.exclude if turn_id in turn_table.numbers]] = (
        False
    )
    return found


def known(inquiry: Inquiry, turn_table: TurnTable, zone: tzinfo) -> Mask:
    """What had been said by `as_of`, and has not expired. A document has no date, so `as_of` keeps it."""
    unexpired = turn_table.expires.values > time.time()
    if inquiry.as_of is None:
        return unexpired
    said = turn_table.said.values <= in_zone(inquiry.as_of, zone).timestamp()
    return unexpired & (said | (turn_table.speaker.values < 0))


def matching(where: Mapping[str, JsonValue] | None, turn_table: TurnTable, zone: tzinfo) -> Mask:
    return _meeting(parse(where or {}), turn_table, zone)


def unheard_keys(where: Mapping[str, JsonValue] | None, turn_table: TurnTable) -> list[str]:
    """The keys that `where` names and no turn has: the likeliest reason why nothing passes."""

    def keys(condition: Condition) -> list[str]:
        if isinstance(condition, AllOf | AnyOf):
            return [key for one in condition.conditions for key in keys(one)]
        return [] if isinstance(condition, Not | SaidWithin) else [condition.key]

    return [key for key in dict.fromkeys(keys(parse(where or {}))) if not turn_table.tags.values(key)]


def _meeting(condition: Condition, turn_table: TurnTable, zone: tzinfo) -> Mask:
    found = np.full(len(turn_table), isinstance(condition, AllOf))
    match condition:
        case AllOf(conditions):
            for one in conditions:
                found &= _meeting(one, turn_table, zone)
        case AnyOf(conditions):
            for one in conditions:
                found |= _meeting(one, turn_table, zone)
        case Not(negated):
            found = ~_meeting(negated, turn_table, zone)
        case SaidWithin(edge, moment):
            with refusing(f"where.{edge}"):
                seconds = in_zone(_MOMENT.validate_python(moment), zone).timestamp()
            said = turn_table.said.values
            found = said >= seconds if edge == "since" else said <= seconds + _rest_of_day(moment)
        case _:
            found[turn_table.tags.holding(condition.key, _accepted(condition, turn_table.tags, zone))] = True
    return found


def _accepted(condition: OneOf | BareObject | Bounded | Present, tags: Tags, zone: tzinfo) -> list[JsonValue]:
    """The values of its key that meet a condition."""
    if isinstance(condition, OneOf):
        return condition.values
    held = [value for value in tags.values(condition.key) if value is not None]
    if isinstance(condition, Present):
        return list(held)
    if isinstance(condition, Bounded):
        return [value for value in held if _within(value, condition, zone)]
    if (held or condition.key in OWN_FIELDS) and not any(isinstance(value, dict) for value in held):
        raise InvalidInput(f"where: {unknown_operator(condition.key, next(iter(condition.value)))}")
    return [condition.value]


def _within(value: JsonValue, condition: Bounded, zone: tzinfo) -> bool:
    """Numbers compare with numbers, dates with dates, and other texts with texts."""
    compare, bound = _COMPARISONS[condition.operator], condition.bound
    if not isinstance(bound, str):
        return isinstance(value, int | float) and not isinstance(value, bool) and compare(value, bound)
    if not isinstance(value, str):
        return False
    moment, edge = _instant(value, zone), _instant(bound, zone)
    if edge is None:
        return compare(value, bound)
    edge += _rest_of_day(bound) if condition.operator in ("gt", "lte") else 0
    return moment is not None and compare(moment, edge)


def _instant(text: str, zone: tzinfo) -> float | None:
    try:
        return in_zone(datetime.fromisoformat(text), zone).timestamp()
    except (ValueError, OverflowError):
        return None


def _rest_of_day(moment: JsonValue) -> float:
    """A date with no time stands for its whole day."""
    return _REST_OF_DAY if isinstance(moment, str) and len(moment) == _DATE_CHARS else 0.0
