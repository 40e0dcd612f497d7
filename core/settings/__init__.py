"""Settings: arguments win over `MEMSTREAM_*` variables, which win over a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from memstream.core.errors import ConfigurationError
from memstream.core.fields import Name, refusal
from memstream.core.settings.answering import AnsweringSettings
from memstream.core.settings.embedder import EmbedderSettings
from memstream.core.settings.formation import FormationSettings
from memstream.core.settings.kafka import KafkaSettings
from memstream.core.settings.models import ModelSettings
from memstream.core.settings.recall import RecallSettings
from memstream.core.settings.server import ServerSettings

_CENTURY_DAYS = 36_525


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMSTREAM_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    config: Path | None = Field(None, description="A TOML file of settings.")
    data: Path = Field(Path("memstream-data"), description="The data folder.")
    share: bool = Field(
        False, description="Let processes share the data folder. Commands do, unless it is off."
    )
    url: str | None = Field(None, description="A `memstream serve` to use in place of a folder or a broker.")
    api_key: SecretStr | None = Field(None, description="The key for that server.")
    preset: Literal["cpu", "gpu", "api"] = Field("cpu", description="Which models do the work.")
    timezone: ZoneInfo = Field(ZoneInfo("UTC"), description="The zone of a time that has no offset.")
    require_tenant: bool = Field(False, description="Refuse a call that names no tenant.")
    database_url: SecretStr | None = Field(None, description="PostgreSQL. Unset, SQLite in the data folder.")
    milvus_uri: str | None = Field(
        None, description="A Milvus server. Unset, Milvus Lite in the data folder."
    )
    milvus_token: SecretStr | None = Field(None, description="The Milvus server's token.")
    threads: int | None = Field(None, ge=1, description="CPU threads for each model. Unset, every core.")
    recall_timeout: float = Field(30, gt=0, description="Seconds for a recall or a look-up.")
    ask_timeout: float = Field(120, gt=0, description="Seconds for an ask.")
    write_timeout: float = Field(3600, gt=0, description="Seconds that add, flush, forget and correct wait.")
    max_backlog_bytes: int = Field(
        64_000_000, ge=1, description="A tenant's turns that wait to be stored, past which `add` waits."
    )
    retention_days: dict[Name, Annotated[float, Field(gt=0, le=_CENTURY_DAYS)]] = Field(
        {}, description="For each tenant, the age at which a turn with no `expires_at` is erased."
    )
    redact_secrets: bool = Field(False, description="Take keys, passwords and card numbers out of new text.")
    dead_letter_days: float = Field(30, gt=0, description="How long a refused record is kept, at least.")
    max_recalls: int = Field(1024, ge=1, description="Recalls and look-ups in flight on one master.")
    max_asks: int = Field(64, ge=1, description="Asks in flight on one master.")
    sweep_seconds: float = Field(5, gt=0, description="How often due work is looked for.")

    embedder: EmbedderSettings = EmbedderSettings()
    models: ModelSettings = ModelSettings()
    formation: FormationSettings = FormationSettings()
    recall: RecallSettings = RecallSettings()
    answering: AnsweringSettings = AnsweringSettings()
    kafka: KafkaSettings = KafkaSettings()
    server: ServerSettings = ServerSettings()

    @property
    def wakes_assistants(self) -> bool:
        """The cpu preset's own assistant gains nothing that could be measured, so it has to be asked for."""
        if self.answering.assistants is not None:
            return self.answering.assistants
        chosen = self.answering.assistant_model or self.models.assistant.model or self.models.model
        return bool(self.preset != "cpu" or chosen or self.kafka.bootstrap_servers)

    @property
    def checks_model(self) -> bool:
        """A hosted model is usually the better judge, and its users expect no large download."""
        return self.preset != "api" if self.answering.check_model is None else self.answering.check_model

    @classmethod
    def load(cls, **arguments: Any) -> "Settings":
        try:
            return cls(**{name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            raise ConfigurationError(str(refusal(error, "settings"))) from None
        except SettingsError as error:
            raise ConfigurationError(f"settings: {error}") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = init_settings().get("config") or env_settings().get("config")
        try:
            from_file = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
        except (OSError, ValueError) as error:
            raise ConfigurationError(f"cannot read the settings file {path}: {error}") from None
        return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)
