"""The training range of a number, without its sentinels and extreme outliers."""

from collections.abc import Sequence

import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature

_TRIMMED_FRACTION = 0.02
_FENCE_WIDTHS = 3
_MIN_VALUE_COUNT = 10
_MAX_SAMPLE_SIZE = 20_000
_BLOCK_CELL_COUNT = 2**17


def select_observed_values(column: FloatArray) -> FloatArray:
    """Return the values of `column`, of shape (records,), other than NaN."""
    column = np.ascontiguousarray(column)  # a strided column is slow to read twice
    return column.compress(column == column)


def compute_ranges(features: Sequence[Feature], values: FloatArray, is_robust: bool) -> FloatArray:
    """Return the least and the greatest value of each number, and the level indices of a category.

    Args:
        features: A number without values gets the range (0, 0).
        values: Shape (records, features), with NaN for missing.
        is_robust: Whether to exclude extreme outliers, unless the spec bounds the feature itself.

    Returns:
        Shape (features, 2).
    """
    ranges = np.array([(0, len(feature.levels) - 1) for feature in features], np.float64)
    indices = [index for index, feature in enumerate(features) if not feature.levels]
    block_size = _BLOCK_CELL_COUNT // len(values) + 1
    for start in range(0, len(indices), block_size):
        block = indices[start : start + block_size]
        columns = np.ascontiguousarray(values.T[block])
        ranges[block] = _compute_numeric_ranges([features[i] for i in block], columns, is_robust)
    return ranges


def _compute_numeric_ranges(
    features: Sequence[Feature], columns: FloatArray, is_robust: bool
) -> FloatArray:
    """`columns` has shape (features, records), and is overwritten."""
    for feature, column in zip(features, columns, strict=True):
        if feature.sentinels:
            column[np.isin(column, feature.sentinels)] = np.nan
    ranges = np.column_stack([np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])
    is_unbounded = [feature.range == (-MAX_MAGNITUDE, MAX_MAGNITUDE) for feature in features]
    if is_robust and any(is_unbounded):
        fences = _compute_fences(columns)
        has_outliers = (ranges[:, 0] < fences[:, 0]) | (ranges[:, 1] > fences[:, 1])
        for index in np.flatnonzero(has_outliers & is_unbounded).tolist():
            column, (low, high) = columns[index], fences[index]
            inliers = column[(column >= low) & (column <= high)]
            ranges[index] = inliers.min(), inliers.max()
    for index, feature in enumerate(features):
        if feature.flat:  # no value in it is an extrapolation
            low, high = ranges[index]
            ranges[index] = np.minimum(low, feature.flat[0]), np.maximum(high, feature.flat[1])
    return np.where(ranges == ranges, ranges, 0.0)


def _compute_fences(columns: FloatArray) -> FloatArray:
    """Extend the range of the central values by `_FENCE_WIDTHS` times its width on each side.

    `columns` has shape (features, records). The result has shape (features, 2).
    """
    # The stride is that of the column with the fewest values, so each keeps a large sample.
    stride = min(map(np.count_nonzero, columns == columns)) // _MAX_SAMPLE_SIZE + 1
    sample = np.sort(columns[:, ::stride], axis=1)  # NaN sorts last

    def take_values(positions: IndexArray) -> FloatArray:
        return sample[np.arange(len(sample)), np.clip(positions, 0, sample.shape[1] - 1)]

    counts = (sample == sample).sum(axis=1)
    medians = take_values(counts // 2)
    # Where most values are equal, as with an amount that is usually 0, the rest set the scale.
    other_counts = counts - (sample == medians[:, None]).sum(axis=1)
    trimmed_counts = np.ceil(_TRIMMED_FRACTION * other_counts).astype(np.intp)
    lows, highs = take_values(trimmed_counts), take_values(counts - 1 - trimmed_counts)
    margins = np.where(other_counts < _MIN_VALUE_COUNT, np.inf, _FENCE_WIDTHS * (highs - lows))
    return np.column_stack([lows - margins, highs + margins])
