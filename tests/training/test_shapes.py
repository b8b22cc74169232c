"""Splines, interactions and missing-value indicators."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import logitserve
from logitserve.features.matrix import FeatureMatrix
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact
from logitserve.model.logistic import LogisticModel, sigmoid
from logitserve.model.responses import EXPLANATION, PROBABILITIES
from logitserve.model.serialization import load_model_file, save_artifact
from logitserve.model.terms import InteractionTerm, RampTerm, build_design_matrix
from logitserve.training import shape_selection
from logitserve.training.config import TrainingConfig
from logitserve.training.posterior import PosteriorFitter
from logitserve.training.train import fit_parameters

OUTCOME = {"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]}
NUMBERS = [{"name": name} for name in "abcd"]
GRID = np.linspace(-1.5, 1.5, 7)


def fit_model(values, outcomes, fields=NUMBERS, **terms):
    spec = ModelSpec(outcome=OUTCOME, fields=fields, terms=terms or {"automatic": True})
    parameters = fit_parameters(spec, values, outcomes.astype(float), TrainingConfig()).parameters
    return LogisticModel(ModelArtifact(spec, parameters))


def simulate_records(compute_log_odds, count, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(count, 4))
    return values, generator.random(count) < sigmoid(compute_log_odds(*values.T))


def compute_linear(a, b, c, d):
    return a - 0.7 * b + 0.4 * c


def compute_u_shape(a, b, c, d):
    return a**2 - 1 + 0.5 * b


def compute_product(a, b, c, d):
    return a * b + 0.5 * c


def compute_grid_error(model, compute_log_odds):
    values = np.array([[a, b, 0, 0] for a in GRID for b in GRID])
    errors = sigmoid(model.decision_function(values)) - sigmoid(compute_log_odds(*values.T))
    return np.abs(errors).mean()


@pytest.fixture(scope="module")
def rich_model():
    """A model with every kind of term."""
    values, _ = simulate_records(compute_linear, 4000)
    generator = np.random.default_rng(1)
    values[:, 2] = generator.integers(3, size=len(values))
    is_missing, is_sentinel = generator.random((2, len(values))) < 0.15
    a, b, c, _ = values.T
    log_odds = a**2 - 1 + a * b + b * (c == 1) + 1.5 * is_missing - 2 * is_sentinel
    values[is_missing, 3], values[is_sentinel, 0] = np.nan, 999
    fields = [
        {"name": "a", "sentinels": [999], "reference": 0.0},
        {"name": "b"},
        {"name": "c", "levels": [{"name": name} for name in "xyz"]},
        {"name": "d", "missing_indicator": True},
    ]
    model = fit_model(values, generator.random(len(values)) < sigmoid(log_odds), fields)
    assert len({type(term) for term in model.parameters.terms}) == 6
    return model


numbers = st.none() | st.floats(-5, 5)
records = st.fixed_dictionaries(
    {"a": numbers | st.just(999), "b": numbers, "c": st.sampled_from([None, *"xyz"]), "d": numbers}
)


def test_a_u_shape_is_recovered():
    model = fit_model(*simulate_records(compute_u_shape, 5000))
    assert compute_grid_error(model, compute_u_shape) < 0.03


def test_an_interaction_is_recovered():
    model = fit_model(*simulate_records(compute_product, 5000))
    assert [(pair.left, pair.right) for pair in model.segment_table.pairs] == [(0, 1)]
    assert compute_grid_error(model, compute_product) < 0.04


def test_shapes_selected_on_a_sample_keep_the_base_rate(monkeypatch):
    monkeypatch.setattr(shape_selection, "MAX_RECORDS_PER_CLASS", 1500)
    values, outcomes = simulate_records(lambda *x: compute_u_shape(*x) - 2, 20_000)
    model = fit_model(values, outcomes)
    assert sigmoid(model.decision_function(values)).mean() == pytest.approx(
        outcomes.mean(), abs=1e-3
    )
    assert compute_grid_error(model, lambda *x: compute_u_shape(*x) - 2) < 0.03


def test_linear_data_rarely_get_an_interaction_and_lose_little():
    test_values, test_outcomes = simulate_records(compute_linear, 20_000, seed=1000)
    losses, interaction_count = [], 0
    for seed in range(100):
        records = simulate_records(compute_linear, 500, seed)
        models = fit_model(*records), fit_model(*records, automatic=False)
        interaction_count += bool(models[0].segment_table.pairs)
        log_odds = np.array([model.decision_function(test_values) for model in models])
        losses.append(np.logaddexp(0, log_odds * (1 - 2 * test_outcomes)).mean(axis=1))
    automatic_loss, linear_loss = np.mean(losses, axis=0)
    print(f"{interaction_count} with an interaction; log-loss ratio {automatic_loss / linear_loss}")
    assert interaction_count <= 10
    assert automatic_loss < 1.005 * linear_loss


@pytest.mark.parametrize("compute_log_odds", [compute_linear, compute_u_shape, compute_product])
def test_the_90_percent_interval_covers_the_true_probability(compute_log_odds):
    coverages = []
    for seed in range(40):
        model = fit_model(*simulate_records(compute_log_odds, 2000, seed))
        values, _ = simulate_records(compute_log_odds, 200, seed + 1000)
        scores = model.score_matrix(model.feature_parser.parse_matrix(values))
        results = EXPLANATION.create_for_batch(model, scores, 0.5)
        low, high = np.array([result["interval"] for result in results]).T
        truth = sigmoid(compute_log_odds(*values.T))
        coverages.append(np.mean((low <= truth) & (truth <= high)))
    print(f"{compute_log_odds.__name__}: coverage {np.mean(coverages):.3f}")
    assert 0.85 <= np.mean(coverages) <= 0.95


@given(batch=st.lists(records, min_size=1, max_size=4))
def test_a_record_gets_the_same_numbers_alone_and_in_a_batch(rich_model, batch):
    parsed = list(map(rich_model.feature_parser.parse_record, batch))
    scores = rich_model.score_matrix(FeatureMatrix.from_records(parsed))
    for result_format in PROBABILITIES, EXPLANATION:
        alone = [result_format.score_record(rich_model, record, 0.5)[1] for record in parsed]
        assert alone == result_format.create_for_batch(rich_model, scores, 0.5)


@given(record=records)
def test_the_tables_equal_the_terms(rich_model, record):
    values = np.array([rich_model.feature_parser.parse_record(record).values])
    predictor, parameters = rich_model.compute_linear_predictor(values), rich_model.parameters
    design = build_design_matrix(parameters.terms, rich_model.clipper.prepare_values(values))
    tabulated = rich_model.segment_table.compute_design_matrix(
        predictor.clipped_values, predictor.observed_mask.astype(float)
    )
    adjustment = predictor.adjustment
    expected = adjustment.intercept + adjustment.scale_factor * (design @ parameters.weights)
    segments = rich_model.segment_table.find_segments(predictor.clipped_values)
    row = rich_model.segment_table.compute_design_row(
        predictor.clipped_values[0].tolist(),
        segments[0].tolist(),
        predictor.observed_mask.tobytes(),
    )
    assert row == tabulated[0].tolist()
    np.testing.assert_allclose(tabulated, design, atol=1e-9)
    np.testing.assert_allclose(predictor.log_odds, expected, atol=1e-9)


@given(record=records)
def test_contributions_sum_to_the_log_odds(rich_model, record):
    parsed = rich_model.feature_parser.parse_record(record)
    result = EXPLANATION.score_record(rich_model, parsed, 0.5)[1]
    log_odds = result["intercept"] + sum(part["log_odds"] for part in result["contributions"])
    assert sigmoid(log_odds) == pytest.approx(result["probabilities"]["yes"])


def test_a_missing_indicator_contributes_when_the_field_is_missing(rich_model):
    parsed = rich_model.feature_parser.parse_record({"a": 0, "b": 0, "c": "x"})
    result = EXPLANATION.score_record(rich_model, parsed, 0.5)[1]
    assert result["imputed"] == ("d",)
    assert result["contributions"][-1]["value"] is None
    assert result["contributions"][-1]["log_odds"] > 0.5


def test_a_saved_model_keeps_every_term(rich_model, tmp_path):
    save_artifact(rich_model.artifact, tmp_path / "model.joblib")
    loaded = load_model_file(tmp_path / "model.joblib")
    assert (loaded.parameters.terms, loaded.version) == (
        rich_model.parameters.terms,
        rich_model.version,
    )


def test_an_update_moves_the_shapes_toward_the_new_cases():
    base = fit_model(*simulate_records(compute_u_shape, 1000))

    def compute_flatter(*x):
        return 0.5 * compute_u_shape(*x)

    values, outcomes = simulate_records(compute_flatter, 5000, seed=1)
    parameters = PosteriorFitter(base, values, outcomes.astype(float)).fit_cases()
    updated = LogisticModel(ModelArtifact(base.spec, parameters))
    assert (
        compute_grid_error(updated, compute_flatter)
        < 0.03
        < compute_grid_error(base, compute_flatter)
    )


def test_a_declared_monotone_spline_is_flat_where_declared():
    fields = [{"name": "a", "flat": [-0.5, 0.5], "knots": [1], "effect": "raises"}, *NUMBERS[1:]]
    model = fit_model(*simulate_records(compute_u_shape, 2000), fields, automatic=False)
    steps = np.diff(model.decision_function(np.array([[a, 0, 0, 0] for a in GRID])))
    assert (steps > -1e-12).all()
    assert steps[2:4] == pytest.approx(0, abs=1e-12)
    assert steps[-1] > 0.3


def test_a_declared_interaction_is_fitted():
    model = fit_model(*simulate_records(compute_product, 3000), interactions=[["b", "a"]])
    assert compute_grid_error(model, compute_product) < 0.05


@pytest.mark.parametrize(
    ("options", "has_shapes"),
    [({}, True), ({"linear": True}, False), ({"penalty": 1}, False), ({"solver": "sgd"}, False)],
)
def test_only_default_training_selects_shapes(options, has_shapes):
    values, outcomes = simulate_records(compute_u_shape, 400)
    rows = [
        {"a": a, "b": b, "y": y}
        for (a, b, _, _), y in zip(values.tolist(), outcomes.tolist(), strict=True)
    ]
    model = logitserve.train_model(rows, target="y", **options)
    terms = model.logistic_model.parameters.terms
    assert any(isinstance(term, RampTerm | InteractionTerm) for term in terms) == has_shapes
    assert model.inferred_spec.terms.automatic == has_shapes


@pytest.mark.parametrize(
    "keys",
    [
        {"deviation": "lowers"},
        {"flat": [0, 1], "deviation": "lowers", "effect": "raises"},
        {"reference": "normal"},
        {"knots": [1], "levels": [{"name": "x"}]},
        {"named_only": True},
        {"flat": [0, 1], "variants": [{"field": "b", "level": "x"}]},
        {"caution": {"level": "x", "note": "A number has no level."}},
    ],
)
def test_an_inconsistent_shape_is_rejected(keys):
    with pytest.raises(ValidationError):
        ModelSpec(outcome=OUTCOME, fields=[{"name": "a", **keys}, {"name": "b"}])
