"""Agreement between predicted probabilities and observed rates."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from logitserve.evaluation.intervals import (
    Estimate,
    average_count,
    average_estimates,
    estimate_mean_loss,
    estimate_proportion,
)
from logitserve.exceptions import ConvergenceError
from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.model.artifact import CalibrationBin, CalibrationStatus
from logitserve.model.logistic import sigmoid
from logitserve.model.summary import Z_95
from logitserve.optimization.loss import LogisticLoss
from logitserve.optimization.newton import minimize_loss
from logitserve.optimization.prior import GaussianPrior

BIN_COUNT = 5
MIN_SUBJECT_COUNT = 30

_Z_99 = 2.5758293035489004
_MAX_ITERATION_COUNT = 100


def compute_log_odds(probabilities: FloatArray) -> FloatArray:
    """Return the log-odds of `probabilities`. They are finite also for 0 and 1."""
    clipped = np.clip(probabilities, 1e-300, 1 - 1e-16)
    return np.log(clipped / (1 - clipped))


def estimate_calibration_in_the_large(
    log_odds: FloatArray, outcomes: FloatArray, design_effect: float = 1
) -> dict[str, Estimate | None]:
    """Return `observed_rate`, `predicted_rate` and `calibration_intercept`.

    `log_odds` has shape (repeats, records), and `outcomes` has shape (records,).
    """
    probabilities = sigmoid(log_odds).mean(axis=0)
    return {
        "observed_rate": estimate_proportion(float(outcomes.sum()), len(outcomes), design_effect),
        "predicted_rate": estimate_mean_loss(probabilities, design_effect, max_loss=1),
        "calibration_intercept": average_estimates(
            [estimate_calibration_intercept(repeat, outcomes, design_effect) for repeat in log_odds]
        ),
    }


def estimate_calibration_intercept(
    log_odds: FloatArray, outcomes: FloatArray, design_effect: float = 1
) -> Estimate | None:
    """Fit an intercept with `log_odds` as the offset. The ideal intercept is 0.

    Both arguments have shape (records,).

    Returns:
        The intercept with Wald's interval, or None if the data do not determine it.
    """
    positive_count = float(outcomes.sum())
    if not 0 < positive_count < len(outcomes):
        return None
    observed_log_odds = math.log(positive_count / (len(outcomes) - positive_count))
    low = observed_log_odds - float(log_odds.max())
    high = observed_log_odds - float(log_odds.min())
    intercept = min(max(0.0, low), high)
    # Newton's method, with bisection if a step leaves the bracket from `low` to `high`.
    for _ in range(_MAX_ITERATION_COUNT):
        probabilities = sigmoid(log_odds + intercept)
        score = positive_count - float(probabilities.sum())
        information = float(probabilities @ (1 - probabilities))
        step = score / information if information > 1e-9 else math.inf
        if abs(step) < 1e-6:
            intercept, margin = intercept + step, Z_95 * math.sqrt(design_effect / information)
            return Estimate(intercept, intercept - margin, intercept + margin)
        low, high = (intercept, high) if score > 0 else (low, intercept)
        intercept = intercept + step if low < intercept + step < high else (low + high) / 2
    return None


def assess_calibration(
    probabilities: FloatArray, outcomes: FloatArray, groups: IndexArray | None = None
) -> CalibrationStatus:
    """Test at the 1% level whether the count of class 1 differs from its expectation.

    This is the score test of the calibration intercept, with a continuity correction.

    Args:
        probabilities: Shape (repeats, records).
        outcomes: Shape (records,), with 0 or 1.
        groups: Shape (records,), with each record's subject. A subject's records are taken to be
            perfectly correlated.
    """
    deviations = np.sqrt((probabilities * (1 - probabilities)).mean(axis=0))
    if groups is not None:
        deviations = np.bincount(groups, deviations)[np.bincount(groups) > 0]
    if len(deviations) < MIN_SUBJECT_COUNT:
        return "too_few"
    difference = abs(outcomes.sum() - probabilities.sum() / len(probabilities))
    is_significant = difference - 0.5 > _Z_99 * math.sqrt(deviations @ deviations)
    return "miscalibrated" if is_significant else "consistent"


def describe_miscalibration(metrics: Mapping[str, Any], class_name: str | None = None) -> str:
    """Return a sentence if `metrics`, a dumped `Evaluation`, are miscalibrated, or else ""."""
    if metrics.get("calibration_status") != "miscalibrated":
        return ""
    observed, predicted = metrics["observed_rate"], metrics["predicted_rate"]
    return (
        f"The model is miscalibrated: {observed:.1%} of these rows are of class {class_name or 1}, "
        f"but it expected {predicted:.1%}. Its probabilities of that class are too "
        f"{'low' if observed > predicted else 'high'} for these data."
    )


def estimate_calibration_slope(
    log_odds: FloatArray, outcomes: FloatArray, design_effect: float = 1
) -> Estimate | None:
    """Regress `outcomes` on `log_odds`, both of shape (records,). The ideal slope is 1.

    Returns:
        The slope with Wald's interval, or None if the data do not determine it.
    """
    scale = float(log_odds.std())
    if scale < 1e-9:
        return None
    loss = LogisticLoss((log_odds - log_odds.mean())[:, None] / scale, outcomes)
    try:
        solution = minimize_loss(
            loss, GaussianPrior.from_ridge_penalty(0, np.zeros(2), np.zeros(2))
        )
    except ConvergenceError:
        return None
    slope = float(solution.weights[1])
    margin = Z_95 * math.sqrt(solution.covariance[1, 1] * design_effect)
    return Estimate(slope / scale, (slope - margin) / scale, (slope + margin) / scale)


def compute_calibration_bins(
    probabilities: FloatArray, outcomes: FloatArray
) -> list[CalibrationBin]:
    """Return the nonempty bins, out of `BIN_COUNT` of equal width.

    Args:
        probabilities: Shape (repeats, records).
        outcomes: Shape (records,), with 0 or 1.
    """
    repeat_count, pooled = len(probabilities), probabilities.ravel()
    bin_indices = np.minimum(pooled * BIN_COUNT, BIN_COUNT - 1).astype(np.intp)
    counts = np.bincount(bin_indices).tolist()
    predicted_sums = np.bincount(bin_indices, pooled).tolist()
    observed_sums = np.bincount(bin_indices, np.tile(outcomes, repeat_count)).tolist()
    return [
        CalibrationBin(
            n=average_count(count, repeat_count),
            predicted=predicted / count,
            observed=observed / count,
        )
        for count, predicted, observed in zip(counts, predicted_sums, observed_sums, strict=True)
        if count
    ]
