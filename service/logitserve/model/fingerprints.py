"""Checksums by which a model recognizes the records that it was fitted to."""

import zlib
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from logitserve.features.matrix import BoolArray, FloatArray, IndexArray, split_rows
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact, TrainingInfo

_CHECKSUM_TYPE = np.dtype("<u4")


def compute_case_checksums(values: FloatArray, outcomes: FloatArray) -> list[int]:
    """Return the CRC-32 of each case. Model files contain these, so they must never change.

    `values` has shape (cases, features), and `outcomes` shape (cases,).
    """
    checksums: list[int] = []
    for block in split_rows(values):
        rows = np.ascontiguousarray(np.column_stack([values[block], outcomes[block]]), np.float64)
        # NaN and zero have several bit patterns, and a file and the case log must give the same.
        rows = np.fmin(rows + 0.0, np.inf)
        checksums += map(zlib.crc32, rows.view(f"V{rows[0].nbytes}").ravel().tolist())
    return checksums


def flip_checksum_outcomes(checksums: IndexArray, feature_count: int) -> IndexArray:
    """Return the checksums of the same cases with the other outcome.

    CRC-32 is affine, so flipping the outcome flips the same bits of every checksum.
    """
    negative, positive = compute_case_checksums(np.zeros((2, feature_count)), np.array([0.0, 1.0]))
    return checksums ^ (negative ^ positive)


def pack_case_checksums(values: FloatArray, outcomes: FloatArray) -> bytes:
    """Return the distinct checksums of the cases, as `TrainingInfo.case_checksums` holds them."""
    checksums = np.sort(np.array(compute_case_checksums(values, outcomes), _CHECKSUM_TYPE))
    return checksums[np.diff(checksums, prepend=-1) != 0].tobytes()


def unpack_case_checksums(training: TrainingInfo) -> NDArray[np.uint32]:
    """Reverse `pack_case_checksums`. If most records have an equal, none is identifiable."""
    count = len(training.case_checksums) // _CHECKSUM_TYPE.itemsize
    is_identifying = 2 * count >= sum(training.class_counts)
    return np.frombuffer(training.case_checksums, _CHECKSUM_TYPE, count if is_identifying else 0)


def find_in_sample_records(artifact: ModelArtifact, values: FloatArray) -> BoolArray:
    """Return whether each record in `values` equals one of the training or of the update.

    A match with either outcome counts. Leaving records out by their outcome would bias the metrics
    of the others.
    """
    mask = np.zeros(len(values), np.bool_)
    if not (training := artifact.training):
        return mask
    known = unpack_case_checksums(training)
    if training.update:
        known = np.concatenate([known, training.update.case_checksums])
    for variant, outcome in product(_iter_training_variants(artifact.spec, values), (0.0, 1.0)):
        mask |= np.isin(compute_case_checksums(variant, np.full(len(values), outcome)), known)
    return mask


def _iter_training_variants(spec: ModelSpec, values: FloatArray) -> Iterator[FloatArray]:
    """Yield `values` without each subset of the features that a `training_only` rule can impute."""
    indices = [i for i, item in enumerate(spec.fields) if item.doubt and item.doubt.training_only]
    for size in range(len(indices) + 1):
        for subset in combinations(indices, size):
            variant = values.copy()
            variant[:, list(subset)] = np.nan
            yield variant
