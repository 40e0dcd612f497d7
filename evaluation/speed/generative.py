"""`memstream bench generative`: what the configured model makes of LoCoMo sessions, and what it costs."""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from memstream import ConfigurationError, InvalidInput, Memory, NewTurn, Settings
from memstream.agents.models.language import Models
from memstream.cli.options import Config
from memstream.core.limits import MAX_TIMEOUT_SECONDS
from memstream.monitoring import metrics
from memstream.readers.benchmarks import read_benchmark

_SPACE = "bench"
_STEPS = {"extractor": "formation", "meta_thinker": "self_evolution"}


def measure(sessions: Sequence[Sequence[NewTurn]], **settings: Any) -> dict[str, Any]:
    """Each session is consolidated before the next is said. A failed call is counted, and not tried again."""
    with tempfile.TemporaryDirectory(prefix="memstream-bench-") as data:
        once = {"retry_seconds": MAX_TIMEOUT_SECONDS}
        loaded = Settings.load(data=data, formation=once, answering={"assistants": False}, **settings)
        if not (model := Models.shared(loaded).get("extractor")):
            raise ConfigurationError("no generative model is set: set models.model and models.base_url")
        before = _spent()
        with Memory.from_settings(loaded) as memory:
            for session in sessions:
                memory.add(_SPACE, session)
                memory.flush(_SPACE, timeout=MAX_TIMEOUT_SECONDS)
            status, export = memory.status(_SPACE), memory.export(_SPACE)
    spent, turns = _spent() - before, len(export.turns)

    def cost(role: str) -> dict[str, float]:
        calls = spent[role, "calls"]
        return {
            "calls": calls,
            "valid_replies": calls - spent[role, "failures"],
            "calls_per_turn": round(calls / turns, 3),
            "prompt_tokens_per_turn": round(spent[role, "prompt"] / turns, 1),
            "completion_tokens_per_turn": round(spent[role, "completion"] / turns, 1),
        }

    return {
        "model": model.name,
        "turns": turns,
        "episodes": dict(Counter(episode.method for episode in export.episodes)),
        "facts": dict(Counter(f"{fact.origin}, {fact.status}" for fact in export.facts)),
        **{step: cost(role) for role, step in _STEPS.items()},
        "counters": status.counters,
        "failures": status.failures,
    }


def _spent() -> Counter[tuple[str, str]]:
    spent: Counter[tuple[str, str]] = Counter()
    counters = {"calls": metrics.MODEL_CALLS, "failures": metrics.MODEL_FAILURES, "": metrics.MODEL_TOKENS}
    for name, counter in counters.items():
        for sample in (sample for family in counter.collect() for sample in family.samples):
            if sample.name.endswith("_total"):
                spent[sample.labels["role"], sample.labels.get("direction", name)] += int(sample.value)
    return spent


def command(
    file: Annotated[Path, typer.Argument(help="A LoCoMo file.")],
    sample: Annotated[str | None, typer.Option(help="A sample_id. Unset, the first.")] = None,
    session: Annotated[list[int] | None, typer.Option(help="May be repeated. Unset, 1, 2 and 3.")] = None,
    config: Config = None,
) -> None:
    """Valid replies, calls and tokens a turn, and probes passed, for the configured generative model."""
    chosen = next((one for one in read_benchmark(file, "locomo") if sample in (None, one.id)), None)
    if chosen is None:
        raise InvalidInput(f"{file}: has no sample {sample!r}")
    numbers = session or [1, 2, 3]
    sessions = [[turn for turn in chosen.turns if turn.conversation == f"session_{n}"] for n in numbers]
    if [] in sessions:
        raise InvalidInput(f"{file}: {chosen.id} has no session {numbers[sessions.index([])]}")
    print(json.dumps({"sample": chosen.id, "sessions": numbers} | measure(sessions, config=config), indent=2))
