"""Migration of the case logs that release 0.1.0 wrote."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from logitserve.settings import Settings
from logitserve.storage.database import Database
from logitserve.storage.tables import METADATA
from tests.released.test_cases import DATABASES, restore_case_log
from tests.support import ROOT_DIRECTORY, create_environment


@pytest.fixture(params=DATABASES)
def settings(request, tmp_path):
    settings = restore_case_log(request, tmp_path)
    return {key: settings[key] for key in ("state_dir", "database_url") if key in settings}


@pytest.fixture
def engine(settings):
    """An engine that does not migrate."""
    url = settings.get("database_url", f"sqlite:///{settings['state_dir']}/cases.sqlite")
    url = url.replace("postgresql:", "postgresql+psycopg:")
    return sa.create_engine(url, poolclass=sa.NullPool)


def migrate_database(settings):
    with Database(Settings(**{"database_url": None} | settings)).begin_transaction():
        pass


def read_rows(engine, table_name="logitserve_cases"):
    table = sa.Table(table_name, sa.MetaData(), autoload_with=engine)
    with engine.connect() as connection:
        return list(map(dict, connection.execute(table.select().order_by("number")).mappings()))


def assert_migrated(engine, released_cases):
    assert released_cases
    cases, subjects = read_rows(engine), read_rows(engine, "logitserve_subjects")
    for released, case, subject in zip(released_cases, cases, subjects, strict=True):
        assert {key: case[key] for key in released} == released
        assert case["subject_id"] == released["id"]
        assert case["observed_at"] == subject["observed_at"] == released["created_at"]
        assert subject["labelled_at"] == released["outcome_at"]
        assert subject["classes"] == released["answer"]["classes"]
        for key in ("id", "model", "version", "probability", "features", "outcome"):
            assert subject[key] == released[key]


@contextmanager
def pause_migration(settings, *arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "tests.storage.migrate", *arguments],
        cwd=ROOT_DIRECTORY,
        env=create_environment(**settings),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline() == b"paused\n"
        yield process


@pytest.mark.process
def test_killed_migration_is_rolled_back_and_repeated(settings, engine):
    released_cases = read_rows(engine)
    with pause_migration(settings, "--small-cache") as process:
        process.kill()
    assert read_rows(engine) == released_cases
    assert not sa.inspect(engine).has_table("logitserve_subjects")
    migrate_database(settings)
    assert_migrated(engine, released_cases)


@pytest.mark.process
def test_second_replica_waits_for_migration(settings, engine):
    released_cases, lock_requested = read_rows(engine), threading.Event()

    def detect_lock_request(connection, cursor, statement, *_):
        if "BEGIN IMMEDIATE" in statement or "pg_advisory_xact_lock" in statement:
            lock_requested.set()

    sa.event.listen(sa.Engine, "before_cursor_execute", detect_lock_request)
    try:
        with ThreadPoolExecutor(1) as pool, pause_migration(settings) as process:
            second_migration = pool.submit(migrate_database, settings)
            assert lock_requested.wait(60)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", detect_lock_request)
    second_migration.result()
    assert process.returncode == 0
    assert_migrated(engine, released_cases)


def test_warning_with_nul_is_migrated(settings, engine):
    answer = json.dumps({"classes": ["死", "生"], "imputed": [], "warnings": ["a\0b", "\\u0000"]})
    with engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE logitserve_cases SET answer = '{answer}'")
    released_cases = read_rows(engine)
    migrate_database(settings)
    assert_migrated(engine, released_cases)


def test_migrated_schema_matches_tables(settings, engine):
    migrate_database(settings)
    with engine.connect() as connection:
        options = {"version_table": "logitserve_version"}
        assert not compare_metadata(MigrationContext.configure(connection, opts=options), METADATA)


def test_previous_release_cannot_insert_after_migration(settings, engine):
    columns = ", ".join(read_rows(engine)[0].keys() - {"number", "id"})
    migrate_database(settings)
    with pytest.raises(sa.exc.IntegrityError), engine.begin() as connection:
        connection.exec_driver_sql(
            f"INSERT INTO logitserve_cases (id, {columns}) "
            f"SELECT 'new', {columns} FROM logitserve_cases LIMIT 1"
        )
