"""Point estimates with 95% confidence intervals.

A `design_effect` is the factor by which correlation between records increases the variance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.model.summary import Z_95


class Estimate(NamedTuple):
    """A value with the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float


def estimate_proportion(count: float, total: float, design_effect: float = 1) -> Estimate | None:
    """Return `count / total` with Wilson's interval, or None if `total` is 0."""
    if not total:
        return None
    proportion, count, total = count / total, count / design_effect, total / design_effect
    center = (count + Z_95**2 / 2) / (total + Z_95**2)
    variance = abs(count * (total - count)) / total + Z_95**2 / 4
    margin = Z_95 * math.sqrt(variance) / (total + Z_95**2)
    return Estimate(proportion, max(center - margin, 0), min(center + margin, 1))


def estimate_mean_loss(
    losses: FloatArray, design_effect: float = 1, max_loss: float = math.inf
) -> Estimate:
    """Return the mean of `losses` with a normal interval, limited to [0, `max_loss`]."""
    mean = float(losses.mean())
    margin = Z_95 * float(losses.std()) * math.sqrt(design_effect / len(losses))
    return Estimate(mean, max(mean - margin, 0), min(mean + margin, max_loss))


def average_estimates(estimates: Sequence[Estimate | None]) -> Estimate | None:
    """Return the mean value and the mean bounds, or None if any estimate is undefined."""
    defined = [estimate for estimate in estimates if estimate]
    if len(defined) < len(estimates):
        return None
    return Estimate(*np.mean(defined, axis=0).tolist())


def average_count(total: int, repeat_count: int) -> float:
    """Return a count's mean over repeats. The count of a single repeat stays an integer."""
    return total if repeat_count == 1 else total / repeat_count
