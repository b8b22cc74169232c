"""UCLA's published admissions model, imported and served, with statsmodels as the oracle."""

from pathlib import Path

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from starlette.testclient import TestClient

import logitserve
from logitserve.cli import main
from tests.tables.support import write_table

DATA_PATH = Path(__file__).parents[2] / "models/data/admission.csv"
RECORD = {"gre": 380, "gpa": 3.61, "rank": 3}
ROWS = [
    ["Field", "Level", "Coefficient"],
    ["(Intercept)", None, -3.989979],
    ["gre", None, 0.002264],
    ["gpa", None, 0.804038],
    ["rank", 1, "ref"],
    [None, 2, -0.675443],
    [None, 3, -1.340204],
    [None, 4, "−1.551464***"],
]
# Rounding the coefficient of gre to 6 decimals changes a probability by up to 800 * 5e-7 / 4.
ROUNDING_TOLERANCE = 1e-4


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def import_table(directory, *options, suffix=".csv"):
    table_path, model_path = directory / f"table{suffix}", directory / "ucla.joblib"
    write_table(table_path, ROWS)
    run_command("import", table_path, "--out", model_path, *options)
    return model_path


@pytest.fixture(scope="module")
def frame():
    frame = pd.read_csv(DATA_PATH)
    return frame.assign(admit=(frame.pop("outcome") == "admitted").astype(int))


@pytest.fixture(scope="module")
def result(frame):
    return smf.logit("admit ~ C(rank) + gre + gpa", frame).fit(disp=0)


@pytest.fixture
def expected_probability(result):
    return pytest.approx(result.predict(pd.DataFrame([RECORD]))[0], abs=ROUNDING_TOLERANCE)


@pytest.fixture
def model_path(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGITSERVE_MODELS", str(tmp_path))
    monkeypatch.setenv("LOGITSERVE_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("LOGITSERVE_API_KEY", "k" * 32)
    options = "--data", DATA_PATH, "--classes", "rejected", "admitted", "--threshold", 0.3
    return import_table(tmp_path, *options)


@pytest.fixture
def client(model_path):
    headers = {"authorization": f"Bearer {'k' * 32}"}
    with TestClient(logitserve.create_app(), headers=headers) as client:
        yield client


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_table_gives_the_predictions_of_statsmodels(frame, result, suffix, tmp_path):
    actual = logitserve.load_model(import_table(tmp_path, suffix=suffix)).predict_proba(frame)[:, 1]
    assert actual == pytest.approx(result.predict(), abs=ROUNDING_TOLERANCE)
    assert actual == pytest.approx(result.model.predict(result.params.round(6)), abs=1e-9)


def test_error_rate_is_labelled_with_its_evaluation(client, frame, result):
    metrics = client.get("/models/ucla/metrics").json()
    assert metrics["error_rate"] == pytest.approx(((result.predict() > 0.3) != frame.admit).mean())
    assert metrics["error_rate_evaluation"] == "import_data"


def test_explanation_has_the_probability(client, expected_probability):
    response = client.post("/explain", json={"features": RECORD})
    assert response.json()["probabilities"]["admitted"] == expected_probability


def test_logged_case_has_the_probability(client, expected_probability):
    response = client.post("/cases", json={"id": "a", "features": RECORD})
    assert response.json()["probabilities"]["admitted"] == expected_probability


def test_kserve_v1_gives_the_classes(client):
    response = client.post("/v1/models/ucla:predict", json={"instances": [RECORD, [800, 4, 1]]})
    assert response.json()["predictions"] == [0, 1]


def test_logged_outcome_counts_in_live_metrics(client):
    client.post("/cases", json={"id": "a", "features": RECORD}).raise_for_status()
    client.put("/cases/a/outcome", json={"outcome": "rejected"}).raise_for_status()
    assert client.get("/cases/metrics").json()["error_rate"] == 0


def test_update_keeps_the_threshold(model_path, frame, tmp_path):
    outcomes = frame.admit.map({0: "admitted", 1: "rejected"})
    frame[list(RECORD)].assign(outcome=outcomes).to_csv(tmp_path / "site.csv", index=False)
    run_command("update", "ucla", tmp_path / "site.csv")
    updated = logitserve.load_model("ucla")
    assert updated.version != logitserve.load_model(model_path).version
    assert updated.threshold == updated.evaluations["cross_validation"]["threshold"] == 0.3


def test_update_of_a_statsmodels_fit_has_no_p_values(model_path, frame, result):
    logitserve.import_model(result).save(model_path)
    update = logitserve.update_model("ucla", frame.assign(admit=1 - frame.admit))
    assert update.model.version != update.previous_version
    assert update.model.summary().p_values == {}


@pytest.mark.parametrize("classes", ["ab", ("a",), ("a", "a"), ("a", "")])
def test_invalid_classes_are_refused(result, classes):
    with pytest.raises(logitserve.InputValidationError):
        logitserve.import_model(result, classes=classes)


@pytest.mark.parametrize("classes", [None, ("no", "admitted")])
def test_other_class_names_in_the_data_give_one_error_that_names_the_option(result, classes):
    with pytest.raises(logitserve.InputValidationError) as error:
        logitserve.import_model(result, data=DATA_PATH, target="outcome", classes=classes)
    (detail,) = error.value.errors
    assert detail.code == "class_mismatch"
    assert "holds 'admitted' and 'rejected'" in detail.message
    assert "--classes" in detail.message


def test_one_invalid_outcome_is_reported_with_its_row(result, frame):
    outcomes = ["pending", *frame.admit[1:].astype(str)]
    with pytest.raises(logitserve.InputValidationError, match=r"'pending'.*--missing"):
        logitserve.import_model(result, data=frame.assign(admit=outcomes))
