"""Selection of the sentinels that predict the outcome, and so get a weight of their own."""

import numpy as np

from logitserve.features.matrix import BoolArray, FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.terms import SentinelTerm

# The 99.9% quantile of the chi-squared distribution with one degree of freedom.
_MIN_CHI_SQUARED = 10.83


def select_sentinel_terms(
    spec: ModelSpec, values: FloatArray, outcomes: FloatArray, ranges: FloatArray
) -> list[SentinelTerm]:
    """Return an uncentered term for each sentinel whose records differ in their rate of class 1.

    `values` has shape (records, features), and `ranges` shape (features, 2).
    """
    return [
        SentinelTerm(feature=index, value=sentinel)
        for index, feature in enumerate(spec.fields)
        for sentinel in dict.fromkeys(feature.sentinels)
        if not feature.unused
        and not ranges[index, 0] <= sentinel <= ranges[index, 1]
        and predicts_outcome(values[:, index] == sentinel, outcomes)
    ]


def predicts_outcome(indicator: BoolArray, outcomes: FloatArray) -> bool:
    """Whether a chi-squared test associates `indicator` with `outcomes`, both of shape (n,)."""
    record_count, rate = len(outcomes), float(outcomes.mean())
    share = np.count_nonzero(indicator) / record_count
    variance = share * (1 - share) * rate * (1 - rate)
    covariance = float(outcomes @ indicator) / record_count - share * rate
    return bool(record_count * covariance**2 > _MIN_CHI_SQUARED * variance > 0)
