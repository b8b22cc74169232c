"""Clients of the app and of a server process, and the shipped data."""

import atexit
import csv
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
lazy from click.testing import CliRunner
lazy from starlette.testclient import TestClient

lazy from logitserve.cli import main
lazy from logitserve.server.app import create_app

ROOT_DIRECTORY = Path(__file__).resolve().parents[1]
MODELS_DIRECTORY = ROOT_DIRECTORY / "models"
API_KEY = "a-key-for-the-case-log"
LOGITSERVE_COMMAND = str(Path(sys.executable).with_name("logitserve"))
_STATE_ROOT = tempfile.TemporaryDirectory(prefix="logitserve-tests-")
atexit.register(_STATE_ROOT.cleanup)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def create_environment(**settings):
    """Return variables for `settings`, without the developer's own settings or state."""
    inherited = {key: value for key, value in os.environ.items() if "LOGITSERVE" not in key}
    settings.setdefault("state_dir", Path(_STATE_ROOT.name, uuid.uuid4().hex))
    return inherited | {f"LOGITSERVE_{key.upper()}": str(value) for key, value in settings.items()}


def use_settings(**settings):
    """Return a context manager that puts `settings` into this process's environment."""
    return patch.dict(os.environ, create_environment(**settings), clear=True)


def run_command(*arguments, input=None, **settings):
    """Run the command line in process. The result has `exit_code`, `stdout` and `stderr`."""
    with use_settings(**settings):
        return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)


def _get_auth_headers(settings):
    return {"authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}


@contextmanager
def create_client(**settings):
    """Yield a client that calls the app in process, and sends `api_key` if it is set."""
    with use_settings(**settings):
        app = create_app()
    with TestClient(app, headers=_get_auth_headers(settings)) as client:
        yield client


class ServerClient(httpx.Client):
    """A client of a running `logitserve serve`."""

    def __init__(self, process, port, log_path, headers):
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False)
        self.process, self.port, self.log_path = process, port, log_path

    def read_log(self):
        return self.log_path.read_text()


@contextmanager
def start_server(port=None, command=LOGITSERVE_COMMAND, is_ready=True, options=(), **settings):
    """Yield a `ServerClient` of a new server process on loopback."""
    port = port or find_free_port()
    with tempfile.NamedTemporaryFile() as log:
        environment = create_environment(**settings) | {"PORT": str(port)}
        process = subprocess.Popen(
            [command, "serve", *options],
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            with ServerClient(process, port, Path(log.name), _get_auth_headers(settings)) as server:
                wait_until(lambda: process.poll() is not None or is_listening(port))
                assert process.poll() is None, server.read_log()
                assert server.get("/health").status_code == (200 if is_ready else 503)
                yield server
        finally:
            process.terminate()
            process.wait(60)


def post_prediction(client, features, route="/predict_proba", **members):
    """Score one record, and return the body of the successful response."""
    response = client.post(route, json={"features": features, **members})
    assert response.status_code == 200, response.text
    return response.json()


def get_error_types(response, expected_status=422):
    """Check the status and the shape of an error response, and return each error's `type`."""
    assert response.status_code == expected_status, response.text
    errors = response.json()["detail"]
    assert 1 <= len(errors) <= 20
    assert all(error.keys() >= {"loc", "msg", "type"} for error in errors)
    return [error["type"] for error in errors]


def read_shipped_records(name="horse-colic"):
    text = (MODELS_DIRECTORY / "data" / f"{name}.csv").read_text()
    return list(csv.DictReader(text.splitlines()))


def read_positional_colic_rows():
    """Return the colic data as the textbook has them: 21 numbers, with 0 for missing."""
    records = read_shipped_records()
    return [[float(cell or 0) for cell in list(record.values())[2:23]] for record in records]
