"""Case logs and updates that release 0.1.0 wrote stay readable and writable."""

import psycopg
import pytest

from tests.released.recordings import (
    API_KEY,
    MODELS,
    VERSIONS,
    assert_exchange_matches,
    copy_state,
    parametrize_exchanges,
    read_gzip,
)
from tests.support import create_client

DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.database)]


def restore_case_log(request, directory):
    """Restore the released cases in the database `request.param`, and return the settings."""
    state_directory = copy_state(directory)
    settings = {"models": MODELS, "state_dir": state_directory, "api_key": API_KEY}
    if request.param == "postgres":
        (state_directory / "cases.sqlite").unlink()
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
        with psycopg.connect(settings["database_url"]) as connection:
            connection.execute(read_gzip("postgres.sql.gz"))
    return settings


@pytest.fixture(scope="module", params=DATABASES)
def shared_client(request, tmp_path_factory):
    """For tests that leave the case log unchanged."""
    with create_client(**restore_case_log(request, tmp_path_factory.mktemp("cases"))) as client:
        yield client


@pytest.fixture(params=DATABASES)
def client(request, tmp_path):
    with create_client(**restore_case_log(request, tmp_path)) as client:
        yield client


def test_update_is_served(shared_client):
    version = shared_client.get("/models/horse-colic").json()["version"]
    assert version == VERSIONS["state"]["horse-colic"]


@parametrize_exchanges("cases")
def test_response_matches_release(shared_client, exchange):
    assert_exchange_matches(shared_client, exchange)


def test_new_case_is_listed_before_released_cases(client):
    client.post("/cases", json={"id": "new", "features": {"pulse": 60}}).raise_for_status()
    cases = client.get("/cases?limit=2").json()["cases"]
    assert [case["id"] for case in cases] == ["new", "after-update-1"]


def test_released_case_accepts_outcome(client):
    client.put("/cases/2027/014/outcome", json={"outcome": "lived"}).raise_for_status()
    assert client.get("/cases/2027/014").json()["outcome"] == "survived"


def test_released_case_can_be_deleted(client):
    client.delete("/cases/007").raise_for_status()
    assert client.get("/cases/007").status_code == 404
