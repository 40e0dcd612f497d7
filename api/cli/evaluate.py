"""`memstream eval`: measures recall, answers and how facts follow changes, on a benchmark file."""

import hashlib
import json
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from memstream.cli.options import Config, Data, Json, load_settings, plain, print_json
from memstream.core import limits
from memstream.core.errors import InvalidInput, require_extra

if TYPE_CHECKING:
    from memstream import Settings

_DEFAULT_K = 10


class BenchmarkName(StrEnum):
    locomo = "locomo"
    longmemeval = "longmemeval"
    hotpotqa = "hotpotqa"
    beam = "beam"
    prefeval = "prefeval"
    lives_questions = "lives-questions"
    lives = "lives"
    memora = "memora"
    closures = "closures"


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
    ] = _DEFAULT_K,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Budget for each context.")] = None,
    answer: Annotated[bool, typer.Option("--answer", help="Ask too, and score the answers.")] = False,
    judge: Annotated[bool, typer.Option("--judge", help="Ask, and have models.judge grade.")] = False,
    model_conditions: Annotated[
        bool, typer.Option("--model-conditions", help="Have models.router read each question's frame.")
    ] = False,
    sample: Annotated[list[str] | None, typer.Option(help="Only this item or question id.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Only this category.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only this many questions or items, drawn by seed.")
    ] = None,
    stream: Annotated[
        int | None, typer.Option(min=1, help="HotpotQA paragraphs in each space. Unset, all in one.")
    ] = None,
    filler: Annotated[
        Path | None, typer.Option(help="For PrefEval, a LongMemEval-S file to draw unrelated turns from.")
    ] = None,
    change: Annotated[
        list[str] | None, typer.Option("--set", help="A setting, such as recall.neighbours=false.")
    ] = None,
    plot: Annotated[bool, typer.Option("--plot", help="Draw recall against context tokens.")] = False,
    data: Data = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Measure evidence recall and answers on a benchmark file, or how facts follow changes.

    lives and memora score labelled changes. closures counts the facts that are closed in LongMemEval's filler
    sessions. These three ingest afresh each time, unless --data names a folder that keeps their spaces.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from memstream.evaluation import haystacks, report
    from memstream.evaluation.plot import draw
    from memstream.evaluation.run import Evaluation
    from memstream.evaluation.systems import Options, System

    out = out or Path("memstream-eval", benchmark.value)
    # As a client of a shared folder, it would measure the owner's settings and report them as its own.
    settings = load_settings(data, config, **_changes(change or []) | {"share": False})
    if benchmark in (BenchmarkName.lives, BenchmarkName.memora, BenchmarkName.closures):
        for_questions = {
            "--system": system,
            "--k": k != _DEFAULT_K,
            "--max-tokens": max_tokens,
            "--answer": answer,
            "--judge": judge,
            "--model-conditions": model_conditions,
            "--category": category,
            "--stream": stream,
            "--filler": filler,
            "--plot": plot,
        }
        if given := [flag for flag, value in for_questions.items() if value]:
            raise InvalidInput(
                f"{benchmark} scores facts and asks no questions: leave out {', '.join(given)}"
            )
        _evaluate_facts(
            benchmark.value, file, out, settings, sample or [], limit, fresh=data is None, as_json=as_json
        )
        return
    if plot:
        require_extra("eval", "--plot")
    name = cast(haystacks.QuestionSet, benchmark.value)
    if data is None:  # never the folder that holds real memories
        settings = settings.model_copy(update={"data": out / "data"})
    subset = haystacks.Subset(sample or (), category or (), limit)
    samples = haystacks.choose(haystacks.load(file, name, stream, filler), name, subset)
    systems: list[System] = [chosen.value for chosen in dict.fromkeys(system or [SystemName.fast])]
    options = Options(k, max_tokens, answer or judge, "model" if model_conditions else "rules")
    evaluation = Evaluation(
        benchmark=name, samples=samples, systems=systems, options=options, settings=settings, judged=judge
    )
    source = {"file_sha256": _sha256(file), "stream": stream, "filler_sha256": filler and _sha256(filler)}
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


def _evaluate_facts(
    name: str,
    file: Path,
    out: Path,
    settings: "Settings",
    only: list[str],
    limit: int | None,
    *,
    fresh: bool,
    as_json: bool,
) -> None:
    from rich.console import Console
    from rich.progress import track

    from memstream.evaluation.changes.reading import load
    from memstream.evaluation.changes.run import READERS, run
    from memstream.evaluation.outcomes import RunFolder

    histories = load(file, READERS[name], only, limit)
    source = {"benchmark": name, "file_sha256": _sha256(file), "items": list(histories)}
    folder = RunFolder(out, source | settings.model_dump(mode="json", exclude={"config", "data", "server"}))
    console = Console(stderr=True)
    tracked = track(histories.items(), name, console=console, disable=not console.is_terminal)
    # Facts are formed at ingestion, so a folder kept from an earlier run would score the earlier code.
    with tempfile.TemporaryDirectory(prefix="data-", dir=out) as scratch:
        if fresh:
            settings = settings.model_copy(update={"data": Path(scratch)})
        summary = run(name, tracked, settings, folder)
    if as_json:
        print_json(summary)
    else:
        typer.echo(plain(f"{summary.table()}\nWritten to {out}"))


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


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
