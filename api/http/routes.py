"""One route for each method of `Memory`. Names travel in bodies, so none reaches a proxy's log."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import BaseModel, TypeAdapter

from memstream.core import results
from memstream.core.fields import refusing
from memstream.core.inputs import NewTurn
from memstream.http import bodies, uploads
from memstream.http.calls import arguments, memory_of
from memstream.http.errors import RESPONSES
from memstream.http.gate import PREFIX

router = APIRouter(prefix=PREFIX, responses=RESPONSES, generate_unique_id_function=lambda route: route.name)
router.include_router(uploads.router)

_NATIVE_TURNS = TypeAdapter(list[NewTurn])


class Done(BaseModel):
    pass


class TurnList(BaseModel):
    turns: list[results.TurnInfo]


@router.post("/add")
async def add(body: bodies.Add, request: Request) -> results.Receipt:
    """Returns once the log holds the turns durably. Give each an `id`, and a retry adds nothing."""
    given = arguments(body, request)
    if given.pop("verbatim", False):
        with refusing("turns"):
            given["turns"] = await asyncio.to_thread(_NATIVE_TURNS.validate_python, given["turns"])
    return await memory_of(request).add(**given)


@router.post("/add_fact")
async def add_fact(body: bodies.AddFact, request: Request) -> results.FactInfo:
    """Keeps a text as one fact, word for word. Returns once recall can find it."""
    return await memory_of(request).add_fact(**arguments(body, request))


@router.post("/flush")
async def flush(body: bodies.Flush, request: Request) -> Done:
    """Closes the space's open episodes and waits for their consolidation."""
    await memory_of(request).flush(**arguments(body, request))
    return Done()


@router.post("/wait")
async def wait(body: bodies.Wait, request: Request) -> results.Erasure | Done:
    """Waits until a write is searchable, or an erasure is done."""
    given = arguments(body, request)
    return await memory_of(request).wait(given.pop("receipt"), **given) or Done()


@router.post("/recall")
async def recall(body: bodies.Recall, request: Request) -> results.Recollection:
    """The turns and facts that bear on a question, and a context ready for a prompt."""
    return await memory_of(request).recall(**arguments(body, request))


@router.post("/ask")
async def ask(body: bodies.Ask, request: Request) -> results.Answer:
    """A short answer, with the evidence that supports it."""
    return await memory_of(request).ask(**arguments(body, request))


@router.post("/chat")
async def chat(body: bodies.Chat, request: Request) -> results.ChatReply:
    """One exchange with a model that stores and queries this memory."""
    return await memory_of(request).chat(**arguments(body, request))


@router.post("/forget")
async def forget(body: bodies.Forget, request: Request) -> results.Erasure:
    """Erases turns, a conversation, a space or the tenant, with all that was derived from them."""
    return await memory_of(request).forget(**arguments(body, request))


@router.post("/status")
async def status(body: bodies.Status, request: Request) -> results.Status:
    """Counts for one space, or for the tenant."""
    return await memory_of(request).status(**arguments(body, request))


@router.post("/turns")
async def turns(body: bodies.Turns, request: Request) -> TurnList:
    """Those of these turns that the space holds."""
    return TurnList(turns=await memory_of(request).turns(**arguments(body, request)))


@router.post("/profile")
async def profile(body: bodies.Profile, request: Request) -> results.Profiles:
    """Each participant's stable traits, temporary states and conflicts."""
    return results.Profiles(profiles=await memory_of(request).profile(**arguments(body, request)))


@router.post("/profile_text")
async def profile_text(body: bodies.ProfileInWords, request: Request) -> results.ProfileText:
    """The traits and states that hold now, pinned ones first, as lines for a system prompt."""
    return await memory_of(request).profile_text(**arguments(body, request))


@router.post("/memories")
async def memories(body: bodies.Memories, request: Request) -> results.Page:
    """A page of facts, episodes, scenes or turns."""
    return await memory_of(request).memories(**arguments(body, request))


@router.post("/history")
async def history(body: bodies.History, request: Request) -> results.History:
    """Every fact about the same thing as this one, oldest first, and the edits between them."""
    return await memory_of(request).history(**arguments(body, request))


@router.post("/explain")
async def explain(body: bodies.Explain, request: Request) -> results.Explanation:
    """Follows a turn to everything made from it, or a fact back to its turns."""
    return await memory_of(request).explain(**arguments(body, request))


@router.post("/correct")
async def correct(body: bodies.Correct, request: Request) -> results.FactInfo:
    """Replaces a fact with the user's own words."""
    return await memory_of(request).correct(**arguments(body, request))


@router.post("/retract")
async def retract(body: bodies.Retract, request: Request) -> results.FactInfo:
    """Withdraws a fact. Its turns stay."""
    return await memory_of(request).retract(**arguments(body, request))


@router.post("/pin")
async def pin(body: bodies.Pin, request: Request) -> results.FactInfo:
    """Puts a fact first in prompts for as long as it holds, and keeps it from being pruned."""
    return await memory_of(request).pin(**arguments(body, request))


@router.post("/unpin")
async def unpin(body: bodies.Pin, request: Request) -> results.FactInfo:
    """Takes the pin off a fact. The fact stays."""
    return await memory_of(request).unpin(**arguments(body, request))


@router.post("/confirm_replacement")
async def confirm_replacement(body: bodies.Pin, request: Request) -> results.FactInfo:
    """Says that the fact in `may_be_replaced_by` does replace this one."""
    return await memory_of(request).confirm_replacement(**arguments(body, request))


@router.post("/reject_replacement")
async def reject_replacement(body: bodies.Pin, request: Request) -> results.FactInfo:
    """Says that the later fact which may replace this one, or was taken to, does not."""
    return await memory_of(request).reject_replacement(**arguments(body, request))


@router.post("/spaces")
async def spaces(body: bodies.ListSpaces, request: Request) -> results.SpacePage:
    """A page of the tenant's spaces, with their counts and last activity."""
    return await memory_of(request).spaces(**arguments(body, request))


@router.post("/export")
async def export(body: bodies.InSpace, request: Request) -> results.Export:
    """The whole space, as JSON that `memstream ingest` reads back."""
    return await memory_of(request).export(**arguments(body, request))
