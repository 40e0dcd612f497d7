"""`memstream serve` and `memstream mcp`."""

import asyncio
import signal
import socket
from typing import Annotated

import typer

from memstream import AsyncMemory
from memstream.cli.options import Config, Data, Space, Tenant, load_settings
from memstream.core.errors import require_extra
from memstream.core.settings import Settings
from memstream.monitoring.logs import log_as_json


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Unset, 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Unset, 8420. With 0, any free port.")] = None,
    data: Data = None,
    config: Config = None,
) -> None:
    """Serve the HTTP API, MCP and the inspector."""
    require_extra("server", "memstream serve")
    from memstream.http.server import listen

    given = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    settings = load_settings(data, config, server=given)
    log_as_json()
    with listen(settings.server) as listener:
        asyncio.run(_serve(settings, listener))


async def _serve(settings: Settings, listener: socket.socket) -> None:
    from memstream.http.server import server_for, url_of

    async with AsyncMemory.from_settings(settings, direct=True) as memory:
        server = server_for(memory)
        # Once it has drained, uvicorn raises the signal again. By default that would skip closing the memory.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        print(f"Serving on {url_of(listener)}", flush=True)
        await server.serve([listener])


def mcp(
    space: Space = "default",
    tenant: Tenant = None,
    data: Data = None,
    config: Config = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no tool that writes.")] = False,
) -> None:
    """Offer one space as MCP tools, on standard input and output."""
    require_extra("server", "memstream mcp")
    settings = load_settings(data, config)
    log_as_json()
    asyncio.run(_mcp(settings, space, tenant, read_only))


async def _mcp(settings: Settings, space: str, tenant: str | None, read_only: bool) -> None:
    from memstream.mcp_server import create_server

    async with AsyncMemory.from_settings(settings) as memory:
        # A bad name is the operator's to mend, so it is refused now and not to the model.
        await memory.status(space, tenant=tenant)
        await create_server(memory, space, tenant, read_only=read_only).run_stdio_async()
