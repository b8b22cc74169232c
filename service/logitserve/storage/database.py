"""Connections to SQLite or PostgreSQL, and migration of the schema."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from logitserve.exceptions import ConfigurationError, StorageUnavailableError
from logitserve.settings import Settings
from logitserve.storage.postgres import acquire_migration_lock, create_postgres_engine
from logitserve.storage.state_directory import SQLITE_FILE_NAME, create_state_directory

_TIMEOUT_SECONDS = 3

_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: msgspec.json.encode(value).decode(),
    "json_deserializer": msgspec.json.decode,
}


class Database:
    """Connects and migrates at first use, and reconnects after any failure. It is thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine: sa.Engine | None = None
        self._engine_lock = threading.Lock()

    @contextmanager
    def begin_transaction(self) -> Iterator[sa.Connection]:
        """Yield a connection, and commit unless the block raises.

        Raises:
            StorageUnavailableError: The database is locked, full, unreachable or too new.
        """
        try:
            with self._get_engine().begin() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            # The lines after the first can quote a row.
            raise _create_unavailable_error(str(error.orig).partition("\n")[0]) from None
        except OSError as error:
            raise _create_unavailable_error(f"{error.strerror}: {error.filename}") from None
        except CommandError:
            raise _create_unavailable_error(
                "a newer release of logitserve has written it"
            ) from None

    def _get_engine(self) -> sa.Engine:
        with self._engine_lock:
            if self._engine is None:
                try:
                    engine = _open_database(self._settings)
                except ConfigurationError as error:
                    raise _create_unavailable_error(str(error)) from None
                # A mounted application receives no shutdown event at which to close the pool.
                weakref.finalize(self, engine.dispose)
                self._engine = engine
            return self._engine


def validate_database(settings: Settings) -> None:
    """Connect once to PostgreSQL, if `settings` name it, to detect a permanent misconfiguration.

    A failure to connect is not an error here, because scoring must start during an outage.

    Raises:
        ConfigurationError: The URL is invalid, or the database has an unsupported encoding.
    """
    if settings.database_url is None or _is_sqlite_url(settings.database_url.get_secret_value()):
        return
    engine = _create_engine(settings)
    try:
        with suppress(sa.exc.OperationalError):
            engine.connect().close()
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise ConfigurationError(f"LOGITSERVE_DATABASE_URL cannot be used: {cause}") from None
    finally:
        engine.dispose()


def _open_database(settings: Settings) -> sa.Engine:
    engine = _create_engine(settings)
    try:
        _migrate_schema(engine)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _is_sqlite_url(url: str) -> bool:
    return url.startswith("sqlite:")


def create_insert(
    connection: sa.Connection, table: sa.Table[Any]
) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT in the dialect of `connection`, so that it supports ON CONFLICT."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _create_engine(settings: Settings) -> sa.Engine:
    if settings.database_url is None:
        advice = ", or store cases in PostgreSQL with LOGITSERVE_DATABASE_URL"
        return _create_sqlite_engine(create_state_directory(settings, advice) / SQLITE_FILE_NAME)
    url = settings.database_url.get_secret_value()
    if _is_sqlite_url(url):
        return _create_sqlite_engine(Path(sa.make_url(url).database or ""))
    return create_postgres_engine(url, **_ENGINE_OPTIONS)


def _create_sqlite_engine(path: Path) -> sa.Engine:
    if not path.exists():
        path.touch(0o600)  # SQLite gives its journal the same permissions
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": _TIMEOUT_SECONDS}, **_ENGINE_OPTIONS)

    @sa.event.listens_for(engine, "connect")
    def set_pragmas(connection: Any, _: object) -> None:
        # A write-ahead log would retain deleted cases, so the default rollback journal is used.
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA synchronous = EXTRA")

    return engine


def _migrate_schema(engine: sa.Engine) -> None:
    with engine.begin() as connection:
        # The lock serializes the migrations of workers that start together.
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            acquire_migration_lock(connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "logitserve.storage:migrations")
        command.upgrade(config, "head")


def _create_unavailable_error(cause: str) -> StorageUnavailableError:
    return StorageUnavailableError(f"the case log's database is unavailable: {cause}", "database")
