import numpy as np
import pytest

import logitserve
from logitserve.evaluation.shapes import compute_shapes
from logitserve.training.config import TrainingConfig
from tests.evaluation.test_report import render_block
from tests.training.datasets import create_spec, fit_model


@pytest.fixture(scope="module")
def block():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(400, 2))
    outcomes = (values[:, 0] ** 2 + values.prod(axis=1) > generator.logistic(size=400)) * 1.0
    values[:40, 0] = np.nan
    return values, outcomes


@pytest.fixture(scope="module")
def shaped_model(block):
    spec = create_spec(
        {"name": "<i>x", "knots": [-1, 0, 1], "reference": 0, "missing_indicator": True},
        {"name": "z", "normal": [0, 1]},
        terms={"interactions": [["<i>x", "z"]]},
    )
    return fit_model(spec, *block, TrainingConfig())


def test_a_curve_and_its_interval_are_zero_at_the_reference(shaped_model):
    shape = compute_shapes(shaped_model)[0][0]
    assert shape.curve[:, shape.x == 0].ravel() == pytest.approx([0, 0, 0])


def test_a_missing_indicator_is_a_point(shaped_model):
    assert [shape.labels for shape in compute_shapes(shaped_model)[0]] == [["missing"], []]


def test_shapes_and_the_interaction_add_up_to_the_score(shaped_model):
    (first, second), [pair] = compute_shapes(shaped_model)
    values = np.array([[x, y] for x in pair.x for y in pair.y])
    total = pair.log_odds.ravel() + np.interp(values[:, 0], first.x, first.curve[0])
    total += np.interp(values[:, 1], second.x, second.curve[0])
    assert np.ptp(shaped_model.decision_function(values) - total) < 1e-9


def test_the_report_names_splines_and_pairs_as_text(shaped_model, block):
    html = render_block(shaped_model, block)
    assert "no single odds ratio: &lt;i&gt;x." in html
    assert "own effects: &lt;i&gt;x × z." in html
    assert "<i>" not in html


def test_a_curve_matches_the_scored_log_odds(admission_model):
    shape = compute_shapes(admission_model)[0][0]
    values = np.column_stack([shape.x, np.full((len(shape.x), 2), [3, 1])])
    log_odds = admission_model.decision_function(values)
    assert np.diff(shape.curve[0]) == pytest.approx(np.diff(log_odds))


def test_a_category_has_a_point_and_an_interval_for_each_level(admission_model):
    estimates, low, high = compute_shapes(admission_model)[0][2].points
    assert len(estimates) == 4
    assert np.all((low < estimates) & (estimates < high))


def test_the_training_report_shows_cross_validated_metrics(tmp_path):
    generator = np.random.default_rng(0)
    records = [{"x": x, "y": int(x > noise)} for x, noise in generator.normal(size=(80, 2))]
    model = logitserve.train_model(records, target="y", report=tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert f"<b>{model.evaluations['cross_validation']['auc']:.3f}</b>" in html
    assert "<h2>Shapes</h2>" in html
