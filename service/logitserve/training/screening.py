"""Scores of candidate splines and interactions, from the residuals of a fit without them.

A score is the log of the ratio of the evidence with and without the candidate, by Laplace's
approximation at weights of zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.optimization.loss import DesignMatrix
from logitserve.training.bases import MAX_FACTOR_COUNT

INTERACTION_PENALTY = 2.0

_SPLINE_PENALTIES = (1.0, 5.0, 30.0)
_BLOCK_ROW_COUNT = 2**11


class Residuals(NamedTuple):
    """For each record, `outcome - probability`, and the variance of its outcome."""

    errors: FloatArray
    variances: FloatArray


def score_spline(ramps: DesignMatrix, linear: DesignMatrix, residuals: Residuals) -> float:
    """Score `ramps`, of shape (records, ramps), beyond an intercept and the column `linear`."""
    columns = np.vstack([np.ones(len(linear)), linear, ramps.T])
    gradient = columns @ residuals.errors
    columns *= np.sqrt(residuals.variances)
    hessian = columns @ columns.T
    projection = np.linalg.solve(hessian[:2, :2] + 1e-9 * np.eye(2), hessian[:2, 2:])
    gradient = gradient[2:] - gradient[:2] @ projection
    hessian = hessian[2:, 2:] - hessian[2:, :2] @ projection
    penalties = np.array(_SPLINE_PENALTIES)[:, None, None]
    return float(_compute_log_evidence(gradient[:, None], hessian, penalties).max())


def score_pairs(factors: Sequence[DesignMatrix], residuals: Residuals) -> FloatArray:
    """Score the interaction of each two features.

    Args:
        factors: For each feature, its factors' columns, with shape (records, factors).
        residuals: Those of the additive fit.

    Returns:
        Shape (features, features). Only the entries above the diagonal are finite.
    """
    count, size = len(factors), MAX_FACTOR_COUNT
    # The Hessian of a pair's products needs only the products of each feature's own factors.
    first, second = np.triu_indices(size)
    gradients, moments = np.zeros((count, size) * 2), np.zeros((count, len(first)) * 2)
    for start in range(0, len(residuals.errors), _BLOCK_ROW_COUNT):
        rows = slice(start, start + _BLOCK_ROW_COUNT)
        errors, variances = (items[rows].astype(np.float32) for items in residuals)
        padded = np.zeros((count, size, len(errors)), np.float32)
        for block, columns in zip(padded, factors, strict=True):
            block[: columns.shape[1]] = columns[rows].T
        flat = padded.reshape(count * size, -1)
        gradients += ((flat * errors) @ flat.T).reshape(gradients.shape)
        squares = (padded * np.sqrt(variances)).take(first, axis=1)
        squares *= padded.take(second, axis=1)
        squares = squares.reshape(count * len(first), -1)
        moments += (squares @ squares.T).reshape(moments.shape)
    positions = np.empty((size, size), np.intp)
    positions[first, second] = positions[second, first] = np.arange(len(first))

    left, right = np.triu_indices(count, 1)
    hessians = moments[left, :, right][:, positions[:, None, :, None], positions[None, :, None, :]]
    scores = np.full((count, count), -np.inf)
    scores[left, right] = _compute_log_evidence(
        gradients[left, :, right].reshape(-1, size**2, 1),
        hessians.reshape(-1, size**2, size**2),
        INTERACTION_PENALTY,
    )
    return scores


def _compute_log_evidence(
    gradient: FloatArray, hessian: FloatArray, penalty: float | FloatArray
) -> FloatArray:
    """The arguments are stacks of column vectors, of matrices and of scalars, which broadcast."""
    penalized = hessian + penalty * np.eye(hessian.shape[-1])
    gain = (gradient * np.linalg.solve(penalized, gradient)).sum(axis=(-2, -1))
    evidence: FloatArray = (gain - np.linalg.slogdet(penalized / penalty).logabsdet) / 2
    return evidence
