"""`memstream ingest`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from memstream.cli.display import counted
from memstream.cli.options import Config, Data, Json, Tenant, open_memory, plain, print_json
from memstream.core.errors import InvalidInput
from memstream.readers.entries import Problem
from memstream.readers.files import FileReader
from memstream.readers.loading import Loader, Summary
from memstream.readers.names import FIELDS
from memstream.readers.sources import Format, find_sources
from memstream.readers.times import DateOrder

_SPACES_NAMED = 10


def ingest(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Files, folders or zips. With none, or -, standard input."),
    ] = None,
    space: Annotated[
        str | None, typer.Option(help="The space to fill. Unset, the one that a record names, or 'default'.")
    ] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="How to read the files. Unset, by their names.")
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read a date like 03/04/2024.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=NAME", help="The column that holds a field, as in text=Description."),
    ] = None,
    keep_tools: Annotated[
        bool, typer.Option("--keep-tools", help="Keep tools' results too, as turns that give no facts.")
    ] = False,
    records: Annotated[
        bool, typer.Option("--records", help="Keep each row whole, as a turn that gives no facts.")
    ] = False,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Remember chats, memories, tables and documents. Returns when their turns are consolidated."""
    if not paths and sys.stdin.isatty():
        raise InvalidInput("name a file or a folder to ingest, or pipe one in")
    paths = paths or [Path("-")]
    if missing := [path for path in paths if str(path) != "-" and not path.exists()]:
        raise InvalidInput(f"{missing[0]}: there is no such file or folder")
    named = dict(map(_field_and_column, column or ()))

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    progress = Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    reader: FileReader | None = None
    with open_memory(data, config) as memory, progress:
        task = progress.add_task("Reading", total=None)

        def advance() -> None:
            description = f"{loader.summary.turns:,} turns"
            progress.update(task, description=description, completed=reader.bytes_read if reader else 0)

        def complain(problem: Problem) -> None:
            console.out(" ".join(plain(str(problem)).splitlines()), highlight=False)

        # A bad name of a space or a tenant is refused here, once, and not again for each turn.
        memory.turns("default" if space is None else space, [], tenant=tenant)
        loader = Loader(memory, space, tenant, on_problem=complain, on_batch=advance)
        for source in find_sources(paths, leave_out=memory.settings.data):
            if isinstance(source, Problem):
                loader.report(source)
                continue
            reader = FileReader(
                source, form, date_order, keep_tools=keep_tools, records=records, columns=named
            )
            progress.update(task, total=source.size, completed=0)
            loader.load(reader)
        loader.send()
        progress.update(task, description="Consolidating", total=len(loader.summary.spaces), completed=0)
        for name in loader.summary.spaces:
            loader.consolidate(name)
            progress.advance(task)
    if json:
        print_json(loader.summary)
    else:
        print(plain(_in_words(loader.summary)))
    if loader.summary.problems:
        raise typer.Exit(1)


def _field_and_column(option: str) -> tuple[str, str]:
    field, _, column = option.partition("=")
    if field not in FIELDS or not column.strip():
        raise InvalidInput(
            f"--column: {option!r} is not FIELD=NAME, as in text=Description; "
            f"the fields are {', '.join(FIELDS)}"
        )
    return field, column


def _in_words(summary: Summary) -> str:
    names = list(summary.spaces)
    if len(names) > _SPACES_NAMED:
        place = f" in {len(names):,} spaces"
    else:
        place = f" in the space{'s' * (len(names) > 1)} {', '.join(names)}" if names else ""
    counts = {
        "added": summary.added,
        "edited": summary.edited,
        "already there": summary.unchanged,
    }
    parts = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
    lines = [f"{counted(summary.turns, 'turn')}{place}{': ' if parts else ''}{parts}."]
    if summary.skipped:
        lines.append(f"Left out {counted(summary.skipped, 'record')}:")
        lines += (f"{count:7,} × {reason}" for reason, count in Counter(summary.left_out).most_common())
    if summary.problems:
        lines.append(
            f"{counted(summary.problems, 'problem')}, named above. Mend and ingest again: nothing doubles."
        )
    return "\n".join(lines)
