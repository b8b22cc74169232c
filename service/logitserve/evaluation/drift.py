"""Comparison of recent inputs with the training profile. docs/monitoring.md has the method."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature
from logitserve.model.artifact import FeatureProfile
from logitserve.model.logistic import LogisticModel

# The short window detects a large change early, and the long window detects a smaller one.
SHORT_WINDOW_SIZE = 30
LONG_WINDOW_SIZE = 100

_MIN_SHIFTED_PSI = 0.2
_SIGNIFICANCE_LEVEL = 0.01  # for all fields together
_TEST_COUNT_PER_FIELD = 4  # the missing rate and the values, in each window


def compute_drift(
    model: LogisticModel, records: Sequence[Mapping[str, float | str]]
) -> list[dict[str, Any]]:
    """Return one entry for each feature, or none if `model` has no profile.

    Args:
        model: Supplies the features and their training profile.
        records: The parsed values by feature name, without the missing ones, newest first.
    """
    test_count = _TEST_COUNT_PER_FIELD * len(model.spec.fields)
    critical_z = NormalDist().inv_cdf(1 - _SIGNIFICANCE_LEVEL / max(test_count, 1))
    resolved = [_resolve_aliases(model, record) for record in records[:LONG_WINDOW_SIZE]]
    entries = []
    for feature, profile in zip(model.spec.fields, model.artifact.profile, strict=False):
        bins = [_find_bin_index(feature, profile, item.get(feature.name)) for item in resolved]
        long_window = _compare_window(profile, bins, critical_z)
        short_window = _compare_window(profile, bins[:SHORT_WINDOW_SIZE], critical_z)
        is_recent_shift = short_window["status"] == "shifted" != long_window["status"]
        entries.append({"field": feature.name} | (short_window if is_recent_shift else long_window))
    return entries


def _resolve_aliases(
    model: LogisticModel, record: Mapping[str, float | str]
) -> dict[str, float | str]:
    """Add each value that was stored under a name that is now an alias under its present name."""
    resolve = model.feature_parser.resolver.resolve_declared
    renamed = {parser.feature.name: record[name] for name in record if (parser := resolve(name))}
    return renamed | dict(record)


def _find_bin_index(feature: Feature, profile: FeatureProfile, value: float | str | None) -> int:
    """Return 0 if `value` is missing or invalid for `feature`, else 1 + its index in `counts`."""
    if feature.levels:
        names = [level.name for level in feature.levels][: len(profile.counts)]
        return 1 + names.index(value) if isinstance(value, str) and value in names else 0
    if value is None or isinstance(value, str):
        return 0
    return 1 + sum(edge <= value for edge in profile.bin_edges)


def _compare_window(profile: FeatureProfile, bins: list[int], critical_z: float) -> dict[str, Any]:
    training = [profile.missing_count, *profile.counts]
    recent = np.bincount(np.array(bins, np.intp), minlength=len(training))
    counts = np.array([recent, training], np.float64)
    entry = {
        "n": len(bins),
        "missing_rate": bins.count(0) / len(bins) if bins else None,
        "training_missing_rate": profile.missing_count / max(sum(training), 1),
    }
    if min(len(bins), sum(profile.counts)) < SHORT_WINDOW_SIZE:
        return entry | {"psi": None, "status": "too_few"}
    psi = _estimate_psi(counts)
    missing_counts = np.column_stack([counts[:, 0], counts[:, 1:].sum(axis=1)])
    z = max(_compute_g_test_z(missing_counts), _compute_g_test_z(counts[:, 1:]))
    is_shifted = psi > _MIN_SHIFTED_PSI and z > critical_z
    return entry | {"psi": psi, "status": "shifted" if is_shifted else "stable"}


def _estimate_psi(counts: FloatArray) -> float:
    """Return the population stability index of `counts`, of shape (2, bins), less its bias."""
    counts = counts[:, counts.any(axis=0)]
    bin_count = counts.shape[1]
    # Pseudocounts in the pooled proportions, half a record per bin, keep the logarithm finite.
    smoothed = counts + counts.sum(axis=0) / counts.sum() * bin_count / 2
    recent, training = smoothed / smoothed.sum(axis=1, keepdims=True)
    bias = (bin_count - 1) * (1 / smoothed.sum(axis=1)).sum()
    return max(float((recent - training) @ np.log(recent / training) - bias), 0.0)


def _compute_g_test_z(counts: FloatArray) -> float:
    """Test that the rows of `counts`, of shape (2, bins), have one distribution.

    Returns:
        The G statistic as a standard normal deviate, by Wilson and Hilferty's approximation.
    """
    degrees_of_freedom = int(counts.any(axis=0).sum()) - 1
    if not degrees_of_freedom:
        return -math.inf
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    mask = counts > 0
    statistic = 2 * float(counts[mask] @ np.log(counts[mask] / expected[mask]))
    variance = 2 / (9 * degrees_of_freedom)
    return (math.cbrt(statistic / degrees_of_freedom) - 1 + variance) / math.sqrt(variance)
