import math
import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from logitserve.model.serialization import load_model_file, save_artifact
from logitserve.model.summary import compute_coefficients
from logitserve.model.terms import build_design_matrix
from logitserve.training.config import TrainingConfig
from logitserve.training.encodings import RawEncoding
from logitserve.training.textbook_solvers import TEXTBOOK_SOLVERS
from logitserve.training.train import train_model
from tests.support import ROOT_DIRECTORY, read_positional_colic_rows
from tests.training.datasets import create_dataset, create_spec, read_shipped_dataset


@pytest.fixture(scope="module")
def raw_colic(colic_model):
    spec = RawEncoding().adapt_spec(colic_model.spec)
    return spec, read_shipped_dataset("horse-colic", spec)


def generate_points():
    generator = np.random.default_rng(0)
    rows = np.column_stack([np.ones(100), generator.normal(size=(100, 2))])
    return rows, (rows @ [0.5, 1, -2] + generator.logistic(size=100) > 0).astype(float)


def run_solver(name, rows, outcomes, step, passes, seed=0, start=None):
    return TEXTBOOK_SOLVERS[name](step, passes, seed).run_gradient_ascent(rows, outcomes, start)


def test_batch_gradient_ascent_reaches_the_maximum_likelihood():
    rows, outcomes = generate_points()
    oracle = LogisticRegression(alpha=1e-12, fit_intercept=False, tol=1e-10).fit(rows, outcomes)
    weights = run_solver("gradient", rows, outcomes, 0.02, 2000)
    assert weights == pytest.approx(oracle.coef_[0], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "steps"),
    [("gradient", [0.01] * 3), ("sgd", [0.01] * 3), ("annealed-sgd", [4.01, 2.01, 4 / 3 + 0.01])],
)
def test_each_step_follows_the_update_rule(name, steps):
    expected = 1
    for step in steps:
        expected -= step * 2 / (1 + math.exp(-2 * expected))
    assert run_solver(name, np.array([[2.0]]), np.zeros(1), 0.01, 3) == pytest.approx([expected])


def test_an_annealed_pass_takes_each_record_once_with_a_decaying_step():
    weights = run_solver("annealed-sgd", np.eye(5), np.zeros(5), 0.01, 1)
    steps = np.sort(1 - weights)[::-1] * (1 + math.exp(-1))
    assert steps == pytest.approx(4 / np.arange(1, 6) + 0.01)


def test_sgd_resumes_from_earlier_weights():
    rows, outcomes = generate_points()
    start = run_solver("sgd", rows[:40], outcomes[:40], 0.01, 1)
    resumed = run_solver("sgd", rows[40:], outcomes[40:], 0.01, 1, start=start)
    assert resumed.tolist() == run_solver("sgd", rows, outcomes, 0.01, 1).tolist()


def test_the_seed_determines_the_order():
    first, repeated, other = (
        run_solver("annealed-sgd", *generate_points(), 0.01, 2, seed).tolist() for seed in (1, 1, 2)
    )
    assert first == repeated != other


@pytest.mark.parametrize("name", TEXTBOOK_SOLVERS)
def test_large_values_do_not_overflow(name):
    rows, outcomes = generate_points()
    with np.errstate(over="raise", invalid="raise"):
        assert np.isfinite(run_solver(name, rows * 1e30, outcomes, 0.01, 5)).all()


def test_raw_encoding_removes_the_declared_terms_that_it_does_not_fit():
    features = {"name": "a", "missing_indicator": True}, {"name": "b"}
    spec = RawEncoding().adapt_spec(create_spec(*features, terms={"interactions": [("a", "b")]}))
    assert (spec.terms.interactions, spec.fields[0].missing_indicator) == ((), False)


def test_raw_encoding_gives_the_textbooks_rows(raw_colic):
    spec, dataset = raw_colic
    terms = RawEncoding().select_terms(spec, dataset.values, is_penalized=False)
    assert build_design_matrix(terms, dataset.values).tolist() == read_positional_colic_rows()


@pytest.mark.parametrize("name", TEXTBOOK_SOLVERS)
def test_a_saved_model_scores_by_its_weights_without_intervals(raw_colic, name, tmp_path):
    spec, dataset = raw_colic
    subset = create_dataset(dataset.values[:60], dataset.outcomes[:60])
    artifact = train_model(spec, subset, TrainingConfig(name, "raw", passes=2, intercept=False))
    save_artifact(artifact, tmp_path / "textbook.joblib")
    model = load_model_file(tmp_path / "textbook.joblib")
    assert model.parameters.weight_covariance is None
    assert all(item.odds_ratio_interval is None for item in compute_coefficients(model))
    expected = np.array(read_positional_colic_rows()) @ artifact.parameters.weights
    assert model.decision_function(dataset.values) == pytest.approx(expected)


@pytest.mark.process
def test_reproduce_prints_the_results_and_draws_the_pictures(tmp_path):
    rows, outcomes = generate_points()
    np.savetxt(tmp_path / "points.txt", np.column_stack([rows[:, 1:], outcomes]), "%f", "\t")
    options = ["--passes", "1", "--out", tmp_path, "--points", tmp_path / "points.txt"]
    command = [sys.executable, ROOT_DIRECTORY / "scripts" / "reproduce.py", *options]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert f"w = ({run_solver('gradient', rows, outcomes, 0.001, 500)[0]:.5f}, " in output
    assert "| 67.25% | 68.25% |" in output
    assert "(0.92882, -0.34360, 0.88507)" in output
    documentation = (ROOT_DIRECTORY / "docs" / "textbook.md").read_text()
    expected_pictures = set(re.findall(r"pictures/(\S+\.png)", documentation))
    assert {path.name for path in tmp_path.glob("*.png")} == expected_pictures
