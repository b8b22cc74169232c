"""The receiver operating characteristic (ROC) curve, and the area under it."""

import math

import numpy as np

from logitserve.evaluation.intervals import Estimate
from logitserve.features.matrix import FloatArray
from logitserve.model.summary import Z_95

_MAX_THRESHOLDS_PER_CLASS = 400


def estimate_auc(
    scores: FloatArray, outcomes: FloatArray, design_effect: float = 1
) -> Estimate | None:
    """Return the area with Hanley and McNeil's interval, or None if a class is absent.

    Both arguments have shape (records,). Only the order of `scores` matters.
    """
    negatives, positives = _sort_by_class(scores, outcomes)
    pair_count = len(positives) * len(negatives)
    if not pair_count:
        return None
    ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    auc = float(ranks.sum()) / (2 * pair_count)
    # A perfect ranking of a few records would otherwise get an interval of zero width.
    area = min(max(auc, 0.5 / pair_count), 1 - 0.5 / pair_count)
    positive_part = (len(positives) - 1) * (1 - area) / (2 - area)
    negative_part = (len(negatives) - 1) * area / (1 + area)
    variance = area * (1 - area) * (1 + positive_part + negative_part) / pair_count
    margin = Z_95 * math.sqrt(variance * design_effect)
    return Estimate(auc, max(auc - margin, 0), min(auc + margin, 1))


def compute_roc_curve(scores: FloatArray, outcomes: FloatArray) -> list[tuple[float, float]]:
    """Return a bounded number of (false positive rate, true positive rate) points.

    Both arguments have shape (records,). The list is empty if a class is absent.
    """
    classes = _sort_by_class(scores, outcomes)
    if not all(map(len, classes)):
        return []
    # Quantiles of each class give both axes a fine resolution, even if one class is rare.
    quantiles = (items[:: math.ceil(len(items) / _MAX_THRESHOLDS_PER_CLASS)] for items in classes)
    thresholds = np.append(np.union1d(*quantiles), np.inf)
    false_positive_rates, true_positive_rates = (
        (1 - items.searchsorted(thresholds) / len(items)).tolist() for items in classes
    )
    return list(zip(false_positive_rates, true_positive_rates, strict=True))


def _sort_by_class(scores: FloatArray, outcomes: FloatArray) -> tuple[FloatArray, FloatArray]:
    return np.sort(scores[outcomes == 0]), np.sort(scores[outcomes == 1])
