"""Ridge regression with one penalty for each group of weights, chosen by the evidence."""

from dataclasses import dataclass

import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.optimization.loss import LogisticLoss, QuadraticExpansion
from logitserve.optimization.newton import (
    compute_newton_step,
    run_line_search,
    run_quasi_newton_steps,
)
from logitserve.optimization.prior import GaussianPrior

_MAX_NEWTON_STEP_COUNT = 12
_FIXED_POINT_STEP_COUNT = 2
_MIN_PENALTY, _MAX_PENALTY = 0.01, 1e4
# A gamma hyperprior that is worth this many degrees of freedom pulls each penalty toward its mode.
_HYPERPRIOR_WEIGHT = 2.0
_LOSS_TOLERANCE = 0.05
# A step with a smaller decrease per record moves the log-odds too little to change the Hessian.
_MIN_DECREASE_FOR_HESSIAN = 5e-4


@dataclass(frozen=True)
class GroupFit:
    """The result of `fit_group_penalties`. The weights have the intercept first.

    Attributes:
        penalties, degrees_of_freedom: Shape (groups,).
    """

    weights: FloatArray
    penalties: FloatArray
    degrees_of_freedom: FloatArray


def fit_group_penalties(
    loss: LogisticLoss,
    groups: IndexArray,
    penalties: FloatArray,
    modes: FloatArray,
    start: FloatArray,
    signs: FloatArray,
) -> GroupFit:
    """Alternate Newton's steps with MacKay's fixed point for the penalties.

    Args:
        loss: The data.
        groups: Shape (columns,), with the group of each column.
        penalties: Shape (groups,), with the initial penalties.
        modes: Shape (groups,), with the penalties that the hyperprior favors.
        start: Shape (1 + columns,), with the initial weights.
        signs: Shape (1 + columns,), with the sign constraints.
    """
    expansion = loss.compute_expansion(start)
    for _ in range(_MAX_NEWTON_STEP_COUNT):
        for _ in range(_FIXED_POINT_STEP_COUNT):
            weights, covariance = _solve_expansion(expansion, np.append(0, penalties[groups]))
            column_freedom = 1 - penalties[groups] * covariance.diagonal()[1:]
            freedom = np.bincount(groups, column_freedom, len(penalties))
            norms = np.bincount(groups, weights[1:] ** 2, len(penalties))
            ratio = (freedom + _HYPERPRIOR_WEIGHT) / (norms + _HYPERPRIOR_WEIGHT / modes)
            penalties = np.clip(ratio, _MIN_PENALTY, _MAX_PENALTY)
        prior = GaussianPrior(np.zeros(len(start)), np.diag(np.append(0, penalties[groups])), signs)
        weights, decrease = compute_newton_step(expansion, prior)
        if decrease < (tolerance := _LOSS_TOLERANCE * len(penalties)):
            break
        weights = run_quasi_newton_steps(loss, prior, expansion, weights, tolerance)
        is_long_step = decrease >= _MIN_DECREASE_FOR_HESSIAN * len(loss.outcomes)
        expansion = run_line_search(loss, prior, expansion, weights, computes_hessian=is_long_step)
        weights = expansion.weights
    return GroupFit(weights, penalties, freedom)


def compute_group_covariance(loss: LogisticLoss, groups: IndexArray, fit: GroupFit) -> FloatArray:
    """Return the covariance of the weights of `fit`, from the exact Hessian."""
    expansion = loss.compute_expansion(fit.weights)
    return _solve_expansion(expansion, np.append(0, fit.penalties[groups]))[1]


def _solve_expansion(
    expansion: QuadraticExpansion, penalties: FloatArray
) -> tuple[FloatArray, FloatArray]:
    covariance = np.linalg.inv(expansion.hessian + np.diag(penalties)).astype(np.float64)
    return covariance @ (expansion.hessian @ expansion.weights - expansion.gradient), covariance
