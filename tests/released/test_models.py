"""Model files that release 0.1.0 wrote keep their versions, predictions and metadata."""

import pytest

from tests.released.recordings import (
    FIXTURES,
    MODELS,
    VERSIONS,
    assert_csv_matches,
    assert_exchange_matches,
    parametrize_exchanges,
)
from tests.support import API_KEY, create_client


@pytest.fixture(scope="module")
def client():
    """An update's counts and file name need the API key, which the release did not ask for."""
    with create_client(models=MODELS, api_key=API_KEY) as client:
        yield client


@pytest.fixture
def old_orjson_client(tmp_path):
    """Serves a file whose checksum and version hash `1e100`; later orjson writes `1e+100`."""
    with create_client(models=FIXTURES / "models-orjson-3.10", state_dir=tmp_path) as client:
        yield client


@pytest.mark.parametrize(("name", "version"), VERSIONS["models"].items())
def test_model_keeps_version(client, name, version):
    assert client.get(f"/models/{name}").json()["version"] == version


@parametrize_exchanges("models")
def test_model_response_matches_release(client, exchange):
    assert_exchange_matches(client, exchange)


def test_orjson_3_10_model_keeps_version(old_orjson_client):
    version = old_orjson_client.get("/models/raw").json()["version"]
    assert version == VERSIONS["models-orjson-3.10"]["raw"]


@parametrize_exchanges("models-orjson-3.10")
def test_orjson_3_10_model_response_matches_release(old_orjson_client, exchange):
    assert_exchange_matches(old_orjson_client, exchange)


@pytest.mark.parametrize("name", ["inferred", "续约"])
def test_inferred_model_scores_training_table_like_released_cli(client, name):
    response = client.post(
        "/predict_proba",
        params={"model": name},
        content=(FIXTURES / "tables" / "renewals.csv").read_bytes(),
        headers={"content-type": "text/csv"},
    )
    assert response.status_code == 200, response.text
    expected = (FIXTURES / "tables" / f"{name}.scored.csv").read_text(encoding="utf-8")
    assert_csv_matches(response.text, expected)
