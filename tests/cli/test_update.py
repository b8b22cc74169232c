import shutil

import pytest

from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    create_client,
    post_prediction,
    read_positional_colic_rows,
    run_command,
    wait_until,
)

ADMISSION_TEXT = (MODELS_DIRECTORY / "data" / "admission.csv").read_text()
SHIFTED_TEXT = ADMISSION_TEXT.replace("rejected", "admitted", 180)


def run_prediction(state_directory):
    return run_command("predict", "admission", input="gpa\n3\n", state_dir=state_directory).stdout


@pytest.fixture
def run_update(tmp_path):
    return lambda text: run_command("update", "admission", "-", input=text, state_dir=tmp_path)


def test_update_changes_the_predictions(run_update, tmp_path):
    before = run_prediction(tmp_path)
    assert run_update(SHIFTED_TEXT).stdout.splitlines()[-1].startswith("Updated admission")
    assert run_prediction(tmp_path) != before


def test_repeated_update_keeps_the_version(run_update):
    run_update(SHIFTED_TEXT)
    assert run_update(SHIFTED_TEXT).stdout.splitlines()[-1].startswith("Kept admission")


def test_update_with_an_empty_case_log_keeps_the_version(tmp_path):
    result = run_command("update", "admission", state_dir=tmp_path)
    assert result.stdout.splitlines()[-1].startswith("Kept admission")


def test_rollback_restores_the_predictions(run_update, tmp_path):
    before = run_prediction(tmp_path)
    run_update(SHIFTED_TEXT)
    assert run_command("rollback", "admission", state_dir=tmp_path).exit_code == 0
    assert run_prediction(tmp_path) == before


def test_rollback_without_an_update_is_an_error(tmp_path):
    assert run_command("rollback", "admission", state_dir=tmp_path).exit_code == 1


def test_update_and_rollback_reach_a_running_service(colic_model, tmp_path):
    models_directory, state_directory = tmp_path / "models", tmp_path / "state"
    models_directory.mkdir()
    model_path = models_directory / "horse-colic.joblib"
    shutil.copyfile(MODELS_DIRECTORY / "horse-colic.joblib", model_path)
    settings = {"api_key": API_KEY, "state_dir": state_directory, "models": models_directory}
    with create_client(**settings) as client:

        def get_served_version():
            return post_prediction(client, {})["version"]

        assert "Kept" in run_command("update", "horse-colic", **settings).stdout
        for index, row in enumerate(read_positional_colic_rows()[:60]):
            client.post("/cases", json={"id": f"h{index}", "features": row}).raise_for_status()
            outcome = int(index % 12 > 0)
            client.put(f"/cases/h{index}/outcome", json={"outcome": outcome}).raise_for_status()
        assert "Updated" in run_command("update", "horse-colic", **settings).stdout
        wait_until(lambda: get_served_version() != colic_model.version)
        assert client.get("/models/horse-colic").json()["training"]["update"]["cases"] == 60
        evaluations = client.get("/models/horse-colic/metrics").json()["evaluations"]
        assert evaluations
        assert all("60 cases from the case log" in item["method"] for item in evaluations.values())

        # The export has the same cases, and an updated file is not a base for another update.
        export = client.get("/cases?format=csv").text
        assert "Kept" in run_command("update", "horse-colic", "-", input=export, **settings).stdout
        (updated_path,) = state_directory.glob(f"updates/*/*/{get_served_version()}.joblib")
        assert run_command("update", updated_path, **settings).exit_code == 1

        assert colic_model.version in run_command("rollback", "horse-colic", **settings).stdout
        wait_until(lambda: get_served_version() == colic_model.version)
        assert run_command("rollback", "horse-colic", **settings).exit_code == 1

        # Replacing the trained file retires its updates.
        run_command("update", "horse-colic", **settings)
        wait_until(lambda: get_served_version() != colic_model.version)
        shutil.copyfile(MODELS_DIRECTORY / "admission.joblib", model_path)
        wait_until(lambda: "admitted" in post_prediction(client, {})["probabilities"])
    assert list(models_directory.iterdir()) == [model_path]
