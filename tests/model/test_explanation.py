import numpy as np
import pytest

from logitserve.evaluation.cross_validation import mask_features
from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.features.matrix import FeatureMatrix
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact
from logitserve.model.explanation import explain_scores
from logitserve.model.logistic import LogisticModel, sigmoid
from logitserve.tables.reader import open_table
from logitserve.training.config import TrainingConfig
from logitserve.training.train import fit_parameters
from tests.support import MODELS_DIRECTORY, read_positional_colic_rows


def fit_model(spec, values, outcomes):
    parameters, _ = fit_parameters(spec, values, outcomes, TrainingConfig())
    return LogisticModel(ModelArtifact(spec, parameters))


def score_values(model, values):
    return model.score_matrix(FeatureMatrix(values, np.zeros(values.shape, np.uint8)))


def compute_intervals(model, values):
    """Return the lower bounds and the upper bounds."""
    explanations = explain_scores(model, score_values(model, values))
    return np.array([explanation["interval"] for explanation in explanations]).T


def compute_log_odds_widths(model, values):
    low, high = compute_intervals(model, values)
    return np.log(high / (1 - high) * (1 - low) / low)


@pytest.fixture(scope="module")
def colic_values(colic_model):
    return colic_model.feature_parser.parse_records(read_positional_colic_rows()).values


def test_intercept_and_contributions_sum_to_the_log_odds(colic_model, colic_values):
    scores = score_values(colic_model, colic_values)
    totals = [
        item["intercept"] + sum(part["log_odds"] for part in item["contributions"])
        for item in explain_scores(colic_model, scores)
    ]
    assert sigmoid(np.array(totals)) == pytest.approx(scores.probabilities, abs=1e-12)


@pytest.mark.parametrize("observed_count", [8, 5, 2])
def test_interval_covers_the_true_probability(colic_model, observed_count):
    features = [{"name": f"x{index}"} for index in range(8)]
    spec = ModelSpec(outcome=colic_model.spec.outcome, fields=features)
    is_covered = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        values = random.normal(size=(600, 8)) + 0.7 * random.normal(size=(600, 1))
        log_odds = values @ random.normal(0.2, 0.3, 8) + 0.3
        outcomes = (random.logistic(size=600) < log_odds).astype(float)
        model = fit_model(spec, values[:400], outcomes[:400])
        test_values = mask_features(spec, values[400:], spec.feature_names[:observed_count])
        low, high = compute_intervals(model, test_values)
        expected = sigmoid(log_odds[400:])
        is_covered.append((low < expected) & (expected < high))
    print(f"Coverage with {observed_count} of 8 features: {np.mean(is_covered):.1%}")
    assert 0.85 <= np.mean(is_covered) <= 0.95


def test_held_out_prediction_is_inside_its_five_feature_interval(colic_model):
    spec, path = colic_model.spec, MODELS_DIRECTORY / "data" / "horse-colic.csv"
    dataset = open_table(path, spec, for_training=True).read_dataset()[0]
    is_inside = []
    folds = StratifiedGroupFolds.from_dataset(dataset, len(colic_model.parameters.terms))
    for _, test_mask in folds:
        model = fit_model(spec, dataset.values[~test_mask], dataset.outcomes[~test_mask])
        values = dataset.values[test_mask]
        probabilities = score_values(model, values).probabilities
        subset = mask_features(spec, values, spec.evaluation.short_exams["five_findings"])
        low, high = compute_intervals(model, subset)
        is_inside.extend((low < probabilities) & (probabilities < high))
    print(f"Inside the five-feature interval: {np.mean(is_inside):.1%}")
    assert np.mean(is_inside) >= 0.85


def test_interval_widens_with_missing_features(colic_model, colic_values):
    spec = colic_model.spec
    subsets = spec.feature_names, spec.evaluation.short_exams["five_findings"], ["pulse"], []
    widths = [
        compute_log_odds_widths(colic_model, mask_features(spec, colic_values, names))
        for names in subsets
    ]
    assert (np.diff(np.mean(widths, axis=1)) > 0).all()
    # A spline's extreme values have uncertain weights, so some complete records are exceptions.
    print(f"narrower than with five findings: {np.mean(widths[0] < widths[1]):.1%}")
    assert np.mean(widths[0] < widths[1]) > 0.9


def test_first_ranked_feature_narrows_the_interval_more_than_the_last(colic_model, colic_values):
    scores = colic_model.score_matrix(colic_model.feature_parser.parse_records([{"pulse": 60}]))
    first, *_, last = explain_scores(colic_model, scores)[0]["next_findings"]

    def compute_mean_width(*names):
        values = mask_features(colic_model.spec, colic_values, names)
        complete_mask = (~np.isnan(values)).sum(axis=1) == len(names)
        return compute_log_odds_widths(colic_model, values[complete_mask]).mean()

    assert compute_mean_width("pulse", first["field"]) < 0.9 * compute_mean_width("pulse")
    assert compute_mean_width("pulse", first["field"]) < compute_mean_width("pulse", last["field"])
