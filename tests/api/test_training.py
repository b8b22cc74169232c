import numpy as np
import pandas as pd
import polars as pl
import pytest

import logitserve
from tests.support import MODELS_DIRECTORY, create_client


def create_columns(labels=(False, True)):
    random = np.random.default_rng(0)
    tenure, plan = random.normal(30, 10, 200).round(1), random.choice(["basic", "plus"], 200)
    is_churned = random.logistic(size=200) > (tenure - 30) / 3 + (plan == "plus")
    return {
        "tenure": [None, *tenure[1:].tolist()],
        "plan": plan.tolist(),
        "churned": [labels[index] for index in is_churned.tolist()],
    }


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def create_frame(request):
    return request.param


def test_saved_model_gives_the_same_results_over_http(create_frame, tmp_path):
    frame = create_frame(create_columns())
    model = logitserve.train_model(frame, target="churned")
    model.save(tmp_path / "churn.joblib")
    records = pl.DataFrame(create_columns()).drop("churned").to_dicts()
    with create_client(models=tmp_path) as client:
        response = client.post("/explain", json={"instances": records})
    results = response.json()["predictions"]
    probabilities = [list(result["probabilities"].values()) for result in results]
    assert (model.explain(frame), model.predict_proba(frame).tolist()) == (results, probabilities)
    assert response.json()["version"] == model.version


def test_frame_and_its_csv_file_give_the_same_model(create_frame, tmp_path):
    pd.DataFrame(create_columns()).to_csv(tmp_path / "data.csv", index=False)
    expected = logitserve.train_model(tmp_path / "data.csv", target="churned")
    model = logitserve.train_model(create_frame(create_columns()), target="churned")
    assert model.version == expected.version


@pytest.mark.parametrize(
    "labels", [(False, True), (0, 1), (-1, 1), (0.5, 1.5), ("no", "yes"), ("1", "b")], ids=str
)
def test_labels_equal_the_target_column_after_loading(create_frame, labels, tmp_path):
    frame = create_frame(create_columns(labels))
    logitserve.train_model(frame, target="churned").save(tmp_path / "churn.joblib")
    model = logitserve.load_model(tmp_path / "churn.joblib")
    assert repr(model.classes_.tolist()) == repr(list(labels))
    assert (model.predict(frame) == frame["churned"].to_numpy()).mean() > 0.75


@pytest.mark.parametrize("labels", [(False, True), (0, 1)], ids=str)
def test_positive_class_is_last(labels):
    frame = pd.DataFrame(create_columns(labels))
    model = logitserve.train_model(frame, target="churned", positive=labels[0])
    assert model.classes_.tolist() == [labels[1], labels[0]]


def test_array_trains_with_the_position_of_its_target():
    array = pd.DataFrame(create_columns((0, 1))).drop(columns="plan").to_numpy()
    model = logitserve.train_model(array, target=2)
    assert (model.predict(array[1:, :1]) == array[1:, 1]).mean() > 0.75


def test_frame_trains_with_a_spec_file():
    frame = pd.read_csv(MODELS_DIRECTORY / "data" / "admission.csv")
    model = logitserve.train_model(frame, spec=str(MODELS_DIRECTORY / "admission.toml"))
    expected = logitserve.load_model("admission").predict_proba(frame)
    assert model.predict_proba(frame) == pytest.approx(expected, abs=1e-7)


def test_notes_name_an_excluded_column():
    frame = pd.DataFrame(create_columns()).assign(customer_id=range(200))
    model = logitserve.train_model(frame, target="churned")
    assert model.feature_names == ["tenure", "plan"]
    assert "customer_id" in model.notes[0]


def test_target_leakage_is_a_warning_at_the_callers_line():
    frame = pd.DataFrame(create_columns()).assign(refund=lambda frame: frame["churned"] * 9)
    with pytest.warns(logitserve.TrainingWarning, match="refund") as caught:
        logitserve.train_model(frame, target="churned")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"target": "churned", "spec": "churn.toml"},
        {"spec": "churn.toml", "positive": True},
        {"target": "churned", "solver": "lbfgs"},
    ],
)
def test_invalid_arguments_are_rejected(arguments):
    with pytest.raises(logitserve.InputValidationError) as caught:
        logitserve.train_model(pd.DataFrame(create_columns()), **arguments)
    assert caught.value.errors[0].code == "training_option"
