"""KServe's V1 protocol."""

import pytest

from tests.server.test_v2 import ROWS, get_error
from tests.support import create_client

PREDICT_PATH = "/v1/models/horse-colic:predict"
FIELD = "packed_cell_volume"
ROUTES = [("GET", "/v1/models"), ("GET", "/v1/models/admission"), ("POST", PREDICT_PATH)]


@pytest.mark.parametrize("rows", [ROWS[:1], ROWS, ROWS * 15, [{}] * 4000])
def test_predictions_match_predict_proba(client, rows):
    results = client.post("/predict_proba", json={"instances": rows}).json()["predictions"]
    expected = [int(list(result["probabilities"].values())[1] > 0.5) for result in results]
    assert client.post(PREDICT_PATH, json={"instances": rows}).json() == {"predictions": expected}


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [{FIELD: 38}, {FIELD: 70}]},
        {"inputs": [{FIELD: 38}, {FIELD: 70}]},
        {"instances": [{FIELD: [38, 70]}]},
        {"instances": [[{FIELD: 38}, {FIELD: 70}]]},
    ],
)
def test_named_layouts_are_scored(client, body):
    assert client.post(PREDICT_PATH, json=body).json() == {"predictions": [1, 0]}


def test_threshold_decides_class(client):
    body = {"instances": [{FIELD: 70}], "threshold": 0}
    assert client.post(PREDICT_PATH, json=body).json() == {"predictions": [1]}


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ({}, "instances"),
        ({"instances": 1}, "instances"),
        ({"instances": [{}], "inputs": [{}]}, "both"),
        ({"instances": [{"pulse": [60], "pain": []}]}, "length"),
        ({"instances": [{"plse": 60}]}, "plse"),
        ({"instances": [{}], "threshold": 2}, "threshold"),
    ],
)
def test_invalid_body_is_rejected(client, body, fragment):
    assert fragment in get_error(client.post(PREDICT_PATH, json=body))


def test_too_many_rows_are_rejected(client):
    assert get_error(client.post(PREDICT_PATH, json={"instances": [{"pulse": [60] * 50_001}]}), 413)


def test_models_are_listed(client):
    assert "horse-colic" in client.get("/v1/models").json()["models"]


def test_model_is_ready(client):
    assert client.get("/v1/models/admission").json() == {"name": "admission", "ready": True}


def test_unknown_model_is_not_found(client):
    assert get_error(client.get("/v1/models/x"), 404)


def test_root_reports_liveness(client):
    assert client.get("/").json() == {"status": "alive"}


def test_root_is_page_for_browser(client):
    headers = client.get("/", headers={"accept": "text/html,*/*;q=0.8"}).headers
    assert headers["content-type"].startswith("text/html")
    assert "Accept" in headers["vary"]


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("POST", "/v2/repository/index")])
def test_route_requires_scoring_key(method, path):
    with create_client(scoring_key="a-key-for-scoring-only") as client:
        assert get_error(client.request(method, path), 401)


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("POST", "/v2/repository/index")])
def test_unknown_query_parameter_is_rejected(client, method, path):
    assert "colour" in get_error(client.request(method, f"{path}?colour=1"))
