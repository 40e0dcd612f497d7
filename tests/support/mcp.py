"""The official MCP client, on either transport."""

import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlencode

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.conftest import NO_GENERATION


def on_stdio(data, *options):
    command = str(Path(sys.executable).with_name("memstream"))
    environment = dict(os.environ) | {"MEMSTREAM_ANSWERING": json.dumps(NO_GENERATION)}
    arguments = ["mcp", "--data", str(data), *options]
    return Client(StdioServerParameters(command=command, args=arguments, env=environment))


@asynccontextmanager
async def over_http(url, key=None, mode="auto", **address):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        transport = streamable_http_client(f"{url}/mcp?{urlencode(address)}", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text
