"""Every failure as one JSON shape, with a stable code."""

import json
import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from memstream.core.errors import MemstreamError, TurnRefused
from memstream.core.fields import refusal
from memstream.core.revision import REVISION, REVISION_HEADER

_log = logging.getLogger(__name__)

STATUSES = {
    "invalid_input": 400,
    "limit_exceeded": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "turn_refused": 409,
    "body_too_large": 413,
    "unsupported_media_type": 415,
    "overloaded": 429,
    "internal": 500,
    "configuration": 501,
    "missing_extra": 501,
    "model_failed": 502,
    "unavailable": 503,
    "embedder_mismatch": 503,
    "deadline_exceeded": 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class Forbidden(MemstreamError):
    code = "forbidden"


class Error(BaseModel):
    code: str = Field(description=f"One of {', '.join(STATUSES)}. More may be added.")
    message: str
    refused: dict[str, str] | None = Field(None, description="With `turn_refused`, the causes by turn id.")


class Failure(BaseModel):
    error: Error


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request was refused."},
    "5XX": {"model": Failure, "description": "The request could not be served."},
}


def failure(code: str, message: str, **more: object) -> Response:
    status = STATUSES.get(code, 500)
    # As ASCII, because a message may quote half of a surrogate pair, which UTF-8 cannot carry.
    body = json.dumps({"error": {"code": code, "message": message, **more}})
    # A crash is answered outside the gate, which stamps every other reply with the revision.
    headers = _HEADERS.get(status, {}) | {REVISION_HEADER: str(REVISION)}
    return Response(body, status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(MemstreamError)
    async def refused(_: Request, error: MemstreamError) -> Response:
        more = {"refused": error.refused} if isinstance(error, TurnRefused) else {}
        return failure(error.code, str(error), **more)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        problems: list[Any] = [
            {"type": p["type"], "loc": p["loc"][1:] or ("body",), "input": None, "ctx": p.get("ctx", {})}
            for p in error.errors()
        ]
        if problems[0]["type"] == "json_invalid":
            cause, (position,) = problems[0]["ctx"]["error"], problems[0]["loc"]
            return failure("invalid_input", f"the body is not valid JSON: {cause} (character {position})")
        return await refused(request, refusal(ValidationError.from_exception_data("body", problems)))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        if error.status_code == HTTPStatus.NOT_FOUND:
            return failure("not_found", "there is no such route: /openapi.json lists them")
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            response = failure("method_not_allowed", "routes under /v1 take POST, and the others GET")
            response.headers.update(error.headers or {})
            return response
        return failure("invalid_input", "the body is not JSON in UTF-8, or is nested too deeply")

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> Response:
        _log.error("a request failed", exc_info=error)
        return failure("internal", f"the server failed with {type(error).__name__}: its log says where")
