"""Memory as an MCP server. A client's configuration names the space and the tenant: no tool can."""

from memstream.mcp_server.server import create_server

__all__ = ["create_server"]
