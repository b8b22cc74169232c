import math

import numpy as np
import pytest
import statsmodels.api as sm

from logitserve.exceptions import ConvergenceError, InputValidationError, LimitExceededError
from logitserve.model.summary import compute_coefficients
from logitserve.training.config import TrainingConfig
from logitserve.training.leakage import find_target_leakage
from logitserve.training.profile import compute_profile
from logitserve.training.train import train_model
from tests.training.datasets import create_dataset, create_spec, fit_model

SPEC = create_spec({"name": "x"}, {"name": "kind", "levels": [{"name": name} for name in "abc"]})


@pytest.fixture
def dataset():
    generator = np.random.default_rng(0)
    values = np.column_stack([generator.normal(size=100), np.arange(100) % 2])
    return create_dataset(values, (generator.logistic(size=100) < values[:, 0]).astype(float))


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lbfgs"},
        {"encoding": "one-hot"},
        {"penalty": -1},
        {"penalty": math.nan},
        {"seed": -1},
        {"step": 0.1},
        {"passes": 2},
        {"intercept": False},
        {"penalty": 1, "solver": "sgd"},
        {"step": math.inf, "solver": "sgd"},
        {"passes": 0, "solver": "sgd"},
    ],
)
def test_an_invalid_option_is_identified(options):
    with pytest.raises(InputValidationError) as error:
        TrainingConfig(**options)
    assert error.value.errors[0].location == (next(iter(options)),)


def test_each_class_needs_three_subjects(dataset):
    dataset.outcomes[:] = np.arange(100) < 2
    with pytest.raises(InputValidationError) as error:
        train_model(SPEC, dataset, TrainingConfig())
    assert error.value.errors[0].code == "too_few_cases"


def test_the_number_of_terms_is_limited(dataset):
    levels = [{"name": f"level{index}"} for index in range(2000)]
    spec = create_spec({"name": "x"}, {"name": "kind", "levels": levels})
    with pytest.raises(LimitExceededError):
        train_model(spec, dataset, TrainingConfig())


def test_a_separating_feature_is_identified(dataset):
    dataset.values[:, 1] = dataset.outcomes
    with pytest.raises(ConvergenceError) as error:
        train_model(SPEC, dataset, TrainingConfig(penalty=0))
    assert error.value.errors[0].field == "kind"


def test_constant_features_give_the_base_rate(dataset):
    model = fit_model(SPEC, np.ones((100, 2)), dataset.outcomes, TrainingConfig())
    rate = dataset.outcomes.mean()
    assert model.decision_function(dataset.values) == pytest.approx(math.log(rate / (1 - rate)))


def test_raw_encoding_matches_statsmodels(dataset):
    config = TrainingConfig(encoding="raw", penalty=0)
    model = fit_model(config.adapt_spec(SPEC), dataset.values, dataset.outcomes, config)
    codes = dataset.values + np.array([0, 1])
    oracle = sm.Logit(dataset.outcomes, sm.add_constant(codes)).fit(disp=0)
    coefficients = compute_coefficients(model)
    assert [item.estimate for item in coefficients] == pytest.approx(oracle.params)
    assert [item.standard_error for item in coefficients] == pytest.approx(oracle.bse)


def test_progress_adds_up_to_one(dataset):
    dataset.holdout_mask[:20] = True
    fractions = []
    train_model(SPEC, dataset, TrainingConfig(penalty=1), fractions.append)
    assert sum(fractions) == pytest.approx(1)


def test_the_profile_counts_deciles_and_levels(dataset):
    dataset.values[0, 1] = np.nan
    number, category = train_model(SPEC, dataset, TrainingConfig(penalty=1)).profile
    assert (number.missing_count, len(number.bin_edges), number.counts) == (0, 9, (10,) * 10)
    assert (category.missing_count, category.counts) == (1, (49, 50, 0))


@pytest.mark.parametrize(
    ("column", "edges", "counts"),
    [([0.0] * 97 + [1.0] * 3, (1,), (97, 3)), ([5.0] * 4, (), (4,)), ([math.nan], (), (0,))],
)
def test_the_profile_merges_equal_deciles(column, edges, counts):
    [profile] = compute_profile(create_spec({"name": "x"}), np.array(column)[:, None])
    assert (profile.bin_edges, profile.counts) == (edges, counts)


def test_an_ordinary_predictor_is_not_leakage(dataset):
    assert find_target_leakage(SPEC, dataset) == []


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("leaked_value", [2, math.nan])
def test_a_value_or_its_absence_can_be_leakage(dataset, index, leaked_value):
    dataset.values[:, index] = np.where(dataset.outcomes, leaked_value, 0)
    assert find_target_leakage(SPEC, dataset) == [SPEC.feature_names[index]]
