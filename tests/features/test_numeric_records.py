import json

import numpy as np
import pytest

from logitserve.features.feature_parser import FeatureParser
from logitserve.features.numeric_records import convert_rows
from logitserve.features.spec import ModelSpec


@pytest.mark.parametrize("name", ["height", 'height"', "line\nbreak", "größe"])
def test_a_numeric_batch_is_parsed_under_any_feature_name(name):
    outcome = {"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]}
    spec = ModelSpec(outcome=outcome, fields=[{"name": name}, {"name": "x"}])
    matrix = FeatureParser(spec).parse_records([{name: 1, "x": None}, {"x": 2.5}])
    np.testing.assert_array_equal(matrix.values, [[1, np.nan], [np.nan, 2.5]])


@pytest.mark.parametrize("name", ["x", "x, [y]", "x,{y}"])
@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_long_json_array_gives_the_values_of_its_records(name, indent, is_named):
    outcome = {"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]}
    parser = FeatureParser(ModelSpec(outcome=outcome, fields=[{"name": name}, {"name": "z"}]))
    rows = np.random.default_rng(0).normal(size=(5000, 2)).tolist()
    rows[4000][1] = None
    records = [{name: x, "z": z} for x, z in rows] if is_named else rows
    parsed = parser.parse_json_records(json.dumps(records, indent=indent).encode())
    # A name that resembles the start of a record may need the general decoder.
    matrix = parser.parse_records(records) if parsed is None and "," in name else parsed[0]
    np.testing.assert_array_equal(matrix.values, np.array(rows, float))


@pytest.mark.parametrize("ending", [b",]", b",,[1]]", b"][1]]", b"]]"])
def test_a_long_malformed_array_is_not_parsed(ending):
    outcome = {"name": "y", "classes": [{"name": "no"}, {"name": "yes"}]}
    parser = FeatureParser(ModelSpec(outcome=outcome, fields=[{"name": "x"}]))
    for row_count in range(8188, 8196):
        assert parser.parse_json_records(b"[[1]" + b",[1]" * row_count + ending) is None


@pytest.mark.parametrize(
    "shape", [(1, 1), (15, 16), (16, 15), (1, 2**16), (2**16 - 1, 1), (2**16, 2)]
)
@pytest.mark.parametrize("last_value", [1.0, None])
def test_rows_convert_as_in_numpy(shape, last_value):
    rows = np.random.default_rng(0).normal(size=shape).tolist()
    rows[-1][-1] = last_value
    np.testing.assert_array_equal(convert_rows(rows), np.array(rows, float))
