"""The vectorized parser gives the results of the record parser."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FeatureMatrix
from logitserve.features.name_resolver import NameResolver
from logitserve.features.spec import Feature
from tests.support import read_positional_colic_rows

ROWS = read_positional_colic_rows()


def parse_by_record(model, rows):
    return FeatureMatrix.from_records(list(map(model.feature_parser.parse_record, rows)))


def parse_by_column(model, rows):
    return model.feature_parser.parse_matrix(np.array(rows, float))


def assert_matrices_equal(actual, expected):
    np.testing.assert_array_equal(actual.values, expected.values)
    np.testing.assert_array_equal(actual.flags, expected.flags)


def test_parsers_agree_on_the_shipped_data(colic_model):
    assert_matrices_equal(parse_by_column(colic_model, ROWS), parse_by_record(colic_model, ROWS))


@given(
    row=st.sampled_from(ROWS), index=st.integers(0, 20), number=st.integers(-2, 130) | st.floats()
)
def test_parsers_agree_on_any_number(colic_model, row, index, number):
    rows = [[*row[:index], None if math.isnan(number) else number, *row[index + 1 :]]]
    try:
        expected = parse_by_record(colic_model, rows)
    except InputValidationError:
        with pytest.raises(InputValidationError):
            parse_by_column(colic_model, rows)
    else:
        assert_matrices_equal(parse_by_column(colic_model, rows), expected)


@given(codes=st.sets(st.integers(-9, 9), max_size=3), number=st.integers(-10, 10))
def test_the_identity_range_holds_no_missing_code(codes, number):
    feature = Feature(name="x", missing=list(map(str, codes)))
    parser = NameResolver([feature]).parsers["x"]
    assert math.isnan(parser.parse(number).value) == (number in codes)
    assert number not in codes or not parser.low <= number <= parser.high


def test_numbers_in_an_identity_range_parse_to_themselves(colic_model):
    for parser in colic_model.feature_parser.resolver.parsers.values():
        for number in np.linspace(parser.low, parser.high) if parser.low <= parser.high else ():
            parsed = parser.parse(number)
            assert (parsed.value, parsed.flags) == (number, parser.range_flags)
