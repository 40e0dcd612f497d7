"""An item of LoCoMo, LongMemEval or HotpotQA. Its questions are ignored."""

from collections.abc import Iterator, Mapping
from typing import Any

from memstream.readers.benchmarks import benchmark_of, sample_of
from memstream.readers.entries import Found, Said
from memstream.readers.json_values import JsonItem
from memstream.readers.scope import Scope


def recognises(value: Mapping[str, Any]) -> bool:
    return benchmark_of(value) is not None


def read(item: JsonItem, scope: Scope) -> Iterator[Found]:
    benchmark = benchmark_of(item.value)
    assert benchmark
    sample = sample_of(item.value, benchmark)
    space = None if benchmark == "hotpotqa" else sample.id
    for turn in sample.turns:
        fields = turn.model_dump(exclude_none=True) | {"space": space}
        yield Said(f"{item.where}, turn {turn.id}", fields, verbatim=True)
