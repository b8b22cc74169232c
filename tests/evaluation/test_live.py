import numpy as np
import pytest

from logitserve.evaluation.live import compute_live_metrics


def test_no_cases_give_no_metrics():
    metrics = compute_live_metrics({})
    assert (metrics["n"], metrics["error_rate"], metrics["versions"]) == (0, None, {})


def test_cases_without_an_outcome_are_only_counted():
    metrics = compute_live_metrics({"a": (np.array([0.9, 0.9]), np.array([1, np.nan]))})
    assert (metrics["cases"], metrics["awaiting_outcome"], metrics["n"]) == (2, 1, 1)


def test_versions_are_reported_separately_and_pooled():
    probabilities = np.array([0.0, 1.0])
    metrics = compute_live_metrics(
        {"a": (probabilities, probabilities), "b": (probabilities, 1 - probabilities)}
    )
    assert [item["error_rate"] for item in (metrics, *metrics["versions"].values())] == [0.5, 0, 1]


@pytest.mark.parametrize(("case_count", "expected"), [(29, True), (30, False)])
def test_15_outcomes_of_each_class_are_enough(case_count, expected):
    cases = np.full(case_count, 0.6), np.arange(case_count) % 2.0
    assert compute_live_metrics({"a": cases})["too_few"] is expected
