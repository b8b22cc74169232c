import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import logit

import logitserve
from logitserve.model.terms import build_design_matrix
from tests.support import MODELS_DIRECTORY

DATA_PATH = MODELS_DIRECTORY / "data" / "admission.csv"


def train_admission(**options):
    return logitserve.train_model(DATA_PATH, spec=MODELS_DIRECTORY / "admission.toml", **options)


def test_unpenalized_summary_equals_statsmodels():
    frame = pd.read_csv(DATA_PATH)
    model = train_admission(penalty=0)
    frame["y"] = (frame["outcome"] == model.classes_[1]).astype(int)
    expected = logit("y ~ gre + gpa + C(rank)", frame).fit(disp=0)
    order = [0, 4, 5, 1, 2, 3]
    summary = model.summary()
    intervals = [item.odds_ratio_interval for item in summary.listed_coefficients]
    np.testing.assert_allclose(intervals, np.exp(expected.conf_int().iloc[order]), rtol=1e-5)
    np.testing.assert_allclose(
        list(summary.p_values.values()), expected.pvalues.iloc[order], rtol=1e-4
    )


def test_penalized_summary_has_no_p_values():
    assert not logitserve.load_model(MODELS_DIRECTORY / "admission.joblib").summary().p_values


def test_penalized_level_is_contrast_with_reference_level():
    frame = pd.DataFrame({"plan": list("abc") * 40, "y": [0, 1, 1, 0, 0, 1, 1, 0, 1, 0, 1, 0] * 10})
    model = logitserve.train_model(frame, target="y", penalty=1)
    parameters = model.logistic_model.parameters
    design = build_design_matrix(parameters.terms, np.array([[0.0], [2.0]]))
    contrast = design[1] - design[0]
    item = model.summary().listed_coefficients[-1]
    assert item.name == "plan: c vs a"
    assert item.estimate == pytest.approx(contrast @ parameters.weights)
    assert item.standard_error**2 == pytest.approx(
        contrast @ parameters.weight_covariance[1:, 1:] @ contrast
    )
