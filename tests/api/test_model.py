import pickle

import numpy as np
import pandas as pd
import pytest

import logitserve
from tests.support import MODELS_DIRECTORY, create_client

ADMISSION_PATH = MODELS_DIRECTORY / "admission.joblib"


@pytest.fixture
def update():
    """An update with cases whose admission rate is far above that of the training data."""
    frame = pd.read_csv(MODELS_DIRECTORY / "data" / "admission.csv")
    frame.iloc[np.arange(len(frame)) % 3 > 0, 3] = "admitted"
    return logitserve.update_model("admission", frame)


def test_unknown_name_is_not_found():
    with pytest.raises(logitserve.NotFoundError):
        logitserve.load_model("absent")


def test_absent_file_is_not_found(tmp_path):
    with pytest.raises(FileNotFoundError):
        logitserve.load_model(tmp_path / "absent.joblib")


def test_name_loads_the_version_that_is_served(update, tmp_path):
    with create_client(state_dir=tmp_path / "state") as client:
        served_version = client.get("/models/admission").json()["version"]
    assert logitserve.load_model("admission").version == served_version == update.model.version
    assert served_version != update.previous_version


@pytest.mark.parametrize("path", [ADMISSION_PATH, str(ADMISSION_PATH)], ids=["Path", "str"])
def test_path_loads_the_file_despite_an_update(update, path):
    assert logitserve.load_model(path).version == update.previous_version


def test_rollback_restores_the_previous_version(update):
    assert logitserve.roll_back_model("admission").version == update.previous_version
    assert logitserve.load_model("admission").version == update.previous_version


def test_update_cannot_be_the_base_of_another(update):
    with pytest.raises(logitserve.InputValidationError) as caught:
        logitserve.update_model(update.path, MODELS_DIRECTORY / "data" / "admission.csv")
    assert caught.value.errors[0].code == "already_updated"


def test_repr_identifies_the_model():
    model = logitserve.load_model("admission")
    assert repr(model).startswith(f"Model(name='admission', version='{model.version}'")


def test_summary_renders_as_text_and_html():
    summary = logitserve.load_model("admission").summary()
    assert "rank: 3" in repr(summary)
    assert "<td>rank: 3 vs 1</td>" in summary._repr_html_()


def test_model_can_be_pickled_for_another_process():
    model, records = logitserve.load_model("admission"), [[600, 3.5, 3]]
    copy = pickle.loads(pickle.dumps(model))
    assert (repr(copy), copy.explain(records)) == (repr(model), model.explain(records))


def test_trained_model_keeps_its_version_when_pickled():
    records = [{"plan": "ab"[index % 2], "churned": index % 3 == 0} for index in range(60)]
    model = logitserve.train_model(records, target="churned")
    assert pickle.loads(pickle.dumps(model)).version == model.version
