"""What the application does around every route."""

import gzip
import json
import logging

import pytest
from fastapi import FastAPI
from starlette.testclient import TestClient

from logitserve.exceptions import ConfigurationError
from logitserve.model.logistic import LogisticModel
from logitserve.server.app import create_app
from logitserve.server.logs import JsonFormatter
from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    create_client,
    get_error_types,
    post_prediction,
    use_settings,
    wait_until,
)

BODY = b'{"features": {"pulse": 60}}'
GZIP_HEADERS = {"content-encoding": "gzip"}
ORIGIN = "https://clinic.example"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def test_added_middleware_sees_every_route():
    paths = []

    def record_paths(app):
        async def call_app(scope, receive, send):
            paths.append(scope.get("path"))
            await app(scope, receive, send)

        return call_app

    with use_settings():
        app = create_app()
    app.add_middleware(record_paths)
    with TestClient(app) as client:
        post_prediction(client, {"pulse": 60})
        client.get("/models")
    assert paths == [None, "/predict_proba", "/models"]


def test_a_mounted_app_scores_and_reloads_its_models(tmp_path):
    model_bytes = (MODELS_DIRECTORY / "admission.joblib").read_bytes()
    (tmp_path / "first.joblib").write_bytes(model_bytes)
    host = FastAPI()
    with use_settings(models=tmp_path):
        host.mount("/ml", create_app())
    with TestClient(host) as client:
        assert post_prediction(client, {"gpa": 3}, "/ml/predict")["model"] == "first"
        assert "error" in client.get("/ml/v2/models/second").json()
        (tmp_path / "second.joblib").write_bytes(model_bytes)
        wait_until(lambda: client.get("/ml/models/second").status_code == 200)


def test_an_unknown_route_has_the_error_format(client):
    assert get_error_types(client.get("/nowhere"), 404) == ["http_error"]


@pytest.mark.parametrize(
    ("path", "expected_methods"),
    [("/predict", {"POST"}), ("/cases", {"GET", "POST"}), ("/cases/1", {"GET", "DELETE"})],
)
def test_a_405_lists_every_allowed_method(client, path, expected_methods):
    response = client.request("TRACE", path)
    assert get_error_types(response, 405) == ["http_error"]
    assert set(response.headers["allow"].split(", ")) >= expected_methods


@pytest.mark.parametrize(
    ("accept", "expected_type"),
    [
        ("*/*", "text/csv"),
        ("text/html", "text/csv"),
        ("application/json", "application/json"),
        ("text/csv;q=0.1, application/json", "application/json"),
        ("application/json;q=0.5, text/*", "text/csv"),
        ("application/json, text/plain, */*", "application/json"),
        (f"{XLSX}, text/csv", XLSX),
        ("application/json;q=high", "text/csv"),
    ],
)
def test_accept_chooses_the_format_of_a_scored_table(client, accept, expected_type):
    response = client.post("/predict", content="pulse\n60\n", headers={"accept": accept})
    assert response.headers["content-type"].partition(";")[0] == expected_type


@pytest.mark.parametrize("body", [BODY, b"pulse\n60\n"])
def test_a_gzip_body_gives_the_same_response(client, body):
    response = client.post("/predict", content=gzip.compress(body), headers=GZIP_HEADERS)
    assert response.content == client.post("/predict", content=body).content


def test_a_gzip_body_is_limited_by_its_decompressed_size(client):
    body = gzip.compress(b" " * 2**20) * 2000
    response = client.post("/predict", content=body, headers=GZIP_HEADERS)
    assert get_error_types(response, 413) == ["too_large"]


def test_a_gzip_body_is_limited_by_its_member_count(client):
    body = gzip.compress(b"") * 9999 + gzip.compress(BODY)
    assert client.post("/predict", content=body, headers=GZIP_HEADERS).status_code == 200
    response = client.post("/predict", content=gzip.compress(b"") + body, headers=GZIP_HEADERS)
    assert get_error_types(response, 413) == ["too_large"]


@pytest.mark.parametrize("padding_size", [0, 1, 100_000])
def test_gzip_members_are_concatenated(client, padding_size):
    parts = BODY[:9].rjust(50_000), BODY[9:]
    body = b"".join(gzip.compress(part, 0) + bytes(padding_size) for part in parts)
    headers = GZIP_HEADERS | {"content-type": "application/json"}
    response = client.post("/predict", content=body, headers=headers)
    assert response.content == client.post("/predict", content=BODY).content


@pytest.mark.parametrize(
    "body",
    [gzip.compress(BODY)[:-5], gzip.compress(BODY)[:-8] + bytes(8), gzip.compress(BODY) + b"x"],
    ids=["truncated", "checksum", "trailing"],
)
def test_a_corrupt_gzip_body_is_rejected(client, body):
    response = client.post("/predict", content=body, headers=GZIP_HEADERS)
    assert get_error_types(response) == ["content_encoding"]


def test_another_content_encoding_is_unsupported(client):
    response = client.post("/predict", content=BODY, headers={"content-encoding": "br"})
    assert get_error_types(response, 415) == ["content_encoding"]


def test_the_body_limit_applies_with_and_without_a_declared_length():
    body = BODY.ljust(1000)
    with create_client(max_body_bytes=1000) as client:
        assert client.post("/predict", content=body).status_code == 200
        for content in body + b" ", iter([body, b" "]):
            assert get_error_types(client.post("/predict", content=content), 413) == ["too_large"]


def test_a_scoring_key_closes_the_scoring_routes():
    with create_client(scoring_key=API_KEY) as client:
        assert get_error_types(client.post("/predict", content=BODY), 401) == ["key"]
        headers = {"authorization": f"Bearer {API_KEY}"}
        assert client.post("/predict", content=BODY, headers=headers).status_code == 200


def test_the_access_log_has_the_request_id_and_no_value(caplog):
    with create_client(access_log=True) as client, caplog.at_level(logging.INFO, "logitserve"):
        headers = {"x-request-id": "abc-123"}
        response = client.post("/predict", json={"features": {"pulse": 77777}}, headers=headers)
    (line,) = (JsonFormatter().format(record) for record in caplog.records)
    expected = {"route": "/predict", "status": 422, "request_id": "abc-123"}
    assert response.headers["x-request-id"] == "abc-123"
    assert json.loads(line).items() >= expected.items()
    assert "77777" not in line.replace(str(json.loads(line)["seconds"]), "")


def test_an_unexpected_error_is_a_logged_500_with_cors_headers(monkeypatch, caplog):
    def raise_error(*_):
        raise RuntimeError("a private value")

    monkeypatch.setattr(LogisticModel, "score_record", raise_error)
    with create_client(cors_origins=ORIGIN) as client:
        response = client.post("/predict", content=BODY, headers={"origin": ORIGIN})
    line = JsonFormatter().format(caplog.records[-1])
    assert get_error_types(response, 500) == ["internal"]
    assert response.headers["access-control-allow-origin"] == ORIGIN
    assert json.loads(line)["error"] == "RuntimeError"
    assert "private" not in line


@pytest.mark.parametrize(
    ("settings", "expected_origin"),
    [
        ({}, None),
        ({"cors_origins": "https://other.example"}, None),
        ({"cors_origins": f"https://other.example, {ORIGIN}/"}, ORIGIN),
    ],
)
def test_only_the_configured_origins_are_allowed(settings, expected_origin):
    with create_client(**settings) as client:
        response = client.post("/explain", content=BODY, headers={"origin": ORIGIN})
    assert response.headers.get("access-control-allow-origin") == expected_origin


def test_an_origin_without_a_scheme_is_a_configuration_error():
    with use_settings(cors_origins="clinic.example"), pytest.raises(ConfigurationError):
        create_app()
