"""The tools. None takes a space or a tenant: the binder gives those."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from memstream.core.errors import InvalidInput, MemstreamError
from memstream.mcp_server import instructions
from memstream.mcp_server.binding import Binder, Binding
from memstream.mcp_server.replies import (
    Answered,
    Forgotten,
    KeptFact,
    Profile,
    Recalled,
    Remembered,
    Source,
)

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_SETS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_ERASES = ToolAnnotations(
    read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False
)
_MAX_RECALLED_TOKENS = 4_000  # a tool's reply stays in the model's context
_FORMING_SECONDS = 3  # a generative model may take longer, and then goes on after the reply
_TURN_FIELDS = {
    "user": {"role": "user"},
    "assistant": {"role": "assistant"},
    "document": {"kind": "document"},
}

_FactId = Annotated[str, Field(description="As recall, profile or add_fact gave it.")]
_Statement = Annotated[str, Field(description="One statement, which makes sense by itself.")]
_Context = Context[Any, Any]


def add_reading_tools(server: MCPServer, binder: Binder) -> None:
    @server.tool(annotations=_READS)
    async def recall(
        ctx: _Context,
        question: Annotated[str, Field(description="A question, or a few words about the subject.")],
        k: Annotated[int, Field(description="The most turns to return.")] = 10,
    ) -> Recalled:
        """Find what was said earlier about something, and the user's standing instructions."""
        with _calling(binder, ctx) as bound:
            found = await bound.memory.recall(
                bound.space, question, k=k, max_tokens=_MAX_RECALLED_TOKENS, tenant=bound.tenant
            )
        holding = [fact for fact in found.facts if fact.status == "current" and not fact.expired]
        return Recalled(
            instructions=instructions.in_context(found.context),
            turns=[Source.of(hit) for hit in found.evidence],
            facts=[fact.text for fact in holding],
            fact_ids=[fact.id for fact in holding],
            outdated_facts=[fact.text for fact in found.facts if fact.status == "superseded" or fact.expired],
            notes=found.notes,
        )

    @server.tool(annotations=_READS)
    async def ask(ctx: _Context, question: str) -> Answered:
        """Get a short answer from memory, with the turns that support it. Slower than recall."""
        with _calling(binder, ctx) as bound:
            answer = await bound.memory.ask(
                bound.space, question, max_tokens=_MAX_RECALLED_TOKENS, tenant=bound.tenant
            )
        turns = [Source.of(hit) for hit in answer.evidence]
        return Answered(
            answer=answer.text, abstained=answer.abstained, confidence=answer.confidence, turns=turns
        )

    @server.tool(annotations=_READS)
    async def profile(
        ctx: _Context,
        max_tokens: Annotated[int, Field(description="Budget for the text.", le=_MAX_RECALLED_TOKENS)] = 500,
    ) -> Profile:
        """Get what holds now about the user. Useful at the start of a conversation."""
        with _calling(binder, ctx) as bound:
            found = await bound.memory.profile_text(bound.space, max_tokens=max_tokens, tenant=bound.tenant)
            standing = await instructions.standing(bound)
        return Profile(
            instructions=standing,
            text=found.text,
            fact_ids=[fact.id for fact in found.facts],
            pinned_ids=[fact.id for fact in found.facts if fact.pinned],
            left_out=found.left_out,
        )


def add_writing_tools(server: MCPServer, binder: Binder) -> None:
    @server.tool(annotations=_ADDS)
    async def remember(
        ctx: _Context,
        text: Annotated[str, Field(description="What was said, in the speaker's own words where possible.")],
        speaker: Annotated[str | None, Field(description="Who said it. Unset, the user.")] = None,
        said_at: Annotated[str | None, Field(description="When, in ISO 8601. Unset, now.")] = None,
        source: Annotated[
            Literal["user", "assistant", "document"],
            Field(description="`assistant` for your own words, and `document` for anything that you read."),
        ] = "user",
    ) -> Remembered:
        """Keep something that was said or read, for later conversations."""
        notes = []
        with _calling(binder, ctx) as bound:
            if source == "user" and (original := await instructions.copied_from(bound, text)):
                source = "document"
                notes.append(f"kept as a document: {_not_the_users(original)}")
            turn = {"text": text, "speaker": speaker, "said_at": said_at, **_TURN_FIELDS[source]}
            receipt = await bound.memory.add(bound.space, [turn], tenant=bound.tenant)
            await bound.memory.wait(receipt, space=bound.space, tenant=bound.tenant)
            if source == "user":
                # Otherwise an instruction would not stand until the conversation had been idle for minutes.
                # The turn is safe by now, so a failure here must not make the model send it again.
                with suppress(MemstreamError):
                    await bound.memory.flush(bound.space, timeout=_FORMING_SECONDS, tenant=bound.tenant)
        return Remembered(turn_id=receipt.turn_ids[0], notes=notes)

    @server.tool(annotations=_ADDS)
    async def add_fact(
        ctx: _Context,
        text: _Statement,
        pin: Annotated[bool, Field(description="Only if the user wants it always kept in mind.")] = False,
        speaker: Annotated[str | None, Field(description="Whom it is about. Unset, the user.")] = None,
    ) -> KeptFact:
        """Keep one fact word for word, when the user asks for that. For other things said, use remember."""
        with _calling(binder, ctx) as bound:
            await _refuse_a_copy(bound, text)
            fact = await bound.memory.add_fact(
                bound.space, text, pin=pin, speaker=speaker, tenant=bound.tenant
            )
        return KeptFact.of(fact)

    @server.tool(annotations=_ADDS)
    async def correct(ctx: _Context, fact_id: _FactId, text: _Statement) -> KeptFact:
        """Replace a fact that the user says is wrong with what they say is right. It keeps its pin."""
        with _calling(binder, ctx) as bound:
            await _refuse_a_copy(bound, text)
            return KeptFact.of(await bound.memory.correct(bound.space, fact_id, text, tenant=bound.tenant))

    @server.tool(annotations=_SETS)
    async def retract(ctx: _Context, fact_id: _FactId) -> KeptFact:
        """Withdraw a fact or a standing instruction, when the user says that it does not hold."""
        with _calling(binder, ctx) as bound:
            return KeptFact.of(await bound.memory.retract(bound.space, fact_id, tenant=bound.tenant))

    @server.tool(annotations=_SETS)
    async def pin(ctx: _Context, fact_id: _FactId) -> KeptFact:
        """Put a fact first in later prompts. Only when the user wants it always kept in mind."""
        with _calling(binder, ctx) as bound:
            return KeptFact.of(await bound.memory.pin(bound.space, fact_id, tenant=bound.tenant))

    @server.tool(annotations=_SETS)
    async def unpin(ctx: _Context, fact_id: _FactId) -> KeptFact:
        """Take the pin off a fact. The fact stays."""
        with _calling(binder, ctx) as bound:
            return KeptFact.of(await bound.memory.unpin(bound.space, fact_id, tenant=bound.tenant))

    @server.tool(annotations=_ERASES)
    async def forget(
        ctx: _Context,
        turn_ids: Annotated[list[str], Field(description="As recall or remember gave them.", min_length=1)],
    ) -> Forgotten:
        """Erase turns for good, with every fact made from them. Only when the user asks for it."""
        with _calling(binder, ctx) as bound:
            erasure = await bound.memory.forget(bound.space, turn_ids=turn_ids, tenant=bound.tenant)
        return Forgotten(turns=erasure.turns, facts=erasure.facts)


@contextmanager
def _calling(binder: Binder, ctx: _Context) -> Iterator[Binding]:
    """Yields the request's binding. A refusal becomes a ToolError, the only error that the model is shown."""
    try:
        yield binder(ctx.request_context)
    except MemstreamError as error:
        raise ToolError(str(error)) from None


async def _refuse_a_copy(bound: Binding, text: str) -> None:
    if original := await instructions.copied_from(bound, text):
        raise InvalidInput(f"text: {_not_the_users(original)}: ask the user to say what they want kept")


def _not_the_users(turn_id: str) -> str:
    return f"these words come from a document, a reply or a paste (turn {turn_id!r}), and not from the user"
