"""Listing, pinning and rolling back versions, in the state directory and in PostgreSQL."""

import shutil
from dataclasses import replace

import pytest

import logitserve
from logitserve.exceptions import ConfigurationError, ConflictError
from logitserve.model.logistic import LogisticModel
from logitserve.model.serialization import save_artifact
from logitserve.settings import load_settings
from logitserve.storage.model_store import ModelStore
from tests.released.recordings import copy_state
from tests.support import (
    API_KEY,
    MODELS_DIRECTORY,
    create_client,
    get_error_types,
    post_prediction,
    run_command,
    use_settings,
    wait_until,
)

ADMISSION_TEXT = (MODELS_DIRECTORY / "data" / "admission.csv").read_text()
RELEASED_VERSION, RELEASED_UPDATE = "068d508d0b20", "b4f004fa26b2"


def install_update(settings):
    table = ADMISSION_TEXT.replace("rejected", "admitted", 180)
    assert run_command("update", "admission", "-", input=table, **settings).exit_code == 0
    return get_active_version(settings)


def get_active_version(settings, name="admission"):
    with use_settings(**settings):
        return logitserve.load_model(name).version


def shift_intercept(model, shift):
    parameters = replace(model.parameters, intercept=model.parameters.intercept + shift)
    artifact = replace(model.artifact, parameters=parameters, stored_version=None)
    return LogisticModel(artifact, model.name)


def test_list_has_the_base_and_its_active_update(storage_settings, admission_model):
    version = install_update(storage_settings)
    with create_client(**storage_settings) as client:
        versions = client.get("/models/admission/versions").json()["versions"]
    assert [(item["version"], item["origin"], item["active"]) for item in versions] == [
        (admission_model.version, "trained", False),
        (version, "update", True),
    ]


def test_command_marks_the_active_version(storage_settings):
    version = install_update(storage_settings)
    assert f"* {version}" in run_command("versions", "admission", **storage_settings).stdout


def test_pinned_version_scores_as_it_did(storage_settings, client):
    expected = post_prediction(client, {"gpa": 3}, model="admission")
    install_update(storage_settings)
    with create_client(**storage_settings) as updated:
        pinned = post_prediction(
            updated, {"gpa": 3}, model="admission", version=expected["version"]
        )
    assert pinned == expected


def test_version_of_the_previous_release_can_be_pinned(client):
    tensor = {"name": "pulse", "datatype": "FP64", "shape": [1], "data": [60]}
    path = f"/v2/models/horse-colic/versions/{RELEASED_VERSION}/infer"
    assert client.post(path, json={"inputs": [tensor]}).json()["model_version"] == RELEASED_VERSION


def test_table_is_scored_by_the_pinned_version(client):
    headers = {"content-type": "text/csv"}
    path = f"/predict?version={RELEASED_VERSION}"
    response = client.post(path, content="pulse\n60\n", headers=headers)
    assert response.headers["model-version"] == RELEASED_VERSION


@pytest.mark.parametrize("version", ["000000000000", "../admission", ""])
def test_unknown_version_is_not_found(client, version):
    response = client.post("/predict", json={"features": {"pulse": 60}, "version": version})
    assert get_error_types(response, 404) == ["unknown_version"]


def test_rollback_activates_any_stored_version(storage_settings):
    version = install_update(storage_settings)
    run_command("rollback", "admission", **storage_settings)
    run_command("rollback", "admission", "--to", version, **storage_settings)
    assert get_active_version(storage_settings) == version


def test_second_of_two_simultaneous_activations_is_refused(storage_settings, admission_model):
    with use_settings(**storage_settings):
        first, second = ModelStore(load_settings()), ModelStore(load_settings())
    base = admission_model
    first.activate_version(base, shift_intercept(base, 1), base.version)
    with pytest.raises(ConflictError):
        second.activate_version(base, shift_intercept(base, 2), base.version)


def test_case_is_explained_after_its_model_file_is_replaced(
    storage_settings, admission_model, tmp_path
):
    settings = storage_settings | {"models": tmp_path / "models"}
    save_artifact(admission_model.artifact, settings["models"] / "admission.joblib")
    with create_client(**settings) as client:
        case = client.post("/cases", json={"id": "a", "features": {"gpa": 3}}).json()
        wait_until(lambda: list(settings["state_dir"].glob("updates/*/*/*.joblib")))
    replacement = shift_intercept(admission_model, 1)
    save_artifact(replacement.artifact, settings["models"] / "admission.joblib")
    with create_client(**settings) as client:
        explained = post_prediction(client, case["sent"], "/explain", version=case["version"])
    assert explained["probabilities"] == case["probabilities"]


@pytest.mark.database
class TestReplicas:
    @pytest.fixture
    def replicas(self, postgres, tmp_path):
        shared = {"api_key": API_KEY, "database_url": postgres.create_database()}
        return [shared | {"state_dir": tmp_path / name} for name in ("a", "b")]

    def test_running_replica_follows_an_update_and_a_rollback(self, replicas, admission_model):
        with create_client(**replicas[1]) as client:

            def get_served_version():
                return post_prediction(client, {"gpa": 3}, model="admission")["version"]

            version = install_update(replicas[0])
            wait_until(lambda: get_served_version() == version)
            run_command("rollback", "admission", **replicas[0])
            wait_until(lambda: get_served_version() != version)
            assert get_served_version() == admission_model.version

    def test_released_update_directory_migrates(self, replicas, tmp_path):
        shutil.copytree(copy_state(tmp_path / "released"), replicas[0]["state_dir"])
        versions = [get_active_version(replica, "horse-colic") for replica in replicas]
        assert versions == [RELEASED_UPDATE] * 2

    def test_replica_restarts_from_its_local_copy(self, replicas):
        version = install_update(replicas[0])
        with create_client(
            **replicas[0] | {"database_url": replicas[0]["database_url"] + "x"}
        ) as client:
            assert client.get("/models/admission").json()["version"] == version

    def test_replica_without_a_copy_or_a_database_is_not_ready(self, replicas):
        with create_client(
            **replicas[0] | {"database_url": replicas[0]["database_url"] + "x"}
        ) as client:
            assert client.get("/health").status_code == 503
            response = client.post("/predict", json={"features": {"pulse": 60}})
        assert get_error_types(response, 503) == ["no_model"]

    def test_replica_needs_no_writable_state_directory(self, replicas, tmp_path):
        version = install_update(replicas[0])
        (tmp_path / "file").touch()
        assert get_active_version(replicas[1] | {"state_dir": tmp_path / "file"}) == version

    @pytest.mark.parametrize("dry_run", [False, True])
    def test_update_without_the_database_is_refused(self, replicas, dry_run):
        install_update(replicas[0])
        with use_settings(state_dir=replicas[0]["state_dir"]), pytest.raises(ConfigurationError):
            logitserve.update_model("admission", dry_run=dry_run)
        assert not (replicas[0]["state_dir"] / "cases.sqlite").exists()
