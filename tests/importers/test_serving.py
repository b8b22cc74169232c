import pytest
from starlette.testclient import TestClient

import logitserve

TABLE = b"field,level,coefficient\nintercept,,0\nage,,0.1\nsex,f,0\nsex,m,1\n"


@pytest.fixture
def client(tmp_path, monkeypatch):
    logitserve.import_model(TABLE).save(tmp_path / "imported.joblib")
    monkeypatch.setenv("LOGITSERVE_MODELS", str(tmp_path))
    with TestClient(logitserve.create_app()) as client:
        yield client


@pytest.mark.parametrize("path", ["/models/imported", "/v2/models/imported", "/openapi.json"])
def test_metadata_is_served(client, path):
    assert client.get(path).status_code == 200


def test_prediction_is_explained(client):
    response = client.post("/explain", json={"features": {"age": 0, "sex": "m"}})
    assert response.status_code == 200, response.text


def test_required_field_is_an_error(client):
    response = client.post("/predict_proba", json={"features": {"sex": "m"}})
    assert response.status_code == 422
    assert "required_field" in response.text


def test_openapi_record_lists_required_fields(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    (record,) = (item for item in schemas.values() if "sex" in item.get("properties", ()))
    assert record["required"] == ["age", "sex"]
    assert {"type": "null"} not in record["properties"]["age"]["anyOf"]
