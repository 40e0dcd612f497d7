"""A client's part in an erasure: asking what it would take, sending one by `where`, and awaiting its end."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.core.ids import new_id
from memstream.core.results import Erasure
from memstream.memory.link import Link
from memstream.streams.events import Forget
from memstream.streams.query.requests import Selected, SelectionQuery


class Erasing:
    def __init__(self, link: Link, space: str | None, tenant: str | None, timeout: float) -> None:
        self._link = link
        self._space = space
        self._tenant = tenant
        self._timeout = timeout

    async def dry_run(
        self,
        turn_ids: Iterable[str] | None,
        conversation: str | None,
        where: Mapping[str, Any] | None,
        everything: bool,
    ) -> Erasure:
        named = turn_ids if where is None else []
        erasure = self._check(turn_ids=named, conversation=conversation, everything=everything)
        selected = await self._select(
            turn_ids=erasure.turn_ids if where is None else None, conversation=conversation, where=where
        )
        return Erasure(id=new_id(), dry_run=True, **dict(selected))

    async def send_where(self, where: Mapping[str, Any]) -> list[str]:
        """Returns the ids of the commands. They name turns by id, so the log never holds `where`."""
        self._check(turn_ids=[])
        turn_ids: list[str] = []
        while True:
            page = (await self._select(where=where, cursor=turn_ids[-1] if turn_ids else None)).turn_ids
            turn_ids += page
            if len(page) < limits.MAX_PAGE:
                break
        return [
            await self._link.command(
                Forget, self._tenant, space=self._space, turn_ids=turn_ids[start : start + limits.MAX_IDS]
            )
            for start in range(0, len(turn_ids) or 1, limits.MAX_IDS)
        ]

    async def outcome(self, command_ids: Sequence[str]) -> Erasure:
        """Waits for the commands, and gives one receipt for them all."""
        wait = partial(self._link.completion, "the erasure", self._tenant, self._timeout, space=self._space)
        ends = [await wait(command_id=command_id) for command_id in command_ids]
        return Erasure(
            id=command_ids[-1],
            done=True,
            turns=sum(end.turns for end in ends),
            facts=sum(end.facts for end in ends),
            completed_at=ends[-1].completed_at,
            log_expires_at=ends[-1].log_expires_at,
        )

    def _check(self, **selector: Any) -> Forget:
        """Refuses what the erasure itself would."""
        return self._link.build(Forget, self._tenant, id="check", space=self._space, **selector)

    async def _select(self, **fields: Any) -> Selected:
        return await self._link.request(
            SelectionQuery, Selected, self._tenant, self._timeout, space=self._space, **fields
        )


def check_where(where: Mapping[str, Any] | None, has_another_selector: bool) -> None:
    if where is not None and has_another_selector:
        raise InvalidInput("name exactly one of turn_ids, conversation, where and everything")
    if where is not None and not where:
        raise InvalidInput("where: is empty, and would match every turn: pass everything=True for that")
