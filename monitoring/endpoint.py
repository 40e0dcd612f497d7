"""A worker's /metrics, /healthz and /readyz."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from memstream.core.errors import ConfigurationError

Check = Callable[[], list[str]]
"""Names what is wrong. An empty list passes."""


@contextmanager
def serving(host: str, port: int, *, health: Check, readiness: Check) -> Iterator[None]:
    """Serves from its own thread, so that it still answers when the event loop is stuck."""
    checks = {"/healthz": health, "/readyz": readiness}

    class Handler(MetricsHandler):
        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in checks:
                problems = checks[path]()
                self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write("".join(f"{line}\n" for line in problems or ["ok"]).encode())
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise ConfigurationError(
            f"cannot serve metrics on {host}:{port} ({error.strerror}): choose another --metrics-port"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
