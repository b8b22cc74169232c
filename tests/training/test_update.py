import math
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

from logitserve.evaluation.metrics import compute_log_losses
from logitserve.exceptions import InputValidationError
from logitserve.model.artifact import CASE_LOG, ModelArtifact
from logitserve.model.fingerprints import compute_case_checksums
from logitserve.model.logistic import LogisticModel
from logitserve.training.config import TrainingConfig
from logitserve.training.posterior import PosteriorFitter
from logitserve.training.update import update_model
from logitserve.training.update_baseline import CaseSource
from tests.support import read_positional_colic_rows
from tests.training.datasets import create_dataset, fit_model


def simulate_cases(model, seed, count, shift=0.0, pulse_effect=0.0):
    """Resample the colic records. Outcomes follow `model`, plus `shift` and `pulse_effect`."""
    generator = np.random.default_rng(seed)
    matrix = model.feature_parser.parse_records(read_positional_colic_rows())
    values = generator.choice(matrix.values, count)
    values[:, 3] = np.clip(values[:, 3] + generator.normal(0, 3, count), 30, 184)
    log_odds = model.decision_function(values) + shift
    log_odds += pulse_effect * np.nan_to_num(values[:, 3] - 71) / 28
    return values, (generator.logistic(size=count) < log_odds).astype(float)


def run_update(base, current, cases, count=None, source=CASE_LOG):
    """Return the model to serve after an update with the first `count` of `cases`."""
    values, outcomes = cases
    return update_model(
        base,
        current,
        create_dataset(values[:count], outcomes[:count]),
        CaseSource(source, "log" if source == CASE_LOG else None),
    ).model


def compute_mean_losses(model, **differences):
    """Return the test losses of `model`, its update with 200 cases, and a fit to those alone."""
    losses = []
    for seed in range(20):
        cases = simulate_cases(model, seed, 200, **differences)
        values, outcomes = simulate_cases(model, 1000 + seed, 5000, **differences)
        local_model = fit_model(model.spec, *cases, TrainingConfig())
        models = model, run_update(model, model, cases), local_model
        log_odds = np.array([item.decision_function(values) for item in models])
        losses.append(compute_log_losses(log_odds, outcomes).mean(axis=1))
    print(f"Base, update, local with {differences}: {np.mean(losses, axis=0).round(4)}")
    return np.mean(losses, axis=0)


def compute_mean_shift(model, count):
    samples = (simulate_cases(model, seed, count, shift=1) for seed in range(10))
    intercepts = [PosteriorFitter(model, *cases).fit_cases().intercept for cases in samples]
    shift = np.mean(intercepts) - model.parameters.intercept
    print(f"Intercept shift after {count} cases: {shift:.2f}")
    return shift


@pytest.fixture(scope="module")
def cases(colic_model):
    return simulate_cases(colic_model, 0, 900, shift=1.5)


@pytest.fixture(scope="module")
def first_update(colic_model, cases):
    return run_update(colic_model, colic_model, cases, 100)


@pytest.fixture(scope="module")
def second_update(colic_model, first_update, cases):
    return run_update(colic_model, first_update, cases)


def test_an_update_outperforms_the_base_model_and_a_local_fit(colic_model):
    base, updated, local = compute_mean_losses(colic_model, shift=0.8, pulse_effect=-0.7)
    assert updated < min(base, local)


def test_an_update_does_no_harm_where_nothing_differs(colic_model):
    base, updated, _ = compute_mean_losses(colic_model)
    assert updated < base + 0.002  # the base model generated the outcomes, so it is optimal


def test_the_prior_dominates_30_cases(colic_model):
    assert 0 < compute_mean_shift(colic_model, 30) < 0.3


def test_3000_cases_dominate_the_prior(colic_model):
    assert compute_mean_shift(colic_model, 3000) == pytest.approx(1, abs=0.1)


def test_sign_constraints_still_hold(colic_model):
    parameters = PosteriorFitter(
        colic_model, *simulate_cases(colic_model, 0, 3000, 0, 2)
    ).fit_cases()
    features = colic_model.spec.fields
    constrained_mask = [features[term.feature].effect == "lowers" for term in parameters.terms]
    assert parameters.weights[constrained_mask].max() == 0


def test_an_update_has_its_own_version_and_names_its_base(colic_model, first_update):
    update = first_update.artifact.training.update
    assert update.base_version == colic_model.version != first_update.version


def test_the_same_cases_change_nothing(colic_model, first_update, cases):
    assert run_update(colic_model, first_update, cases, 100) is first_update


def test_no_case_counts_twice(colic_model, first_update, second_update, cases):
    single_update = run_update(colic_model, colic_model, cases)
    assert second_update.version == single_update.version != first_update.version


def test_deleted_cases_lose_their_effect(colic_model, first_update, second_update, cases):
    assert run_update(colic_model, second_update, cases, 100).version == first_update.version


def test_deleting_all_cases_restores_the_base_model(colic_model, second_update, cases):
    assert run_update(colic_model, second_update, cases, 0) is colic_model


def test_nine_cases_are_too_few(colic_model, cases):
    assert run_update(colic_model, colic_model, cases, 9) is colic_model


def test_a_better_update_is_not_replaced_by_another_file(colic_model):
    many, few = simulate_cases(colic_model, 0, 2000, 1.5), simulate_cases(colic_model, 1, 60, 1.5)
    current = run_update(colic_model, colic_model, many, source="a.csv")
    with pytest.raises(InputValidationError, match="--replace"):
        run_update(colic_model, current, few, source="b.csv")


def test_sgd_resumes_from_its_weights(colic_model):
    cases = simulate_cases(colic_model, 0, 400)
    one_pass = fit_model(colic_model.spec, *cases, TrainingConfig("sgd"))
    expected = fit_model(colic_model.spec, *cases, TrainingConfig("sgd", passes=2)).parameters
    assert (
        PosteriorFitter(one_pass, *cases).fit_cases().weights.tolist() == expected.weights.tolist()
    )


def test_a_model_without_training_info_can_be_updated(colic_model, cases):
    base = LogisticModel(ModelArtifact(colic_model.spec, colic_model.parameters))
    assert run_update(base, base, cases, 100).artifact.training.update.base_version == base.version


def test_a_model_without_a_covariance_or_a_solver_gets_a_default_prior(colic_model, cases):
    parameters = replace(colic_model.parameters, weight_covariance=None)
    base = LogisticModel(ModelArtifact(colic_model.spec, parameters))
    updated = PosteriorFitter(base, *cases[:2]).fit_cases()
    assert updated.weight_covariance is not None


def test_case_checksums_keep_their_stored_definition():
    values = np.asfortranarray([[1.5, -0.0, math.nan], [1.5, 0.0, -math.nan]])
    expected = zlib.crc32(struct.pack("<4d", 1.5, 0, math.inf, 1))
    assert compute_case_checksums(values, np.ones(2)) == [expected, expected]
