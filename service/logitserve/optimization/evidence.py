"""Selection of the penalty that maximizes the evidence, which is the marginal likelihood."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from logitserve.optimization.loss import LogisticLoss, QuadraticExpansion
from logitserve.optimization.newton import (
    Solution,
    compute_newton_step,
    estimate_initial_weights,
    minimize_loss,
    run_newton_steps,
)
from logitserve.optimization.prior import GaussianPrior

PENALTY_GRID: list[float] = np.logspace(-2, 3, 21).tolist()

type PriorFactory = Callable[[float], GaussianPrior]


def maximize_evidence(
    loss: LogisticLoss, create_prior: PriorFactory, penalties: Sequence[float] = PENALTY_GRID
) -> tuple[float, Solution]:
    """Return the penalty with the highest evidence, and its solution.

    Every third penalty is compared at the initial weights. From the best one, a local search
    alternates with fitting the weights, until the search returns a penalty that was fitted.

    Args:
        loss: The data.
        create_prior: Returns the prior for a penalty.
        penalties: The candidates, in ascending order.

    Raises:
        UndeterminedWeightError: There is no unique, finite minimum.
    """
    expansion = loss.compute_expansion(estimate_initial_weights(loss, create_prior(1.0)))

    @cache
    def compute_cost(index: int) -> float:
        return compute_negative_log_evidence(expansion, create_prior(penalties[index]))

    index = min(range(len(penalties))[1::3], key=compute_cost, default=0)
    expansions: dict[int, QuadraticExpansion] = {}
    while (index := _find_local_minimum(compute_cost, index, len(penalties))) not in expansions:
        _, expansion = run_newton_steps(loss, create_prior(penalties[index]), expansion)
        expansions[index] = expansion
        compute_cost.cache_clear()
    return penalties[index], minimize_loss(loss, create_prior(penalties[index]), expansions[index])


def compute_negative_log_evidence(expansion: QuadraticExpansion, prior: GaussianPrior) -> float:
    """Return Laplace's approximation, up to a constant. It needs no pass over the records."""
    _, decrease = compute_newton_step(expansion, prior)
    log_determinant = np.linalg.slogdet(expansion.hessian + prior.precision).logabsdet
    complexity = (log_determinant - prior.log_determinant) / 2
    return float(prior.compute_penalty(expansion.weights) - decrease + complexity)


def _find_local_minimum(compute_cost: Callable[[int], float], index: int, count: int) -> int:
    """Move from `index` to neighbors in `range(count)` while the cost decreases."""
    for step in (-1, 1):
        while 0 <= index + step < count and compute_cost(index + step) < compute_cost(index):
            index += step
    return index
