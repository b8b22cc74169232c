import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import anes96

from logitserve.model.serialization import load_model_file
from tests.support import create_client, post_prediction, run_command


def create_customers():
    random = np.random.default_rng(0)
    width, visits = random.normal(size=200).round(2), random.integers(0, 4, 200)
    return pd.DataFrame(
        {
            "_id": [f"{number:03}" for number in range(200)],
            "MRN": [f"{number * 37:06}" for number in range(200)],
            "name": [f"Zoë {number}" for number in range(200)],
            "petal width (cm)": np.where(np.arange(200) % 10, width, np.nan),
            "model_config": random.choice(["A+", "A-", "a-", "<img src=x>", "NA"], 200),
            "visits": visits,
            "class": np.where(random.logistic(size=200) < 2 * width + visits - 1, "ü", "é"),
        }
    )


def run_train(frame, directory, *options):
    frame.to_csv(directory / "data.csv", index=False)
    return run_command(
        "train", directory / "data.csv", "--out", directory / "mine.joblib", *options
    )


def load_trained_model(directory):
    return load_model_file(directory / "mine.joblib")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The output directory and the result of training on rows of which 5 have no outcome."""
    directory, customers = tmp_path_factory.mktemp("trained"), create_customers()
    customers.loc[:4, "class"] = None
    return directory, run_train(customers, directory, "--target", "class")


@pytest.fixture(scope="module")
def trained_client(trained):
    with create_client(models=trained[0]) as client:
        yield client


@pytest.fixture(scope="module")
def degenerate(tmp_path_factory):
    """The same, with a constant, a duplicate, a huge and a leaking column."""
    directory, customers = tmp_path_factory.mktemp("degenerate"), create_customers()
    customers["class"] = customers["class"] == "ü"
    customers = customers.assign(
        bill=customers["class"] * 9, same=1, twin=customers.visits, huge=customers.visits * 1e60
    )
    return directory, run_train(customers, directory, "--target", "class")


@pytest.mark.parametrize(
    "expected",
    [
        "_id +identifier +0 +left out",
        "MRN +identifier +0 +left out",
        "name .* left out",
        r"petal width \(cm\) +number +20",
        "Dropped 5 rows",
    ],
)
def test_inference_is_reported_on_stderr(trained, expected):
    assert re.search(expected, trained[1].stderr)


def test_coefficients_and_metrics_are_printed(trained):
    assert {"intercept", "visits", "cross_validation:", "auc"} <= set(trained[1].stdout.split())


def test_trained_model_is_served(trained_client):
    record = {"petal width (cm)": 0, "model_config": "A-", "visits": 0}
    body = post_prediction(trained_client, record)
    assert (list(body["probabilities"]), body["imputed"]) == (["é", "ü"], [])
    incomplete = post_prediction(trained_client, {"model_config": "A-"})
    assert body["probabilities"] != incomplete["probabilities"]


def test_served_model_imputes_an_unknown_level(trained_client):
    body = post_prediction(trained_client, {"model_config": "A", "visits": 1})
    assert "model_config" in body["imputed"]


def test_served_model_scores_its_training_file(trained, trained_client):
    data = (trained[0] / "data.csv").read_bytes()
    assert "probability_ü" in trained_client.post("/predict", content=data).text


def test_served_model_evaluates_its_training_file(trained, trained_client):
    data = (trained[0] / "data.csv").read_bytes()
    assert trained_client.post("/models/mine/evaluate", content=data).json()["auc"] > 0.8


def test_openapi_document_lists_the_features(trained_client):
    assert "petal width (cm)" in trained_client.get("/openapi.json").text


def test_written_spec_gives_the_same_model(tmp_path):
    run_train(create_customers(), tmp_path, "--target", "class")
    version = load_trained_model(tmp_path).version
    (tmp_path / "mine.joblib").unlink()
    run_train(create_customers(), tmp_path, "--spec", tmp_path / "mine.toml")
    assert load_trained_model(tmp_path).version == version


def test_existing_spec_is_not_overwritten(tmp_path):
    (tmp_path / "mine.toml").write_text("# edited")
    run_train(create_customers(), tmp_path, "--target", "class", "--positive", "é")
    assert (tmp_path / "mine.toml").read_text() == "# edited"
    written = tomllib.loads((tmp_path / "mine.2.toml").read_text())
    assert written["outcome"]["classes"][1] == {"name": "é"}


@pytest.mark.parametrize(("options", "exit_code"), [([], 1), (["--force"], 0)])
def test_model_of_another_outcome_is_replaced_only_with_force(tmp_path, options, exit_code):
    run_train(create_customers(), tmp_path, "--target", "class")
    renamed = create_customers().rename(columns={"class": "churn"})
    assert run_train(renamed, tmp_path, "--target", "churn", *options).exit_code == exit_code
    assert load_trained_model(tmp_path).spec.outcome.name == ("class" if exit_code else "churn")


@pytest.mark.parametrize(("options", "is_written"), [([], False), (["--force"], True)])
def test_report_is_written_only_with_the_model(tmp_path, options, is_written):
    run_train(create_customers(), tmp_path, "--target", "class", "--linear")
    renamed, report = create_customers().rename(columns={"class": "churn"}), tmp_path / "fit.html"
    report.write_text("earlier")
    run_train(renamed, tmp_path, "--target", "churn", "--linear", "--report", report, *options)
    assert ("<svg" in report.read_text()) == is_written == (report.read_text() != "earlier")


def test_field_that_the_data_lacks_is_named(trained, tmp_path):
    customers = create_customers().drop(columns="visits")
    result = run_train(customers, tmp_path, "--spec", trained[0] / "mine.toml")
    assert re.search("no effect: visits", result.stderr)


@pytest.mark.parametrize(("column", "exit_code"), [("MRN", 0), ("ward", 1)])
def test_grouping_column_of_a_declared_spec_must_exist(trained, tmp_path, column, exit_code):
    options = "--spec", trained[0] / "mine.toml", "--group-by", column
    assert run_train(create_customers(), tmp_path, *options).exit_code == exit_code


def test_degenerate_columns_do_not_prevent_a_fit(degenerate):
    directory, result = degenerate
    assert result.exit_code == 0, result.stderr
    assert load_trained_model(directory).class_names == ["False", "True"]


def test_constant_column_is_excluded(degenerate):
    assert "same" not in load_trained_model(degenerate[0]).feature_names
    assert re.search("same +constant +0 +left out", degenerate[1].stderr)


def test_target_leakage_is_reported(degenerate):
    lines = degenerate[1].stderr.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("Warning:")] == ["bill"]


@pytest.mark.parametrize(
    ("changes", "options", "subject"),
    [
        ({"class": "é"}, [], "two classes"),
        ({"bill": lambda frame: (frame["class"] == "ü") * 9}, ["--penalty", 0], "bill"),
        ({"twin": lambda frame: frame.visits}, ["--penalty", 0], "twin|visits"),
        ({}, ["--group-by", "visit"], "did you mean visits"),
        ({}, ["--target", "clas"], "did you mean class"),
    ],
)
def test_error_names_what_cannot_be_fitted(tmp_path, changes, options, subject):
    customers = create_customers().assign(**changes)
    result = run_train(customers, tmp_path, "--target", "class", *options)
    assert result.exit_code == 1
    assert re.search(subject, result.stderr.partition("Error:")[2]), result.stderr
    assert not (tmp_path / "mine.joblib").exists()


@pytest.mark.parametrize(
    "options",
    [[], ["--target", "class", "--spec", __file__], ["--target", "class", "--out", "model.pkl"]],
    ids=["neither", "both", "suffix"],
)
def test_invalid_options_are_a_usage_error(tmp_path, options):
    assert run_train(create_customers(), tmp_path, *options).exit_code == 2


def test_auc_on_a_public_table_matches_scikit_learn(tmp_path):
    frame = anes96.load_pandas().data
    run_train(frame, tmp_path, "--target", "vote")
    auc = load_trained_model(tmp_path).artifact.evaluations["cross_validation"].auc
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    X, y = frame.drop(columns="vote"), frame.vote
    assert auc > cross_val_score(pipeline, X, y, cv=10, scoring="roc_auc").mean() - 0.01
