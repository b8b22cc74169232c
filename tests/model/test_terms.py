"""A new subclass of `Term` needs no other change."""

import numpy as np
import pytest

from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact, ModelParameters
from logitserve.model.explanation import explain_scores
from logitserve.model.logistic import LogisticModel, sigmoid
from logitserve.model.serialization import load_model_file, save_artifact
from logitserve.model.summary import compute_coefficients
from logitserve.model.terms import LinearTerm, Term


class ExampleRampTerm(Term, frozen=True, kw_only=True, tag="example_ramp"):
    start: float
    end: float

    def transform(self, x):
        return np.clip((x - self.start) / (self.end - self.start), 0, 1)

    def describe(self, feature):
        return f"{feature.name}: ramp"

    def get_knots(self):
        return self.start, self.end


class ExampleSquareTerm(Term, frozen=True, kw_only=True, tag="example_square"):
    def transform(self, x):
        return x * x

    def describe(self, feature):
        return f"{feature.name}: square"


SPEC = ModelSpec(
    outcome={"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]},
    fields=[{"name": "a"}, {"name": "x"}],
)
X = np.array([-4.0, -1.0, 0.0, 1.0, 1.5, 2.75, 3.0, 5.0])
RECORDS = [[2.0, x] for x in X.tolist()]
INTERCEPT, LINEAR_WEIGHT, WEIGHT, CENTER, SCALE = 0.3, -0.4, 0.7, 0.25, 2.0
WEIGHT_VARIANCE = 0.01


@pytest.fixture(
    params=[
        ExampleRampTerm(feature=1, center=CENTER, scale=SCALE, start=1.0, end=3.0),
        ExampleSquareTerm(feature=1, center=CENTER, scale=SCALE),
    ],
    ids=["ramp", "square"],
)
def term(request):
    return request.param


@pytest.fixture
def model(term):
    parameters = ModelParameters(
        terms=(LinearTerm(feature=0), term),
        weights=np.array([LINEAR_WEIGHT, WEIGHT]),
        intercept=INTERCEPT,
        base_log_odds=0.0,
        ranges=np.array([[-5.0, 5.0], [-5.0, 5.0]]),
        contribution_covariance=np.eye(2),
        weight_covariance=np.eye(3) * WEIGHT_VARIANCE,
    )
    return LogisticModel(ModelArtifact(SPEC, parameters))


@pytest.fixture
def column(term):
    return (term.transform(X) - CENTER) / SCALE


@pytest.fixture
def log_odds(column):
    return INTERCEPT + 2 * LINEAR_WEIGHT + WEIGHT * column


def score_records(model, records=RECORDS):
    return model.score_matrix(model.feature_parser.parse_records(records))


def test_batch_scoring_uses_the_term(model, log_odds):
    assert score_records(model).probabilities == pytest.approx(sigmoid(log_odds), abs=1e-12)


def test_record_scoring_equals_batch_scoring(model):
    records = [*RECORDS, [2.0, None], [None, 9.0]]
    alone = [model.score_record(model.feature_parser.parse_record(record)) for record in records]
    assert alone == model.list_record_scores(score_records(model, records))


def test_term_of_a_missing_feature_contributes_nothing(model):
    assert score_records(model, [[2.0, None]]).predictor.effects[0, 1] == 0


def test_explanation_attributes_the_term_to_its_feature(model, column):
    explanations = explain_scores(model, score_records(model))
    contributions = [explanation["contributions"][1]["log_odds"] for explanation in explanations]
    assert contributions == pytest.approx(WEIGHT * column)


def test_interval_includes_the_variance_of_the_terms_weight(model, column, log_odds):
    margin = 1.6448536269514722 * np.sqrt(WEIGHT_VARIANCE * (1 + 2**2 + column**2))
    upper_bounds = [item["interval"][1] for item in explain_scores(model, score_records(model))]
    assert upper_bounds == pytest.approx(sigmoid(log_odds + margin))


def test_summary_lists_the_term(model, term):
    coefficient = compute_coefficients(model)[-1]
    assert (coefficient.name, coefficient.field) == (term.describe(SPEC.fields[1]), "x")
    assert coefficient.estimate == pytest.approx(WEIGHT / SCALE)


def test_model_file_stores_the_term(model, tmp_path):
    save_artifact(model.artifact, tmp_path / "model.joblib")
    loaded = load_model_file(tmp_path / "model.joblib")
    assert (loaded.parameters.terms, loaded.version) == (model.parameters.terms, model.version)
    assert (score_records(loaded).probabilities == score_records(model).probabilities).all()
