"""Sends what files hold to a memory, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from memstream.agents.text.redaction import redacted
from memstream.core.errors import InvalidInput, TurnRefused
from memstream.core.ids import written_fact_id
from memstream.core.inputs import NewTurn
from memstream.core.results import Receipt, TurnInfo
from memstream.core.time import utc_now
from memstream.readers.entries import Entry, Notice, Problem, Skipped, Steering
from memstream.readers.files import FileReader
from memstream.readers.steering import replay

if TYPE_CHECKING:
    from memstream import Memory

DEFAULT_SPACE = "default"
# About two seconds of embedding on two cores, so that the progress bar moves.
_BATCH_TURNS = 512
_BATCH_CHARS = 4_000_000
_REASONS_COUNTED = 30  # some name a kind that the file made up


class Summary(BaseModel):
    spaces: dict[str, int] = Field({}, description="Turns of the files that each space now holds.")
    turns: int = 0
    added: int = 0
    edited: int = 0
    unchanged: int = 0
    skipped: int = Field(0, description="System prompts, tool calls and the like.")
    left_out: dict[str, int] = Field({}, description="How many were skipped for each reason.")
    problems: int = 0


class Loader:
    """Waits for each batch to be searchable, so that a file of any size needs the memory of one batch."""

    def __init__(
        self,
        memory: "Memory",
        space: str | None,
        tenant: str | None,
        *,
        on_problem: Callable[[Problem], None],
        on_batch: Callable[[], None],
    ) -> None:
        self.summary = Summary()
        self._memory = memory
        self._space = space
        self._tenant = tenant
        self._on_problem = on_problem
        self._on_batch = on_batch
        self._batch: dict[str, list[Entry]] = defaultdict(list)
        self._turns = self._chars = 0
        self._steerings: list[tuple[str, Steering]] = []
        self._ownerless: FileReader | None = None  # the file whose memories named no user

    def load(self, reader: FileReader) -> None:
        merged: str | None = None
        for found in reader:
            if isinstance(found, Skipped):
                self._skip(found.reason)
                continue
            if isinstance(found, Problem):
                self.report(found)
                continue
            merged = merged or found.space
            if cause := self._mixing(found, merged, reader):
                self.report(Problem(found.where, f"{cause}; the rest of the file was not read"))
                return
            space = self._space or found.space or DEFAULT_SPACE
            if isinstance(found, Steering):
                self._steerings.append((space, found))
                continue
            self._batch[space].append(found)
            self._turns += 1
            self._chars += len(found.turn.text)
            if self._turns == _BATCH_TURNS or self._chars >= _BATCH_CHARS:
                self.send()

    def _mixing(self, found: Entry | Steering, merged: str | None, reader: FileReader) -> str | None:
        """Why this would put two users' memories in one space."""
        if self._space and found.space not in (None, merged):
            return (
                f"belongs to the space {found.space!r}, and --space would mix it with {merged!r}: "
                "leave --space out"
            )
        if isinstance(found, Entry) and found.ownerless and not self._space:
            self._ownerless = self._ownerless or reader
            if self._ownerless is not reader:
                return (
                    "names no user, like another file, and the two would mix in one space: "
                    "ingest each user's files with --space"
                )
        return None

    def report(self, problem: Problem) -> None:
        self.summary.problems += not isinstance(problem, Notice)
        self._on_problem(problem)

    def send(self) -> None:
        """Returns when every turn read so far is searchable."""
        sent = [
            (space, *self._add(space, self._news(space, entries))) for space, entries in self._batch.items()
        ]
        for space, news, receipts in sent:
            refused: dict[str, str] = {}
            for receipt in receipts:
                try:
                    self._memory.wait(receipt, space=space, tenant=self._tenant)
                except TurnRefused as error:
                    refused |= error.refused
            for entry, is_edit in news:
                if cause := refused.get(str(entry.turn.id)):
                    self.report(Problem(entry.where, cause))
                else:
                    self._count(space, "edited" if is_edit else "added")
        self._batch.clear()
        self._turns = self._chars = 0
        self._on_batch()

    def consolidate(self, space: str) -> None:
        self._memory.flush(space, tenant=self._tenant)
        for target, steering in self._steerings:
            if target == space:
                for problem in replay(self._memory, space, self._tenant, steering):
                    self.report(problem)

    def _news(self, space: str, entries: list[Entry]) -> list[tuple[Entry, bool]]:
        """The entries that would change something, each with whether it is an edit."""
        ids = [name for entry in entries for name in (entry.turn.id, entry.spare_id) if name]
        held = {turn.turn_id: turn for turn in self._memory.turns(space, ids, tenant=self._tenant)}
        news = []
        for entry in entries:
            # The store holds the turn without its secrets, so that is what it is compared with.
            turn = redacted(entry.turn) if self._memory.settings.redact_secrets else entry.turn
            holder = held.get(str(turn.id))
            taken = holder and holder.conversation != turn.conversation and holder.text != turn.text
            if entry.spare_id and (taken or entry.spare_id in held):
                turn = turn.model_copy(update={"id": entry.spare_id})
            turn_id, expires_at = str(turn.id), self._expiry(turn)
            holder = held.get(turn_id)
            # A file that was moved or copied makes up another name for its conversation.
            if holder and holder.text == turn.text and not entry.named_conversation:
                turn = turn.model_copy(update={"conversation": holder.conversation})
            if entry.withdrawn:
                self._withdraw(space, holder)
            elif not holder and expires_at and expires_at <= utc_now():
                self._skip("a turn that has expired")
            elif holder and holder.conversation != turn.conversation:
                cause = (
                    f"id: {turn_id!r:.60} is taken by a turn of the conversation {holder.conversation!r}: "
                    "give each turn of a space its own id, or none"
                )
                self.report(Problem(entry.where, cause))
            elif (edited := _as_held(turn, expires_at, holder)) == holder:
                self._count(space, "unchanged")
            else:
                held[turn_id] = edited
                news.append((replace(entry, turn=turn), holder is not None))
        return news

    def _expiry(self, turn: NewTurn) -> datetime | None:
        moment = turn.expires_at
        return moment and moment.replace(tzinfo=moment.tzinfo or self._memory.settings.timezone)

    def _withdraw(self, space: str, holder: TurnInfo | None) -> None:
        """Retracts a memory that an earlier import brought in, and that its source has since given up."""
        if holder and holder.is_fact:
            for fact in self._memory.explain(space, holder.turn_id, tenant=self._tenant).facts:
                if fact.id == written_fact_id(holder.turn_id) and fact.status == "current":
                    # Dated now, the retraction would also reach a later memory that says the same.
                    self._memory.retract(space, fact.id, at=fact.said_at, tenant=self._tenant)
                    self._count(space, "edited")
                    return
        self._skip("a memory that its source no longer holds true")

    def _add(
        self, space: str, news: list[tuple[Entry, bool]]
    ) -> tuple[list[tuple[Entry, bool]], list[Receipt]]:
        """A batch is refused whole, so it is halved until the record at fault stands alone."""
        turns: list[NewTurn] = [entry.turn for entry, _ in news]
        try:
            return news, [self._memory.add(space, turns, tenant=self._tenant)] if turns else []
        except InvalidInput as error:
            if len(news) == 1:
                self.report(Problem(news[0][0].where, str(error).removeprefix("item 1: ")))
                return [], []
        first, second = self._add(space, news[: len(news) // 2]), self._add(space, news[len(news) // 2 :])
        return first[0] + second[0], first[1] + second[1]

    def _skip(self, reason: str) -> None:
        counts = self.summary.left_out
        reason = reason if reason in counts or len(counts) < _REASONS_COUNTED else "something else"
        counts[reason] = counts.get(reason, 0) + 1
        self.summary.skipped += 1

    def _count(self, space: str, outcome: str) -> None:
        setattr(self.summary, outcome, getattr(self.summary, outcome) + 1)
        self.summary.turns += 1
        self.summary.spaces[space] = self.summary.spaces.get(space, 0) + 1


def _as_held(turn: NewTurn, expires_at: datetime | None, holder: TurnInfo | None) -> TurnInfo:
    """What the store will hold, as far as it tells an edit by it. What a turn leaves out stays as it was."""
    holder = holder or TurnInfo(
        turn_id=str(turn.id), conversation=str(turn.conversation), text="", speaker=None, said_at=None
    )
    given = {
        "text": turn.text,
        "revision": max(turn.revision or 0, holder.revision),
        "metadata": turn.metadata,
        "expires_at": expires_at,
    }
    return holder.model_copy(update={name: value for name, value in given.items() if value is not None})
