"""The distribution of the training inputs, against which drift is measured."""

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature, ModelSpec
from logitserve.model.artifact import FeatureProfile
from logitserve.training.ranges import select_observed_values

_DECILES = np.arange(1, 10) / 10


def compute_profile(spec: ModelSpec, values: FloatArray) -> tuple[FeatureProfile, ...]:
    """Count each level of a category, and each decile of a number.

    `values` has shape (records, features), with NaN for missing. Equal deciles share one bin.
    """
    return tuple(map(_compute_feature_profile, spec.fields, values.T, strict=True))


def _compute_feature_profile(feature: Feature, column: FloatArray) -> FeatureProfile:
    observed = select_observed_values(column)
    if feature.levels:
        edges = np.empty(0)
        counts = np.bincount(observed.astype(np.intp), minlength=len(feature.levels))
    else:
        observed.sort()
        edges = _compute_bin_edges(observed)
        counts = np.diff([0, *observed.searchsorted(edges).tolist(), len(observed)])
    return FeatureProfile(
        missing_count=len(column) - len(observed),
        bin_edges=tuple(edges.tolist()),
        counts=tuple(counts.tolist()),
    )


def _compute_bin_edges(sorted_values: FloatArray) -> FloatArray:
    if not len(sorted_values) or sorted_values[0] == sorted_values[-1]:
        return np.empty(0)
    # An edge at the minimum would leave the first bin empty, and hide a spike at zero.
    second_smallest = sorted_values[sorted_values.searchsorted(sorted_values[0], "right")]
    deciles = sorted_values[np.ceil(_DECILES * (len(sorted_values) - 1)).astype(np.intp)]
    return np.array(sorted(set(np.maximum(deciles, second_smallest).tolist())))
