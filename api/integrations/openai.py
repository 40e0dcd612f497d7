"""`with_memory`: an OpenAI client that recalls before each call, and keeps the exchange after it.

Every method of the SDK sends its request through the client's `post`. Wrapping that one place covers
`create`, `parse`, `stream` and the raw responses, and leaves the client with its own class and types.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, closing, suppress
from functools import partial
from typing import Any, TypeVar

from openai import AsyncOpenAI, AsyncStream, OpenAI, Stream

from memstream.core.errors import InvalidInput
from memstream.core.ids import new_id
from memstream.integrations.exchange import Chats, Exchange
from memstream.integrations.prompts import Prompt, with_block
from memstream.memory import AsyncMemory, Memory

__all__ = ["with_memory"]

Client = TypeVar("Client", bound=OpenAI | AsyncOpenAI)

_MESSAGES_FIELD = {"/chat/completions": "messages", "/responses": "input"}


def with_memory(
    client: Client,
    memory: Memory | AsyncMemory,
    space: str | Callable[[Mapping[str, Any]], str],
    *,
    conversation: str | Callable[[Mapping[str, Any]], str] | None = None,
    speaker: str | None = None,
    max_tokens: int = 800,
    min_relevance: float | None = 0.2,
    timeout: float = 3.0,
    tenant: str | None = None,
) -> Client:
    """A copy of `client` that remembers. It shares the client's connections, so one per request is cheap.

    `space` and `conversation` may be functions of the request's body. A call waits for memory at most
    `timeout` seconds before the model and as long after it. Then it logs a warning, and goes on.
    """
    if not isinstance(client, OpenAI | AsyncOpenAI):
        raise InvalidInput(f"client: expected an OpenAI or an AsyncOpenAI, got {type(client).__name__}")
    budget = {"max_tokens": max_tokens, "min_relevance": min_relevance, "timeout": timeout}
    chats = Chats(memory, space, conversation, speaker=speaker, tenant=tenant, **budget)
    remembering: Client = _copy(client, chats)
    return remembering


def _copy(client: Any, chats: Chats, **options: Any) -> Any:
    copy = type(client).copy(client, **options)  # the class's own, so that wrapping twice does not stack
    copy.post = partial(_post_async if isinstance(copy, AsyncOpenAI) else _post, chats, copy.post)
    copy.copy = copy.with_options = partial(_copy, copy, chats)
    return copy


class _Call:
    """One request to a model."""

    def __init__(self, chats: Chats, field: str, body: Mapping[str, Any]) -> None:
        self._field, self._body = field, body
        given = body[field]
        self._items = [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
        # A conversation that OpenAI holds grows with every call, so no call of it is a repeat.
        follows = new_id() if body.get("conversation") else body.get("previous_response_id")
        self.exchange = Exchange(chats, body, Prompt.of(self._items), follows)

    @classmethod
    def of(cls, chats: Chats, path: str, body: object) -> "_Call | None":
        field = _MESSAGES_FIELD.get(path, "")
        if isinstance(body, Mapping) and isinstance(body.get(field), str | list | tuple):
            return cls(chats, field, body)
        return None

    def body_with(self, block: str) -> Mapping[str, Any]:
        return {**self._body, self._field: with_block(self._items, block)} if block else self._body


def _post(chats: Chats, post: Callable[..., Any], path: str, **request: Any) -> Any:
    if not (call := _Call.of(chats, path, request.get("body"))):
        return post(path, **request)
    result = answer = post(path, **request | {"body": call.body_with(call.exchange.recall())})
    if hasattr(result, "http_response"):  # a raw response, which will give its caller the same object
        with suppress(Exception):  # and the same error
            answer = result.parse()
    call.exchange.keep(_reply_in(answer))
    if isinstance(answer, Stream):
        answer._iterator = _watched(answer._iterator, call.exchange)
    return result


async def _post_async(chats: Chats, post: Callable[..., Any], path: str, **request: Any) -> Any:
    if not (call := _Call.of(chats, path, request.get("body"))):
        return await post(path, **request)
    body = call.body_with(await call.exchange.recall_async())
    result = answer = await post(path, **request | {"body": body})
    if hasattr(result, "http_response"):
        with suppress(Exception):
            parsed = result.parse()
            answer = await parsed if inspect.isawaitable(parsed) else parsed
    await call.exchange.keep_async(_reply_in(answer))
    if isinstance(answer, AsyncStream):
        answer._iterator = _watched_async(answer._iterator, call.exchange)
    return result


def _reply_in(answer: object) -> str:
    """The text of a completion's first choice, or of a response. A stream has none yet."""
    try:
        choices = getattr(answer, "choices", None)
        text = choices[0].message.content if choices else getattr(answer, "output_text", None)
    except (AttributeError, TypeError):  # the SDK does not check what a compatible server sends
        return ""
    return text if isinstance(text, str) else ""


class _StreamedReply:
    """Gathers a reply. One that was abandoned or broke off never gets its last event, and is not kept."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def ended_by(self, event: object) -> str:
        """The whole reply if this event ends it, and otherwise nothing."""
        if getattr(event, "type", None) in ("response.completed", "response.incomplete"):
            return _reply_in(getattr(event, "response", None))
        for choice in getattr(event, "choices", None) or ():
            if choice.index:
                continue
            if isinstance(piece := getattr(choice.delta, "content", None), str):
                self._pieces.append(piece)
            if choice.finish_reason:
                pieces, self._pieces = self._pieces, []
                return "".join(pieces)
        return ""


def _watched(events: Any, exchange: Exchange) -> Iterator[Any]:
    """The reply is kept before its last event is handed on, since a reader may stop at that event."""
    reply = _StreamedReply()
    with closing(events):
        for event in events:
            if text := reply.ended_by(event):
                exchange.keep(text)
            yield event


async def _watched_async(events: Any, exchange: Exchange) -> AsyncIterator[Any]:
    reply = _StreamedReply()
    async with aclosing(events):
        async for event in events:
            if text := reply.ended_by(event):
                await exchange.keep_async(text)
            yield event
