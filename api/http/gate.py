"""Decides who a request is from, and whether its body is read at all."""

import hashlib
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memstream.core.revision import REVISION, REVISION_HEADER
from memstream.core.settings.server import ServerSettings
from memstream.http.errors import failure

PREFIX = "/v1"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _fingerprint(key: str) -> bytes:
    """Keys are looked up by their hashes, so the time that a look-up takes says nothing about them."""
    return hashlib.sha256(key.encode()).digest()


class Gate:
    """Puts the key's tenant in `request.state.tenant`: None on a server without keys."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._limit = settings.max_body_bytes
        self._tenants = {
            _fingerprint(key.get_secret_value()): tenant
            for tenant, keys in settings.keys.items()
            for key in keys
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        headers, send = Headers(scope=scope), _with_revision(send)
        scheme, _, key = headers.get("authorization", "").partition(" ")
        tenant = self._tenants.get(_fingerprint(key.strip())) if scheme.lower() == "bearer" else None
        if refusal := self._refusal(headers, tenant):
            return await failure(*refusal)(scope, receive, send)
        scope.setdefault("state", {})["tenant"] = tenant

        body = bytearray()
        more = True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > self._limit:
                return await failure(*self._too_large())(scope, receive, send)
            more = message.get("more_body", False)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _refusal(self, headers: Headers, tenant: str | None) -> tuple[str, str] | None:
        if self._tenants and tenant is None:
            return "unauthorized", "send a known API key, as the header Authorization: Bearer KEY"
        # Without keys, these two checks are what keeps out the web pages open in a browser on this
        # machine: a page can point its own name at 127.0.0.1, or post a form, but not send JSON elsewhere.
        if not self._tenants and not is_loopback(_host_name(headers.get("host", ""))):
            return "forbidden", "a server without keys answers only as localhost: set server.keys"
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return "unsupported_media_type", "send the header Content-Type: application/json"
        if int(headers.get("content-length", 0)) > self._limit:
            return self._too_large()
        return None

    def _too_large(self) -> tuple[str, str]:
        return "body_too_large", f"the body is over the limit of {self._limit:,} bytes: send it in parts"


def _with_revision(send: Send) -> Send:
    async def stamped(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[REVISION_HEADER] = str(REVISION)
        await send(message)

    return stamped


def _host_name(header: str) -> str:
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
