"""What PostgreSQL needs in order to work directly and behind a pooler in transaction mode.

Such a pooler gives each transaction whichever server connection is free. So nothing may belong to a session:
no startup options, no prepared statements and no `SET` that outlasts its transaction.
"""

import re

import sqlalchemy as sa

from memstream.core.errors import ConfigurationError, require_extra

# A paused worker must not keep a space's row lock from the worker that replaced it.
IDLE_IN_TRANSACTION = "30s"
_SEARCH_PATH_OPTION = re.compile(r"(?<!\S)(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)")


def postgres_engine(address: str) -> tuple[sa.Engine, str | None]:
    """The engine, and the search path that the URL names. That is left for each transaction to set."""
    if not address.startswith(("postgresql", "postgres:")):
        raise ConfigurationError("database_url must be a postgresql:// URL; leave it unset for SQLite")
    require_extra("postgres", "A PostgreSQL record store")
    url = sa.make_url(address)
    query = {"connect_timeout": "5"} | {name: values[-1] for name, values in url.normalized_query.items()}
    search_path, options = query.pop("search_path", None), query.pop("options", "")
    for escaped in _SEARCH_PATH_OPTION.findall(options):
        search_path = re.sub(r"\\(.)", r"\1", escaped)
    if others := _SEARCH_PATH_OPTION.sub("", options).strip():
        query["options"] = others
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg", query=query),
        # With autocommit the driver sends no BEGIN of its own, so ours can carry the settings.
        connect_args={"autocommit": True, "prepare_threshold": None},
        pool_size=5,
        max_overflow=15,
        hide_parameters=True,
    )
    return engine, search_path


def beginnings(search_path: str | None) -> tuple[str, str]:
    """What begins a reading transaction, and a writing one, with its settings in the same round trip."""
    from psycopg.sql import Literal

    path = (
        f"; SELECT set_config('search_path', {Literal(search_path).as_string()}, true)" if search_path else ""
    )
    return (
        f"BEGIN ISOLATION LEVEL REPEATABLE READ{path}",
        f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{IDLE_IN_TRANSACTION}'{path}",
    )
