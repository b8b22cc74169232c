"""The vectorized and blockwise computations of training, against their plain formulas."""

import math
from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.features.spec import Feature
from logitserve.model.artifact import ModelArtifact
from logitserve.model.fingerprints import compute_case_checksums, flip_checksum_outcomes
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import InteractionTerm, LinearTerm, RampTerm, build_design_matrix
from logitserve.training.config import TrainingConfig
from logitserve.training.contribution_covariance import TermCovariance
from logitserve.training.leakage import find_target_leakage
from logitserve.training.posterior import PosteriorFitter
from logitserve.training.profile import compute_profile
from logitserve.training.ranges import compute_ranges
from logitserve.training.screening import INTERACTION_PENALTY, Residuals, score_pairs
from logitserve.training.train import fit_parameters, train_model
from tests.training.datasets import create_dataset, create_spec, fit_model

SEEDS = range(5)


def generate_columns(seed, record_count, feature_count=40):
    """Return heavy-tailed numbers, with ties, spikes at zero and missing values."""
    generator = np.random.default_rng(seed)
    values = generator.standard_cauchy((record_count, feature_count)).round(1)
    for replacement in (0, np.nan):
        values[generator.random(values.shape) < generator.random(feature_count) ** 2] = replacement
    return values


def create_numeric_spec(feature_count, **attributes):
    return create_spec(*({"name": f"x{index}"} | attributes for index in range(feature_count)))


def compute_plain_range(column):
    observed = np.sort(column[~np.isnan(column) & (column != -999)])
    if not len(observed):
        return [0, 0]
    median = observed[len(observed) // 2]
    if len(others := observed[observed != median]) >= 10:
        count = math.ceil(0.02 * len(others))
        low, high = min(others[count], median), max(others[-1 - count], median)
        margin = 3 * (high - low)
        observed = observed[(observed >= low - margin) & (observed <= high + margin)]
    return [observed[0], observed[-1]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("record_count", [1, 12, 200, 9000])
def test_ranges_match_the_rule_for_one_column(seed, record_count):
    values = generate_columns(seed, record_count)
    values[1::9, ::2] = -999
    features = [Feature(name="x", sentinels=(-999,))] * values.shape[1]
    expected = list(map(compute_plain_range, values.T))
    assert compute_ranges(features, values, is_robust=True).tolist() == expected


@pytest.mark.parametrize("record_count", [11, 21, 31, 101, 777])
def test_profile_edges_are_numpys_deciles(record_count):
    values = np.random.default_rng(0).normal(size=(record_count, 1))
    [profile] = compute_profile(create_numeric_spec(1), values)
    assert (
        list(profile.bin_edges)
        == np.quantile(values, np.arange(1, 10) / 10, method="higher").tolist()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_leakage_is_found_exactly_where_the_auc_is_extreme(seed):
    generator = np.random.default_rng(seed)
    outcomes = (generator.random(300) < 0.3).astype(float)
    values = generator.normal(size=(300, 60)) + np.outer(outcomes, np.linspace(-5, 5, 60))
    values[
        (generator.random(values.shape) < 0.3) & (outcomes[:, None] == 1) & (np.arange(60) % 3 == 0)
    ] = np.nan
    expected = [
        f"x{index}"
        for index, column in enumerate(values.T)
        if any(
            abs(roc_auc_score(outcomes, np.nan_to_num(column, nan=extreme)) - 0.5) >= 0.49
            for extreme in (-99, 99)
        )
    ]
    assert 0 < len(expected) < 60
    assert (
        find_target_leakage(create_numeric_spec(60), create_dataset(values, outcomes)) == expected
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("record_count", [3, 50])
def test_contribution_covariance_is_that_of_the_contributions(seed, record_count):
    generator = np.random.default_rng(seed)
    left, right = (RampTerm(feature=index, start=-1, end=1) for index in (0, 2))
    terms = [
        LinearTerm(feature=2),
        left,
        LinearTerm(feature=0),
        InteractionTerm(feature=0, left=left, right=right),
    ]
    columns = build_design_matrix(terms, generator.normal(size=(record_count, 3)))
    weights = generator.normal(size=4)
    contributions = columns * weights @ [[0, 0, 1], [1, 0, 0], [1, 0, 0], [0.5, 0, 0.5]]
    for groups in ([0, 1, 2], [0, 0, 1], [1, 0, 1]):
        sums = contributions @ np.eye(max(groups) + 1)[groups]
        covariance = TermCovariance(terms, columns).sum_contributions(weights, np.array(groups))
        np.testing.assert_allclose(covariance, sums.T @ sums / record_count)


@pytest.mark.parametrize("seed", SEEDS)
def test_pair_scores_are_laplaces_evidence_of_the_products(seed):
    generator = np.random.default_rng(seed)
    factors = [generator.normal(size=(5000, size)) for size in (2, 5, 3)]
    residuals = Residuals(generator.normal(size=5000) / 2, generator.random(5000) / 4)
    products = np.einsum("ni,nj->ijn", factors[0], factors[2]).reshape(6, -1)
    gradient = products @ residuals.errors
    hessian = products * residuals.variances @ products.T + INTERACTION_PENALTY * np.eye(6)
    complexity = np.linalg.slogdet(hessian / INTERACTION_PENALTY).logabsdet
    expected = (gradient @ np.linalg.solve(hessian, gradient) - complexity) / 2
    assert score_pairs(factors, residuals)[0, 2] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("feature_count", [1, 7, 40])
def test_flipped_checksums_are_those_of_the_other_outcome(feature_count):
    values, outcomes = generate_columns(0, 50, feature_count), np.arange(50) % 2.0
    flipped = flip_checksum_outcomes(
        np.array(compute_case_checksums(values, outcomes)), feature_count
    )
    assert flipped.tolist() == compute_case_checksums(values, 1 - outcomes)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_learnable", [False, True])
def test_an_update_of_a_fold_equals_that_of_its_copy(seed, is_learnable):
    generator, values = np.random.default_rng(seed), generate_columns(seed, 600, 6)
    outcomes = (generator.logistic(size=600) < np.tanh(np.nan_to_num(values)).sum(axis=1)) * 1.0
    values[:300, 0] = np.nan if is_learnable else generator.normal(size=300)
    values[300:, 0] = generator.normal(size=300)
    base = fit_model(create_numeric_spec(6), values[:300], outcomes[:300], TrainingConfig())
    mask = generator.random(600) < 0.5
    actual = PosteriorFitter(base, values, outcomes).fit_cases(mask)
    expected = PosteriorFitter(base, values[mask], outcomes[mask]).fit_cases()
    assert actual.terms == expected.terms
    assert (0 in actual.unscaled_features) == is_learnable
    np.testing.assert_allclose(actual.weights, expected.weights, atol=1e-12)


@pytest.mark.parametrize("gap", [None, np.nan, -999])
@pytest.mark.parametrize("shape", [(60, 4), (20, 30)])
def test_cross_validation_scores_each_fold_with_a_complete_fit(shape, gap):
    """Only one record has a gap, so the fold that tests it is fitted to complete records."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=shape) + generator.normal(size=(shape[0], 1))
    outcomes = (generator.logistic(size=shape[0]) < 2 * values.mean(axis=1)).astype(float)
    if gap is not None:
        values[0, 1:] = gap
    spec = create_numeric_spec(shape[1], sentinels=[-999] * (gap == -999))
    dataset, predictions = create_dataset(values, outcomes), []
    train_model(spec, dataset, TrainingConfig(), on_predictions=predictions.append)
    for _, test_mask in islice(StratifiedGroupFolds.from_dataset(dataset, shape[1]), 10):
        fit = fit_parameters(spec, values[~test_mask], outcomes[~test_mask], TrainingConfig())
        model = LogisticModel(ModelArtifact(spec, fit.parameters))
        expected = model.decision_function(values[test_mask])
        np.testing.assert_allclose(predictions[0][0, test_mask], expected, atol=1e-12)
