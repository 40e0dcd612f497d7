"""`memstream eval`: measures recall and answers on a benchmark file."""

import hashlib
import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from memstream.cli.options import Config, Data, Json, load_settings, plain, print_json
from memstream.core import limits
from memstream.core.errors import InvalidInput, require_extra


class BenchmarkName(StrEnum):
    locomo = "locomo"
    longmemeval = "longmemeval"
    hotpotqa = "hotpotqa"


class SystemName(StrEnum):
    fast = "fast"
    thorough = "thorough"
    bm25 = "bm25"
    dense = "dense"
    full = "full"


def evaluate(
    benchmark: BenchmarkName,
    file: Path,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder, where it resumes. Unset, memstream-eval/BENCHMARK.")
    ] = None,
    system: Annotated[
        list[SystemName] | None, typer.Option(help="An effort or a baseline. Repeat it to compare.")
    ] = None,
    k: Annotated[
        int, typer.Option("--k", "-k", min=1, max=limits.MAX_K, help="Hits for each question.")
    ] = 10,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Budget for each context.")] = None,
    answer: Annotated[bool, typer.Option("--answer", help="Ask too, and score the answers.")] = False,
    judge: Annotated[bool, typer.Option("--judge", help="Ask, and have models.judge grade.")] = False,
    model_conditions: Annotated[
        bool, typer.Option("--model-conditions", help="Have models.router read each question's frame.")
    ] = False,
    sample: Annotated[list[str] | None, typer.Option(help="Only this item or question id.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only this category.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many questions, drawn by seed.")] = None,
    stream: Annotated[
        int | None, typer.Option(min=1, help="HotpotQA paragraphs in each space. Unset, all in one.")
    ] = None,
    change: Annotated[
        list[str] | None, typer.Option("--set", help="A setting, such as recall.neighbours=false.")
    ] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Draw recall against context tokens.")] = False,
    data: Data = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Measure evidence recall and answers on LoCoMo, LongMemEval or HotpotQA."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from memstream.evaluation import haystacks, report
    from memstream.evaluation.plot import draw
    from memstream.evaluation.run import Evaluation
    from memstream.evaluation.systems import Options, System
    from memstream.readers.benchmarks import Benchmark

    if plot:
        require_extra("eval", "--plot")
    name: Benchmark = benchmark.value
    out = out or Path("memstream-eval", name)
    settings = load_settings(data, config, **_changes(change or []))
    if data is None:  # never the folder that holds real memories
        settings = settings.model_copy(update={"data": out / "data"})
    subset = haystacks.Subset(sample or (), category or (), limit)
    samples = haystacks.choose(haystacks.load(file, name, stream), name, subset)
    systems: list[System] = [chosen.value for chosen in dict.fromkeys(system or [SystemName.fast])]
    options = Options(k, max_tokens, answer or judge, "model" if model_conditions else "rules")
    evaluation = Evaluation(
        benchmark=name, samples=samples, systems=systems, options=options, settings=settings, judged=judge
    )
    with file.open("rb") as opened:
        source = {"file_sha256": hashlib.file_digest(opened, "sha256").hexdigest(), "stream": stream}
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        total = sum(len(item.questions) for item in samples)
        bars = {chosen: progress.add_task(chosen, total=total) for chosen in map(str, systems)}
        outcomes = evaluation.run(out, source, lambda chosen: progress.advance(bars[chosen]))

    summary = report.Report(benchmark=name, k=k, rows=report.summarise(outcomes))
    (out / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
    (out / "table.md").write_text(report.table(summary), "utf-8")
    if plot:
        draw(outcomes, name, out / "recall.png")
    if as_json:
        print_json(summary)
    else:
        typer.echo(plain(f"{report.table(summary)}\nWritten to {out}"))


def _changes(assignments: list[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        *sections, name = path.split(".")
        level = changes
        for section in sections:
            level = level.setdefault(section, {}) if isinstance(level, dict) else level
        if not (equals and name and isinstance(level, dict)) or path.partition(".")[0] in ("data", "config"):
            raise InvalidInput(f"--set {assignment!r:.60}: write it as recall.neighbours=false")
        level[name] = json.loads(text) if text in ("true", "false", "null") else text
    return changes
