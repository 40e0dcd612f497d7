"""Joins what one question found in several spaces. No fact of one space ends a fact of another."""

import heapq
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice, zip_longest

from memstream.agents.recall.context import recollection
from memstream.agents.recall.hits import Found, Hit
from memstream.agents.recall.lines import cost
from memstream.core.inputs import Inquiry
from memstream.core.results import Evidence, Recollection
from memstream.core.settings.recall import RecallSettings
from memstream.core.tokens import estimate_tokens


def joined(found: Mapping[str, Found], inquiry: Inquiry, settings: RecallSettings) -> Recollection:
    """The best `k` hits of them all. The context has a section for each space, in the order given."""
    names = [name for _, name in islice(heapq.merge(*map(_ranked, found.items())), inquiry.k)]
    for name, one in found.items():
        del one.hits[names.count(name) :]
    parts = _packed(found, inquiry, settings)
    context = "\n".join(f"{_heading(name)}\n{part.context}" for name, part in parts.items() if part.context)
    facts = ([fact.model_copy(update={"space": name}) for fact in part.facts] for name, part in parts.items())
    return Recollection(
        evidence=list(_in_order(names, parts)),
        facts=[fact for rank in zip_longest(*facts) for fact in rank if fact],
        context=context,
        context_tokens=estimate_tokens(context),
        partial=any(part.partial for part in parts.values()),
        pending_turns=sum(part.pending_turns for part in parts.values()),
        notes=[f"{name}: {note}" for name, part in parts.items() for note in part.notes],
    )


def _ranked(space: tuple[str, Found]) -> list[tuple[float, str]]:
    """Only relevance compares between spaces. To keep a space's own order, a hit lifts those above it."""
    name, found = space
    hits: Sequence[Hit] = found.hits
    lifted = list(accumulate((hit.relevance for hit in reversed(hits)), max))
    return [(-relevance, name) for relevance in reversed(lifted)]


def _packed(
    found: Mapping[str, Found], inquiry: Inquiry, settings: RecallSettings
) -> dict[str, Recollection]:
    """A space's share of the budget goes by its number of lines, and what it leaves goes to the next."""
    lines = {name: len(one.hits) + len(one.standing) for name, one in found.items()}
    left, parts = inquiry.max_tokens, {}
    for name in sorted(found, key=lines.__getitem__):
        budget = None
        if left is not None:
            share = left * lines[name] // (sum(lines.values()) or 1)
            budget = max(share - cost(_heading(name)), 1)
        parts[name] = recollection(found[name], budget, inquiry.signals, settings)
        if left is not None and parts[name].context:
            left -= cost(_heading(name)) + cost(parts[name].context)
        del lines[name]
    return {name: parts[name] for name in found}


def _in_order(names: Sequence[str], parts: Mapping[str, Recollection]) -> Iterator[Evidence]:
    """`names` has the space of each hit, best first. The budget may have left some hits out."""
    taken: Counter[str] = Counter()
    for name in names:
        if taken[name] < len(parts[name].evidence):
            yield parts[name].evidence[taken[name]].model_copy(update={"space": name})
            taken[name] += 1


def _heading(name: str) -> str:
    """Quoted and on one line, so that no name can pass for a remembered line."""
    return f"[space] {json.dumps(' '.join(name.splitlines()), ensure_ascii=False)}"
