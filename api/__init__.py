"""memstream: long-term memory for chat assistants, built as an event stream.

The names here are the public API. They load on first use, so that the command line starts at once.
"""

import importlib

TYPE_CHECKING = False  # `typing` itself is slow to import
if TYPE_CHECKING:
    from memstream.core.errors import (
        ConfigurationError,
        DeadlineExceeded,
        EmbedderMismatch,
        FolderInUse,
        InvalidInput,
        LimitExceeded,
        MemstreamError,
        MissingExtra,
        ModelError,
        NotFound,
        Overloaded,
        TurnRefused,
        Unavailable,
    )
    from memstream.core.inputs import NewTurn
    from memstream.core.results import (
        Answer,
        ChatReply,
        EpisodeInfo,
        Erasure,
        Evidence,
        Explanation,
        Export,
        FactInfo,
        History,
        LeftOut,
        Page,
        Profile,
        ProfileText,
        Receipt,
        Recollection,
        SceneInfo,
        SpaceInfo,
        SpacePage,
        Status,
        TurnInfo,
    )
    from memstream.core.settings import Settings
    from memstream.memory import AsyncMemory, Memory

__all__ = [
    "Answer",
    "AsyncMemory",
    "ChatReply",
    "ConfigurationError",
    "DeadlineExceeded",
    "EmbedderMismatch",
    "EpisodeInfo",
    "Erasure",
    "Evidence",
    "Explanation",
    "Export",
    "FactInfo",
    "FolderInUse",
    "History",
    "InvalidInput",
    "LeftOut",
    "LimitExceeded",
    "Memory",
    "MemstreamError",
    "MissingExtra",
    "ModelError",
    "NewTurn",
    "NotFound",
    "Overloaded",
    "Page",
    "Profile",
    "ProfileText",
    "Receipt",
    "Recollection",
    "SceneInfo",
    "Settings",
    "SpaceInfo",
    "SpacePage",
    "Status",
    "TurnInfo",
    "TurnRefused",
    "Unavailable",
]

_HOMES = ("core.errors", "core.inputs", "core.results", "core.settings", "memory")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for home in _HOMES:
                if found := getattr(importlib.import_module(f"memstream.{home}"), name, None):
                    return found
        raise AttributeError(f"module 'memstream' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
