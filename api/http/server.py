"""Listens on a socket and serves a memory until told to stop."""

import socket

import uvicorn

from memstream import AsyncMemory
from memstream.core.errors import ConfigurationError
from memstream.core.settings.server import ServerSettings
from memstream.http.app import create_app
from memstream.http.gate import is_loopback

_DRAIN_SECONDS = 20
# Longer than the idle timeout of the usual load balancers, so that they never reuse a closing connection.
_KEEP_ALIVE_SECONDS = 75


def listen(settings: ServerSettings) -> socket.socket:
    if not settings.keys and not is_loopback(settings.host):
        raise ConfigurationError(
            f"{settings.host!r} is not a loopback address, so others could read every memory: "
            """set API keys, as in MEMSTREAM_SERVER__KEYS='{"default": "a long random key"}'"""
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise ConfigurationError(
            f"cannot listen on {settings.host}:{settings.port}: {error.strerror}: pass another --port"
        ) from None
    # Connections inherit it. A reply is two writes, and without it the second waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(memory: AsyncMemory) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(memory),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    return uvicorn.Server(config)
