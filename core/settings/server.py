from pydantic import Field

from memstream.core.settings.section import Section


class ServerSettings(Section):
    """The HTTP server."""

    host: str = Field("127.0.0.1", description="The address to listen on.")
