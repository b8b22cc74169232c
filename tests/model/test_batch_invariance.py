"""A record gives exactly the same results alone as in any batch."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FeatureMatrix
from logitserve.model.explanation import explain_scores
from logitserve.model.logistic import LogisticModel
from tests.support import read_positional_colic_rows


def generate_values(feature, as_text):
    """Return a strategy for raw values, including those that are converted or cause warnings."""
    if feature.levels:
        codes = [code for level in feature.levels for code in level.codes or [int(level.name)]]
        numbers = st.sampled_from(codes)
        words = st.sampled_from([level.name for level in feature.levels])
    else:
        numbers = st.floats(*feature.range)
        words = numbers.map(f"{{:.2f}} {feature.unit}".format)
        for unit in feature.other_units:
            converted = st.floats(*map(unit.from_base_unit, feature.range))
            numbers |= converted if unit.by_size else st.nothing()
            words |= converted.map(f"{{:.2f}} {unit.name}".format)
    return (words | numbers.map(str) | st.just("?") if as_text else numbers) | st.none()


def is_valid(model, record):
    try:
        model.feature_parser.parse_record(record)
    except InputValidationError:
        return False
    return True


def generate_batches(model, is_named, as_text):
    values = {feature.name: generate_values(feature, as_text) for feature in model.spec.fields}
    if is_named:
        records = st.fixed_dictionaries(values) | st.fixed_dictionaries({}, optional=values)
    else:
        records = st.tuples(*map(values.get, model.spec.positional_names)).map(list)
    return st.lists(records.filter(lambda record: is_valid(model, record)), min_size=1, max_size=6)


def assert_batch_invariant(model, records):
    scores = model.score_matrix(model.feature_parser.parse_records(records))
    parsed_records = list(map(model.feature_parser.parse_record, records))
    assert list(map(model.score_record, parsed_records)) == model.list_record_scores(scores)
    explanations = [
        explain_scores(model, model.score_matrix(FeatureMatrix.from_records([record])))[0]
        for record in parsed_records
    ]
    assert explanations == explain_scores(model, scores)


@pytest.fixture(scope="module", params=["colic_model", "released_colic_model", "admission_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "positional"])
@pytest.mark.parametrize("as_text", [True, False], ids=["text", "numeric"])
def test_generated_records_are_batch_invariant(model, is_named, as_text):
    @given(generate_batches(model, is_named, as_text))
    def check_batch(records):
        assert_batch_invariant(model, records)

    check_batch()


def test_shipped_records_are_batch_invariant(colic_model):
    assert_batch_invariant(colic_model, read_positional_colic_rows())


def test_complete_record_is_unaffected_by_an_incomplete_one(admission_model):
    assert_batch_invariant(admission_model, [[600, 3.5, 3], [600, None, 3]])


def test_model_whose_covariance_rounds_to_zero_is_batch_invariant(admission_model):
    parameters = admission_model.parameters
    covariance = parameters.contribution_covariance * 1e-12
    parameters = replace(parameters, contribution_covariance=covariance)
    model = LogisticModel(replace(admission_model.artifact, parameters=parameters))
    assert_batch_invariant(model, [[600, 3.5, 3], [600, None, 3]])
