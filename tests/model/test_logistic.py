import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitserve.model.summary import compute_coefficients
from logitserve.model.terms import build_design_matrix
from tests.support import read_positional_colic_rows

ROWS = read_positional_colic_rows()
VALUES_BY_SEVERITY = {
    "pulse": [20, 40, 90, 184, 250],
    "respiratory_rate": [5, 20, 96, 150],
    "packed_cell_volume": [20, 30, 60, 90],
    "extremity_temperature": [1, 2, 3, 4],
    "peripheral_pulse": [1, 2, 3, 4],
    "mucous_membranes": [1, 2, 3, 4, 5, 6],
    "capillary_refill_class": [1, 2, 3],
    "pain": [1, 3, 2, 4, 5],
    "peristalsis": [2, 1, 3, 4],
    "abdominal_distension": [1, 2, 3, 4],
    "nasogastric_gas": [1, 2, 3],
    "reflux_class": [1, 3, 2],
    "rectal_feces": [1, 2, 3, 4],
    "abdominal_fluid_appearance": [1, 2, 3],
}


def compute_probabilities(model, records):
    return model.score_matrix(model.feature_parser.parse_records(records)).probabilities


@given(row=st.sampled_from(ROWS), observed_mask=st.lists(st.booleans(), min_size=21, max_size=21))
def test_a_more_severe_value_never_raises_colic_survival(colic_model, row, observed_mask):
    values = (np.array(row) * observed_mask).tolist()
    record = dict(zip(colic_model.spec.positional_names, values, strict=True))
    for name, grades in VALUES_BY_SEVERITY.items():
        records = [record | {name: grade} for grade in grades]
        assert (np.diff(compute_probabilities(colic_model, records)) <= 0).all()


def test_unused_feature_does_not_change_the_probability(colic_model):
    records = [{"pulse": 60, "surgery": code} for code in (0, 1, 2)]
    assert len(set(compute_probabilities(colic_model, records))) == 1


@pytest.mark.parametrize("fixture_name", ["colic_model", "released_colic_model"])
def test_segment_table_equals_the_design_matrix(request, fixture_name):
    model = request.getfixturevalue(fixture_name)
    values = model.feature_parser.parse_records(ROWS).values
    design = build_design_matrix(model.parameters.terms, model.clipper.prepare_values(values))
    adjustment = model.compute_adjustment(np.isfinite(values).astype(float))
    totals = (model.decision_function(values) - adjustment.offset) / adjustment.scale_factor
    assert totals == pytest.approx(design @ model.parameters.weights)


def test_unsupported_value_is_imputed_with_a_warning(released_colic_model):
    records = {"pulse": 60, "pcv": 12}, {"pulse": 60}
    parsed = released_colic_model.feature_parser.parse_record(records[0])
    (warning,) = released_colic_model.score_record(parsed).warnings
    assert (warning.code, warning.field) == ("unsupported_value", "packed_cell_volume")
    assert len(set(compute_probabilities(released_colic_model, list(records)))) == 1


def test_coefficients_reproduce_a_complete_record_in_the_features_units(admission_model):
    weights = {item.name: item.estimate for item in compute_coefficients(admission_model)}
    log_odds = (
        weights["intercept"] + 600 * weights["gre"] + 3.5 * weights["gpa"] + weights["rank: 3"]
    )
    (probability,) = compute_probabilities(admission_model, [[600, 3.5, 3]])
    assert probability == pytest.approx(1 / (1 + np.exp(-log_odds)))


@pytest.mark.parametrize(
    ("record", "code", "feature_name"),
    [
        ({}, "base_rate", None),
        ({"pulse": 290}, "outside_training_range", "pulse"),
        ({"pulse": 60, "pcv": 12}, "caution", "packed_cell_volume"),
        (
            {"abdominal_fluid_protein": 2, "total_protein": 65},
            "ambiguous_unit",
            "abdominal_fluid_protein",
        ),
    ],
)
def test_warning_has_a_code_and_a_feature(colic_model, record, code, feature_name):
    (warning,) = colic_model.score_record(colic_model.feature_parser.parse_record(record)).warnings
    assert (warning.code, warning.field) == (code, feature_name)
