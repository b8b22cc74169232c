import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from logitserve.evaluation.metrics import compute_metrics


@pytest.fixture(params=range(5))
def predictions(request):
    generator = np.random.default_rng(request.param)
    log_odds = generator.normal(size=200).round(1)  # rounded, so that there are ties
    return log_odds, (generator.logistic(size=200) < 2 * log_odds).astype(float)


def test_metrics_match_scikit_learn(predictions):
    log_odds, y = predictions
    evaluation, p = compute_metrics(log_odds, y, ""), expit(log_odds)
    assert evaluation.auc == pytest.approx(metrics.roc_auc_score(y, p))
    assert evaluation.brier == pytest.approx(metrics.brier_score_loss(y, p))
    assert evaluation.log_loss == pytest.approx(metrics.log_loss(y, p))
    assert evaluation.sensitivity == pytest.approx(metrics.recall_score(y, p > 0.5))
    assert evaluation.specificity == pytest.approx(metrics.recall_score(1 - y, p <= 0.5))


def test_the_error_rate_interval_matches_statsmodels(predictions):
    log_odds, outcomes = predictions
    expected = proportion_confint(((log_odds > 0) != outcomes).sum(), 200, method="wilson")
    assert compute_metrics(*predictions, "").intervals["error_rate"] == pytest.approx(expected)


def test_the_calibration_slope_matches_statsmodels(predictions):
    log_odds, outcomes = predictions
    evaluation = compute_metrics(log_odds, outcomes, "")
    oracle = sm.Logit(outcomes, sm.add_constant(log_odds)).fit(disp=0)
    assert evaluation.calibration_slope == pytest.approx(oracle.params[1])
    assert evaluation.intervals["calibration_slope"] == pytest.approx(
        oracle.conf_int()[1], rel=1e-5
    )


def test_repeats_do_not_narrow_the_intervals(predictions):
    log_odds, outcomes = predictions
    repeated = compute_metrics(np.tile(log_odds, (3, 1)), outcomes, "")
    for name, interval in compute_metrics(log_odds, outcomes, "").intervals.items():
        assert repeated.intervals[name] == pytest.approx(interval)


def test_undefined_metrics_are_none():
    evaluation = compute_metrics(np.array([1.0, 2, -1]), np.ones(3), "")
    assert evaluation.auc is evaluation.specificity is evaluation.calibration_slope is None
    assert evaluation.error_rate == pytest.approx(1 / 3)
