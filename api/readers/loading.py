"""Sends what files hold to a memory, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from memstream.core.errors import InvalidInput, TurnRefused
from memstream.core.inputs import NewTurn
from memstream.core.results import Receipt
from memstream.readers.entries import Entry, Notice, Problem, Skipped, Steering
from memstream.readers.files import FileReader
from memstream.readers.steering import replay

if TYPE_CHECKING:
    from memstream import Memory

DEFAULT_SPACE = "default"
# About two seconds of embedding on two cores, so that the progress bar moves.
_BATCH_TURNS = 512
_BATCH_CHARS = 4_000_000


class Summary(BaseModel):
    spaces: dict[str, int] = Field({}, description="Turns of the files that each space now holds.")
    turns: int = 0
    added: int = 0
    edited: int = 0
    unchanged: int = 0
    skipped: int = Field(0, description="System prompts, tool calls and the like.")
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

    def load(self, reader: FileReader) -> None:
        merged: str | None = None
        for found in reader:
            if isinstance(found, Skipped):
                self.summary.skipped += 1
                continue
            if isinstance(found, Problem):
                self.report(found)
                continue
            merged = merged or found.space
            if self._space and found.space not in (None, merged):
                cause = (
                    f"belongs to the space {found.space!r}, and --space would mix it with {merged!r}: "
                    "leave --space out; the rest of the file was not read"
                )
                self.report(Problem(found.where, cause))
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
        held = {
            turn.turn_id: (turn.conversation, turn.text, turn.revision)
            for turn in self._memory.turns(space, ids, tenant=self._tenant)
        }
        news = []
        for entry in entries:
            turn = entry.turn
            holder = held.get(str(turn.id))
            taken = holder and holder[0] != turn.conversation and holder[1] != turn.text
            if entry.spare_id and (taken or entry.spare_id in held):
                turn = turn.model_copy(update={"id": entry.spare_id})
            turn_id = str(turn.id)
            conversation, text, revision = held.get(turn_id, (turn.conversation, None, 0))
            # A file that was moved or copied makes up another name for its conversation.
            at_home = conversation == turn.conversation or not entry.named_conversation
            if text == turn.text and at_home and (turn.revision or 0) <= revision:
                self._count(space, "unchanged")
            elif conversation != turn.conversation:
                cause = (
                    f"id: {turn_id!r:.60} is taken by a turn of the conversation {conversation!r}: "
                    "give each turn of a space its own id, or none"
                )
                self.report(Problem(entry.where, cause))
            else:
                held[turn_id] = (str(conversation), turn.text, turn.revision or revision)
                news.append((replace(entry, turn=turn), text is not None))
        return news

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

    def _count(self, space: str, outcome: str) -> None:
        setattr(self.summary, outcome, getattr(self.summary, outcome) + 1)
        self.summary.turns += 1
        self.summary.spaces[space] = self.summary.spaces.get(space, 0) + 1
