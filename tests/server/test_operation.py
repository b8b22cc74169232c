"""The server process: starting, reloading, slow clients, overload and stopping."""

import json
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import pytest

from tests.programs import skip_outside_ci
from tests.support import (
    LOGITSERVE_COMMAND,
    MODELS_DIRECTORY,
    create_environment,
    get_error_types,
    post_prediction,
    read_positional_colic_rows,
    start_server,
    wait_until,
)

pytestmark = pytest.mark.process

BODY = b'{"features": {"pulse": 60}}'
NEW_CONNECTION = {"connection": "close"}


def create_head(content_length, *headers, path=b"/predict"):
    lines = [b"POST %b HTTP/1.1" % path, b"host: x", b"content-length: %d" % content_length]
    return b"\r\n".join([*lines, *headers, b"", b""])


def open_connection(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(2**16), b""))


def read_peak_mebibytes(server):
    status = Path(f"/proc/{server.process.pid}/status")
    if not status.exists():
        skip_outside_ci("measuring a process's peak memory requires /proc")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("files", "cause"), [([], "no model file"), (["half"], "half.joblib")])
def test_the_start_fails_with_its_cause(tmp_path, workers, files, cause):
    for name in files:
        content = (MODELS_DIRECTORY / "admission.joblib").read_bytes()[:900]
        (tmp_path / f"{name}.joblib").write_bytes(content)
    environment = create_environment(models=tmp_path, workers=workers)
    result = subprocess.run(
        [LOGITSERVE_COMMAND, "serve"], env=environment, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1
    assert cause in result.stderr


def test_scoring_json_imports_no_table_training_or_database_library(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")  # Python then logs every import
    with start_server() as server:
        post_prediction(server, {"pulse": 60})
        server.get("/openapi.json")
        imported = {line.split("|")[-1].strip() for line in server.read_log().splitlines()}
    assert "numpy" in imported
    assert not imported & {"pyarrow", "sqlalchemy", "sqlite3", "joblib", "logitserve.training"}


def test_a_response_has_a_date(server):
    assert "date" in server.post("/predict", content=BODY).headers


def test_model_files_change_under_load_and_no_request_fails(tmp_path, colic_model, admission_model):
    path, is_done = tmp_path / "main.joblib", Event()
    shutil.copy(MODELS_DIRECTORY / "horse-colic.joblib", path)
    new_content = (MODELS_DIRECTORY / "admission.joblib").read_bytes()

    def send_requests():
        for _ in range(500_000):
            if is_done.is_set():
                return
            post_prediction(server, {}, model="main")

    def wait_for_all_workers(route, condition):
        wait_until(
            lambda: all(condition(server.get(route, headers=NEW_CONNECTION)) for _ in range(30))
        )

    with start_server(models=tmp_path, workers=2) as server, ThreadPoolExecutor(2) as pool:
        wait_until(lambda: server.read_log().count("startup complete") == 2)
        futures = [pool.submit(send_requests) for _ in range(2)]
        try:
            path.write_bytes(new_content[:1000])
            gauge = 'logitserve_model_file_broken{model="main"} 1.0'
            wait_for_all_workers("/metrics", lambda response: gauge in response.text)
            assert post_prediction(server, {}, model="main")["version"] == colic_model.version
            path.write_bytes(new_content)
            (tmp_path / "more.joblib").write_bytes(new_content)
            for route in "/models/main", "/models/more":
                wait_for_all_workers(
                    route, lambda response: admission_model.version in response.text
                )
            (tmp_path / "more.joblib").unlink()
            wait_for_all_workers("/models/more", lambda response: response.status_code == 404)
        finally:
            is_done.set()
        for future in futures:
            future.result()
        entries = map(json.loads, server.read_log().splitlines())
        assert any("main.joblib" in entry.get("cause", "") for entry in entries)
        path.unlink()
        wait_for_all_workers("/health", lambda response: response.status_code == 503)


def test_a_stalled_body_gets_a_408_with_cors_headers():
    origin = "https://clinic.example"
    with (
        start_server(client_timeout=1, cors_origins=origin) as server,
        open_connection(server) as connection,
    ):
        connection.sendall(create_head(len(BODY), f"origin: {origin}".encode()) + BODY[:5])
        response = read_to_end(connection)
    assert response.startswith(b"HTTP/1.1 408")
    assert f"access-control-allow-origin: {origin}".encode() in response


def test_a_steady_upload_may_outlast_the_client_timeout():
    chunk, chunk_count = b" " * 10_000, 30
    with start_server(client_timeout=2) as server, open_connection(server) as connection:
        connection.sendall(create_head(len(BODY) + len(chunk) * chunk_count, b"connection: close"))
        for _ in range(chunk_count):
            connection.sendall(chunk)
            time.sleep(0.1)
        connection.sendall(BODY)
        assert read_to_end(connection).startswith(b"HTTP/1.1 200")


def test_an_upload_below_the_minimum_rate_gets_a_408():
    with start_server(client_timeout=1) as server, open_connection(server) as connection:
        connection.sendall(create_head(10_000))
        connection.settimeout(0.2)

        def send_one_byte():
            try:
                return connection.recv(100)
            except TimeoutError:
                connection.sendall(b" ")

        assert wait_until(send_one_byte).startswith(b"HTTP/1.1 408")


def test_a_half_closed_connection_gets_its_response(server):
    with open_connection(server) as connection:
        connection.sendall(create_head(len(BODY)) + BODY)
        connection.shutdown(socket.SHUT_WR)
        assert b'"label"' in read_to_end(connection)


def test_an_oversized_body_is_rejected_before_it_is_sent(server):
    with open_connection(server) as connection:
        connection.sendall(create_head(200_000_000))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_sigterm_fails_the_health_check_and_finishes_requests_in_progress():
    with start_server(drain_seconds=2) as server, open_connection(server) as connection:
        connection.sendall(create_head(len(BODY)) + BODY[:5])
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.get("/health", headers=NEW_CONNECTION).status_code == 503)
        wait_until(lambda: "connections to close" in server.read_log())
        connection.sendall(BODY[5:])
        assert b'"label"' in read_to_end(connection)
        assert server.process.wait(30) == 0


def test_a_full_memory_budget_rejects_large_requests_and_not_small_ones(server):
    large_body = BODY.ljust(2**20)
    with ExitStack() as stack:
        # The server sends 100 Continue only after it has reserved memory for the body.
        for _ in range(3):
            connection = stack.enter_context(open_connection(server))
            connection.sendall(create_head(16 * 2**20, b"expect: 100-continue"))
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
        response = server.post("/predict", content=large_body)
        assert get_error_types(response, 503) == ["busy"]
        assert "retry-after" in response.headers
        assert server.post("/predict", content=BODY).status_code == 200
    wait_until(lambda: server.post("/predict", content=large_body).status_code == 200)


def test_twenty_maximal_batches_stay_within_the_memory_bound(colic_model):
    rows = read_positional_colic_rows()
    records = [dict(zip(colic_model.spec.positional_names, row, strict=True)) for row in rows]
    with start_server() as server, ThreadPoolExecutor(20) as pool:
        for instances in records * 83, rows * 136:
            bodies = [json.dumps({"instances": instances}).encode()] * 20
            responses = pool.map(lambda body: server.post("/predict", content=body), bodies)
            assert {response.status_code for response in responses} - {503} == {200}
        assert read_peak_mebibytes(server) < 500
