"""`memstream doctor`, `dead-letters`, `backup` and `restore`."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from memstream.cli.display import show, show_notes
from memstream.cli.options import Config, Data, Json, load_settings, print_json
from memstream.core.errors import InvalidInput
from memstream.operations import backups, letters
from memstream.operations.access import existing_store
from memstream.operations.doctor import Doctor

Positions = Annotated[list[str] | None, typer.Argument(metavar="[POSITION]...", help="As `list` shows them.")]
Every = Annotated[bool, typer.Option("--all", help="Every dead letter.")]

_PREVIEW_CHARS = 200

dead_letters = typer.Typer(
    help="List, replay or drop refused records, of every tenant.", no_args_is_help=True
)


def doctor(
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild each space's index that differs.")
    ] = False,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Check services, models, and the index against the record store. Exits with 1 if a check fails."""
    diagnosis = asyncio.run(Doctor(load_settings(data, config), repair).examine())
    if json:
        print_json(diagnosis)
    else:
        show(*(f"{check.state:<8} {check.name}: {check.detail}" for check in diagnosis.checks))
    raise typer.Exit(not diagnosis.healthy)


@dead_letters.command("list")
def list_letters(
    limit: Annotated[int, typer.Option(min=1, help="The most to show, oldest first.")] = 100,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show each refused record, with its position and cause."""
    with existing_store(load_settings(data, config)) as store:
        found = letters.listed(store, limit)
    if json:
        print_json(found)
    elif not found.dead_letters:
        show("No dead letters.")
    else:
        for one in found.dead_letters:
            show(
                f"{letters.position(one)}  {one.at:%Y-%m-%d %H:%M}  {one.cause}\n{one.value[:_PREVIEW_CHARS]}"
            )


@dead_letters.command()
def replay(
    positions: Positions = None,
    every: Every = False,
    value: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(metavar="FILE", help="A mended record to send in its place."),
    ] = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Send records again, as new writes. One that is still invalid stays, and the exit status is 1."""
    settings = load_settings(data, config)
    with existing_store(settings) as store:
        chosen = letters.find(store, _selection(positions, every))
        if value:
            if len(chosen) != 1:
                raise InvalidInput("--value replaces one record: name one position")
            chosen = [replace(chosen[0], value=value.read())]
        outcome = asyncio.run(letters.replay(settings, store, chosen))
    if json:
        print_json(outcome)
    else:
        show(f"Replayed {len(outcome.replayed):,} of {len(chosen):,}.")
        show_notes(f"{position} is still refused: {cause}" for position, cause in outcome.refused.items())
    raise typer.Exit(bool(outcome.refused))


@dead_letters.command()
def drop(positions: Positions = None, every: Every = False, data: Data = None, config: Config = None) -> None:
    """Delete refused records for good."""
    with existing_store(load_settings(data, config)) as store:
        chosen = letters.find(store, _selection(positions, every))
        letters.drop(store, chosen)
    show(f"Dropped {len(chosen):,}.")


def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")],
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Write one snapshot of the record store, of every tenant, while writers go on."""
    _report(asyncio.run(backups.back_up(load_settings(data, config), file)), "Backed up", json)


def restore(
    file: Annotated[Path, typer.Argument(help="What `memstream backup` wrote.")],
    accept_gap: Annotated[
        bool, typer.Option("--accept-gap", help="Go on though Kafka no longer holds all that came later.")
    ] = False,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Fill an empty record store from a backup, and rebuild the index. Stop every worker first."""
    _report(asyncio.run(backups.restore(load_settings(data, config), file, accept_gap)), "Restored", json)


def _selection(positions: list[str] | None, every: bool) -> list[str] | None:
    if bool(positions) == every:
        raise InvalidInput("name positions, or give --all")
    return positions or None


def _report(copied: backups.Copied, verb: str, json: bool) -> None:
    if json:
        print_json(copied)
    else:
        show(f"{verb} {copied.turns:,} turns and {copied.facts:,} facts.")
        show_notes(copied.notes)
