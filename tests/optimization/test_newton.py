from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from logitserve.optimization.evidence import (
    PENALTY_GRID,
    compute_negative_log_evidence,
    maximize_evidence,
)
from logitserve.optimization.loss import LogisticLoss
from logitserve.optimization.newton import UndeterminedWeightError, minimize_loss
from logitserve.optimization.prior import GaussianPrior


def generate_loss(seed, record_count=300):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(record_count, 5)) + generator.normal(size=(record_count, 1))
    log_odds = x @ generator.normal(size=5) / 2 + generator.normal()
    return LogisticLoss(x, (generator.logistic(size=record_count) < log_odds).astype(float))


def generate_wide_loss(seed):
    """Return a loss with enough columns for quasi-Newton steps, of which two are equal."""
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(900, 130)) + generator.normal(size=(900, 1))
    x[:, 1] = x[:, 0]
    log_odds = x @ generator.normal(size=130) * generator.uniform(0.02, 0.4)
    return LogisticLoss(x, (generator.logistic(size=900) < log_odds).astype(float))


def generate_separable_loss(record_count):
    loss = generate_loss(4, record_count)
    loss.design_matrix[:, 2] = loss.outcomes - 0.5
    return loss


def create_ridge(penalty, size=6):
    return GaussianPrior.from_ridge_penalty(penalty, np.zeros(size), np.zeros(size))


def assert_matches_scikit_learn(loss, penalty):
    oracle = LogisticRegression(alpha=penalty, solver="newton-cholesky", tol=1e-12)
    oracle.fit(loss.design_matrix, loss.outcomes)
    weights = minimize_loss(loss, create_ridge(penalty)).weights
    assert weights == pytest.approx([*oracle.intercept_, *oracle.coef_[0]], abs=1e-5)


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), penalty=st.floats(0.001, 100))
def test_weights_match_scikit_learn(seed, penalty):
    assert_matches_scikit_learn(generate_loss(seed), penalty)


def test_weights_of_a_large_problem_match_scikit_learn():
    assert_matches_scikit_learn(generate_loss(1, 120_000), 1)


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6))
def test_sign_constraints_give_scipys_bounded_minimum(seed):
    loss, signs = generate_loss(seed), np.array([0.0, -1, -1, 1, 1, 0])
    prior = GaussianPrior.from_ridge_penalty(2, 0.1 * signs, signs)
    bounds = [{0: (None, None), 1: (0, None), -1: (None, 0)}[sign] for sign in signs]

    def compute_objective(weights):
        return loss.compute_expansion(weights).loss + prior.compute_penalty(weights)

    oracle = minimize(compute_objective, prior.mean, bounds=bounds, tol=1e-13)
    weights = minimize_loss(loss, prior).weights
    assert (weights * signs >= 0).all()
    assert weights == pytest.approx(oracle.x, abs=1e-3)


@pytest.mark.parametrize(
    ("function", "derivative"), [("loss", "gradient"), ("gradient", "hessian")]
)
def test_derivatives_match_finite_differences(function, derivative):
    data = generate_loss(3)
    loss = LogisticLoss(data.design_matrix, data.outcomes, np.linspace(0, 1, 300), 0.4)
    weights = np.linspace(-1, 1, 6)
    expected = approx_fprime(weights, lambda w: getattr(loss.compute_expansion(w), function))
    assert getattr(loss.compute_expansion(weights), derivative) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("record_count", [300, 60_000])
def test_the_error_identifies_a_separating_column(record_count):
    with pytest.raises(UndeterminedWeightError) as error:
        minimize_loss(generate_separable_loss(record_count), create_ridge(0))
    assert error.value.column_index == 2


@pytest.mark.parametrize("record_count", [300, 60_000])
def test_a_penalty_keeps_a_separating_weight_finite(record_count):
    solution = minimize_loss(generate_separable_loss(record_count), create_ridge(1))
    assert np.isfinite(solution.weights).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_selected_penalty_has_the_highest_evidence_of_a_full_search(seed):
    loss = generate_loss(seed)

    def compute_log_evidence(penalty):
        prior = create_ridge(penalty)
        weights, covariance, _ = minimize_loss(loss, prior)
        objective = loss.compute_expansion(weights).loss + prior.compute_penalty(weights)
        return (np.linalg.slogdet(covariance).logabsdet + 5 * np.log(penalty)) / 2 - objective

    penalty, _ = maximize_evidence(loss, create_ridge)
    assert penalty == max(PENALTY_GRID, key=compute_log_evidence)


@pytest.mark.parametrize("seed", range(4))
def test_the_local_search_finds_the_best_penalty_at_the_solution(seed):
    create_prior = partial(create_ridge, size=131)
    penalty, solution = maximize_evidence(generate_wide_loss(seed), create_prior)
    compute_cost = partial(compute_negative_log_evidence, solution.expansion)
    assert penalty == min(PENALTY_GRID, key=lambda item: compute_cost(create_prior(item)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("sign", [0, 1])
def test_quasi_newton_steps_keep_the_minimum_and_its_covariance(seed, sign):
    loss, signs = generate_wide_loss(seed), sign * (np.arange(131) % 10 == 5).astype(float)
    prior = GaussianPrior.from_ridge_penalty(10.0 ** (seed % 4 - 1), 0.1 * signs, signs)
    weights, covariance, _ = minimize_loss(loss, prior)
    columns = np.column_stack([np.ones(900), loss.design_matrix])
    probabilities = expit(columns @ weights)
    gradient = (probabilities - loss.outcomes) @ columns + prior.precision @ (weights - prior.mean)
    hessian = (columns.T * probabilities * (1 - probabilities)) @ columns + prior.precision
    is_at_bound = (signs != 0) & (weights == 0)
    assert (weights * signs >= 0).all()
    assert (gradient[is_at_bound] >= 0).all()
    np.testing.assert_allclose(gradient[~is_at_bound], 0, atol=1e-8)
    np.testing.assert_allclose(covariance, np.linalg.inv(hessian), atol=1e-5)


def test_the_error_identifies_a_collinear_column_of_a_wide_problem():
    with pytest.raises(UndeterminedWeightError) as error:
        minimize_loss(generate_wide_loss(3), create_ridge(0, 131))
    assert error.value.column_index in (0, 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_the_loss_of_selected_rows_equals_that_of_their_copy(seed, precision, tolerance):
    data, generator = generate_loss(seed, 30_000), np.random.default_rng(seed)
    rows, weights = generator.permutation(30_000)[:25_000], generator.normal(size=6)
    arguments = data.outcomes[rows], *generator.random((2, 25_000))
    copied = LogisticLoss(data.design_matrix[rows], *arguments)
    selected = LogisticLoss(data.design_matrix, *arguments, rows, precision)
    for stride in (1, 17):
        loss = selected if stride == 1 else selected.subsample(stride)
        expected = copied.subsample(stride).compute_expansion(weights)
        for actual, item in zip(loss.compute_expansion(weights), expected, strict=True):
            np.testing.assert_allclose(actual, item, atol=tolerance * np.abs(item).max())
