"""The metrics of predictions at each threshold from 0.05 to 0.95."""

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.model.artifact import ThresholdMetrics

_THRESHOLDS = np.arange(1, 20) / 20


def compute_threshold_metrics(
    probabilities: FloatArray, outcomes: FloatArray
) -> list[ThresholdMetrics]:
    """Return the metrics at each threshold, from counts that are pooled over the repeats.

    Args:
        probabilities: Shape (repeats, records).
        outcomes: Shape (records,), with 0 or 1.
    """
    positives, negatives = probabilities[:, outcomes == 1], probabilities[:, outcomes == 0]
    rows = []
    for threshold in _THRESHOLDS.tolist():
        true_positives = int(np.count_nonzero(positives > threshold))
        false_positives = int(np.count_nonzero(negatives > threshold))
        true_negatives = negatives.size - false_positives
        false_negatives = positives.size - true_positives
        odds = threshold / (1 - threshold)
        rows.append(
            ThresholdMetrics(
                threshold=threshold,
                sensitivity=_compute_share(true_positives, false_negatives),
                specificity=_compute_share(true_negatives, false_positives),
                positive_predictive_value=_compute_share(true_positives, false_positives),
                negative_predictive_value=_compute_share(true_negatives, false_negatives),
                net_benefit=(true_positives - odds * false_positives) / probabilities.size,
                net_benefit_all=(positives.size - odds * negatives.size) / probabilities.size,
            )
        )
    return rows


def _compute_share(count: int, other_count: int) -> float | None:
    return count / (count + other_count) if count + other_count else None
