"""Memory for other libraries and tools: `openai`, `openai_agents` and `langgraph`, each imported by name."""

__all__: list[str] = []
