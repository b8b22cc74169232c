import re
from dataclasses import replace

import numpy as np
import pytest

from logitserve.evaluation.assessment import assess_model
from logitserve.evaluation.report import render_report
from logitserve.exceptions import InputValidationError
from logitserve.model.artifact import ModelArtifact
from logitserve.model.logistic import LogisticModel
from logitserve.training.config import TrainingConfig
from tests.training.datasets import create_spec, fit_model


def generate_applicants(count):
    generator = np.random.default_rng(0)
    gre, gpa = generator.uniform(300, 800, count), generator.uniform(2.3, 4, count)
    values = np.column_stack([gre, gpa, generator.integers(4, size=count)])
    return values, (generator.random(count) < gre / 1000).astype(float)


def render_block(model, block, data_name="new.csv"):
    return render_report(assess_model(model, [block]), data_name)


def test_an_assessment_skips_and_counts_records_without_an_outcome(admission_model):
    values, outcomes = generate_applicants(200)
    outcomes[:3] = np.nan
    assessment = assess_model(admission_model, [(values, outcomes)] * 2)
    assert (assessment.to_dict()["n"], assessment.to_dict()["rows_without_outcome"]) == (394, 6)
    assert "6 more had no outcome" in render_report(assessment, "new.csv")


def test_an_assessment_needs_an_outcome(admission_model):
    with pytest.raises(InputValidationError):
        assess_model(admission_model, [])


def test_the_report_shows_metrics_and_limits(admission_model):
    assessment = assess_model(admission_model, [generate_applicants(200)])
    html = render_report(assessment, "new.csv")
    low, high = assessment.evaluation.intervals["auc"]
    assert f"<b>{assessment.evaluation.auc:.3f}</b>95% interval: {low:.3f} to {high:.3f}" in html
    assert admission_model.spec.about.limits[0] in html


def test_the_report_is_self_contained(admission_model):
    html = render_block(admission_model, generate_applicants(200))
    assert not re.search(r"<script|src=|href=|url\(|@import|https?:", html)


@pytest.mark.parametrize(("count", "tolerance"), [(200, 1e-3), (1_000_000, 2e-3)])
def test_the_roc_curve_is_small_and_encloses_the_auc(admission_model, count, tolerance):
    assessment = assess_model(admission_model, [generate_applicants(count)])
    html = render_report(assessment, "new.csv")
    points = re.search(r'points="([^"]+)"', html)[1].split()
    x, y = np.array([point.split(",") for point in points], float)[::-1].T / 300
    assert np.trapezoid(1 - y, x) == pytest.approx(assessment.evaluation.auc, abs=tolerance)
    assert len(html) < 30_000


def test_one_record_leaves_metrics_undefined(admission_model):
    html = render_block(admission_model, generate_applicants(1))
    assert "needs rows of both classes" in html
    assert html.count("Undefined on these rows") == 4
    assert not re.search(r"\b(nan|None)\b", html)


def test_a_textbook_model_has_no_intervals(admission_model):
    config, block = TrainingConfig("gradient", "raw"), generate_applicants(200)
    html = render_block(fit_model(config.adapt_spec(admission_model.spec), *block, config), block)
    assert "gradient solver reaches no optimum, so there are no intervals" in html
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_a_model_without_training_info_has_a_report(admission_model):
    parameters = replace(admission_model.parameters, weight_covariance=None)
    model = LogisticModel(ModelArtifact(admission_model.spec, parameters))
    assert "no intervals" in render_block(model, generate_applicants(200))


def test_user_text_is_escaped():
    levels = [{"name": f"<i>{name}"} for name in "abcd"]
    spec = create_spec(
        {"name": "<i>x", "unit": "<i>"},
        {"name": "<i>y"},
        {"name": "z", "levels": levels},
        about={"title": "<i>", "meaning": "<i>", "credit": "<i>", "limits": ["<i>"]},
        outcome={"name": "outcome", "classes": levels[:2]},
    )
    block = generate_applicants(200)
    html = render_block(fit_model(spec, *block, TrainingConfig(), "<i>"), block, "<i>.csv")
    assert "<i>" not in html
    assert "z: &lt;i&gt;b" in html


def test_a_wide_model_lists_every_feature():
    spec = create_spec(*({"name": f"x{index}"} for index in range(500)))
    block = np.random.default_rng(0).normal(size=(60, 500)), np.arange(60.0) % 2
    html = render_block(fit_model(spec, *block, TrainingConfig(penalty=1)), block)
    assert len(re.findall(r"<td>x\d+</td>", html)) == 500
    assert len(html) < 350_000
