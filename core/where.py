"""The language of `where`: a JSON object, read into conditions on a turn's fields and metadata."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, cast

from pydantic import AfterValidator, JsonValue

from memstream.core.fields import Metadata

Range = Literal["gt", "gte", "lt", "lte"]

OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "nin", "not", "exists")
_COMBINERS = ("$and", "$or", "$not")


@dataclass(frozen=True, slots=True)
class OneOf:
    key: str
    values: list[JsonValue]


@dataclass(frozen=True, slots=True)
class BareObject:
    """An object that names no operator. It is a value to match, or else a mistyped operator."""

    key: str
    value: dict[str, JsonValue]


@dataclass(frozen=True, slots=True)
class Bounded:
    key: str
    operator: Range
    bound: float | str


@dataclass(frozen=True, slots=True)
class Present:
    key: str


@dataclass(frozen=True, slots=True)
class SaidWithin:
    edge: Literal["since", "until"]
    moment: JsonValue


@dataclass(frozen=True, slots=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True, slots=True)
class AllOf:
    conditions: list["Condition"]


@dataclass(frozen=True, slots=True)
class AnyOf:
    conditions: list["Condition"]


Condition = OneOf | BareObject | Bounded | Present | SaidWithin | Not | AllOf | AnyOf


def parse(where: Mapping[str, JsonValue]) -> Condition:
    """Raises `ValueError`, with the key and the cause."""
    return AllOf([_entry(key, value) for key, value in where.items()])


def unknown_operator(key: str, name: str) -> str:
    return f"{key}: {name!r:.40} is not an operator: use {', '.join(OPERATORS)}"


def _entry(key: str, value: JsonValue) -> Condition:
    if key in ("since", "until"):
        return SaidWithin("since" if key == "since" else "until", value)
    # mem0 spells these in capitals. With a plain value, such a key is metadata like any other.
    holds_objects = isinstance(value, list) and bool(value) and all(isinstance(one, dict) for one in value)
    combiner = f"${key.lower()}" if key in ("AND", "OR", "NOT") and holds_objects else key
    if combiner not in _COMBINERS:
        if key.startswith("$") and holds_objects:
            raise ValueError(f"{key!r:.40} does not combine conditions: use {', '.join(_COMBINERS)}")
        return _on_key(key, value)
    parts = [value] if combiner == "$not" and isinstance(value, dict) else value
    if not (isinstance(parts, list) and parts and all(isinstance(part, dict) and part for part in parts)):
        raise ValueError(f'{key}: needs a list of conditions, as in [{{"speaker": "Ana"}}]')
    conditions = [parse(cast(dict[str, JsonValue], part)) for part in parts]
    if combiner == "$and":
        return AllOf(conditions)
    return AnyOf(conditions) if combiner == "$or" else Not(AnyOf(conditions))


def _on_key(key: str, value: JsonValue) -> Condition:
    if not isinstance(value, dict) or not value:
        return OneOf(key, value if isinstance(value, list) else [value])
    if not any(name in OPERATORS or name.startswith("$") for name in value):
        return BareObject(key, value)
    return AllOf([_operation(key, name, operand) for name, operand in value.items()])


def _operation(key: str, name: str, operand: JsonValue) -> Condition:
    match operator := name.removeprefix("$"), operand:
        case "eq", _:
            return OneOf(key, operand if isinstance(operand, list) else [operand])
        case "in", list() as values:
            return OneOf(key, values)
        case "ne", _:
            return Not(_operation(key, "eq", operand))
        case "nin", list() as values:
            return Not(OneOf(key, values))
        case "in" | "nin", _:
            raise ValueError(f"{key}.{name}: needs a list")
        case "not", _:
            return Not(_on_key(key, operand))
        case "exists", bool() as wanted:
            return Present(key) if wanted else Not(Present(key))
        case "exists", _:
            raise ValueError(f"{key}.{name}: needs true or false")
        case "gt" | "gte" | "lt" | "lte", _:
            if isinstance(operand, bool) or not isinstance(operand, int | float | str):
                raise ValueError(f"{key}.{name}: needs a number, a date or a text")
            return Bounded(key, cast(Range, operator), operand)
    raise ValueError(unknown_operator(key, name))


def _readable(where: dict[str, JsonValue]) -> dict[str, JsonValue]:
    parse(where)
    return where


Where = Annotated[Metadata, AfterValidator(_readable)]
