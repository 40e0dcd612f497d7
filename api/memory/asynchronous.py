"""`AsyncMemory`: the public methods. `Memory` has the same ones, blocking."""

import asyncio
import functools
import inspect
import os
import time
from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, cast

from memstream.core import limits, results
from memstream.core.errors import InvalidInput, LimitExceeded, NotFound, TurnRefused
from memstream.core.ids import DEFAULT_TENANT, written_fact_id
from memstream.core.inputs import Effort
from memstream.core.results import Erasure, FactInfo, LeftOut, MemoryKind, Page, Receipt, TurnInfo
from memstream.core.settings import Settings
from memstream.memory.erasing import Erasing, check_where
from memstream.memory.link import Link, seconds
from memstream.memory.opening import embedded_settings, remote_settings
from memstream.readers.messages import Messages, to_fact, to_turns
from memstream.streams.events import Flush, Forget, Steer, TurnEvent
from memstream.streams.query.requests import (
    AskQuery,
    ExplainQuery,
    HistoryQuery,
    MemoriesQuery,
    ProfileQuery,
    ProfileTextQuery,
    RecallQuery,
    SpacesQuery,
    StatusQuery,
    TurnsQuery,
)

if TYPE_CHECKING:
    from memstream.memory.served import Server

T = TypeVar("T", bound=results.Result)
Method = TypeVar("Method", bound=Callable[..., Awaitable[Any]])
When = datetime | str | float
"""A datetime, ISO 8601 text, or epoch seconds or milliseconds."""


def _served(method: Method) -> Method:
    """A client of a server has the server run this method."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: Any, **kwargs: Any) -> Any:
        if self._server is None:
            return await method(self, *args, **kwargs)
        _, *arguments = signature.bind(self, *args, **kwargs).arguments.items()
        return await self._server.call(method, dict(arguments))

    return cast(Method, call)


class AsyncMemory:
    """Long-term memory. Open it with `async with AsyncMemory.open(...)`, or await that and `close` it."""

    def __init__(self, settings: Settings, *, direct: bool = False) -> None:
        self.settings = settings
        self._link = Link(settings, direct)
        self._server: Server | None = None
        if settings.url and not direct:  # `serve` is direct, and must never be its own client
            from memstream.memory import served

            self._server = served.Server(settings)

    @classmethod
    def open(
        cls, data: str | os.PathLike[str] | None = None, *, share: bool | None = None, **settings: Any
    ) -> Self:
        """Runs embedded, on a data folder. With `share`, any number of processes may open it at once."""
        return cls(embedded_settings(data, settings | {"share": share}))

    @classmethod
    def connect(
        cls,
        bootstrap_servers: str | None = None,
        *,
        api_key: str | None = None,
        direct: bool = False,
        **settings: Any,
    ) -> Self:
        """Speaks to `memstream serve` at "http://host:8420", or to a cluster's brokers at "host:9092".

        A `direct` client of a cluster runs its own queries against the cluster's stores.
        """
        return cls(remote_settings(bootstrap_servers, direct, settings | {"api_key": api_key}), direct=direct)

    @classmethod
    def from_settings(cls, settings: Settings, *, direct: bool = False) -> Self:
        """A server's or a cluster's client if the settings name one, and embedded otherwise."""
        return cls(settings, direct=direct)

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await (self._server.link.check() if self._server else self._link.transport())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Nothing that `add` acknowledged is lost: unfinished work goes on at the next start."""
        await (self._server.link if self._server else self._link).close()

    async def add(
        self,
        space: str,
        turns: Messages,
        *,
        keep_tools: bool = False,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> Receipt:
        """Returns once the log holds the turns durably. If one is bad, none is sent.

        While the tenant's backlog is past its bound it waits for room, and at `timeout` raises `Overloaded`.
        """
        timeout = seconds(timeout, self.settings.write_timeout)

        def checked() -> tuple[list[LeftOut], list[TurnEvent], int, list[str]]:
            kept, left_out = to_turns(turns, keep_tools=keep_tools)
            return left_out, *self._link.turn_events(space, kept, tenant)

        left_out, events, size, redacted = await asyncio.to_thread(checked)
        if self._server:
            receipt = await self._server.add(space, events, tenant, timeout)
        else:
            receipt = await self._link.publish(events, size, tenant, timeout)
        return receipt.model_copy(update={"left_out": left_out, "redacted": redacted + receipt.redacted})

    @_served
    async def add_fact(
        self,
        space: str,
        text: str,
        *,
        pin: bool = False,
        turn_id: str | None = None,
        speaker: str | None = None,
        said_at: When | None = None,
        conversation: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> FactInfo:
        """Keeps `text` as one fact about the speaker, word for word. Returns once recall can find it.

        The fact cites a turn with the same text. Under the same `turn_id`, new text is an edit.
        """
        timeout = seconds(timeout, self.settings.write_timeout)
        fields = {"speaker": speaker, "said_at": said_at, "conversation": conversation, "metadata": metadata}
        turn, deadline = to_fact({"text": text, "id": turn_id, **fields}), time.monotonic() + timeout
        for held in await self.turns(space, [turn.id], tenant=tenant) if turn.id else ():
            if held.text != turn.text:  # else a text that it once had would be taken for a late retry
                turn = turn.model_copy(update={"revision": held.revision + 1})
        receipt = await self.add(space, turn, timeout=timeout, tenant=tenant)
        (turn_id,) = receipt.turn_ids
        fact_id = written_fact_id(turn_id)
        # The pin is in the log before any wait, so that a call that times out still gets its pin.
        pinning = pin and await self._link.command(Steer, tenant, type="pin", space=space, fact_id=fact_id)
        await self.wait(receipt, space=space, timeout=_left(deadline), tenant=tenant)
        if pinning:
            await self._link.completion("pin", tenant, _left(deadline), space=space, command_id=pinning)
        found = await self.explain(space, turn_id, tenant=tenant)
        for fact in found.facts:
            if fact.id == fact_id:
                return _pinned(fact) if pin else fact
        raise InvalidInput(f"text: is kept as the turn {turn_id!r}, but {found.reasons[-1]}")

    @_served
    async def flush(
        self, space: str, *, form_again: bool = False, timeout: float | None = None, tenant: str | None = None
    ) -> None:
        """Closes the space's open episodes and waits for their consolidation.

        With `form_again`, every turn is read anew. Pins, corrections, retractions and erasures stay.
        """
        timeout = seconds(timeout, self.settings.write_timeout)
        command_id = await self._link.command(Flush, tenant, space=space, form_again=form_again)
        await self._link.completion("the flush", tenant, timeout, space=space, command_id=command_id)

    @_served
    async def wait(
        self,
        receipt: Receipt | Erasure,
        *,
        space: str | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> Erasure | None:
        """Waits until a write is searchable, or an erasure is done. Raises `TurnRefused` for a refusal."""
        timeout = seconds(timeout, self.settings.write_timeout)
        if isinstance(receipt, Erasure):
            if receipt.dry_run:
                raise InvalidInput("receipt: is of a dry run, which erased nothing: call `forget` without it")
            return await Erasing(self._link, space, tenant, timeout).outcome([receipt.id])
        end = await self._link.completion("indexing", tenant, timeout, space=space, after=receipt)
        if end.refused:
            raise TurnRefused.of(end.refused)
        return None

    @_served
    async def recall(
        self,
        space: str | Sequence[str],
        question: str,
        k: int = 10,
        *,
        effort: Effort = "fast",
        max_tokens: int | None = None,
        as_of: When | None = None,
        now: When | None = None,
        where: Mapping[str, Any] | None = None,
        exclude: Iterable[str] | None = None,
        min_relevance: float | None = None,
        standing: bool = True,
        conditions: Literal["rules", "model"] = "rules",
        signals: bool = False,
        after: Receipt | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> results.Recollection:
        """The turns and facts that bear on a question, and a context that is ready for a prompt.

        Given a list of spaces, it returns the best of them all, and each hit and fact names its `space`.
        """
        timeout = seconds(timeout, self.settings.recall_timeout)
        return await self._link.request(
            RecallQuery,
            results.Recollection,
            tenant,
            timeout,
            space=space,
            question=question,
            k=k,
            effort=effort,
            max_tokens=max_tokens,
            as_of=as_of,
            now=now,
            where=where,
            exclude=[] if exclude is None else exclude,
            min_relevance=min_relevance,
            standing=standing,
            conditions=conditions,
            signals=signals,
            after=after,
        )

    @_served
    async def ask(
        self,
        space: str,
        question: str,
        k: int = 10,
        *,
        effort: Effort = "thorough",
        max_tokens: int | None = None,
        as_of: When | None = None,
        now: When | None = None,
        where: Mapping[str, Any] | None = None,
        exclude: Iterable[str] | None = None,
        min_relevance: float | None = None,
        standing: bool = True,
        conditions: Literal["rules", "model"] = "rules",
        signals: bool = False,
        after: Receipt | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> results.Answer:
        """A short answer with its evidence, or an abstention. A fast one wakes no assistant."""
        timeout = seconds(timeout, self.settings.ask_timeout)
        return await self._link.request(
            AskQuery,
            results.Answer,
            tenant,
            timeout,
            space=space,
            question=question,
            k=k,
            effort=effort,
            max_tokens=max_tokens,
            as_of=as_of,
            now=now,
            where=where,
            exclude=[] if exclude is None else exclude,
            min_relevance=min_relevance,
            standing=standing,
            conditions=conditions,
            signals=signals,
            after=after,
        )

    @_served
    async def forget(
        self,
        space: str | None,
        *,
        turn_ids: Iterable[str] | None = None,
        conversation: str | None = None,
        where: Mapping[str, Any] | None = None,
        everything: bool = False,
        dry_run: bool = False,
        wait: bool = True,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> Erasure:
        """Erases turns and all that was made from them. With `everything` and no space, the whole tenant.

        A dry run erases nothing, and says what would go.
        """
        timeout = seconds(timeout, self.settings.write_timeout)
        check_where(where, turn_ids is not None or conversation is not None or everything)
        erasing = Erasing(self._link, space, tenant, timeout)
        if dry_run:
            return await erasing.dry_run(turn_ids, conversation, where, everything)
        if where is None:
            selector = {"turn_ids": turn_ids, "conversation": conversation, "everything": everything}
            command_ids = [await self._link.command(Forget, tenant, space=space, **selector)]
        else:
            command_ids = await erasing.send_where(where)
        return await erasing.outcome(command_ids) if wait else Erasure(id=command_ids[-1])

    @_served
    async def correct(
        self,
        space: str,
        fact_id: str,
        text: str,
        *,
        at: When | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> FactInfo:
        """Replaces a fact with the user's words, which hold against later extraction and self-repair."""
        return await self._steer("correct", space, fact_id, timeout, tenant, text=text, at=at)

    @_served
    async def retract(
        self,
        space: str,
        fact_id: str,
        *,
        at: When | None = None,
        timeout: float | None = None,
        tenant: str | None = None,
    ) -> FactInfo:
        """Withdraws a fact. The turns that it came from stay: `forget` erases those."""
        return await self._steer("retract", space, fact_id, timeout, tenant, at=at)

    @_served
    async def pin(
        self, space: str, fact_id: str, *, timeout: float | None = None, tenant: str | None = None
    ) -> FactInfo:
        """Puts a fact first in prompts for as long as it holds, and keeps it from being pruned."""
        return _pinned(await self._steer("pin", space, fact_id, timeout, tenant))

    @_served
    async def unpin(
        self, space: str, fact_id: str, *, timeout: float | None = None, tenant: str | None = None
    ) -> FactInfo:
        """Takes the pin off a fact, if it has one. The fact stays."""
        return await self._steer("unpin", space, fact_id, timeout, tenant)

    @_served
    async def confirm_replacement(
        self, space: str, fact_id: str, *, timeout: float | None = None, tenant: str | None = None
    ) -> FactInfo:
        """Says that the fact in `may_be_replaced_by` does replace this one, which is then superseded."""
        fact = await self._steer("confirm_replacement", space, fact_id, timeout, tenant)
        if not fact.superseded_by:
            raise InvalidInput(f"no later fact may replace {fact.id!r}: use `correct` or `retract`")
        return fact

    @_served
    async def reject_replacement(
        self, space: str, fact_id: str, *, timeout: float | None = None, tenant: str | None = None
    ) -> FactInfo:
        """Says that the later fact which may replace this one, or was taken to, does not. Both then hold."""
        return await self._steer("reject_replacement", space, fact_id, timeout, tenant)

    @_served
    async def spaces(
        self, *, cursor: str | None = None, limit: int = 100, tenant: str | None = None
    ) -> results.SpacePage:
        """A page of the tenant's spaces, by name, with their counts and last activity."""
        return await self._look_up(SpacesQuery, results.SpacePage, tenant, cursor=cursor, limit=limit)

    @_served
    async def status(self, space: str | None = None, *, tenant: str | None = None) -> results.Status:
        """Counts, backlog and failures, for one space or for the whole tenant."""
        return await self._look_up(StatusQuery, results.Status, tenant, space=space)

    @_served
    async def turns(
        self, space: str, ids: Iterable[str], *, after: Receipt | None = None, tenant: str | None = None
    ) -> list[TurnInfo]:
        """Those of these turns that the space holds, verbatim."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            raise InvalidInput("ids: must be a list of turn ids")
        if len(ids := list(ids)) > limits.MAX_IDS:
            raise LimitExceeded(f"ids: over the limit of {limits.MAX_IDS:,} in one call")
        found = []
        for start in range(0, len(ids) or 1, limits.MAX_PAGE):
            some = ids[start : start + limits.MAX_PAGE]
            page = await self._look_up(TurnsQuery, Page, tenant, space=space, ids=some, after=after)
            found += [item for item in page.items if isinstance(item, TurnInfo)]
        return found

    @_served
    async def profile(
        self,
        space: str,
        participant: str | None = None,
        *,
        now: When | None = None,
        tenant: str | None = None,
    ) -> list[results.Profile]:
        """Each participant's stable traits, temporary states and conflicts."""
        fields = {"space": space, "participant": participant, "now": now}
        return (await self._look_up(ProfileQuery, results.Profiles, tenant, **fields)).profiles

    @_served
    async def profile_text(
        self,
        space: str,
        participant: str | None = None,
        *,
        max_tokens: int = 500,
        now: When | None = None,
        tenant: str | None = None,
    ) -> results.ProfileText:
        """The traits and states that hold now, pinned ones first, as lines for a system prompt."""
        fields = {"space": space, "participant": participant, "max_tokens": max_tokens, "now": now}
        return await self._look_up(ProfileTextQuery, results.ProfileText, tenant, **fields)

    @_served
    async def memories(
        self,
        space: str,
        kind: MemoryKind = "fact",
        *,
        cursor: str | None = None,
        limit: int = 100,
        where: Mapping[str, Any] | None = None,
        containing: str | None = None,
        newest_first: bool = False,
        tenant: str | None = None,
    ) -> Page:
        """A page of facts, episodes, scenes or turns, in time order. Facts of every status are listed.

        `where` and `containing` choose among turns or facts. Pass them again with each cursor.
        """
        fields = {
            "space": space,
            "kind": kind,
            "cursor": cursor,
            "limit": limit,
            "newest_first": newest_first,
        }
        return await self._look_up(MemoriesQuery, Page, tenant, where=where, containing=containing, **fields)

    @_served
    async def history(self, space: str, fact_id: str, *, tenant: str | None = None) -> results.History:
        """Every fact about the same thing as this one, oldest first, and the edits between them."""
        return await self._look_up(HistoryQuery, results.History, tenant, space=space, fact_id=fact_id)

    @_served
    async def explain(self, space: str, id: str, *, tenant: str | None = None) -> results.Explanation:
        """Follows a turn to everything made from it, or a fact back to its turns and edits."""
        return await self._look_up(ExplainQuery, results.Explanation, tenant, space=space, id=id)

    @_served
    async def export(self, space: str, *, tenant: str | None = None) -> results.Export:
        """The whole space. `memstream ingest` reads its JSON back."""
        kinds: tuple[MemoryKind, ...] = ("turn", "fact", "episode", "scene")
        lists = {f"{kind}s": await self._all(space, kind, tenant) for kind in kinds}
        return results.Export.model_validate(
            {"tenant": tenant or DEFAULT_TENANT, "space": str(space), **lists}
        )

    @_served
    async def chat(
        self,
        space: str,
        message: str,
        *,
        history: Sequence[Mapping[str, Any]] = (),
        conversation: str | None = None,
        speaker: str | None = None,
        auto_save: bool = True,
        tenant: str | None = None,
    ) -> results.ChatReply:
        """One turn of a conversation with a model that stores and queries this memory through tools."""
        from memstream.chat import chat_async

        options: dict[str, Any] = {"history": history, "conversation": conversation, "speaker": speaker}
        return await chat_async(self, space, message, auto_save=auto_save, tenant=tenant, **options)

    async def _look_up(self, kind: Any, result: type[T], tenant: str | None, /, **fields: Any) -> T:
        return await self._link.request(kind, result, tenant, self.settings.recall_timeout, **fields)

    async def _all(self, space: str, kind: MemoryKind, tenant: str | None) -> list[object]:
        items: list[object] = []
        cursor = None
        while True:
            page = await self.memories(space, kind, cursor=cursor, limit=limits.MAX_PAGE, tenant=tenant)
            items += page.items
            if not (cursor := page.next_cursor):
                return items

    async def _steer(
        self, kind: str, space: str, fact_id: str, timeout: float | None, tenant: str | None, **fields: Any
    ) -> FactInfo:
        timeout = seconds(timeout, self.settings.write_timeout)
        command_id = await self._link.command(
            Steer, tenant, type=kind, space=space, fact_id=fact_id, **fields
        )
        end = await self._link.completion(kind, tenant, timeout, space=space, command_id=command_id)
        if end.fact is None:
            raise NotFound.fact(fact_id)
        return end.fact


def _pinned(fact: FactInfo) -> FactInfo:
    if fact.status == "retracted":
        raise InvalidInput(f"the fact {fact.id!r} is retracted, and cannot be pinned: write it as a new fact")
    return fact


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)
