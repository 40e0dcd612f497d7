from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr, field_validator

from memstream.core.fields import Name
from memstream.core.settings.section import Section

MIN_KEY_CHARS = 16


def _listed(keys: object) -> object:
    return keys if isinstance(keys, list | tuple) else [keys]


class ServerSettings(Section):
    """The HTTP server."""

    host: str = Field("127.0.0.1", description="The address to listen on. Any but loopback needs `keys`.")
    port: int = Field(8420, ge=0, le=65_535, description="The port to listen on.")
    keys: dict[Name, Annotated[list[SecretStr], BeforeValidator(_listed), Field(min_length=1)]] = Field(
        {}, description="For each tenant, its API key or a list of them."
    )
    max_body_bytes: int = Field(16_000_000, ge=1, description="The largest request body.")

    @field_validator("keys")
    @classmethod
    def _usable(cls, keys: dict[str, list[SecretStr]]) -> dict[str, list[SecretStr]]:
        owners: dict[str, str] = {}
        for tenant, secrets in keys.items():
            for key in (secret.get_secret_value() for secret in secrets):
                if len(key) < MIN_KEY_CHARS or not all("!" <= character <= "~" for character in key):
                    raise ValueError(
                        f"a key of {tenant!r} must have {MIN_KEY_CHARS} or more ASCII characters and no "
                        "spaces: make one with `openssl rand -hex 24`"
                    )
                if owners.setdefault(key, tenant) != tenant:
                    raise ValueError(f"{owners[key]!r} and {tenant!r} share a key: give each its own")
        return keys
