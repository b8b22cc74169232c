import datetime
import gzip
import io
import json
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitserve import load_model, write_predictions
from logitserve.exceptions import InputValidationError, LimitExceededError
from logitserve.tables.reader import open_table
from logitserve.tables.writers import write_batches
from tests.tables.support import create_workbook, get_first_error, score_to_bytes, score_to_rows

pytestmark = pytest.mark.process

TYPED_TABLE = pa.table(
    {
        "pulse": pa.array([60, None], pa.int16()),
        "rectal_temperature": pa.array([38.1, 39.0], pa.float32()),
        "abdominal_distension": pa.array(["none", "severe"]).dictionary_encode(),
        "chip": [2**60 + 1, 7],
        "seen": [datetime.date(2024, 5, 6), None],
        "sent": pa.array([0, 1], pa.timestamp("ns", "UTC")),
        "fee": [Decimal("1.50"), None],
        "tags": [["a"], []],
        "note": ["=1+1", "12"],
    }
)
RECORDS = st.fixed_dictionaries(
    {
        "pulse": st.integers(30, 180),
        "rectal_temperature": st.none() | st.integers(3600, 4100).map(lambda value: value / 100),
        "abdominal_distension": st.sampled_from([None, "none", "slight", "severe"]),
        "surgery": st.none() | st.booleans(),
    }
)


def create_parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def read_parquet(content):
    return pq.read_table(pa.BufferReader(content))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(RECORDS, min_size=1, max_size=8))
def test_every_format_gives_the_predictions_of_json(colic_model, records):
    parse_record = colic_model.feature_parser.parse_record
    expected = [
        colic_model.score_record(parse_record(record)).probability
        for record in json.loads(json.dumps(records))
    ]
    frame, names = pd.DataFrame(records), list(records[0])
    sources = [
        frame.to_csv(index=False),
        create_workbook(data=[names, *([record[name] for name in names] for record in records)]),
        create_parquet(pa.Table.from_pylist(records)),
        frame,
        pl.DataFrame(records),
        records,
    ]
    for source in sources:
        output = read_parquet(score_to_bytes(colic_model, source, "parquet"))
        assert output["probability_survived"].to_pylist() == expected


def test_parquet_keeps_its_types(tmp_path):
    pq.write_table(TYPED_TABLE, tmp_path / "in.parquet")
    write_predictions(load_model("horse-colic"), tmp_path / "in.parquet", tmp_path / "out.parquet")
    output = pq.read_table(tmp_path / "out.parquet")
    assert output.select(TYPED_TABLE.column_names) == pq.read_table(tmp_path / "in.parquet")
    assert output["probability_survived"].type == pa.float64()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_of_a_pandas_frame_is_null_in_parquet(colic_model, dtype):
    frame = pd.DataFrame({"pulse": [60, None], "fee": [None, 1.5]}).astype({"fee": dtype})
    output = read_parquet(score_to_bytes(colic_model, frame, "parquet"))
    assert output.select(["pulse", "fee"]).to_pydict() == {"pulse": [60, None], "fee": [None, 1.5]}
    assert output["fee"].type == pa.type_for_alias(dtype)


def test_workbook_does_not_round_or_evaluate_parquet_cells(colic_model):
    content = score_to_bytes(colic_model, create_parquet(TYPED_TABLE), "xlsx")
    row = openpyxl.load_workbook(io.BytesIO(content)).active[2]
    assert [row[index].value for index in (1, 3, 6)] == [38.1, str(2**60 + 1), 1.5]
    assert row[8].data_type == "s"


def test_pandas_index_is_not_a_column(colic_model):
    content = pd.DataFrame({"pulse": [60, 70, 80]}, index=[5, 1, 9]).to_parquet()
    assert list(score_to_rows(colic_model, content)[0])[:2] == ["pulse", "label"]


def test_column_that_changes_type_is_written_to_parquet():
    batches = [[pa.array([1.5]), pa.nulls(1, pa.string())], [pa.array(["a"]), pa.array([2.5])]]
    write_batches(file := io.BytesIO(), "parquet", ["x", "x"], batches)
    assert read_parquet(file.getvalue()).to_pydict() == {"x": ["1.5", "a"], "x_2": [None, 2.5]}


def create_repeated_string(**options):
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, 50_000), ["x" * 2**20])
    return create_parquet(pa.table({"pulse": column}), compression="zstd", **options)


@pytest.mark.parametrize(
    "create_content",
    [
        create_repeated_string,
        lambda: create_repeated_string(store_schema=False),
        lambda: create_parquet(pa.table({"pulse": pa.repeat(60, 2**20)})),
    ],
    ids=["dictionary", "strings", "rows"],
)
def test_parquet_that_expands_past_the_limit_is_rejected(colic_model, create_content):
    with pytest.raises(LimitExceededError):
        open_table(create_content(), colic_model.spec, max_unpacked_bytes=2**22)


def create_zip():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("cases.csv", "pulse\n60\n")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("PDF", b"%PDF-1.7\n"),
        ("gzip", gzip.compress(b"pulse\n60\n", mtime=0)),
        ("zip archive", create_zip()),
        (".xls", b"\xd0\xcf\x11\xe0" + bytes(50)),
        ("Parquet", create_parquet(TYPED_TABLE)[:-20]),
    ],
    ids=["pdf", "gzip", "zip", "xls", "truncated"],
)
def test_unreadable_format_is_named(colic_model, name, content):
    assert name in get_first_error(colic_model, content).message


@pytest.mark.parametrize("suffix", [".json", ".xls", ".gz"])
def test_unknown_output_suffix_is_rejected(tmp_path, suffix):
    with pytest.raises(InputValidationError, match=suffix):
        write_predictions(load_model("horse-colic"), [{"pulse": 60}], tmp_path / f"out{suffix}")
    assert not list(tmp_path.iterdir())


def test_parquet_metadata_is_not_trusted(colic_model):
    content = create_parquet(pa.table({"pulse": ["x" * 2**23]}), compression="zstd")
    size = pq.read_metadata(pa.BufferReader(content)).row_group(0).total_byte_size
    # Thrift stores the size as a zigzag varint, which may be padded.
    varint = bytes((2 * size >> shift & 127) | (shift < 21) << 7 for shift in range(0, 28, 7))
    content = content.replace(varint, b"\x82\x80\x80\x00")
    assert pq.read_metadata(pa.BufferReader(content)).row_group(0).total_byte_size == 1
    with pytest.raises(LimitExceededError):
        open_table(content, colic_model.spec, max_unpacked_bytes=2**22)
