"""The master's own work: choose the blocks to wake, then merge what was found into a cited answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memstream.agents.answering.reading import Reading
from memstream.agents.models.embedder import Embedder
from memstream.agents.models.language import Models
from memstream.core.inputs import Inquiry
from memstream.core.results import Answer, Recollection
from memstream.core.settings import Settings
from memstream.monitoring.trace import Trace
from memstream.storage.space import Space


@dataclass(frozen=True, slots=True)
class Plan:
    inquiry: Inquiry
    found: Recollection
    block_ids: tuple[str, ...] = ()


class Answerer:
    def __init__(self, settings: Settings, embedder: Embedder, models: Models, recaller: Any) -> None:
        self._recaller = recaller

    def plan(self, space: Space, inquiry: Inquiry, trace: Trace, wake: bool) -> Plan:
        return Plan(inquiry, self._recaller.recall(space, inquiry, trace))

    def reading_time(self, trace: Trace) -> float:
        return trace.remaining / 2

    def answer(self, space: Space, plan: Plan, readings: Sequence[Reading], trace: Trace) -> Answer:
        found = plan.found
        if not found.evidence:
            return Answer(text="I don't know.", abstained=True, partial=found.partial, notes=found.notes)
        best = found.evidence[0]
        cited = [best.model_copy(update={"quote": best.text})]
        return Answer(text=best.text, evidence=cited, partial=found.partial, notes=found.notes)
