"""Detection of records that are copies of each other, and so must share a fold."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from logitserve.features.matrix import Dataset, FloatArray, IndexArray, split_rows
from logitserve.tables.arrays import encode_distinct

# A record is too rare to recur by chance if fewer copies than this are expected.
_MAX_EXPECTED_COPY_COUNT = 0.01
# Correlated features recur more often than independent ones, so chance gets this allowance.
_CHANCE_FACTOR = 3
_MAX_COPY_COUNT = 50
_MIN_DISTINCT_COUNT = 10


def group_duplicates(dataset: Dataset, min_repeated_fraction: float = 0) -> Dataset:
    """Put identical records that cannot be chance into one group, if `dataset` has no groups.

    Nothing is grouped if less than `min_repeated_fraction` of the records have an equal.
    """
    record_count = len(dataset.outcomes)
    if dataset.groups.max() + 1 < record_count:
        return dataset
    hashes = _hash_records(dataset.values, dataset.outcomes)
    _, sizes = np.unique(hashes, return_counts=True)
    if len(sizes) == record_count or sizes[sizes > 1].sum() < min_repeated_fraction * record_count:
        return dataset

    # If every count is a multiple of one number, the whole table was repeated that often.
    repeat_count = int(np.gcd.reduce(sizes)) if len(sizes) >= _MIN_DISTINCT_COUNT else 1
    order = np.argsort(hashes, kind="stable")
    patterns, keys = np.empty((2, record_count), np.intp)
    patterns[order] = np.repeat(np.arange(len(sizes)), sizes)
    keys[order] = np.arange(record_count) // repeat_count

    copy_counts = sizes[patterns]
    expected_counts = _compute_expected_copy_counts(dataset.values, copy_counts)
    is_rare = expected_counts < _MAX_EXPECTED_COPY_COUNT
    is_copy = is_rare & (copy_counts > 1) & (copy_counts <= _MAX_COPY_COUNT)
    if is_copy.sum() > _CHANCE_FACTOR * (1 + expected_counts[is_rare].sum()):
        keys[is_copy] = record_count + patterns[is_copy]
    elif repeat_count == 1:
        return dataset
    return replace(dataset, groups=(np.cumsum(np.bincount(keys) > 0) - 1)[keys])


def _hash_records(values: FloatArray, outcomes: FloatArray) -> IndexArray:
    multipliers = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    hashes = outcomes.astype(np.uint64)
    for rows in split_rows(values):
        bits = np.fmin(values[rows] + 0.0, np.inf).view(np.uint64)
        hashes[rows] += (bits ^ (bits >> 32)) @ (multipliers * 2 + 1)
    return hashes.view(np.intp)


def _compute_expected_copy_counts(values: FloatArray, copy_counts: IndexArray) -> FloatArray:
    """Return how often each record would recur if the features were independent."""
    expected = np.full(len(values), float(len(values)))
    for column in values.T:
        # Hashing is several times as fast as sorting. The sum turns -0.0 into 0.0.
        _, indices = encode_distinct(pa.array(column + 0.0))
        # A record's own copies are no evidence that its values are common.
        expected *= (np.bincount(indices).take(indices) - copy_counts + 1) / len(values)
        if expected.sum() < _MAX_EXPECTED_COPY_COUNT:
            break
    return expected
