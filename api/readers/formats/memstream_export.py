"""What `memstream export` wrote. It may be large, so its lists are validated an item at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

from memstream.core.fields import refusing
from memstream.core.results import Export, FactInfo, TurnInfo
from memstream.readers.entries import Found, Said, Steering
from memstream.readers.json_values import JsonItem
from memstream.readers.parts import is_list
from memstream.readers.scope import Scope


def recognises(value: Mapping[str, Any]) -> bool:
    return "memstream_export" in value


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    with refusing("memstream export"):
        without_lists: dict[str, Any] = {
            key: [] if is_list(value) else value for key, value in item.value.items()
        }
        space = Export.model_validate(without_lists).space
    with refusing("memstream export: turns"):
        for turn in map(TurnInfo.model_validate, item.value["turns"]):
            fields = turn.model_dump(exclude_none=True) | {"id": turn.turn_id, "space": space}
            yield Said(f"{item.where}, turn {turn.turn_id}", fields, verbatim=True)
    with refusing("memstream export: facts"):
        steered = {fact.id for fact in _facts(item) if fact.steered_at or fact.pinned}
    if steered:
        facts = [fact for fact in _facts(item) if fact.id in steered or fact.superseded_by in steered]
        yield Steering(item.where, space, facts)


def _facts(item: JsonItem) -> Iterator[FactInfo]:
    return map(FactInfo.model_validate, item.value["facts"])
