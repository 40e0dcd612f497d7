from pydantic import Field

from memstream.core.settings.section import Section


class KafkaSettings(Section):
    """The cluster's broker and topics."""

    bootstrap_servers: str | None = Field(None, description="Brokers, as host:port. Unset, run embedded.")
    topic_prefix: str = Field("memstream.", description="Starts the name of every topic and group.")
