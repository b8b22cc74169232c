"""Connections to PostgreSQL. They keep no session state, so a transaction pooler can share them."""

import re
from typing import Any

import sqlalchemy as sa

from logitserve.exceptions import ConfigurationError

_URL_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "10000"}
_TIMEOUTS = {"lock_timeout": "3s", "statement_timeout": "10s"}
_MIGRATION_LOCK_KEY = 0x6C6F676974  # arbitrary, but the same in every replica and release
# SQL_ASCII stores the client's UTF-8 bytes without conversion.
_SUPPORTED_ENCODINGS = ("UTF8", "SQL_ASCII")

_MULTI_HOST_URL = re.compile(r"([^/]+//(?:[^/]*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")
_HOST_AND_PORT = re.compile(r"(?:\[(.+)\]|([^:]+))(?::(\d+))?")


def create_postgres_engine(url_text: str, **engine_options: Any) -> sa.Engine:
    """Return an engine that sets the timeouts in each transaction.

    Raises:
        ConfigurationError: `url_text` cannot be parsed. Connecting raises it if the database's
            encoding cannot represent all of Unicode.
    """
    try:
        url = parse_postgres_url(url_text)
        engine = sa.create_engine(
            url,
            pool_pre_ping=True,
            # A statement that follows a lock must see what the lock's previous holder committed.
            isolation_level="READ COMMITTED",
            connect_args={"prepare_threshold": None, "client_encoding": "UTF8"},
            **engine_options,
        )
    except ValueError, sa.exc.ArgumentError:
        # The original message can quote the password.
        raise ConfigurationError("LOGITSERVE_DATABASE_URL cannot be parsed") from None

    url_options = str(url.query.get("options", ""))
    timeout_statements = "; ".join(
        f"SET LOCAL {name} = '{value}'"
        for name, value in _TIMEOUTS.items()
        if name not in url_options
    )

    @sa.event.listens_for(engine, "connect")
    def validate_encoding(connection: Any, _: object) -> None:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding not in _SUPPORTED_ENCODINGS:
            raise ConfigurationError(
                f"the database of LOGITSERVE_DATABASE_URL has the encoding {encoding}, which "
                "cannot store all text; use a database created with ENCODING 'UTF8'"
            )

    @sa.event.listens_for(engine, "begin")
    def set_timeouts(connection: sa.Connection) -> None:
        if timeout_statements:
            connection.exec_driver_sql(timeout_statements)

    return engine


def parse_postgres_url(url_text: str) -> sa.URL:
    """Parse a URL with one host, or with several as in `postgresql://a:5432,b:5432/name`."""
    query = dict(_URL_DEFAULTS)
    if match := _MULTI_HOST_URL.fullmatch(url_text):
        prefix, addresses, suffix = match.groups("")
        hosts, ports = zip(*map(_split_address, addresses.split(",")), strict=True)
        query |= {"host": ",".join(hosts), "port": ",".join(ports)}
        query["target_session_attrs"] = "read-write"
        url_text = prefix + suffix
    url = sa.make_url(url_text)
    return url.set(drivername="postgresql+psycopg", query={**query, **url.query})


def acquire_migration_lock(connection: sa.Connection) -> None:
    """Wait for any other migration, and disable the statement timeout until the commit."""
    connection.exec_driver_sql(
        "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; "
        f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK_KEY}); "
        # An ALTER TABLE that waits for its lock blocks every later statement on the table.
        f"SET LOCAL lock_timeout = '{_TIMEOUTS['lock_timeout']}'"
    )


def _split_address(address: str) -> tuple[str, str]:
    match = _HOST_AND_PORT.fullmatch(address)
    if match is None:
        raise ValueError("an address must be HOST or HOST:PORT")
    ipv6_address, host, port = match.groups("")
    return ipv6_address or host, port
