"""The settings that `open` and `connect` stand for."""

import os
from typing import Any

from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings


def embedded_settings(data: str | os.PathLike[str] | None, given: dict[str, Any]) -> Settings:
    """A broker or a server named by the environment is for `connect`: `open` always means the folder."""
    settings = Settings.load(data=data, **given)
    kafka = settings.kafka.model_copy(update={"bootstrap_servers": None})
    return settings.model_copy(update={"kafka": kafka, "url": None})


def remote_settings(address: str | None, direct: bool, given: dict[str, Any]) -> Settings:
    """An address that starts with http:// or https:// is a server's. Any other names Kafka brokers."""
    if address and str(address).lower().startswith(("http://", "https://")):
        if direct:
            raise ConfigurationError("`direct` is for a client of Kafka: leave it out to use a server")
        return Settings.load(**given | {"url": address})
    if address:
        if given.get("api_key"):
            raise ConfigurationError("`api_key` is for a server: start the address with http:// or https://")
        kafka = dict(given.get("kafka") or {}) | {"bootstrap_servers": address}
        return Settings.load(**given | {"kafka": kafka}).model_copy(update={"url": None})
    settings = Settings.load(**given)
    if not (settings.kafka.bootstrap_servers or (settings.url and not direct)):
        raise ConfigurationError(
            "name a server, as in connect('http://localhost:8420'), or name the brokers, as in "
            "connect('localhost:9092'), or set MEMSTREAM_URL or MEMSTREAM_KAFKA__BOOTSTRAP_SERVERS"
        )
    return settings
