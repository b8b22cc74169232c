"""Sources in memory must give the values that the same records give as JSON."""

import io
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logitserve
from logitserve.exceptions import InputValidationError
from logitserve.tables.reader import open_table
from tests.support import MODELS_DIRECTORY, read_positional_colic_rows
from tests.tables.support import get_column, get_first_error, open_source, score_to_rows

COLIC_PATH = MODELS_DIRECTORY / "data" / "horse-colic.csv"


def assert_equals_json(model, source, records):
    actual = open_table(source, model.spec).read_matrix()
    expected = model.feature_parser.parse_records(records)
    np.testing.assert_array_equal(actual.values, expected.values)
    np.testing.assert_array_equal(actual.flags, expected.flags)


TEMPERATURES = [38.1, None, 39.0]
PULSES = [60, None, 88]
LEVELS = ["none", None, "severe"]
COLUMNS = {
    "pandas float32": ("temp", pd.Series(TEMPERATURES, dtype="float32"), TEMPERATURES),
    "pandas float16": ("temp", pd.Series(TEMPERATURES, dtype="float16"), TEMPERATURES),
    "pandas nullable integer": ("pulse", pd.Series(PULSES, dtype="Int16"), PULSES),
    "pandas sparse": ("pulse", pd.Series(PULSES, dtype="Sparse[float]"), PULSES),
    "pandas string": ("distension", pd.Series(LEVELS), LEVELS),
    "pandas categorical": ("distension", pd.Series(LEVELS, dtype="category"), LEVELS),
    "pandas categorical codes": ("pain", pd.Series([1, None, 3], dtype="category"), [1, None, 3]),
    "pandas mixed categorical": (
        "abdominal_distension",
        pd.Series([1, "severe"], dtype="category"),
        [1, 4],
    ),
    "pandas unused category": (
        "distension",
        pd.Series(pd.Categorical(LEVELS, ["None", "none", "severe", "other"])),
        LEVELS,
    ),
    "pandas boolean": ("surgery", pd.Series([True, None], dtype="boolean"), [True, None]),
    "pandas mixed": (
        "temp",
        pd.Series([np.float32(38.1), "101 F", pd.NA, pd.NaT, np.nan, 39, Decimal("38.2")]),
        [38.1, "101 F", None, None, None, 39, 38.2],
    ),
    "polars float32": ("temp", pl.Series(TEMPERATURES, dtype=pl.Float32), TEMPERATURES),
    "polars decimal": ("temp", pl.Series([Decimal("38.1"), None]), [38.1, None]),
    "polars string view": ("distension", pl.Series(LEVELS), LEVELS),
    "polars categorical": ("distension", pl.Series(LEVELS, dtype=pl.Categorical), LEVELS),
    "polars enum": ("distension", pl.Series(LEVELS, dtype=pl.Enum(["severe", "none"])), LEVELS),
    "polars null": ("pulse", pl.Series([None, None]), [None, None]),
    "arrow chunks": ("pulse", pa.chunked_array([[60], [], [None, 88]], pa.uint8()), PULSES),
    "arrow categorical chunks": (
        "distension",
        pa.chunked_array(
            [
                pa.chunked_array(pl.Series([level], dtype=pl.Categorical)).chunk(0)
                for level in LEVELS
            ]
        ),
        LEVELS,
    ),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_column_type_gives_the_values_of_json(colic_model, case):
    name, column, values = COLUMNS[case]
    create_frame = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
    frame = create_frame[case.split()[0]]({name: column})
    assert_equals_json(colic_model, frame, [{name: value} for value in values])


RECORDS = st.fixed_dictionaries(
    {},
    optional={
        "temp": st.floats(30, 45) | st.sampled_from([0, 101, "38,5", "101 F", "?", None, True]),
        "pulse": st.integers(0, 400) | st.sampled_from(["60", "60 bpm", "fast", 10**400]),
        "surgery": st.sampled_from([True, False, 1, 2, 7, "yes", "NO", None]),
        "reflux": st.sampled_from([1, 1.5, "1.500", "none", "2 L"]),
    },
)


@given(records=st.lists(RECORDS, min_size=1, max_size=4))
def test_dicts_give_the_values_or_invalid_cells_of_json(colic_model, records):
    def parse_or_locate(parse):
        try:
            return repr(parse().values.tolist())
        except InputValidationError as error:
            return {detail.location for detail in error.errors}

    actual = parse_or_locate(open_table(records, colic_model.spec).read_matrix)
    parser = colic_model.feature_parser
    assert actual == parse_or_locate(lambda: parser.parse_records(records, ("body",)))


@pytest.mark.parametrize("read_csv", [pd.read_csv, partial(pl.read_csv, infer_schema_length=None)])
def test_frame_gives_the_dataset_of_its_file(colic_model, read_csv):
    actual, _ = open_table(read_csv(COLIC_PATH), colic_model.spec).read_dataset()
    expected, _ = open_table(str(COLIC_PATH), colic_model.spec).read_dataset()
    for name in "values", "outcomes", "groups", "holdout_mask":
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize("convert", [list, np.array, np.asfortranarray, pd.DataFrame])
def test_unnamed_columns_are_positional(colic_model, convert):
    rows = read_positional_colic_rows()
    assert_equals_json(colic_model, convert(rows), rows)


def test_positional_row_on_another_scale_is_flagged_as_in_json(admission_model):
    assert_equals_json(admission_model, [[330, 3.5, 1]], [[330, 3.5, 1]])


def test_long_frame_is_read_in_order(colic_model):
    pulses = 40 + np.arange(600_000) % 90
    matrix = open_table(pl.DataFrame({"pulse": pulses}), colic_model.spec).read_matrix()
    np.testing.assert_array_equal(
        matrix.values[:, colic_model.feature_names.index("pulse")], pulses
    )


def test_empty_records_are_kept(colic_model):
    assert_equals_json(colic_model, [{}, {"pulse": 60}, {}], [{}, {"pulse": 60}, {}])


def test_index_is_not_a_column(colic_model):
    frame = pd.DataFrame({"pain": [1, 2]}, index=pd.Index([70, 90], name="pulse"))
    assert_equals_json(colic_model, frame, [{"pain": 1}, {"pain": 2}])


def test_labels_may_be_repeated_or_not_strings(colic_model):
    frame = pd.DataFrame([[60, 1, 2, 3]], columns=["pulse", 2024, "a", "a"])
    assert open_source(colic_model, frame).unused_columns == ["2024", "a", "a"]


def test_unused_columns_of_any_type_are_written(colic_model):
    columns = {"id": [2**60 + 1], "tags": [[1, 2]], "day": pd.to_datetime(["2024-05-06"]).date}
    (row,) = score_to_rows(colic_model, pa.table({"pulse": [60], **columns}))
    assert [row[name] for name in columns] == [str(2**60 + 1), "[1, 2]", "2024-05-06"]


def test_missing_option_applies_to_typed_numbers(colic_model):
    rows = score_to_rows(colic_model, pd.DataFrame({"pulse": [-999, 60]}), missing=("-999",))
    assert ["pulse" in names.split(";") for names in get_column(rows, "imputed")] == [True, False]


@pytest.mark.parametrize("value", [999, True, np.inf, "fast", [60]])
def test_invalid_cell_is_located_by_its_index(colic_model, value):
    frame = pd.DataFrame({"pulse": pd.Series([60.5, value], [7, 8], dtype=object)})
    assert get_first_error(colic_model, frame).location == ("body", 1, "pulse")


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (np.zeros(3), "row_shape"),
        ([600, 3, 1], "row_shape"),
        ([[600, 3, 1], [600, 3]], "row_shape"),
        ([{"gpa": 3}, [600, 3, 1]], "row_shape"),
        (np.ones((2, 2)), "no_field"),
        ([[17, 600, 3, 2]], "no_field"),
        ([], "value_error"),
        (pd.DataFrame({"gpa": []}), "value_error"),
        (pd.Series([3.0]), "value_error"),
        ({"gpa": 3}, "value_error"),
    ],
)
def test_source_of_the_wrong_shape_is_rejected(admission_model, source, code):
    assert get_first_error(admission_model, source).code == code


@pytest.mark.parametrize(
    ("dtype", "as_parquet"), [(pl.String, False), (pl.Categorical, False), (pl.String, True)]
)
def test_an_invalid_cell_in_a_string_view_is_named(dtype, as_parquet):
    data = pl.DataFrame({"pain": pl.Series(["depressed", "bogus", None], dtype=dtype)})
    if as_parquet:
        pq.write_table(pa.RecordBatchReader.from_stream(data).read_all(), file := io.BytesIO())
        data = file.getvalue()
    with pytest.raises(InputValidationError, match="column 'pain': 'bogus' is not allowed"):
        logitserve.load_model("horse-colic").predict_proba(data)


def test_pandas_column_of_string_views_is_parsed(colic_model):
    cells = ["depressed", None, "alert"]
    frame = pd.DataFrame({"pain": pd.arrays.ArrowExtensionArray(pa.array(cells, pa.string_view()))})
    assert_equals_json(colic_model, frame, [{"pain": cell} for cell in cells])
