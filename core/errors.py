"""Every refusal, each with a stable code that travels over Kafka and HTTP."""

import importlib.util
import sys


class MemstreamError(Exception):
    """A refusal. The message names the input, the cause and the next step."""

    code = "internal"


class InvalidInput(MemstreamError, ValueError):
    code = "invalid_input"


class LimitExceeded(InvalidInput):
    code = "limit_exceeded"


class TurnRefused(InvalidInput):
    """The log took a record, and the first stage then refused it."""

    code = "turn_refused"

    def __init__(self, message: str, refused: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.refused = refused or {}
        """Causes, by turn id."""

    @classmethod
    def of(cls, refused: dict[str, str]) -> "TurnRefused":
        turn_id, cause = next(iter(refused.items()))
        more = f" (and {len(refused) - 1} more)" if len(refused) > 1 else ""
        return cls(f"turn {turn_id!r} was refused: {cause}{more}", refused)


class NotFound(MemstreamError):
    code = "not_found"

    @classmethod
    def fact(cls, fact_id: str) -> "NotFound":
        return cls(f"this space has no fact {fact_id!r}: `memories` lists the facts and their ids")


class DeadlineExceeded(MemstreamError, TimeoutError):
    code = "deadline_exceeded"


class Overloaded(MemstreamError):
    code = "overloaded"


class Unavailable(MemstreamError):
    """A store or the broker cannot be reached. The same call may succeed later."""

    code = "unavailable"


class ConfigurationError(MemstreamError):
    code = "configuration"


class MissingExtra(ConfigurationError):
    code = "missing_extra"


class FolderInUse(ConfigurationError):
    code = "folder_in_use"


class EmbedderMismatch(ConfigurationError):
    code = "embedder_mismatch"


class ModelError(MemstreamError):
    """A model failed, or its reply cannot be used. `reason` is a short code with no user text in it."""

    code = "model_failed"

    def __init__(self, message: str, reason: str = "error") -> None:
        super().__init__(message)
        self.reason = reason


def error_for(code: str, message: str) -> MemstreamError:
    """Rebuilds a refusal that crossed the wire."""
    kinds = [MemstreamError]
    for kind in kinds:
        if kind.code == code:
            return kind(message)
        kinds.extend(kind.__subclasses__())
    return MemstreamError(message)


_EXTRA_MODULES = {
    "local": ("torch", "transformers"),
    "kafka": ("aiokafka", "faust"),
    "postgres": ("psycopg",),
    "server": ("fastapi", "mcp", "uvicorn"),
    "eval": ("matplotlib", "psutil"),
    "langgraph": ("langgraph",),
    "openai-agents": ("agents",),
}


def has_extra(extra: str) -> bool:
    # Once imported, Faust replaces its module with one that `find_spec` cannot read.
    return all(
        sys.modules.get(module) or importlib.util.find_spec(module) for module in _EXTRA_MODULES[extra]
    )


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise MissingExtra(f"{purpose} needs the '{extra}' extra: in a clone, run pip install '.[{extra}]'")
