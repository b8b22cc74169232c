"""Booleans, short forms and the other variants of names and values."""

import math

import pytest

from logitserve.exceptions import InputValidationError
from logitserve.features.category_parser import get_outcome_parser
from logitserve.features.feature_parser import FeatureParser
from logitserve.features.spec import ModelSpec, Outcome

NO_YES = [{"name": "no"}, {"name": "yes"}]
CITIES = [{"name": "New York"}, {"name": "Paris"}, {"name": "Rome"}]


def create_parser(name="x", **keys):
    outcome = {"name": "y", "classes": NO_YES}
    table = {"columns": ["id", name, "y"], "left_out": ["id"]}
    return FeatureParser(ModelSpec(outcome=outcome, table=table, fields=[{"name": name, **keys}]))


@pytest.mark.parametrize(
    ("keys", "raw_value", "expected"),
    [
        ({"boolean": True}, "Yes", 1),
        ({"boolean": True}, False, 0),
        ({"levels": NO_YES}, 0, 0),
        ({"levels": NO_YES}, "TRUE", 1),
        ({"levels": NO_YES}, "yes.", 1),
        ({"levels": [{"name": "yes", "codes": [1]}, {"name": "no", "codes": [2]}]}, 0, math.nan),
        ({"censored": True}, "<5", 5),
        ({"boolean": True, "blank": "0"}, None, 0),
        ({"boolean": True, "blank": "0"}, "x", 1),
        ({}, "ND", math.nan),
        ({"unit": "$"}, "$1,234.56", 1234.56),
        ({"range": (0, 10), "sentinels": (-999,)}, -999, -999),
    ],
)
def test_value_is_parsed(keys, raw_value, expected):
    values = create_parser(**keys).parse_record({"x": raw_value}).values
    assert values == pytest.approx([expected], nan_ok=True)


@pytest.mark.parametrize(
    ("keys", "raw_value"), [({"boolean": True}, 2), ({}, "<5"), ({"levels": CITIES}, "York")]
)
def test_value_is_rejected(keys, raw_value):
    with pytest.raises(InputValidationError):
        create_parser(**keys).parse_record({"x": raw_value})


def test_blank_applies_to_null_and_not_to_an_absent_key():
    matrix = create_parser(boolean=True, blank="0").parse_records([{"x": None}, {}])
    assert matrix.values[:, 0] == pytest.approx([0, math.nan], nan_ok=True)


def test_left_out_column_and_outcome_are_ignored():
    assert create_parser().parse_record({"ID": "a7", "x": 2, "y": "no"}).values == [2]


def test_words_of_a_ratio_are_not_reordered():
    assert create_parser("debt_to_income").resolver.resolve("income_to_debt") is None


@pytest.mark.parametrize(
    ("column", "raw_value", "expected"),
    [("survived", "Y", 1), ("survived", 0, 0), ("died", True, 0), ("died", 1, math.nan)],
)
def test_true_means_the_class_that_names_the_column(column, raw_value, expected):
    classes = [{"name": "died", "codes": [0]}, {"name": "survived", "codes": [1]}]
    outcome = Outcome(name="outcome", aliases=["survived"], classes=classes)
    value = get_outcome_parser(outcome, column).parse(raw_value).value
    assert value == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("record", "canonical"),
    [
        ({"temp_rectal": 39}, {"rectal_temperature": 39}),
        ({"temp_extremities": 3}, {"extremity_temperature": "cool"}),
        ({"rectal_examination": "decreased"}, {"rectal_feces": "decreased"}),
        ({"abdomen": "firm feces in large intestine"}, {"abdomen": "firm_feces"}),
        ({"distension": "mod"}, {"abdominal_distension": "moderate"}),
        ({"age_days": 0}, {"age_group": "young"}),
    ],
)
def test_variant_equals_canonical_record(colic_model, record, canonical):
    parse_record = colic_model.feature_parser.parse_record
    assert parse_record(record).values == pytest.approx(parse_record(canonical).values, nan_ok=True)


@pytest.mark.parametrize("word", ["toxic", "cyanotic", "muddy"])
def test_ambiguous_word_lists_only_its_candidates(colic_model, word):
    error = colic_model.feature_parser.resolver.resolve("gums").parse(word).error
    assert "dark_cyanotic" in error
    assert "normal_pink" not in error


def test_short_form_keeps_a_negation(colic_model):
    assert colic_model.feature_parser.resolver.resolve("peripheral_pulse").parse("palpable").error
