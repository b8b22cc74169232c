import numpy as np
import pytest

from logitserve.optimization.loss import LogisticLoss
from logitserve.optimization.newton import minimize_loss
from logitserve.optimization.prior import GaussianPrior
from logitserve.optimization.row_space import RowSpace


def fit_ridge(loss, penalty):
    zeros = np.zeros(1 + loss.design_matrix.shape[1])
    return minimize_loss(loss, GaussianPrior.from_ridge_penalty(penalty, zeros, zeros))


@pytest.mark.parametrize("penalty", [0.1, 30])
def test_dual_solution_equals_the_primal(penalty):
    generator = np.random.default_rng(0)
    loss = LogisticLoss(generator.normal(size=(20, 60)), generator.integers(2, size=20) * 1.0)
    row_space, expected = RowSpace(loss), fit_ridge(loss, penalty)
    weights, covariance, _ = fit_ridge(row_space.loss, penalty)
    np.testing.assert_allclose(row_space.expand_weights(weights), expected.weights, atol=1e-9)
    expanded = row_space.expand_covariance(covariance, penalty)
    np.testing.assert_allclose(expanded, expected.covariance, atol=1e-7)
