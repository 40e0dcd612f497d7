"""One call of a model: recall before it, and keep what was said after it. Neither can stop the chat."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict, Field

from memstream.core import limits
from memstream.core.errors import ConfigurationError, InvalidInput, MemstreamError, Unavailable
from memstream.core.fields import Name, Seconds, refusing
from memstream.core.ids import digest
from memstream.core.results import Receipt, Recollection
from memstream.core.time import utc_now
from memstream.integrations.bridge import Bridge
from memstream.integrations.prompts import Prompt, Said, memory_block, own_words, turn_ids
from memstream.memory import AsyncMemory, Memory
from memstream.readers.messages import turn_of

__all__ = ["Chats", "Exchange", "Options", "recall_unseen"]

T = TypeVar("T")
Choice = str | Callable[[Any], str]
"""A name, or a function that gives the name for each call."""

_HITS = 10
_WIDEST_LOOK = 200  # hits
_WRITE_SECONDS = 60  # how long a write goes on trying once its chat has stopped waiting
_SHARE_FOR_THE_LAST_WRITE = 0.8  # of the timeout. A process's first write also loads the embedder
_RECENT_ENTRIES = 10_000

_log = logging.getLogger("memstream.integrations")


class Options(BaseModel):
    """Whose memory an exchange uses, and how much of it."""

    model_config = ConfigDict(frozen=True)

    space: Name
    conversation: Name | None = None
    speaker: Name | None = None
    tenant: Name | None = None
    max_tokens: int = Field(800, ge=1)
    min_relevance: float | None = Field(0.2, ge=0, le=1)
    timeout: Seconds = 3.0

    @classmethod
    def checked(cls, **fields: Any) -> "Options":
        with refusing():
            return cls(**fields)


class _Recent(Generic[T]):
    """A mapping that drops its oldest entries, and is safe to share between threads."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, T] = {}
        self._lock = threading.Lock()

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._entries[key] = value
            if len(self._entries) > _RECENT_ENTRIES:
                del self._entries[next(iter(self._entries))]

    def get(self, key: Hashable) -> T | None:
        return self._entries.get(key)


@dataclass(frozen=True, slots=True)
class _Writes:
    """What this process has lately written to one memory. It holds no text."""

    receipts: _Recent[tuple[Receipt, float]]  # each space's last, and its time on the monotonic clock
    sent: _Recent[bool]  # each turn's id, and a hash of its words


_writes: WeakKeyDictionary[object, _Writes] = WeakKeyDictionary()


class Chats:
    """Makes the exchanges of one wrapped client or agent. A bad option is refused here, at the start."""

    def __init__(
        self, memory: Memory | AsyncMemory, space: Choice, conversation: Choice | None, **options: Any
    ) -> None:
        self.bridge = Bridge(memory)
        self.writes = _writes.setdefault(memory, _Writes(_Recent(), _Recent()))
        self._options = {"space": space, "conversation": conversation, **options}
        Options.checked(**{name: "chosen" if callable(v) else v for name, v in self._options.items()})

    def options(self, call: object) -> Options:
        """`call` is given to the options that are functions."""
        return Options.checked(**{name: v(call) if callable(v) else v for name, v in self._options.items()})


class Exchange:
    """Only the prompt's new messages are kept, so a history that is sent again brings nothing back.

    `follows` names the earlier messages where the model's server holds them, and the prompt does not.
    """

    def __init__(self, chats: Chats, call: object, prompt: Prompt, follows: object = None) -> None:
        self._chats, self._memory = chats, chats.bridge.memory
        self._options = chats.options(call)
        self._prompt = prompt
        self._address = (self._options.tenant, self._options.space)
        self._today = utc_now().astimezone(self._memory.settings.timezone).date()
        # The same words on another day are said anew, even after the same messages.
        self._scope = (self._options.conversation, self._options.speaker, self._today, follows)
        self._unsent = list(prompt.new)
        self._last_write: Future[str] | None = None
        self._write_seconds = self._options.timeout  # what is left of it: a stream writes twice

    def recall(self) -> str:
        """The block for the prompt. It is empty if nothing was found in time."""
        return _outcome(self._start_recall(True), self._options.timeout, _NO_RECALL)

    async def recall_async(self) -> str:
        return await _outcome_async(self._start_recall(False), self._options.timeout, _NO_RECALL)

    def keep(self, reply: str = "") -> None:
        """Writes the user's new messages, unless an earlier `keep` did, and the reply if there is one."""
        started = time.monotonic()
        _outcome(self._start_write(reply, True), self._write_seconds, _LATE_WRITE)
        self._write_seconds -= time.monotonic() - started

    async def keep_async(self, reply: str = "") -> None:
        started = time.monotonic()
        await _outcome_async(self._start_write(reply, False), self._write_seconds, _LATE_WRITE)
        self._write_seconds -= time.monotonic() - started

    def _start_recall(self, caller_blocks: bool) -> Future[str]:
        work = partial(_or_warn, self._recall, "the chat goes on without memory")
        return self._chats.bridge.start(work, caller_blocks=caller_blocks)

    def _start_write(self, reply: str, caller_blocks: bool) -> Future[str]:
        said, places, self._unsent = list(self._prompt.said), self._unsent, []
        if reply := own_words(reply):
            places.append(len(said))
            said.append(Said("assistant", reply))
        write = partial(self._write, said, places, self._last_write)
        work = partial(_or_warn, write, "an exchange was not remembered")
        self._last_write = self._chats.bridge.start(work, caller_blocks=caller_blocks)
        return self._last_write

    async def _recall(self) -> str:
        if not self._prompt.question:
            return ""
        options, started = self._options, time.monotonic()
        await self._wait_for_the_last_write()
        found = await recall_unseen(
            self._memory,
            options,
            self._prompt.question,
            seen_ids=turn_ids(self._prompt.said, *self._scope),
            seen_texts={one.text for one in self._prompt.said},
            deadline=started + options.timeout,
        )
        return memory_block(found.context, self._today)

    async def _wait_for_the_last_write(self) -> None:
        """Its time runs from the write, so that behind a long backlog a user's next message does not wait."""
        options, last = self._options, self._chats.writes.receipts.get(self._address)
        if not last:
            return
        receipt, written_at = last
        if (seconds := written_at + _SHARE_FOR_THE_LAST_WRITE * options.timeout - time.monotonic()) <= 0:
            return
        try:
            await self._memory.wait(receipt, space=options.space, timeout=seconds, tenant=options.tenant)
        except MemstreamError as error:
            _warn("the last exchange cannot be recalled yet", error)

    async def _write(self, said: list[Said], places: list[int], earlier: Future[str] | None) -> str:
        if earlier:  # a reply must not overtake the message that it answers
            await asyncio.wrap_future(earlier)
        options, writes, ids = self._options, self._chats.writes, turn_ids(said, *self._scope)
        turns, marks = [], []
        for place in places:
            one = said[place]
            words = digest(options.conversation, one.role, one.speaker, one.text)
            if self._was_sent(place, ids[place], words):
                continue
            speaker = (one.speaker or options.speaker) if one.role == "user" else None
            fields = {"id": ids[place], "role": one.role, "text": one.text, "speaker": speaker}
            try:
                turns.append(turn_of(fields | {"conversation": options.conversation}))
                marks += [ids[place], words]
            except InvalidInput as error:
                _warn("a message was not remembered", error)
        if turns:
            add = partial(self._memory.add, timeout=_WRITE_SECONDS, tenant=options.tenant)
            receipt = await add(options.space, turns)
            writes.receipts.put(self._address, (receipt, time.monotonic()))
            for mark in marks:
                writes.sent.put((self._address, mark), True)
        return ""

    def _was_sent(self, place: int, turn_id: str, words: str) -> bool:
        """A list that is sent again must not bring back a turn that has been forgotten since."""
        if len(self._prompt.said) == 1:  # an opening may be said anew, and its id keeps it from being doubled
            return False
        # Of several user's messages in a row, an earlier one may be left from a call that got no reply.
        is_left_over = place in self._prompt.new[:-1]
        return bool(self._chats.writes.sent.get((self._address, words if is_left_over else turn_id)))


async def recall_unseen(
    memory: AsyncMemory,
    options: Options,
    question: str,
    *,
    seen_ids: Collection[str],
    seen_texts: Collection[str],
    deadline: float,
) -> Recollection:
    """Recalls what the model does not already have in its prompt. `deadline` is on the monotonic clock."""
    excluded = list(seen_ids)

    async def recall(k: int, max_tokens: int | None) -> Recollection:
        return await memory.recall(
            options.space,
            question[-limits.MAX_QUESTION_CHARS :],
            k,
            max_tokens=max_tokens,
            min_relevance=options.min_relevance,
            exclude=excluded[-limits.MAX_IDS :],
            timeout=max(0.9 * (deadline - time.monotonic()), 0.001),  # a partial result must still get back
            tenant=options.tenant,
        )

    async def seen_among(found: Recollection) -> list[str]:
        ids = {hit.turn_id for hit in found.evidence}.union(*(fact.turn_ids for fact in found.facts))
        turns = await memory.turns(options.space, ids, tenant=options.tenant) if ids else []
        return [turn.turn_id for turn in turns if turn.text.strip() in seen_texts]

    found = await recall(_HITS, options.max_tokens)
    if found.partial or not (seen := await seen_among(found)):
        return found
    # Some of the prompt is stored under other ids: it was said on another day, or at the edge of a window.
    excluded += seen
    excluded += await seen_among(await recall(min(_HITS + len(seen_texts), _WIDEST_LOOK), None))
    return await recall(_HITS, options.max_tokens)


_NO_RECALL = "memory gave no answer in time: the chat goes on without it"
_LATE_WRITE = "memory did not take an exchange in time: the chat goes on, and the write is still tried"


async def _or_warn(work: Callable[[], Coroutine[Any, Any, str]], consequence: str) -> str:
    try:
        return await work()
    except Exception as error:
        _warn(consequence, error)
        return ""


def _warn(consequence: str, error: Exception) -> None:
    """Only an error about the set-up is quoted. Any other might hold a user's words."""
    about_set_up = isinstance(error, ConfigurationError | Unavailable)
    _log.warning("%s: %s", consequence, error if about_set_up else type(error).__name__)


def _outcome(work: Future[str], seconds: float, if_late: str) -> str:
    try:
        return work.result(max(seconds, 0))
    except TimeoutError:
        _log.warning(if_late)
        return ""


async def _outcome_async(work: Future[str], seconds: float, if_late: str) -> str:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(work), seconds)
    except TimeoutError:
        _log.warning(if_late)
        return ""
