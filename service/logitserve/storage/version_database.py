"""Versions of models in the database. Import this module lazily, because it loads SQLAlchemy."""

from typing import Any

import sqlalchemy as sa

from logitserve.storage.case import to_utc
from logitserve.storage.database import Database, create_insert
from logitserve.storage.tables import HISTORIES, VERSIONS
from logitserve.storage.version_storage import History, Lineage, StoredVersion


class VersionDatabase:
    """A `VersionStorage` whose methods can raise `StorageUnavailableError`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def list_versions(self) -> list[StoredVersion]:
        columns = VERSIONS.c
        query = sa.select(columns.model, columns.base_version, columns.version, columns.created_at)
        with self._database.begin_transaction() as connection:
            return [
                StoredVersion(model, base_version, version, to_utc(created_at))
                for model, base_version, version, created_at in connection.execute(query)
            ]

    def read_histories(self) -> dict[Lineage, History]:
        with self._database.begin_transaction() as connection:
            return {
                Lineage(row.model, row.base_version): tuple(row.versions.split())
                for row in connection.execute(sa.select(HISTORIES))
            }

    def read_file(self, stored: StoredVersion) -> bytes:
        query = sa.select(VERSIONS.c.content).filter_by(
            model=stored.model, base_version=stored.base_version, version=stored.version
        )
        with self._database.begin_transaction() as connection:
            return connection.execute(query).scalar_one()

    def add_file(self, stored: StoredVersion, content: bytes) -> None:
        self._insert_new_row(VERSIONS, stored._asdict() | {"content": content})

    def replace_history(self, lineage: Lineage, expected: History | None, history: History) -> bool:
        versions = " ".join(history)
        if expected is None:
            return self._insert_new_row(HISTORIES, lineage._asdict() | {"versions": versions})
        statement = sa.update(HISTORIES).filter_by(**lineage._asdict(), versions=" ".join(expected))
        with self._database.begin_transaction() as connection:
            return connection.execute(statement.values(versions=versions)).rowcount == 1

    def _insert_new_row(self, table: sa.Table[Any], row: dict[str, Any]) -> bool:
        with self._database.begin_transaction() as connection:
            statement = create_insert(connection, table).values(row).on_conflict_do_nothing()
            return connection.execute(statement.returning(table.c.model)).first() is not None
