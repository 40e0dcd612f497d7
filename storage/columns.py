"""Column types that give back the Python values they were given, on SQLite and PostgreSQL alike."""

import json
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Dialect, Text, TypeDecorator

from memstream.core.time import portable_clock_time, portable_instant


class MomentText(TypeDecorator[datetime]):
    """ISO text, because a timestamp column would lose the speaker's offset."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> str | None:
        return portable_instant(value).isoformat() if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> datetime | None:
        return portable_instant(datetime.fromisoformat(value)) if value else None


class JsonText(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        plain = self._adapter.dump_python(value)
        return json.dumps(plain, default=_portable_text, ensure_ascii=False, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        if value is None:
            return None
        try:
            return self._adapter.validate_json(value)
        except ValidationError as error:
            # Earlier versions stored offsets with seconds, which pydantic refuses to read.
            for stored in {p["input"] for p in error.errors() if p["type"].startswith("datetime_")}:
                value = value.replace(f'"{stored}"', f'"{_portable_text(datetime.fromisoformat(stored))}"')
            return self._adapter.validate_json(value)


def _portable_text(moment: datetime) -> str:
    """The ends of an interval must stay on their days, so the clock time is kept and not the instant."""
    return portable_clock_time(moment).isoformat()
