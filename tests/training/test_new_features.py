"""An update learns a feature that the trained model has no weight for."""

import numpy as np
import pytest

from logitserve.evaluation.metrics import compute_log_losses
from logitserve.model.explanation import get_explainer
from logitserve.model.logistic import LogisticModel
from logitserve.model.serialization import deserialize_artifact, serialize_artifact
from logitserve.model.summary import compute_coefficients
from logitserve.training.update import update_model
from logitserve.training.update_baseline import CaseSource
from tests.support import read_positional_colic_rows
from tests.training.datasets import create_dataset

# The first 10 of the 100 seeds of the figures in docs/method.md.
SEEDS = range(10)


def simulate_clinic(model, seed, count, odds_ratio):
    """Resample the colic records. 90% have a lactate, which divides the odds of survival."""
    generator = np.random.default_rng(seed)
    records = model.feature_parser.parse_records(read_positional_colic_rows())
    values = generator.choice(records.values, count)
    lactate = np.clip(generator.lognormal(1, 0.7, count), 0.3, 25).round(1)
    log_odds = model.decision_function(values) - np.log(odds_ratio) * (lactate - 3.5)
    values[:, -1] = np.where(generator.random(count) < 0.9, lactate, np.nan)
    return values, (generator.logistic(size=count) < log_odds).astype(float)


def run_update(model, values, outcomes):
    return update_model(model, model, create_dataset(values, outcomes), CaseSource("a.csv")).model


def measure_update(model, seed, odds_ratio):
    """Return the ratio of the new to the old test loss, and whether the interval has the truth."""
    updated = run_update(model, *simulate_clinic(model, seed, 400, odds_ratio))
    values, outcomes = simulate_clinic(model, 1000 + seed, 5000, odds_ratio)
    old_loss, new_loss = (
        compute_log_losses(item.decision_function(values), outcomes).mean()
        for item in (model, updated)
    )
    intervals = [
        item.odds_ratio_interval
        for item in compute_coefficients(updated)
        if item.field == "lactate"
    ]
    return new_loss / old_loss, any(
        low < 1 / odds_ratio < high for low, high in filter(None, intervals)
    )


@pytest.fixture(scope="module")
def learned_model(colic_model):
    return run_update(colic_model, *simulate_clinic(colic_model, 0, 400, 1.3))


def test_lactate_lowers_the_loss_and_its_interval_covers_the_truth(colic_model):
    results = [measure_update(colic_model, seed, 1.3) for seed in SEEDS]
    assert sum(ratio < 1 and is_covered for ratio, is_covered in results) >= 8


def test_meaningless_lactate_does_no_harm(colic_model):
    assert np.mean([measure_update(colic_model, seed, 1)[0] for seed in SEEDS]) < 1.005


def test_missing_lactate_adds_nothing(learned_model):
    assert learned_model.weighted_mask[-1]
    log_odds = learned_model.decision_function(
        np.full((1, len(learned_model.feature_names)), np.nan)
    )
    assert log_odds[0] == learned_model.parameters.base_log_odds


def test_lactate_has_one_effect_in_every_exam_and_path(learned_model):
    model = LogisticModel(deserialize_artifact(serialize_artifact(learned_model.artifact), "a"))
    records = [{"lactate": 8}, {"lactate": 8, "pain": 3}, {"lactate": 8, "pulse": 90, "pcv": 50}]
    scores = model.score_matrix(model.feature_parser.parse_records(records))
    effects = set()
    for record, probability in zip(records, scores.probabilities, strict=True):
        parsed = model.feature_parser.parse_record(record, ())
        _, explanation = get_explainer(model).explain_record(parsed)
        parts = {item["field"]: item["log_odds"] for item in explanation["contributions"]}
        log_odds = explanation["intercept"] + sum(parts.values())
        assert model.score_record(parsed).probability == probability
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(probability)
        effects.add(parts["lactate"])
    assert len(effects) == 1


def test_higher_lactate_never_raises_survival(colic_model):
    updated = run_update(colic_model, *simulate_clinic(colic_model, 0, 400, 0.6))
    assert all(
        item.estimate <= 0 for item in compute_coefficients(updated) if item.field == "lactate"
    )
    assert not updated.weighted_mask[-1]


def test_29_values_are_too_few(colic_model):
    values, outcomes = simulate_clinic(colic_model, 0, 400, 1.3)
    values[29:, -1], outcomes[:200] = np.nan, 1
    updated = run_update(colic_model, values, outcomes)
    assert updated.version != colic_model.version
    assert not updated.weighted_mask[-1]
