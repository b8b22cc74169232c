"""Poolers, encodings, URLs and concurrent writers on PostgreSQL."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from logitserve.exceptions import ConfigurationError
from logitserve.settings import Settings
from logitserve.storage import case_insertion
from logitserve.storage.database import Database
from logitserve.storage.postgres import parse_postgres_url
from tests.support import (
    API_KEY,
    LOGITSERVE_COMMAND,
    create_client,
    create_environment,
    find_free_port,
    get_error_types,
)

pytestmark = pytest.mark.database

TIMEOUTS_QUERY = "SELECT current_setting('lock_timeout'), current_setting('statement_timeout')"


def post_case(client, case_id, subject_id="续约", **members):
    body = {"id": case_id, "subject_id": subject_id, "features": {"pulse": 60}, **members}
    response = client.post("/cases", json=body)
    assert response.status_code == 201, response.text


def assert_stores_cases(url):
    """Two replicas repeat each statement more often than psycopg's default `prepare_threshold`."""
    for replica_index in range(2):
        with create_client(api_key=API_KEY, database_url=url) as client:
            for index in range(8):
                post_case(client, f"马{replica_index}-{index}", metadata={"name": "Étoile 🐎"})
            cases = client.get("/subjects/续约").json()["cases"]
            assert [case["metadata"]["name"] for case in cases] == ["Étoile 🐎"] * len(cases)
            assert len(cases) == 8 * (replica_index + 1)


def read_timeouts(url):
    database = Database(Settings(database_url=url))
    with database.begin_transaction() as connection:
        return tuple(connection.exec_driver_sql(TIMEOUTS_QUERY).one())


def test_pgbouncer_in_transaction_mode(postgres):
    with postgres.start_pgbouncer(postgres.create_database()) as url:
        assert_stores_cases(url)
        assert read_timeouts(url) == ("3s", "10s")
        with psycopg.connect(url) as other_client:
            assert other_client.execute(TIMEOUTS_QUERY).fetchone() == ("0", "0")


def test_url_options_override_timeout(postgres):
    url = postgres.create_database() + "?options=-c%20statement_timeout%3D7s"
    assert read_timeouts(url) == ("3s", "7s")


def test_sql_ascii_database_stores_unicode(postgres):
    assert_stores_cases(postgres.create_database("SQL_ASCII"))


def test_latin1_database_fails_at_start(postgres):
    url = postgres.create_database("LATIN1")
    with pytest.raises(ConfigurationError, match="LATIN1"), create_client(database_url=url):
        pass


@pytest.mark.process
def test_latin1_database_stops_server_with_workers(postgres):
    settings = {"database_url": postgres.create_database("LATIN1"), "workers": 2}
    environment = create_environment(**settings) | {"PORT": str(find_free_port())}
    result = subprocess.run(
        [LOGITSERVE_COMMAND, "serve"], env=environment, capture_output=True, text=True, timeout=30
    )
    assert result.returncode != 0
    assert "LATIN1" in result.stderr
    assert "Traceback" not in result.stderr


def test_encoding_is_validated_after_outage_at_start(postgres, tmp_path):
    url = postgres.get_url("created_later")
    with create_client(api_key=API_KEY, database_url=url, state_dir=tmp_path) as client:
        assert get_error_types(client.get("/health"), 503) == ["no_model"]
        with psycopg.connect(postgres.get_url("postgres"), autocommit=True) as connection:
            connection.execute(
                "CREATE DATABASE created_later TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'"
            )
        response = client.get("/cases")
        assert get_error_types(response, 503) == ["database"]
        assert "LATIN1" in response.text


def test_multi_host_url_skips_unreachable_host(postgres):
    url = postgres.create_database().replace("@", f"@127.0.0.1:{find_free_port()},")
    assert_stores_cases(url)


def test_multi_host_url_is_parsed():
    url = parse_postgres_url("postgres://user:a,b@one,[::1]:6432/name?sslmode=require")
    assert (url.password, url.database, url.query["sslmode"]) == ("a,b", "name", "require")
    assert (url.query["host"], url.query["port"]) == ("one,::1", ",6432")
    assert url.query["target_session_attrs"] == "read-write"


@pytest.mark.parametrize("suffix", ["x/name", ",/name", "/name?pgbouncer=true"])
def test_invalid_url_fails_at_start(postgres, suffix):
    url = postgres.get_url("").removesuffix("/") + suffix
    with pytest.raises(ConfigurationError) as error, create_client(database_url=url):
        pass
    assert "LOGITSERVE_DATABASE_URL" in str(error.value)
    assert "hush-hush" not in str(error.value)


def test_concurrent_cases_and_outcomes_stay_consistent(postgres):
    url = postgres.create_database()
    with create_client(api_key=API_KEY, database_url=url) as client, ThreadPoolExecutor(4) as pool:

        def write_subject(index):
            subject_id, minute = f"subject{index // 8}", 59 - index
            post_case(client, str(index), subject_id, observed_at=f"2020-01-01T00:{minute:02}:00Z")
            if index % 8 in (2, 4):
                body = {"outcome": "died" if index % 8 == 2 else "survived"}
                client.put(f"/subjects/{subject_id}/outcome", json=body).raise_for_status()

        list(pool.map(write_subject, range(56)))
    with psycopg.connect(url) as connection:
        rows = connection.execute(
            "SELECT count(*) FILTER (WHERE c.outcome = s.outcome), "
            "min(c.observed_at) = s.observed_at "
            "FROM logitserve_subjects s JOIN logitserve_cases c ON c.subject_id = s.id "
            "GROUP BY s.number"
        ).fetchall()
    assert rows == [(8, True)] * 7


def test_case_recreates_subject_deleted_during_insertion(postgres, monkeypatch):
    url, lock_subjects = postgres.create_database(), case_insertion.lock_subjects

    def delete_and_lock(*arguments):
        monkeypatch.setattr(case_insertion, "lock_subjects", lock_subjects)
        with psycopg.connect(url) as connection:
            connection.execute("DELETE FROM logitserve_cases; DELETE FROM logitserve_subjects")
        return lock_subjects(*arguments)

    with create_client(api_key=API_KEY, database_url=url) as client:
        post_case(client, "first", "subject")
        monkeypatch.setattr(case_insertion, "lock_subjects", delete_and_lock)
        post_case(client, "second", "subject")
        client.put("/subjects/subject/outcome", json={"outcome": "died"}).raise_for_status()
