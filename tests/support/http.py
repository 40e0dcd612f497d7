"""`memstream serve` in a thread of the test's own process."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager

from memstream import AsyncMemory
from memstream.core.settings import Settings
from memstream.http.app import create_app
from memstream.http.server import listen, server_for, url_of

_LIGHT = {"answering": {"answerer": "evidence", "assistants": False}}


def route_names():
    return [path.removeprefix("/v1/") for path in create_app(AsyncMemory.open("unopened")).openapi()["paths"]]


@contextmanager
def serving(data, server=None, **settings):
    """Yields the base URL."""
    settings = Settings.load(data=data, server={"port": 0} | (server or {}), **_LIGHT | settings)
    started = Future()

    async def run():
        try:
            async with AsyncMemory.from_settings(settings, direct=True) as memory:
                started.set_result(server_for(memory))
                await started.result().serve([listener])
        except Exception as error:
            started.set_exception(error)

    with listen(settings.server) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=asyncio.run, args=[run()])
        thread.start()
        running = started.result()
        try:
            yield url
        finally:
            running.should_exit = True
            thread.join()
