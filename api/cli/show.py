"""Commands that show what is remembered."""

import shlex
from typing import Annotated

import typer

from memstream.cli import display
from memstream.cli.display import describe, section, show_notes
from memstream.cli.options import (
    Config,
    Data,
    Json,
    Space,
    Tenant,
    Where,
    open_memory,
    plain,
    print_json,
    read_where,
)
from memstream.core.results import MemoryKind, Profiles


def status(
    space: Annotated[str | None, typer.Option(help="One space. Unset, all of the tenant's.")] = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show counts, backlog and failures."""
    with open_memory(data, config) as memory:
        found = memory.status(space, tenant=tenant)
    if json:
        print_json(found)
        return
    for name, value in found:
        if isinstance(value, dict):
            value = ", ".join(f"{key} ({detail})" for key, detail in value.items())
        elif isinstance(value, list):
            value = ", ".join(value[:20]) + (f" and {len(value) - 20:,} more" if len(value) > 20 else "")
        display.show(f"{name.replace('_', ' '):<18}{'none' if value == '' else value}")


def spaces(
    cursor: Annotated[str | None, typer.Option(help="Where the last page ended.")] = None,
    limit: Annotated[int, typer.Option(help="The size of a page.")] = 100,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List a page of the tenant's spaces, with their counts and last activity."""
    with open_memory(data, config) as memory:
        page = memory.spaces(cursor=cursor, limit=limit, tenant=tenant)
    if json:
        print_json(page)
        return
    for one in page.items:
        active = f", last written {one.last_activity:%Y-%m-%d %H:%M %Z}" if one.last_activity else ""
        display.show(
            f"{one.name}: {display.counted(one.turns, 'turn')}, {display.counted(one.facts, 'fact')}{active}"
        )
    if page.next_cursor:
        show_notes([f"there are more: pass --cursor {shlex.quote(page.next_cursor)}"])
    elif not page.items:
        show_notes([f"the tenant has no {'more ' if cursor else ''}spaces"])


def profile(
    participant: Annotated[str | None, typer.Argument(help="Unset, everyone in the space.")] = None,
    space: Space = "default",
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Show the states that hold then.")] = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show each participant's stable traits, temporary states and conflicts."""
    with open_memory(data, config) as memory:
        profiles = memory.profile(space, participant, now=now, tenant=tenant)
    if json:
        print_json(Profiles(profiles=profiles))
        return
    for one in profiles:
        section(f"{one.participant}, traits", map(describe, one.traits))
        section(f"{one.participant}, temporary states", map(describe, one.states))
        for conflict in one.conflicts:
            standing = "changed" if conflict.resolved else "unsettled"
            section(f"{one.participant}, {conflict.attribute} ({standing})", map(describe, conflict.facts))
    show_notes([] if profiles else [f"the space {space!r} has no such profile"])


def profile_text(
    participant: Annotated[str | None, typer.Argument(help="Unset, everyone in the space.")] = None,
    space: Space = "default",
    max_tokens: Annotated[int, typer.Option(help="Budget for the text, in estimated tokens.")] = 500,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Show the states that hold then.")] = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Print the traits and states that hold now, pinned ones first, as lines for a system prompt."""
    with open_memory(data, config) as memory:
        found = memory.profile_text(space, participant, max_tokens=max_tokens, now=now, tenant=tenant)
    if json:
        print_json(found)
        return
    if found.text:
        print(plain(found.text))
    if found.left_out:
        show_notes([f"{display.counted(found.left_out, 'fact')} did not fit in --max-tokens {max_tokens}"])
    elif not found.text:
        show_notes([f"the space {space!r} has no such profile"])


def memories(
    space: Space = "default",
    kind: Annotated[MemoryKind, typer.Option(help="What to list.")] = "fact",
    cursor: Annotated[str | None, typer.Option(help="Where the last page ended.")] = None,
    limit: Annotated[int, typer.Option(help="The size of a page.")] = 100,
    where: Where = None,
    containing: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only those with all of these.")
    ] = None,
    newest_first: Annotated[bool, typer.Option("--newest-first", help="Start with the latest.")] = False,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """List a page of facts, episodes, scenes or turns, in time order."""
    with open_memory(data, config) as memory:
        page = memory.memories(
            space,
            kind,
            cursor=cursor,
            limit=limit,
            where=read_where(where),
            containing=containing,
            newest_first=newest_first,
            tenant=tenant,
        )
    if json:
        print_json(page)
        return
    display.show(*map(describe, page.items))
    if page.next_cursor:
        show_notes([f"there are more: pass --cursor {page.next_cursor}"])
    elif not page.items:
        which = ("more " if cursor else "") + ("such " if where or containing else "")
        show_notes([f"the space {space!r} has no {which}{kind}s"])


def history(
    fact_id: str,
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Show every fact about the same thing as this one, and the edits between them."""
    with open_memory(data, config) as memory:
        found = memory.history(space, fact_id, tenant=tenant)
    if json:
        print_json(found)
        return
    section("Facts", map(describe, found.facts))
    section("Edits", map(describe, found.edits))


def explain(
    item_id: Annotated[str, typer.Argument(metavar="ID", help="A turn's or a fact's.")],
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Follow a turn to everything made from it, or a fact back to its turns and edits."""
    with open_memory(data, config) as memory:
        found = memory.explain(space, item_id, tenant=tenant)
    if json:
        print_json(found)
        return
    section("Why", found.reasons)
    section("Earlier texts", found.earlier_texts)
    for name in ("turns", "facts", "edits", "episodes", "scenes"):
        section(name.capitalize(), map(describe, getattr(found, name)))
    section("Blocks", found.block_ids)


def export(
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print a whole space as JSON that `memstream ingest` reads back."""
    with open_memory(data, config) as memory:
        found = memory.export(space, tenant=tenant)
    print_json(found)
    show_notes([] if found.turns else [f"the space {space!r} is empty"])
