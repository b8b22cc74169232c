"""Durability, privacy, and the service's behaviour while its database fails."""

import os
import resource
import signal
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psycopg
import pytest

from logitserve.server import case_executor
from logitserve.storage.case_repository import CaseRepository
from tests.support import (
    API_KEY,
    create_client,
    get_error_types,
    post_prediction,
    start_server,
    wait_until,
)

KILL_ROUNDS = int(os.environ.get("KILL_ROUNDS", 2))


def post_case(client, case_id):
    return client.post("/cases", json={"id": case_id, "features": {"pulse": 177.125}})


def list_case_ids(client):
    return {line.split(",")[0] for line in client.get("/cases?format=csv").text.splitlines()[1:]}


@pytest.mark.process
def test_acknowledged_cases_survive_sigkill(storage_settings):
    acknowledged = []

    def post_cases(server, prefix):
        for number in range(100_000):
            try:
                response = post_case(server, f"{prefix}-{number}")
            except httpx.TransportError:
                return
            assert response.status_code == 201, response.text
            acknowledged.append(f"{prefix}-{number}")

    for round_index in range(KILL_ROUNDS):
        with start_server(workers=2, **storage_settings) as server, ThreadPoolExecutor(8) as pool:
            min_count = len(acknowledged) + 150
            writers = [pool.submit(post_cases, server, f"{round_index}-{i}") for i in range(8)]
            try:
                wait_until(lambda min_count=min_count: len(acknowledged) > min_count)
            finally:
                os.killpg(server.process.pid, signal.SIGKILL)
            for writer in writers:
                writer.result()
    with create_client(**storage_settings) as client:
        assert set(acknowledged) <= list_case_ids(client)


def assert_recovers(server, outage, driver_message):
    """During `outage`, a write gets a 503 that leaks nothing, and scoring continues."""
    assert post_case(server, "before").status_code == 201
    with outage:
        response = post_case(server, "secret-id")
        assert get_error_types(response, 503) == ["database"]
        assert driver_message in response.text
        assert response.headers["retry-after"]
        assert post_prediction(server, {"pulse": 60})
    assert post_case(server, "secret-id").status_code == 201
    assert list_case_ids(server) == {"before", "secret-id"}
    output = server.read_log() + server.get("/metrics").text + response.text
    assert not [text for text in ("secret-id", "177.125", API_KEY, "hush-hush") if text in output]


@pytest.mark.process
def test_recovery_from_locked_database(storage_settings):
    @contextmanager
    def lock_database():
        if url := storage_settings.get("database_url"):
            connection, statement = psycopg.connect(url), "LOCK TABLE logitserve_cases"
        else:
            path = storage_settings["state_dir"] / "cases.sqlite"
            connection, statement = sqlite3.connect(path), "BEGIN EXCLUSIVE"
        with closing(connection):
            connection.execute(statement)
            yield

    with start_server(**storage_settings) as server:
        assert_recovers(server, lock_database(), "lock")


@pytest.mark.database
@pytest.mark.process
def test_recovery_from_stopped_database(postgres):
    @contextmanager
    def stop_database():
        postgres.stop()
        try:
            yield
        finally:
            postgres.start()

    with start_server(api_key=API_KEY, database_url=postgres.create_database()) as server:
        assert_recovers(server, stop_database(), "refused")


@pytest.mark.process
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_recovery_from_full_disk(tmp_path):
    @contextmanager
    def limit_file_size(pid):
        original_limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (2000, original_limits[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, original_limits)

    with start_server(api_key=API_KEY, state_dir=tmp_path) as server:
        assert_recovers(server, limit_file_size(server.process.pid), "disk")


@pytest.fixture
def sqlite_client(tmp_path):
    with create_client(api_key=API_KEY, state_dir=tmp_path) as client:
        yield client


@contextmanager
def block_method(client, method_name, path):
    """Request `path`, and block its thread in a method of the repository until the block ends."""
    started, released = threading.Event(), threading.Event()
    original = getattr(CaseRepository, method_name)

    def wait_and_call(*arguments):
        started.set()
        released.wait(60)
        return original(*arguments)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(CaseRepository, method_name, wait_and_call)
        future = pool.submit(client.get, path)
        try:
            assert started.wait(60)
            yield future
        finally:
            released.set()


def test_running_job_times_out(sqlite_client, monkeypatch):
    monkeypatch.setattr(case_executor, "QUERY_TIMEOUT_SECONDS", 0.5)
    with block_method(sqlite_client, "get_case", "/cases/a") as future:
        assert get_error_types(future.result(30), 503) == ["database"]


def test_job_that_times_out_in_queue_never_runs(sqlite_client, monkeypatch):
    with block_method(sqlite_client, "get_case", "/cases/a"), monkeypatch.context() as patch:
        patch.setattr(case_executor, "QUERY_TIMEOUT_SECONDS", 0.1)
        assert get_error_types(post_case(sqlite_client, "b"), 503) == ["database"]
    assert sqlite_client.get("/cases").json()["cases"] == []


def test_full_queue_rejects_requests(sqlite_client, monkeypatch):
    monkeypatch.setattr(case_executor, "MAX_PENDING_JOB_COUNT", 1)
    with block_method(sqlite_client, "get_case", "/cases/a"):
        assert get_error_types(sqlite_client.get("/cases/metrics"), 503) == ["database"]


def test_blocked_query_does_not_delay_scoring(sqlite_client):
    with block_method(sqlite_client, "get_case", "/cases/a") as future:
        response = sqlite_client.post("/predict", json={"instances": [{"pulse": 60}] * 4000})
        assert (response.status_code, future.done()) == (200, False)


def test_blocked_scan_does_not_delay_writes(sqlite_client):
    with block_method(sqlite_client, "load_predictions", "/cases/metrics"):
        assert post_case(sqlite_client, "a").status_code == 201


def test_sqlite_file_is_private(sqlite_client, tmp_path):
    post_case(sqlite_client, "a")
    (path,) = tmp_path.iterdir()
    assert path.stat().st_mode & 0o777 == 0o600


def test_deleted_case_is_overwritten(sqlite_client, tmp_path):
    post_case(sqlite_client, "secret-id")
    sqlite_client.put("/cases/secret-id/outcome", json={"outcome": "died"})
    assert b"secret-id" in (tmp_path / "cases.sqlite").read_bytes()
    sqlite_client.delete("/cases/secret-id")
    (path,) = tmp_path.iterdir()
    assert not [text for text in (b"secret-id", b"177.125") if text in path.read_bytes()]


def test_database_of_newer_release_is_not_modified(sqlite_client, tmp_path):
    path = tmp_path / "cases.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE logitserve_version AS SELECT '99' AS version_num")
    content = path.read_bytes()
    assert get_error_types(post_case(sqlite_client, "a"), 503) == ["database"]
    assert path.read_bytes() == content
