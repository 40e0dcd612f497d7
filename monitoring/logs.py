"""Logs as one JSON object a line, with no user text."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""The query being served. It follows the query into its tasks and threads."""

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """Drivers put rows, keys and payloads in exceptions and in log arguments. So an exception is logged by
    its type and frames, and another library's line by its template, with the arguments left out."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith("memstream")
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if ours else _template(record),
        }
        if current := request_id.get():
            line["request_id"] = current
        if ours:
            line |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info and record.exc_info[1]:
            line["errors"] = _chain(record.exc_info[1])
        return json.dumps(line, default=str)


def _template(record: logging.LogRecord) -> str:
    # With no arguments the message may have been formatted already, so only its place is safe to show.
    if record.args and isinstance(record.msg, str):
        return record.msg
    return f"{record.filename}:{record.lineno}"


def _chain(error: BaseException | None) -> list[dict[str, object]]:
    chain: list[dict[str, object]] = []
    while error:
        frames = traceback.extract_tb(error.__traceback__)
        chain.append({"type": type(error).__name__, "at": [f"{f.filename}:{f.lineno}" for f in frames[-8:]]})
        error = error.__cause__
    return chain


def log_as_json() -> None:
    """Sends our lines, and other libraries' warnings, to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("memstream").setLevel(logging.INFO)
    logging.captureWarnings(True)
