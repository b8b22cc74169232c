"""A model's stored threshold is the default of every interface."""

import pytest

import logitserve
from tests.support import API_KEY, MODELS_DIRECTORY, create_client, run_command

DATA_PATH = MODELS_DIRECTORY / "data" / "admission.csv"
SPEC_PATH = MODELS_DIRECTORY / "admission.toml"
RECORD = {"gre": 600, "gpa": 3.4, "rank": 2}  # its probability is between 0.2 and 0.5
TABLE = "gre,gpa,rank\n600,3.4,2\n"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "low.joblib"
    run_command("train", DATA_PATH, "--spec", SPEC_PATH, "--threshold", 0.2, "--out", path)
    return path


@pytest.fixture(scope="module")
def model(model_path):
    return logitserve.load_model(model_path)


@pytest.fixture
def client(model_path, tmp_path):
    with create_client(models=model_path.parent, api_key=API_KEY, state_dir=tmp_path) as client:
        yield client


def test_python_uses_stored_threshold(model):
    assert model.predict([RECORD])[0] == model.classes_[1]


def test_argument_replaces_stored_threshold(model):
    assert model.predict([RECORD], threshold=0.5)[0] == model.classes_[0]


def test_threshold_changes_version(model):
    assert model.version != logitserve.train_model(DATA_PATH, spec=SPEC_PATH).version


def test_cross_validation_uses_stored_threshold(model):
    metrics = model.evaluations["cross_validation"]
    assert metrics["sensitivity"] == pytest.approx(metrics["thresholds"][3]["sensitivity"])


def test_invalid_threshold_is_rejected():
    with pytest.raises(logitserve.InputValidationError):
        logitserve.train_model(DATA_PATH, spec=SPEC_PATH, threshold=2)


def test_predict_command_uses_stored_threshold(model, model_path):
    assert f"2,{model.classes_[1]}," in run_command("predict", model_path, input=TABLE).stdout


def test_metadata_has_threshold(client):
    assert client.get("/models/low").json()["threshold"] == 0.2


def test_json_route_uses_stored_threshold(client):
    assert client.post("/predict", json={"features": RECORD}).json()["prediction"] == 1


def test_upload_uses_stored_threshold(client, model):
    response = client.post("/predict", content=TABLE, headers={"content-type": "text/csv"})
    assert f"2,{model.classes_[1]}," in response.text


def test_v2_uses_stored_threshold(client):
    tensor = {"name": "input", "shape": [1, 3], "datatype": "FP64", "data": [600, 3.4, 2]}
    response = client.post("/v2/models/low/infer", json={"inputs": [tensor]})
    assert response.json()["outputs"][0]["data"] == [1]


def test_stored_case_and_live_metrics_use_stored_threshold(client, model):
    client.post("/cases", json={"id": "a", "features": RECORD})
    case = client.put("/cases/a/outcome", json={"outcome": model.classes_[1]}).json()
    assert (case["prediction"], client.get("/cases/metrics").json()["error_rate"]) == (1, 0)


@pytest.mark.parametrize(("query", "expected"), [("", 0.2), ("?threshold=0", 0)])
def test_evaluate_route_reports_threshold(client, query, expected):
    response = client.post(f"/models/low/evaluate{query}", content=DATA_PATH.read_bytes())
    assert response.json()["threshold"] == expected


def test_train_lists_thresholds_if_sensitivity_is_low(tmp_path):
    result = run_command("train", DATA_PATH, "--spec", SPEC_PATH, "--out", tmp_path / "a.joblib")
    assert "--threshold" in result.stdout
