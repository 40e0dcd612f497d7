"""A client's side of the HTTP API: one POST for a call, with its time limit, its retries and its errors."""

import asyncio
import json
import random
import time
from typing import Any

import httpx

from memstream.core.errors import (
    ConfigurationError,
    DeadlineExceeded,
    LimitExceeded,
    MemstreamError,
    TurnRefused,
    Unavailable,
    error_for,
)
from memstream.core.revision import REVISION, REVISION_HEADER
from memstream.core.settings import Settings

_CONNECT_SECONDS = 5
_WAY_BACK_SECONDS = 2  # past the server's own deadline, for a partial reply to arrive
_RETRY_PAUSES = (0.1, 0.3, 1.0, 2.0)
_PROXY_FAILURES = (408, 429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class ServerLink:
    def __init__(self, settings: Settings) -> None:
        try:
            address = httpx.URL(str(settings.url))
        except httpx.InvalidURL as error:
            raise ConfigurationError(f"the server's address cannot be read: {error}") from None
        self._name = str(address.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65_535:
            raise ConfigurationError(f"{self._name!r} is not a server's address, as http://localhost:8420 is")
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if not all("!" <= character <= "~" for character in self._key):
            raise ConfigurationError("api_key: has a space or a character outside ASCII, which no key does")
        self._address = str(address).rstrip("/").removesuffix("/v1")
        self._client: httpx.AsyncClient | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    async def check(self) -> None:
        """Refuses a wrong address, key or version now, and not at the first write."""
        # With no tenant named, a server that requires one refuses this, and has still shown what it is.
        response = await self._exchange(
            "status", b'{"space": "-"}', _CONNECT_SECONDS * 2, True, _RETRY_PAUSES[:1]
        )
        if response.status_code != httpx.codes.BAD_REQUEST or REVISION_HEADER not in response.headers:
            self._result(response)

    async def post(self, route: str, body: dict[str, Any], timeout: float, repeatable: bool) -> Any:
        """A call that is not `repeatable` is tried again only if it cannot have reached the server."""
        content = json.dumps(body).encode()
        return self._result(await self._exchange(route, content, timeout, repeatable, _RETRY_PAUSES))

    async def close(self) -> None:
        client, self._client, self._closed = self._client, None, True
        if client and self._loop is asyncio.get_running_loop():
            await client.aclose()

    def _connections(self) -> httpx.AsyncClient:
        if self._closed:
            raise ConfigurationError("this memory is closed: open it again")
        if self._client is None or self._loop is not asyncio.get_running_loop():
            headers = {"Content-Type": "application/json"}
            headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
            # A call may wait for minutes, so a quick one must never queue for a connection.
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=30)
            timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
            self._client = httpx.AsyncClient(headers=headers, limits=limits, timeout=timeout)
            self._loop = asyncio.get_running_loop()
        return self._client

    async def _exchange(
        self, route: str, content: bytes, timeout: float, repeatable: bool, pauses: tuple[float, ...]
    ) -> httpx.Response:
        deadline = time.monotonic() + timeout
        for pause in (*pauses, None):
            try:
                async with asyncio.timeout(deadline + _WAY_BACK_SECONDS - time.monotonic()):
                    response = await self._connections().post(f"{self._address}/v1/{route}", content=content)
            except TimeoutError:
                raise DeadlineExceeded(
                    f"no reply from {self._name} to this {route} in {timeout:g} s: a write may still go on"
                ) from None
            except httpx.RequestError as error:
                cause, sent = str(error) or type(error).__name__, not isinstance(error, _NEVER_SENT)
            else:
                if REVISION_HEADER in response.headers or response.status_code not in _PROXY_FAILURES:
                    return response
                cause, sent = f"a proxy answered {response.status_code} {response.reason_phrase}", True
            if sent and not repeatable:
                raise Unavailable(f"{self._name} gave no reply ({cause}), so this {route} may have been done")
            if pause is None or time.monotonic() + pause > deadline:
                break
            await asyncio.sleep(pause * random.uniform(0.5, 1))
        raise Unavailable(
            f"cannot reach {self._name} ({cause}): check the address, and that `memstream serve` runs"
        )

    def _result(self, response: httpx.Response) -> Any:
        try:
            reply = response.json()
        except ValueError:
            reply = None
        error = reply.get("error") if isinstance(reply, dict) else None
        refusal = error if isinstance(error, dict) and {"code", "message"} <= error.keys() else None
        revision = response.headers.get(REVISION_HEADER, "")
        if revision.isdecimal() and int(revision) >= REVISION and (refusal or reply is not None):
            if refusal:
                raise self._error(refusal)
            return reply
        if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            raise LimitExceeded(f"a proxy before {self._name} refuses a body of this size: raise its limit")
        if revision or (isinstance(reply, dict) and "dead_letters" in reply):
            raise ConfigurationError(
                f"{self._name} runs an older memstream than this client: upgrade the server"
            )
        if refusal and refusal["code"] == "unauthorized":
            raise self._error(refusal)
        moved = f" to {response.headers['location']!r:.100}" if response.has_redirect_location else ""
        raise ConfigurationError(
            f"{self._name} does not answer as memstream does ({response.status_code} {response.reason_phrase}"
            f"{moved}): check the address"
        )

    def _error(self, refusal: dict[str, Any]) -> MemstreamError:
        message = str(refusal["message"])
        match refusal["code"]:
            case "unauthorized":
                cause = "does not know this API key" if self._key else "needs an API key"
                return ConfigurationError(f"{self._name} {cause}: pass api_key, or set MEMSTREAM_API_KEY")
            case "forbidden":
                return ConfigurationError(message)
            case "not_found" if message.startswith("there is no such route"):
                return ConfigurationError(
                    f"{self._name} has a path that the server does not: check the address"
                )
            case "body_too_large":
                return LimitExceeded(message)
            case "turn_refused":
                return TurnRefused(message, refusal.get("refused"))
        return error_for(refusal["code"], message)
