import math

import pytest

from logitserve.exceptions import MAX_ERROR_COUNT, InputValidationError
from logitserve.features.category_parser import CategoryParser
from logitserve.features.spec import Feature
from logitserve.features.value_parsers import MISSING


def parse_features(model, record):
    """Return the observed features of `record` by canonical name, with levels as names."""
    values = model.feature_parser.parse_record(record).values
    return {
        feature.name: feature.decode_value(value)
        for feature, value in zip(model.spec.fields, values, strict=True)
        if not math.isnan(value)
    }


def get_parse_error(model, record):
    with pytest.raises(InputValidationError) as caught:
        model.feature_parser.parse_record(record)
    (detail,) = caught.value.errors
    return detail


@pytest.mark.parametrize(
    ("key", "raw_value", "feature_name", "expected"),
    [
        ("pulse", "88", "pulse", 88),
        ("Heart Rate", " 88 bpm ", "pulse", 88),
        ("temp", "38,5", "rectal_temperature", 38.5),
        ("temp", 102.2, "rectal_temperature", 39),
        ("temp", "102.2 °F", "rectal_temperature", 39),
        ("Temp [F]", 102.2, "rectal_temperature", 39),
        ("total_protein", 65, "total_protein", 6.5),
        ("pcv", 0.45, "packed_cell_volume", 45),
        ("abdominal_fluid_protein", 8, "abdominal_fluid_protein", 8),
        ("abdominal_fluid_protein", "8 g/L", "abdominal_fluid_protein", 0.8),
        ("mucous_membranes", "Pale cyanotic", "mucous_membranes", "pale_cyanotic"),
        ("pain", 2, "pain", "depressed"),
        ("pain", "3.0", "pain", "intermittent_mild"),
        ("age_group", 9, "age_group", "young"),
        ("age_group", 2, "age_group", "young"),
        ("age_years", 9, "age_group", "adult"),
        ("age", 12, "age_group", "adult"),
        ("age", 1, "age_group", "adult"),
        ("age", "9 years", "age_group", "adult"),
        ("age", "3 months", "age_group", "young"),
        ("age", "6 months", "age_group", "adult"),
        ("Age (years)", 2, "age_group", "adult"),
        ("capillary_refill_class", 3, "capillary_refill_class", "prolonged"),
        ("capillary_refill_seconds", 2, "capillary_refill_class", "normal"),
        ("crt", 3, "capillary_refill_class", "prolonged"),
        ("crt", "< 2 s", "capillary_refill_class", "normal"),
        ("crt", "1-2", "capillary_refill_class", "normal"),
        ("crt", "≥3 secs", "capillary_refill_class", "prolonged"),
        ("capillary_refill_sec", 2, "capillary_refill_class", "normal"),
        ("heart_rate_bpm", 60, "pulse", 60),
        ("total_protein_g_l", 60, "total_protein", 6),
        ("tempF", "102.2°", "rectal_temperature", 39),
        ("temp", "38.5 ºC", "rectal_temperature", 38.5),
        ("pain", "Continuous, severe", "pain", "continuous_severe"),
        ("pain", "severe_pain", "pain", "intermittent_severe"),
        ("reflux", ">2 L", "reflux_class", "over_1_litre"),
        ("reflux", "Up to 1 litre", "reflux_class", "under_1_litre"),
        ("reflux_class", 2, "reflux_class", "over_1_litre"),
        ("reflux_litres", 0, "reflux_class", "none"),
        ("reflux", "500 mL", "reflux_class", "under_1_litre"),
        ("nasogastric_reflux", "more_1_liter", "reflux_class", "over_1_litre"),
        ("gut_sounds", "reduced", "peristalsis", "hypomotile"),
        ("surgery", True, "surgery", "yes"),
    ],
)
def test_valid_value_is_parsed(colic_model, key, raw_value, feature_name, expected):
    assert parse_features(colic_model, {key: raw_value}) == {feature_name: expected}


@pytest.mark.parametrize(
    ("key", "raw_value", "advice"),
    [
        ("temp", 385, "30 to 45"),
        ("temp", "39 F", "out of range"),
        ("temp", "39 K", "°F"),
        ("pulse", -5, "10 to 300"),
        ("pulse", 1e308, "10 to 300"),
        ("pulse", True, "true"),
        ("pulse", [88], "a list"),
        ("pulse", "NaN", "a number"),
        ("pulse", "80-90", "a number"),
        ("pulse", "8 8", "a number"),
        ("pain", 2.5, "alert (1)"),
        ("pain", True, "true"),
        ("pain", "severe", "continuous_severe"),
        ("pain", "Severe pain", "continuous_severe"),
        ("crt", "2-3", "prolonged"),
        ("crt", ">2", "prolonged"),
        ("reflux", "1.500 mL", "may be 1.5 or 1500"),
        ("age", 9, "age_group for a code, or age_years"),
        (
            "capillary_refill_time",
            2,
            "capillary_refill_class for a code, or capillary_refill_seconds",
        ),
        ("nasogastric_reflux", 3, "reflux_class for a code, or reflux_litres"),
        ("nasogastric_reflux", 0, "reflux_class for a code, or reflux_litres"),
        ("gut_sounds", 1, "words only"),
        ("pain_score", "0", "words only"),
        ("abdominal_fluid_protein", 25, "g/L with its unit"),
    ],
)
def test_invalid_or_ambiguous_value_is_rejected(colic_model, key, raw_value, advice):
    error = get_parse_error(colic_model, {key: raw_value})
    feature = colic_model.feature_parser.resolver.resolve(key).feature
    assert (error.code, error.location, error.field) == ("value_error", (key,), feature.name)
    assert advice in error.reason


@pytest.mark.parametrize(("key", "suggestion"), [("plse", "pulse"), ("Temp (K)", "°F")])
def test_unknown_key_is_rejected_with_a_suggestion(colic_model, key, suggestion):
    error = get_parse_error(colic_model, {key: 88})
    assert (error.code, error.location) == ("unknown_field", (key,))
    assert suggestion in error.message


@pytest.mark.parametrize("record", [[1, 2], "pulse", None, 7])
def test_record_of_the_wrong_shape_is_rejected(colic_model, record):
    assert get_parse_error(colic_model, record).code == "row_shape"


@pytest.mark.parametrize("raw_value", [None, 0, 0.0, "0", "", " ", "?", "NA", "na"])
def test_missing_token_is_missing_for_every_feature(colic_model, raw_value):
    assert parse_features(colic_model, dict.fromkeys(colic_model.feature_names, raw_value)) == {}


def test_true_does_not_hit_the_cached_result_of_1(colic_model):
    assert parse_features(colic_model, {"pain": 1}) == {"pain": "alert"}
    assert get_parse_error(colic_model, {"pain": True}).field == "pain"


def test_two_names_of_a_feature_may_agree(colic_model):
    record = {"pulse": 88, "heart_rate": "88", "hr": None}
    assert parse_features(colic_model, record) == {"pulse": 88}


@pytest.mark.parametrize(
    ("record", "feature_name"),
    [({"pulse": 88, "heart_rate": 90}, "pulse"), ({"pcv": 12, "hct": 60}, "packed_cell_volume")],
)
def test_two_names_of_a_feature_must_not_conflict(colic_model, record, feature_name):
    assert get_parse_error(colic_model, record).field == feature_name


@pytest.mark.parametrize("number", [2, 25])
def test_unitless_value_is_imputed_if_its_related_feature_was_converted(colic_model, number):
    record = {"abdominal_fluid_protein": number, "total_protein": 65}
    assert parse_features(colic_model, record) == {"total_protein": 6.5}


def test_stated_unit_resolves_the_unit_ambiguity(colic_model):
    record = {"abdominal_fluid_protein": "25 g/L", "total_protein": 65}
    assert parse_features(colic_model, record)["abdominal_fluid_protein"] == 2.5


def test_named_value_that_may_be_on_another_scale_is_rejected(admission_model):
    error = get_parse_error(admission_model, {"gre": 330})
    assert (error.field, error.reason) == ("gre", admission_model.spec.fields[0].other_scale.note)


@pytest.mark.parametrize(("raw_value", "expected"), [("330/800", 330), (220, 220)])
def test_value_on_an_unambiguous_scale_is_accepted(admission_model, raw_value, expected):
    assert parse_features(admission_model, {"gre": raw_value}) == {"gre": expected}


def test_label_names_a_category_for_words(colic_model):
    expected = parse_features(colic_model, {"AbdCentApp": 2})
    assert parse_features(colic_model, {"Fluid appearance": "cloudy"}) == expected


def test_label_does_not_accept_category_codes(colic_model):
    error = get_parse_error(colic_model, {"Fluid appearance": 2})
    assert error.field == "abdominal_fluid_appearance"


@pytest.mark.parametrize("raw_value", [-999, "-999"])
def test_missing_code_of_a_category_matches_as_number_and_text(raw_value):
    parser = CategoryParser(Feature(name="grade", levels=[{"name": "a"}], missing=["-999"]), 0)
    assert parser.parse(raw_value) is MISSING


def test_batch_errors_are_located_by_row_and_limited(colic_model):
    with pytest.raises(InputValidationError) as caught:
        colic_model.feature_parser.parse_records([{"pulse": 60}] + [{"pulse": 600}] * 50)
    expected = [(row, "pulse") for row in range(1, MAX_ERROR_COUNT + 1)]
    assert [error.location for error in caught.value.errors] == expected
