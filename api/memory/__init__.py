"""The clients. They only publish and wait."""

from memstream.memory.asynchronous import AsyncMemory
from memstream.memory.blocking import Memory

__all__ = ["AsyncMemory", "Memory"]
