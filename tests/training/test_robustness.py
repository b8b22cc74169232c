"""Training on tables with outliers, sentinels, duplicates and leakage."""

import numpy as np
import pytest

from logitserve.evaluation.duplicates import group_duplicates
from logitserve.features.matrix import Dataset, FeatureMatrix
from logitserve.features.spec import ModelSpec
from logitserve.model.logistic import LogisticModel, sigmoid
from logitserve.model.serialization import load_model_file, save_artifact
from logitserve.training.config import TrainingConfig
from logitserve.training.train import train_model


def create_dataset(values, outcomes, groups=None):
    count = len(outcomes)
    groups = np.arange(count) if groups is None else groups
    return Dataset(
        np.array(values, float), np.array(outcomes, float), groups, np.zeros(count, bool)
    )


def fit_model(dataset, **feature_keys):
    spec = ModelSpec(
        outcome={"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]},
        fields=[{"name": f"x{index}", **feature_keys} for index in range(dataset.values.shape[1])],
    )
    return LogisticModel(train_model(spec, dataset, TrainingConfig()))


def simulate_ages(count=400):
    generator = np.random.default_rng(0)
    ages = generator.normal(50, 10, (count, 1))
    return ages, generator.random(count) < sigmoid((ages[:, 0] - 50) / 5)


def get_cross_validation(model):
    return model.artifact.evaluations["cross_validation"]


def score_value(model, value):
    record = model.feature_parser.parse_record({"x0": value})
    score = model.score_record(record)
    assert model.list_record_scores(model.score_matrix(FeatureMatrix.from_records([record]))) == [
        score
    ]
    return score


@pytest.mark.parametrize("outliers", [[99999], [999, 1500, -800], [1e12] * 4])
def test_extreme_values_do_not_flatten_a_field(outliers):
    ages, outcomes = simulate_ages()
    clean_error = get_cross_validation(fit_model(create_dataset(ages, outcomes))).error_rate
    ages[: len(outliers), 0] = outliers
    model = fit_model(create_dataset(ages, outcomes))
    assert get_cross_validation(model).error_rate < clean_error + 0.02


def test_an_amount_that_is_usually_zero_keeps_its_range():
    ages, outcomes = simulate_ages()
    amounts = np.where(ages > 68, 100 * ages, 0)
    assert fit_model(create_dataset(amounts, outcomes)).parameters.ranges[0, 1] == amounts.max()


def test_a_sentinel_that_predicts_nothing_is_imputed():
    ages, outcomes = simulate_ages()
    ages[::20] = -999
    model = fit_model(create_dataset(ages, outcomes), sentinels=[-999])
    assert score_value(model, -999) == score_value(model, None)
    assert score_value(model, 70).probability > 0.9


def test_a_sentinel_that_predicts_the_outcome_has_its_own_weight(tmp_path):
    ages, outcomes = simulate_ages()
    ages[::10], outcomes[::10] = 999, False
    model = fit_model(create_dataset(ages, outcomes), sentinels=[999])
    save_artifact(model.artifact, tmp_path / "model.joblib")
    score = score_value(load_model_file(tmp_path / "model.joblib"), 999)
    assert (score.imputed, score.warnings) == ((), ())
    assert score.probability < 0.2 < 0.9 < score_value(model, 500).probability


def test_leakage_is_among_the_limits():
    ages, outcomes = simulate_ages()
    model = fit_model(create_dataset(np.column_stack([ages, outcomes]), outcomes))
    assert [limit.split()[0] for limit in model.spec.about.limits] == ["x1"]


@pytest.mark.parametrize("copied_count", [10, 200])
def test_copies_of_records_share_a_group(copied_count):
    generator = np.random.default_rng(0)
    values, outcomes = generator.normal(size=(200, 3)).round(2), generator.integers(2, size=200)
    rows = np.r_[0:200, 0:copied_count]
    groups = group_duplicates(create_dataset(values[rows], outcomes[rows])).groups
    assert groups.max() + 1 == 200
    assert (groups[200:] == groups[:copied_count]).all()


@pytest.mark.parametrize(("level_count", "feature_count"), [(2, 4), (3, 8), (30, 3), (2, 20)])
def test_records_that_recur_by_chance_stay_apart(level_count, feature_count):
    generator = np.random.default_rng(0)
    values = generator.integers(level_count, size=(2000, feature_count))
    dataset = group_duplicates(create_dataset(values, generator.integers(2, size=2000)))
    assert dataset.groups.max() + 1 == 2000


def test_a_repeated_table_of_categories_counts_each_record_once():
    generator = np.random.default_rng(0)
    values, outcomes = generator.integers(2, size=(100, 4)), generator.integers(2, size=100)
    dataset = group_duplicates(create_dataset(np.tile(values, (3, 1)), np.tile(outcomes, 3)))
    assert dataset.groups.max() + 1 == 100


def test_intervals_count_subjects():
    ages, outcomes = simulate_ages(150)
    rows = np.repeat(np.arange(150), 6)
    widths = [
        np.ptp(get_cross_validation(fit_model(dataset)).intervals["error_rate"])
        for dataset in (
            create_dataset(ages, outcomes),
            create_dataset(ages[rows], outcomes[rows], rows),
        )
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)
