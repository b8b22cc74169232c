"""A stored update of the released colic model, after an upgrade to the shipped one."""

import pytest

from tests.released.recordings import VERSIONS, copy_state
from tests.support import create_client, run_command

OLD_UPDATE = VERSIONS["state"]["horse-colic"]


@pytest.fixture
def state_directory(tmp_path):
    return copy_state(tmp_path)


def get_metadata(state_directory):
    with create_client(state_dir=state_directory) as client:
        return client.get("/models/horse-colic").json()


def test_the_update_stays_in_service_with_a_notice(state_directory, colic_model, caplog):
    metadata = get_metadata(state_directory)
    assert metadata["version"] == OLD_UPDATE
    assert colic_model.version in metadata["limits"][0]
    assert metadata["limits"][0] in caplog.messages


def test_update_rebuilds_it_on_the_new_model(state_directory, colic_model):
    assert run_command("update", "horse-colic", state_dir=state_directory).exit_code == 0
    update = get_metadata(state_directory)["training"]["update"]
    assert update["base_version"] == colic_model.version


def test_an_update_without_cases_keeps_it(state_directory):
    (state_directory / "cases.sqlite").unlink()
    run_command("update", "horse-colic", state_dir=state_directory)
    assert get_metadata(state_directory)["version"] == OLD_UPDATE


def test_rollback_activates_the_new_model(state_directory, colic_model):
    assert run_command("rollback", "horse-colic", state_dir=state_directory).exit_code == 0
    assert get_metadata(state_directory)["version"] == colic_model.version
