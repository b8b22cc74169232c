import numpy as np
import pytest
from sklearn import metrics

from logitserve.evaluation.live import compute_live_metrics
from logitserve.evaluation.thresholds import compute_threshold_metrics


def test_metrics_equal_those_of_scikit_learn():
    generator = np.random.default_rng(0)
    probabilities = generator.integers(0, 21, 500) / 20  # some equal a threshold
    outcomes = (generator.random(500) < probabilities).astype(float)
    for row in compute_threshold_metrics(np.tile(probabilities, (2, 1)), outcomes):
        labels = probabilities > row.threshold
        precisions, recalls, *_ = metrics.precision_recall_fscore_support(
            outcomes, labels, average=None
        )
        assert [row.specificity, row.sensitivity] == pytest.approx(recalls)
        assert [row.negative_predictive_value, row.positive_predictive_value] == pytest.approx(
            precisions
        )


def test_net_benefit_weights_false_positives_by_threshold_odds():
    row = compute_threshold_metrics(np.array([[0.9, 0.3, 0.1, 0.1]]), np.array([1, 0, 0, 0]))[3]
    assert (row.threshold, row.net_benefit, row.net_benefit_all) == (0.2, 0.75 / 4, 0.25 / 4)


def test_live_metrics_use_threshold_of_each_version():
    cases = np.array([0.3]), np.array([1.0])
    result = compute_live_metrics({"a": cases, "b": cases}, {"a": 0.2, "b": 0.5})
    assert (result["threshold"], result["sensitivity"]) == (None, 0.5)
