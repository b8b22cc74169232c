"""The metrics of predictions against outcomes. docs/method.md defines each."""

from typing import Any

import numpy as np

from logitserve.evaluation.calibration import (
    assess_calibration,
    compute_calibration_bins,
    estimate_calibration_in_the_large,
    estimate_calibration_slope,
)
from logitserve.evaluation.intervals import (
    average_count,
    average_estimates,
    estimate_mean_loss,
    estimate_proportion,
)
from logitserve.evaluation.roc import estimate_auc
from logitserve.evaluation.thresholds import compute_threshold_metrics
from logitserve.features.matrix import BoolArray, FloatArray, IndexArray
from logitserve.features.spec import DEFAULT_THRESHOLD, MAX_MAGNITUDE
from logitserve.model.artifact import ConfusionMatrix, Evaluation
from logitserve.model.logistic import sigmoid


def compute_metrics(
    log_odds: FloatArray,
    outcomes: FloatArray,
    method: str,
    groups: IndexArray | None = None,
    threshold: float | FloatArray = DEFAULT_THRESHOLD,
) -> Evaluation:
    """Evaluate predictions, with class 1 as the positive class.

    Metrics are means over the repeats. Intervals are as wide as one repeat's, because a repeat
    adds no records.

    Args:
        log_odds: Shape (records,), or (repeats, records) for repeated cross-validation.
        outcomes: Shape (records,), with 0 or 1. It must not be empty.
        method: A description of how the predictions were obtained.
        groups: Shape (records,), with each record's subject. Intervals then count subjects.
        threshold: A probability above this predicts class 1. An array has shape (records,).
    """
    repeats = np.clip(np.atleast_2d(log_odds), -MAX_MAGNITUDE, MAX_MAGNITUDE)
    record_count = len(outcomes)
    probabilities = sigmoid(repeats)
    confusion = _compute_confusion_matrix(probabilities > threshold, outcomes == 1)
    positive_count = confusion.true_positive + confusion.false_negative
    negative_count = confusion.true_negative + confusion.false_positive
    error_count = confusion.false_positive + confusion.false_negative
    # The records of a subject are taken to be perfectly correlated, which is conservative.
    design_effect = 1 if groups is None else float((np.bincount(groups) ** 2).sum()) / record_count
    estimates = {
        "error_rate": estimate_proportion(error_count, record_count, design_effect),
        "sensitivity": estimate_proportion(confusion.true_positive, positive_count, design_effect),
        "specificity": estimate_proportion(confusion.true_negative, negative_count, design_effect),
        "brier": estimate_mean_loss(
            ((probabilities - outcomes) ** 2).mean(axis=0), design_effect, max_loss=1
        ),
        "log_loss": estimate_mean_loss(
            compute_log_losses(repeats, outcomes).mean(axis=0), design_effect
        ),
        "auc": average_estimates(
            [estimate_auc(repeat, outcomes, design_effect) for repeat in repeats]
        ),
        "calibration_slope": average_estimates(
            [estimate_calibration_slope(repeat, outcomes, design_effect) for repeat in repeats]
        ),
        **estimate_calibration_in_the_large(repeats, outcomes, design_effect),
    }
    values: dict[str, Any] = {name: item and item.value for name, item in estimates.items()}
    return Evaluation(
        method=method,
        n=record_count,
        baseline_error_rate=min(positive_count, negative_count) / record_count,
        confusion=confusion,
        intervals={name: (item.low, item.high) for name, item in estimates.items() if item},
        calibration=compute_calibration_bins(probabilities, outcomes),
        threshold=float(np.min(threshold)) if np.ptp(threshold) == 0 else None,
        thresholds=compute_threshold_metrics(probabilities, outcomes),
        calibration_status=assess_calibration(probabilities, outcomes, groups),
        **values,
    )


def compute_log_losses(log_odds: FloatArray, outcomes: FloatArray) -> FloatArray:
    """Return the negative log-likelihood of each prediction, with the shape of `log_odds`."""
    return np.logaddexp(0, log_odds * (1 - 2 * outcomes))


def _compute_confusion_matrix(predicted: BoolArray, actual: BoolArray) -> ConfusionMatrix:
    def count_records(mask: BoolArray) -> float:
        return average_count(int(np.count_nonzero(mask)), len(predicted))

    return ConfusionMatrix(
        true_positive=count_records(predicted & actual),
        false_positive=count_records(predicted & ~actual),
        true_negative=count_records(~predicted & ~actual),
        false_negative=count_records(~predicted & actual),
    )
