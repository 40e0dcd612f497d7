"""The options that commands share, and how they print."""

import codecs
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel

    from memstream import Memory, Settings

Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The data folder. Unset, ./memstream-data.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Space = Annotated[str, typer.Option(help="Whose memory.")]
Tenant = Annotated[str | None, typer.Option(help="The space's tenant. Unset, 'default'.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, with the fields of the Python API.")]
Where = Annotated[str | None, typer.Option(metavar="JSON", help='A filter, as in {"rank": {"gte": 3}}.')]

# Controls that would move a terminal's cursor, change its state or reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BEYOND_ASCII = re.compile("[^\x00-\x7e]")


def as_app(command: Any) -> typer.Typer:
    app = command if isinstance(command, typer.Typer) else typer.Typer()
    if app is not command:
        app.command()(command)
    app.rich_markup_mode, app.pretty_exceptions_enable, app._add_completion = None, False, False
    return app


def load_settings(data: Path | None, config: Path | None, **more: Any) -> "Settings":
    """A command shares its folder unless a setting says not to, and `--data` wins over a server's address."""
    from memstream import Settings

    settings = Settings.load(data=data, config=config, **more)
    share = settings.share or "share" not in settings.model_fields_set
    return settings.model_copy(update={"share": share, "url": None if data else settings.url})


def open_memory(data: Path | None, config: Path | None, **more: Any) -> "Memory":
    from memstream import Memory

    return Memory.from_settings(load_settings(data, config, **more))


def read_where(given: str | None) -> Any:
    from memstream.core.errors import InvalidInput

    try:
        return json.loads(given or "null")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f'--where is not JSON like {{"speaker": "Ana"}}: {error}') from None


def print_json(result: "BaseModel") -> None:
    """JSON is read as UTF-8, so output in any other encoding is kept to ASCII, with the rest escaped."""
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    escaped = _CONTROLS if is_utf8 else _BEYOND_ASCII
    print(escaped.sub(lambda found: json.dumps(found[0])[1:-1], result.model_dump_json(indent=2)))


def plain(text: str) -> str:
    """Remembered text, safe to show in a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
