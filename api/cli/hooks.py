"""`memstream hooks` prints Claude Code's settings, and `memstream hook` is what those settings run."""

import asyncio
import json
import os
import shlex
import sys
import threading
import time
from typing import Annotated, Any, NoReturn

import typer

from memstream import AsyncMemory, MemstreamError
from memstream.cli.options import Config, Data, Space, Tenant, load_settings, plain
from memstream.integrations import claude_code
from memstream.integrations.exchange import Options

__all__ = ["hook", "hooks"]

Timeout = Annotated[float, typer.Option(help="Seconds after which a hook gives up.")]
MaxTokens = Annotated[
    int, typer.Option(max=claude_code.MAX_TOKENS, help="A budget for what is added to each prompt.")
]

_SECONDS_TO_START = 5  # Claude Code's own limit also covers the start of Python


def hooks(
    space: Space = "default",
    tenant: Tenant = None,
    max_tokens: MaxTokens = 800,
    timeout: Timeout = 10,
    data: Data = None,
    config: Config = None,
) -> None:
    """Print the settings that give Claude Code this memory."""
    Options.checked(space=space, tenant=tenant, max_tokens=max_tokens, timeout=timeout)
    settings = load_settings(data, config)
    flags = {
        "space": space,
        "tenant": tenant,
        "max-tokens": max_tokens,
        "timeout": f"{timeout:g}",
        "data": None if settings.url else settings.data.expanduser().absolute(),
        "config": settings.config and settings.config.absolute(),
    }
    # A hook runs in the user's project. -P keeps that folder's modules from being imported.
    words = [sys.executable, "-P", "-m", "memstream", "hook"]
    words += [f"--{name}={value}" for name, value in flags.items() if value is not None]
    address = f"MEMSTREAM_URL={shlex.quote(settings.url)} " if settings.url else ""
    # Status 2, which is also that of a usage error, would make Claude Code discard the prompt.
    command = f"{address}{shlex.join(words)} || exit 1"
    handler = {"type": "command", "command": command, "timeout": round(timeout) + _SECONDS_TO_START}
    print(json.dumps({"hooks": {event: [{"hooks": [handler]}] for event in claude_code.EVENTS}}, indent=2))


def hook(
    space: Space = "default",
    tenant: Tenant = None,
    max_tokens: MaxTokens = 800,
    timeout: Timeout = 10,
    data: Data = None,
    config: Config = None,
) -> None:
    """Answer the Claude Code event on standard input. `memstream hooks` sets this up."""
    output = _Output()

    async def answer() -> None:
        options = Options.checked(space=space, tenant=tenant, max_tokens=max_tokens, timeout=timeout)
        deadline = time.monotonic() + timeout
        watchdog = threading.Timer(timeout, output.give_up, [f"it took more than {timeout:g} s"])
        watchdog.daemon = True
        watchdog.start()
        event = claude_code.Event.read(sys.stdin.buffer.read())
        async with AsyncMemory.from_settings(load_settings(data, config)) as memory:
            output.send(await claude_code.answer(event, memory, options, deadline))

    try:
        asyncio.run(answer())
    except Exception as error:  # no fault of memory's may cost the user a prompt
        output.give_up(str(error) if isinstance(error, MemstreamError | OSError) else type(error).__name__)


class _Output:
    """Claude Code reads one JSON object, so only the first is sent."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_sent = False

    def send(self, reply: dict[str, Any]) -> None:
        with self._lock:
            if reply and not self._is_sent:
                print(json.dumps(reply), flush=True)
            self._is_sent = True

    def give_up(self, cause: str) -> NoReturn:
        """Ends the process at once, whatever it waits for. Memory loses nothing by that."""
        self.send({"systemMessage": f"memstream was skipped: {' '.join(plain(cause).splitlines())}"})
        os._exit(0)
