"""Commands that change what is remembered."""

from typing import Annotated

import typer

from memstream.cli.display import counted, describe, show
from memstream.cli.options import (
    Config,
    Data,
    Json,
    Space,
    Tenant,
    Where,
    open_memory,
    print_json,
    read_where,
)
from memstream.core.errors import InvalidInput

At = Annotated[str | None, typer.Option(metavar="TIME", help="What is said after this is news. Unset, now.")]


def add_fact(
    text: str,
    space: Space = "default",
    pin: Annotated[bool, typer.Option("--pin", help="Pin it too.")] = False,
    turn_id: Annotated[str | None, typer.Option(help="For its source turn. Used again, it edits.")] = None,
    speaker: Annotated[str | None, typer.Option(help="Whom it is about. Unset, the user.")] = None,
    said_at: Annotated[str | None, typer.Option(metavar="TIME", help="Unset, now.")] = None,
    conversation: Annotated[str | None, typer.Option(help="That of its source turn.")] = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Keep a text as one fact, word for word."""
    with open_memory(data, config) as memory:
        fact = memory.add_fact(
            space,
            text,
            pin=pin,
            turn_id=turn_id,
            speaker=speaker,
            said_at=said_at,
            conversation=conversation,
            tenant=tenant,
        )
    print_json(fact) if json else show(describe(fact))


def pin(
    fact_id: str,
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Put a fact first in prompts for as long as it holds, and keep it from being pruned."""
    with open_memory(data, config) as memory:
        fact = memory.pin(space, fact_id, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def unpin(
    fact_id: str,
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Take the pin off a fact. The fact stays."""
    with open_memory(data, config) as memory:
        fact = memory.unpin(space, fact_id, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def correct(
    fact_id: str,
    text: str,
    space: Space = "default",
    at: At = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Replace a fact with your own words. They hold against later extraction."""
    with open_memory(data, config) as memory:
        fact = memory.correct(space, fact_id, text, at=at, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def retract(
    fact_id: str,
    space: Space = "default",
    at: At = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Withdraw a fact. The turns that it came from stay: `forget` erases those."""
    with open_memory(data, config) as memory:
        fact = memory.retract(space, fact_id, at=at, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def confirm_replacement(
    fact_id: str,
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Say that the later fact which may replace this one does."""
    with open_memory(data, config) as memory:
        fact = memory.confirm_replacement(space, fact_id, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def reject_replacement(
    fact_id: str,
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Say that the later fact which may replace this one, or was taken to, does not."""
    with open_memory(data, config) as memory:
        fact = memory.reject_replacement(space, fact_id, tenant=tenant)
    print_json(fact) if json else show(describe(fact))


def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[TURN_ID]...", help="Turns to erase.")] = None,
    turn_id: Annotated[list[str] | None, typer.Option(help="The same, as an option. Repeatable.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Erase this conversation.")] = None,
    where: Where = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Erase nothing, and say what would go.")] = False,
    everything: Annotated[bool, typer.Option("--everything", help="Erase the whole space.")] = False,
    whole_tenant: Annotated[bool, typer.Option("--whole-tenant", help="Erase all of --tenant.")] = False,
    wait: Annotated[bool, typer.Option(help="Return only when it is done.")] = True,
    space: Annotated[str | None, typer.Option(help="Whose memory. Unset, 'default'.")] = None,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Erase turns, a conversation, a space or a tenant, with all that was made from them."""
    turn_ids = [*(ids or []), *(turn_id or [])] or None
    if (turn_ids is not None) + (conversation is not None) + bool(where) + everything + whole_tenant != 1:
        raise InvalidInput(
            "name exactly one of: turn ids, --conversation, --where, --everything and --whole-tenant"
        )
    if whole_tenant and (tenant is None or space is not None):
        raise InvalidInput("--whole-tenant needs --tenant, and takes no --space")
    with open_memory(data, config) as memory:
        erasure = memory.forget(
            None if whole_tenant else "default" if space is None else space,
            turn_ids=turn_ids,
            conversation=conversation,
            everything=everything or whole_tenant,
            where=read_where(where),
            dry_run=dry_run,
            wait=wait,
            tenant=tenant,
        )
    erased = f"{counted(erasure.turns, 'turn')} and {counted(erasure.facts, 'fact')}"
    if json:
        print_json(erasure)
    elif erasure.dry_run:
        show(f"This would erase {erased}. Nothing was erased.", *(f"  {one}" for one in erasure.turn_ids))
    elif not erasure.done:
        show(f"Erasure {erasure.id} is in the log.")
    else:
        show(f"Erased {erased}. Receipt: {erasure.id}")
        if erasure.log_expires_at:
            show(f"The last copy in Kafka expires at {erasure.log_expires_at:%Y-%m-%d %H:%M %Z}.")


def flush(
    space: Space = "default",
    form_again: Annotated[
        bool, typer.Option("--form-again", help="Read every turn anew. Corrections and erasures stay.")
    ] = False,
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Close the space's open episodes, and wait for their consolidation."""
    with open_memory(data, config) as memory:
        memory.flush(space, form_again=form_again, tenant=tenant)
        found = memory.status(space, tenant=tenant)
    print_json(found) if json else show(f"Consolidated: {counted(found.turns, 'turn')}.")
