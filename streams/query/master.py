"""Answers each query as its own bounded task, within its deadline."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from memstream.agents.answering.answerer import UNKNOWN
from memstream.core.errors import DeadlineExceeded, InvalidInput, MemstreamError, TurnRefused, Unavailable
from memstream.core.ids import digest
from memstream.core.results import Answer, Receipt, Recollection, Result
from memstream.core.time import in_zone
from memstream.monitoring import metrics
from memstream.monitoring.trace import Trace
from memstream.streams.query import waiting
from memstream.streams.query.assistants import Assistants
from memstream.streams.query.lanes import QueryLane
from memstream.streams.query.look_ups import look_up
from memstream.streams.query.requests import (
    AskQuery,
    Completion,
    Query,
    RecallQuery,
    Refusal,
    Reply,
    SelectionQuery,
    StatusQuery,
    TurnsQuery,
    WaitQuery,
)
from memstream.streams.query.usage import Usage
from memstream.streams.services import Services

logger = logging.getLogger(__name__)
R = TypeVar("R", Recollection, Answer)
Q = TypeVar("Q", RecallQuery, AskQuery)

_ASK_THREADS = 8
_MARGIN = (0.1, 0.5)  # of the time allowed, and at most in seconds: kept for wrapping up a partial reply
_SEARCH_RESERVE = (0.3, 2.0)  # the same, kept for the search when `after` is not reached
_READ_AHEAD_SECONDS = 2
_STALE = "the deadline came before the write in `after` was searchable"
_LATE = "the deadline came before the search ended"


class Master:
    def __init__(self, services: Services, assistants: Assistants) -> None:
        self._services = services
        self._settings = settings = services.settings
        self._assistants = assistants
        self._usage = Usage(services)
        threads = max(4, os.cpu_count() or 1)
        self._quick = QueryLane("recalls", "max_recalls", settings.max_recalls, threads, computes=True)
        self._slow = QueryLane("asks", "max_asks", settings.max_asks, _ASK_THREADS)
        self._waits = QueryLane("waits", "max_recalls", settings.max_recalls, 3)

    async def answer(self, query: Query) -> Result:
        started, outcome = time.perf_counter(), "internal"
        try:
            query.check_tenant(self._settings.require_tenant)
            with self._lane(query).admitted(query.tenant):
                result = await self._dispatch(query)
            outcome = "ok"
        except MemstreamError as error:
            outcome = error.code
            raise
        finally:
            metrics.QUERIES.labels(query.type, outcome).inc()
            metrics.QUERY.labels(query.type).observe(time.perf_counter() - started)
        if isinstance(result, Recollection | Answer) and result.partial:
            metrics.PARTIAL_REPLIES.labels(query.type).inc()
        return result

    async def reply(self, query: Query) -> Reply:
        try:
            result = await self.answer(query)
            return Reply(request_id=query.request_id, result=result.model_dump(mode="json"))
        except MemstreamError as error:
            refusal = Refusal(code=error.code, message=str(error))
        except Exception:
            logger.exception("a query failed")
            refusal = Refusal(code="internal", message="the master failed: its log has this request's id")
        return Reply(request_id=query.request_id, error=refusal)

    async def close(self) -> None:
        await self._usage.close()
        for lane in (self._quick, self._slow, self._waits):
            lane.close()

    def _lane(self, query: Query) -> QueryLane:
        if isinstance(query, RecallQuery) and (query.effort == "thorough" or query.conditions == "model"):
            return self._slow
        return {"ask": self._slow, "wait": self._waits}.get(query.type, self._quick)

    async def _dispatch(self, query: Query) -> Result:
        usual = self._settings.ask_timeout if isinstance(query, AskQuery) else self._settings.recall_timeout
        seconds = max(0.0, query.deadline.timestamp() - time.time()) if query.deadline else usual
        deadline = asyncio.get_running_loop().time() + seconds
        trace = Trace(seconds - _share(seconds, _MARGIN))
        if isinstance(query, WaitQuery):
            return await self._wait(query, trace)
        if isinstance(query, RecallQuery | AskQuery):
            fresh = await self._caught_up(query, trace)
            if isinstance(query, AskQuery):
                return _stamped(await self._ask(self._zoned(query), trace, deadline), trace, fresh)
            return _stamped(await self._recall(self._zoned(query), trace, deadline), trace, fresh)
        if isinstance(query, TurnsQuery) and not await self._caught_up(query, trace):
            raise DeadlineExceeded(_STALE)
        if isinstance(query, SelectionQuery):
            await self._all_is_stored(query, trace)
        if isinstance(query, StatusQuery):
            await self._backlog_is_known(query.tenant, seconds / 4)
        try:
            async with asyncio.timeout_at(deadline):
                return await self._quick.run(query.tenant, look_up, self._services, query)
        except TimeoutError:
            raise DeadlineExceeded(f"{query.type} did not end within {seconds:.3g} s") from None

    async def _recall(self, query: RecallQuery, trace: Trace, deadline: float) -> Recollection:
        recaller, run = self._services.recaller, partial(self._lane(query).run, query.tenant)
        names = query.space if isinstance(query.space, list) else [query.space]
        spaces = {name: self._services.store.space(query.tenant, name) for name in names}
        try:
            async with asyncio.timeout_at(deadline):
                if isinstance(query.space, list):
                    found = await run(recaller.recall_across, spaces, query, trace)
                else:
                    found = await run(recaller.recall, spaces[query.space], query, trace)
        except TimeoutError:
            return Recollection(partial=True, notes=[_LATE])
        for name, space in spaces.items():
            if used := [fact.id for fact in found.facts if fact.space in (None, name)]:
                self._usage.note(space.key, used)
        return found

    async def _ask(self, query: AskQuery, trace: Trace, deadline: float) -> Answer:
        services, answerer = self._services, self._services.answerer
        space, slowly = services.store.space(query.tenant, query.space), partial(self._slow.run, query.tenant)
        try:
            async with asyncio.timeout_at(deadline):
                plan = await slowly(answerer.plan, space, query, trace, self._assistants.enabled)
                self._usage.note(space.key, (fact.id for fact in plan.found.facts))
                readings = []
                if plan.block_ids:
                    with trace.phase("assistants"):
                        seconds = answerer.reading_time(trace)
                        readings = await self._assistants.read(
                            space.key, plan.block_ids, query.question, seconds
                        )
                with suppress(TimeoutError):
                    async with asyncio.timeout(trace.remaining):
                        return await slowly(answerer.answer, space, plan, readings, trace)
                # A model overran, or every thread for asks is busy. With no time left, it runs no model.
                return await self._quick.run(query.tenant, answerer.answer, space, plan, readings, Trace(0))
        except TimeoutError:
            return Answer(text=UNKNOWN, abstained=True, partial=True, notes=[_LATE])

    async def _caught_up(self, query: RecallQuery | AskQuery | TurnsQuery, trace: Trace) -> bool:
        if query.after is None:
            return True
        space = None if isinstance(query.space, list) else query.space  # then the receipt says which
        check = partial(waiting.write_completion, self._services, query.after, query.tenant, space)
        with trace.phase("after"):
            seconds = trace.remaining - _share(trace.remaining, _SEARCH_RESERVE)
            completion = await self._until(query.tenant, check, seconds, query.after)
        if completion.refused:
            raise TurnRefused.of(completion.refused)
        return completion.done

    async def _all_is_stored(self, query: SelectionQuery, trace: Trace) -> None:
        """An erasure must not miss a turn that was acknowledged before it, and still waits in the log."""
        ends = await self._services.log.end_offsets()
        check = partial(waiting.all_stored, self._services, ends, query.tenant, query.space)
        seconds = trace.remaining - _share(trace.remaining, _SEARCH_RESERVE)
        if not (await self._until(query.tenant, check, seconds)).done:
            raise DeadlineExceeded(
                "the deadline came before the earlier writes were stored: nothing was erased"
            )

    async def _wait(self, query: WaitQuery, trace: Trace) -> Completion:
        if bool(query.after) + bool(query.command_id) + query.room != 1:
            raise InvalidInput("a wait needs exactly one of `after`, `command_id` and `room`")
        if query.after:
            check = partial(waiting.write_completion, self._services, query.after, query.tenant, query.space)
        elif query.command_id:
            check = partial(waiting.command_completion, self._services, query.command_id, query.tenant)
        else:
            await self._backlog_is_known(query.tenant, trace.remaining / 2)
            check = partial(waiting.room, self._services, query.tenant, query.space)
        return await self._until(query.tenant, check, trace.remaining, query.after)

    async def _backlog_is_known(self, tenant: str, seconds: float) -> None:
        """Gives the first stage a moment to see what was just sent. It may not be running."""
        log, progress = self._services.log, self._services.store.progress
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(min(seconds, _READ_AHEAD_SECONDS)):
                ends = await log.end_offsets()

                async def read() -> bool:
                    return (
                        await self._waits.run(tenant, progress.frontier, log.id, digest(tenant))
                    ).has_read(ends)

                await self._services.progressed.until(read, seconds)

    async def _until(
        self,
        tenant: str,
        check: Callable[[], Completion | None],
        seconds: float,
        after: Receipt | None = None,
    ) -> Completion:
        async def checked() -> Completion | None:
            too_soon = after and waiting.is_unread(self._services, after)
            if not (completion := None if too_soon else await self._waits.run(tenant, check)):
                for fault in self._services.faults.values():
                    raise type(fault)(str(fault)) from fault
            return completion

        return await self._services.progressed.until(checked, seconds) or Completion(done=False)

    def _zoned(self, query: Q) -> Q:
        times = {name: getattr(query, name) for name in ("as_of", "now")}
        zoned = {name: in_zone(moment, self._settings.timezone) for name, moment in times.items() if moment}
        return query.model_copy(update=zoned) if zoned else query


def _share(seconds: float, rule: tuple[float, float]) -> float:
    return min(seconds * rule[0], rule[1])


def _stamped(result: R, trace: Trace, fresh: bool) -> R:
    stale = {} if fresh else {"partial": True, "notes": [*result.notes, _STALE]}
    return result.model_copy(update={"timings": dict(trace.timings), **stale})
