"""The clinical shapes of the shipped colic model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitserve.model.responses import EXPLANATION
from tests.support import read_positional_colic_rows

ROWS = read_positional_colic_rows()
MILD_CASE = {"pulse": 48, "pain": "intermittent_mild", "mucous_membranes": "normal_pink"}


def explain_record(model, record):
    return EXPLANATION.score_record(model, model.feature_parser.parse_record(record), 0.5)[1]


def get_survival(model, record):
    return explain_record(model, record)["probabilities"]["survived"]


def get_contribution(model, record, name):
    return next(
        item for item in explain_record(model, record)["contributions"] if item["field"] == name
    )


def get_warnings(model, record):
    return [
        (item.code, item.field) for item in explain_record(model, record).get("warning_details", ())
    ]


@given(row=st.sampled_from(ROWS), data=st.data())
def test_no_value_scores_better_than_the_reference(colic_model, row, data):
    features = [feature for feature in colic_model.spec.fields if feature.reference is not None]
    feature = data.draw(st.sampled_from(features))
    record = {
        name: value
        for name, value in zip(colic_model.spec.positional_names, row, strict=True)
        if data.draw(st.booleans())
    }
    # A total protein in g/L would make a fluid protein without a unit ambiguous.
    record["total_protein"] = min(record.get("total_protein", 0), 14)
    reference = feature.reference
    if feature.levels:
        value = data.draw(st.sampled_from(feature.levels)).name
    else:
        value = data.draw(st.floats(*feature.range))
        if feature.variants and record.get("age_group") == 9:
            reference = sum(feature.variants[0].normal) / 2
    survival, reference_survival = (
        get_survival(colic_model, record | {feature.name: x}) for x in (value, reference)
    )
    assert survival <= reference_survival + 1e-12


def test_every_finding_with_weight_has_a_reference(colic_model):
    pairs = zip(colic_model.spec.fields, colic_model.weighted_mask, strict=True)
    assert [item.name for item, weighted in pairs if weighted and item.reference is None] == [
        "age_group"
    ]


@pytest.mark.parametrize(
    ("name", "values"), [("rectal_temperature", [37.2, 37.8, 38.3]), ("pcv", [12, 19, 22, 38, 42])]
)
def test_a_flat_range_has_no_effect(colic_model, name, values):
    survivals = [get_survival(colic_model, MILD_CASE | {name: value}) for value in values]
    assert survivals == pytest.approx([survivals[0]] * len(values))


@pytest.mark.parametrize(("value", "count"), [(19, 1), (27.9, 1), (28, 0)])
def test_a_low_packed_cell_volume_gets_a_caution(colic_model, value, count):
    assert get_warnings(colic_model, {"pcv": value}) == [("caution", "packed_cell_volume")] * count


@pytest.mark.parametrize(("age", "is_abnormal"), [("foal", False), ("adult", True), (None, True)])
def test_a_pulse_of_100_is_normal_only_in_a_foal(colic_model, age, is_abnormal):
    contribution = get_contribution(colic_model, {"age": age, "pulse": 100}, "pulse")
    assert (contribution["value"], contribution["abnormal"]) == (100, is_abnormal)
    assert (contribution["log_odds_vs_normal"] < -1e-9) == is_abnormal


def test_a_foal_gets_a_caution(colic_model):
    assert get_warnings(colic_model, {"age": "foal", "pulse": 100}) == [("caution", "age_group")]


def test_a_finding_without_weight_is_still_marked_abnormal(colic_model):
    contribution = get_contribution(colic_model, {"rr": 60}, "respiratory_rate")
    assert (contribution["log_odds_vs_normal"], contribution["abnormal"]) == (0, True)


def test_lactate_is_recorded_and_not_used(colic_model):
    record = MILD_CASE | {"lactate": "72 mg/dL"}
    contribution = get_contribution(colic_model, record, "lactate")
    assert (contribution["value"], contribution["abnormal"]) == (pytest.approx(7.992), True)
    assert get_warnings(colic_model, record) == [("untrained_field", "lactate")]
    assert get_survival(colic_model, record) == get_survival(colic_model, MILD_CASE)


def test_lactate_is_neither_imputed_nor_positional(client):
    result = client.post("/predict", json={"instances": [ROWS[0], ROWS[1]]}).json()
    metadata = client.get("/models/horse-colic").json()
    assert "lactate" not in result["predictions"][0]["imputed"]
    assert len(metadata["fields"]) == 21
    assert [field["name"] for field in metadata["additional_fields"]] == ["lactate"]
