"""Which memory a request is about."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp.server.context import ServerRequestContext

from memstream import AsyncMemory


@dataclass(frozen=True, slots=True)
class Binding:
    memory: AsyncMemory
    space: str
    tenant: str | None


Binder = Callable[[ServerRequestContext[Any, Any]], Binding]
"""On stdio every request has the same binding. Over HTTP each brings its own."""
