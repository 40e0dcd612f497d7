"""MCP over streamable HTTP. It keeps no session, so any worker may answer any request."""

from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from mcp.server import MCPServer
from mcp.server.context import ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from memstream.core.errors import InvalidInput
from memstream.core.fields import refusal
from memstream.http import bodies
from memstream.http.calls import arguments, memory_of
from memstream.http.errors import Forbidden, failure
from memstream.mcp_server.binding import Binding
from memstream.mcp_server.server import server_bound_by

PATH = "/mcp"
_EXAMPLE = f"as in {PATH}?space=ana, with the name percent-encoded"
# The gate has checked the key or the host, and `McpEndpoint` the origin.
_ALREADY_CHECKED = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class Address(bodies.InSpace):
    """The query of the URL in a client's configuration. A model has no say in it."""

    read_only: bool = False


class McpEndpoint:
    def __init__(self) -> None:
        self._server = cache(_server)  # made at the first request: many servers never get one

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if request.method != "POST":
            # The gate checks POST alone, so no other method may get any further.
            response = failure("method_not_allowed", f"{PATH} takes POST: it has no stream and no session")
            response.headers["Allow"] = "POST"
            return await response(scope, receive, send)
        if request.state.tenant is None and "origin" in request.headers:
            raise Forbidden("a server without keys offers no MCP to web pages: set server.keys")
        address, memory = _address(request), memory_of(request)
        request.state.binding = Binding(memory, address.space, arguments(address, request)["tenant"])
        if memory.settings.require_tenant and request.state.binding.tenant is None:
            raise InvalidInput("the address: tenant: this server requires one: add &tenant=NAME")

        # A manager for each request needs no lifespan, so the application also works when it is mounted.
        server = self._server(address.read_only)
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=memory.settings.server.max_body_bytes,
            transport_security=_ALREADY_CHECKED,
        )
        manager = server.session_manager
        async with manager.run():
            await manager.handle_request(scope, receive, send)
        return None


def _server(read_only: bool) -> MCPServer:
    return server_bound_by(_binding_of, read_only=read_only)


def _binding_of(ctx: ServerRequestContext[Any, Request]) -> Binding:
    assert ctx.request is not None
    binding: Binding = ctx.request.state.binding
    return binding


def _address(request: Request) -> Address:
    """Strict, because a query that is read loosely could give two names the same space."""
    try:
        pairs = parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidInput(f"the address is not UTF-8: write it {_EXAMPLE}") from None
    if len(fields := dict(pairs)) < len(pairs):
        raise InvalidInput(f"the address gives a field twice: write it {_EXAMPLE}")
    try:
        return Address.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{refusal(error, 'the address')}: write it {_EXAMPLE}") from None
