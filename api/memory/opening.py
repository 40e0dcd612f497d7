"""The settings that `open` and `connect` stand for."""

import os
from typing import Any

from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings


def embedded_settings(data: str | os.PathLike[str] | None, given: dict[str, Any]) -> Settings:
    """A broker named by the environment is for `connect`: `open` always means the folder."""
    settings = Settings.load(data=data, **given)
    return settings.model_copy(
        update={"kafka": settings.kafka.model_copy(update={"bootstrap_servers": None})}
    )


def cluster_settings(bootstrap_servers: str | None, given: dict[str, Any]) -> Settings:
    if bootstrap_servers:
        given = given | {"kafka": dict(given.get("kafka") or {}) | {"bootstrap_servers": bootstrap_servers}}
    settings = Settings.load(**given)
    if not settings.kafka.bootstrap_servers:
        raise ConfigurationError(
            "name the brokers, as in connect('localhost:9092'), or set MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS"
        )
    return settings
