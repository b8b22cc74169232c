"""Newton's method for the logistic loss under a Gaussian prior with sign constraints."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from logitserve.exceptions import ConvergenceError
from logitserve.features.matrix import FloatArray
from logitserve.optimization.loss import LogisticLoss, QuadraticExpansion
from logitserve.optimization.prior import GaussianPrior

_MAX_ITERATION_COUNT = 100
_MAX_BACKTRACK_COUNT = 40
_MAX_VARIANCE = 1e6  # a weight with a larger variance is undetermined
_MIN_DIVERGED_WEIGHT = 5
_LARGE_RECORD_COUNT = 50_000
_SUBSAMPLE_STRIDE = 17
# A Hessian costs as much as one gradient for each this many columns.
_COLUMNS_PER_GRADIENT_COST = 32


class Solution(NamedTuple):
    """The minimum of the penalized loss.

    Attributes:
        weights: Shape (1 + columns,), with the intercept first.
        covariance: The inverse of the penalized Hessian.
        expansion: The loss at the last iterate, from which a related problem can start.
    """

    weights: FloatArray
    covariance: FloatArray
    expansion: QuadraticExpansion


class UndeterminedWeightError(ConvergenceError):
    """The design matrix's column `column_index` is collinear, or separates the classes."""

    def __init__(self, column_index: int) -> None:
        super().__init__(
            f"the data do not determine the weight of column {column_index}", "undetermined_weight"
        )
        self.column_index = column_index


def minimize_loss(
    loss: LogisticLoss, prior: GaussianPrior, start: QuadraticExpansion | None = None
) -> Solution:
    """Minimize `loss` plus the penalty of `prior`. Columns should have a scale near 1.

    Args:
        loss: The data.
        prior: The penalty and the sign constraints.
        start: The expansion of `loss` at the first iterate, which must satisfy the constraints.

    Raises:
        UndeterminedWeightError: There is no unique, finite minimum.
    """
    current = start or loss.compute_expansion(estimate_initial_weights(loss, prior))
    weights, current = run_newton_steps(loss, prior, current)
    hessian = current.hessian + prior.precision
    covariance: FloatArray = np.linalg.inv(hessian).astype(np.float64, copy=False)
    variances = covariance.diagonal()
    if variances.min() <= 0 or variances.max() > _MAX_VARIANCE:
        raise UndeterminedWeightError(_find_undetermined_column(current.weights, hessian))
    return Solution(weights, covariance, current)


def run_newton_steps(
    loss: LogisticLoss, prior: GaussianPrior, current: QuadraticExpansion
) -> tuple[FloatArray, QuadraticExpansion]:
    """Iterate from `current`. Return the minimizing weights, and the last expansion.

    Raises:
        UndeterminedWeightError: The Hessian is singular, or the weights diverge.
    """
    record_count = len(loss.outcomes)
    # The last step squares the remaining error, so a large problem can stop one pass earlier.
    strict_tolerance = record_count * 1e-15
    tolerance = record_count * 1e-6 if record_count > _LARGE_RECORD_COUNT else strict_tolerance
    with suppress(np.linalg.LinAlgError):
        for _ in range(_MAX_ITERATION_COUNT):
            target, decrease = compute_newton_step(current, prior)
            # Under separation the loss converges while the weights diverge.
            is_small_step = np.abs(target - current.weights).max() < 0.01
            if decrease <= (tolerance if is_small_step else strict_tolerance):
                return target, current
            target = run_quasi_newton_steps(loss, prior, current, target, tolerance)
            current = run_line_search(loss, prior, current, target)
    hessian = current.hessian + prior.precision
    raise UndeterminedWeightError(_find_undetermined_column(current.weights, hessian))


def estimate_initial_weights(
    loss: LogisticLoss, prior: GaussianPrior, default: FloatArray | None = None
) -> FloatArray:
    """Return a large problem's solution on a subsample, else `default`, else the prior's mean."""
    if len(loss.outcomes) <= _LARGE_RECORD_COUNT:
        return prior.mean if default is None else default
    # A subsample may be separable when the whole is not. A small ridge keeps it solvable.
    precision = prior.precision / _SUBSAMPLE_STRIDE + 0.01 * np.eye(len(prior.mean))
    subsample_prior = GaussianPrior(prior.mean, precision, prior.signs)
    return minimize_loss(loss.subsample(_SUBSAMPLE_STRIDE), subsample_prior).weights


def compute_newton_step(
    expansion: QuadraticExpansion, prior: GaussianPrior
) -> tuple[FloatArray, float]:
    """Minimize the penalized `expansion` under the sign constraints, by an active-set method.

    Returns:
        The minimizing weights, and the predicted decrease of the objective.
    """
    weights = expansion.weights
    hessian = expansion.hessian + prior.precision
    gradient = expansion.gradient + prior.precision @ (weights - prior.mean)
    if not prior.signs.any():
        step = np.linalg.solve(hessian, -gradient)
        return weights + step, float(-gradient @ step / 2)
    step = np.zeros_like(gradient)
    active_set = (prior.signs != 0) & (weights == 0)
    for _ in range(10 * len(step)):
        [free] = (~active_set).nonzero()
        free_hessian = hessian if len(free) == len(step) else hessian.take(free, 0).take(free, 1)
        direction = np.zeros(len(step))
        direction[free] = np.linalg.solve(free_hessian, -(gradient + hessian @ step)[free])
        slack, slack_decrease = prior.signs * (weights + step), prior.signs * -direction
        [violated] = (slack_decrease > np.maximum(slack, 0)).nonzero()
        if len(violated):
            # Advance to the first bound, and activate its constraint.
            blocking = violated[np.argmin(slack[violated] / slack_decrease[violated])]
            step += direction * slack[blocking] / slack_decrease[blocking]
            step[blocking], active_set[blocking] = -weights[blocking], True
            continue
        step += direction
        # Release the constraint with the most negative Lagrange multiplier, if there is one.
        multipliers = prior.signs * (gradient + hessian @ step) * active_set
        if multipliers.min() >= -1e-9:
            break
        active_set[multipliers.argmin()] = False
    return weights + step, float(-gradient @ step - step @ hessian @ step / 2)


def run_line_search(
    loss: LogisticLoss,
    prior: GaussianPrior,
    current: QuadraticExpansion,
    target: FloatArray,
    *,
    computes_hessian: bool = True,
) -> QuadraticExpansion:
    """Halve the step toward `target` until the objective does not increase.

    Without `computes_hessian`, the result has the BFGS update of the Hessian of `current`.
    """
    objective = current.loss + prior.compute_penalty(current.weights)
    for _ in range(_MAX_BACKTRACK_COUNT):
        candidate = loss.compute_expansion(target, None if computes_hessian else current.hessian)
        if candidate.loss + prior.compute_penalty(target) <= objective + 1e-11 * abs(objective):
            break
        target = (current.weights + target) / 2
    return candidate if computes_hessian else _update_hessian(current, candidate)


def run_quasi_newton_steps(
    loss: LogisticLoss,
    prior: GaussianPrior,
    current: QuadraticExpansion,
    target: FloatArray,
    tolerance: float,
) -> FloatArray:
    """Improve `target`, the result of Newton's step from `current`, without computing a Hessian.

    It stops at a predicted decrease of `tolerance`, or before the cost of one Hessian.
    """
    # Each step also solves a system, which costs as much as the Hessian of a square matrix.
    size = len(target)
    for _ in range(min(size // _COLUMNS_PER_GRADIENT_COST - 1, len(loss.outcomes) // size)):
        current = run_line_search(loss, prior, current, target, computes_hessian=False)
        target, decrease = compute_newton_step(current, prior)
        if decrease <= tolerance:
            break
    return target


def _update_hessian(
    previous: QuadraticExpansion, current: QuadraticExpansion
) -> QuadraticExpansion:
    """Return `current` with the BFGS update of the Hessian of `previous`."""
    step, change = current.weights - previous.weights, current.gradient - previous.gradient
    predicted_change = previous.hessian @ step
    curvatures = np.array([change @ step, predicted_change @ step])
    # The curvature is rounding error along a step that changes no log-odds.
    if curvatures.min() <= 1e-12 * previous.hessian.trace() * (step @ step):
        return current
    vectors = np.array([change, predicted_change])
    return current._replace(hessian=previous.hessian + (vectors.T / curvatures * [1, -1]) @ vectors)


def _find_undetermined_column(weights: FloatArray, hessian: FloatArray) -> int:
    """A separating column's weight diverges. Collinear columns span the Hessian's null space."""
    has_diverged = np.abs(weights[1:]).max(initial=0) > _MIN_DIVERGED_WEIGHT
    direction = weights if has_diverged else np.linalg.eigh(hessian).eigenvectors[:, 0]
    return int(np.abs(direction[1:]).argmax()) if len(direction) > 1 else 0
