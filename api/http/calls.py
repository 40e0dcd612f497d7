"""What a route needs to call the memory for a request."""

from typing import Any

from fastapi import Request

from memstream import AsyncMemory
from memstream.http import bodies
from memstream.http.errors import Forbidden


def memory_of(request: Request) -> AsyncMemory:
    memory: AsyncMemory = request.app.state.memory
    return memory


def arguments(body: bodies.Body, request: Request) -> dict[str, Any]:
    """The fields that the body names, and the tenant that its key is bound to."""
    bound = request.state.tenant
    if bound and body.tenant not in (None, bound):
        raise Forbidden("this key belongs to another tenant: leave `tenant` out")
    return {name: getattr(body, name) for name in body.model_fields_set} | {"tenant": bound or body.tenant}
