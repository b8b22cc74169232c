"""Batches of colic records, in each format that the service accepts."""

import csv
import io
from itertools import cycle, islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from logitserve.features.matrix import FloatArray
from logitserve.tables.options import XLSX_MEDIA_TYPE
from tests.support import read_positional_colic_rows, read_shipped_records

INFER_PATH = "/v2/models/horse-colic/infer"
FEATURE_NAMES = list(read_shipped_records()[0])[2:23]
MAX_ROWS_BYTES = 2**24 - 1000  # the limit on a body, minus the JSON around its rows


class BatchRequest(NamedTuple):
    """A POST request."""

    path: str
    body: bytes
    headers: dict[str, str]


def create_batch_requests(row_count: int) -> dict[str, BatchRequest]:
    """Return a request for each format, with `row_count` rows or as many as fit in a body."""
    source_rows = islice(cycle(read_positional_colic_rows()), row_count)
    rows = [[n if n % 1 else int(n) for n in row] for row in source_rows]
    named = [{name: n for name, n in zip(FEATURE_NAMES, row, strict=True) if n} for row in rows]
    named_sizes = np.cumsum([len(msgspec.json.encode(row)) + 1 for row in named])
    named_row_count = int((named_sizes < MAX_ROWS_BYTES).sum())
    rows_with_note = [[*row, f"{index:0250}"] for index, row in enumerate(rows)]
    tensor = {"name": "input", "shape": [row_count, len(FEATURE_NAMES)], "datatype": "FP64"}
    numbers = np.array(rows, float)
    header = msgspec.json.encode(
        {"inputs": [tensor | {"parameters": {"binary_data_size": numbers.nbytes}}]}
    )
    workbook = create_workbook([FEATURE_NAMES, *rows])
    return {
        "Named JSON": _create_json_request("/predict_proba", instances=named[:named_row_count]),
        "Positional JSON": _create_json_request("/predict_proba", instances=rows),
        "Positional JSON, as strings": _create_json_request(
            "/predict_proba", instances=[[f"{n:.9f}" for n in row] for row in rows]
        ),
        "CSV, with a long note": BatchRequest(
            "/predict_proba", _encode_csv([[*FEATURE_NAMES, "note"], *rows_with_note]), {}
        ),
        "Workbook": BatchRequest("/predict_proba", workbook, {}),
        "Workbook, answered as a workbook": BatchRequest(
            "/predict_proba", workbook, {"accept": XLSX_MEDIA_TYPE}
        ),
        "Parquet": BatchRequest("/predict_proba", _encode_parquet(numbers), {}),
        "V2, JSON": _create_json_request(
            INFER_PATH, inputs=[tensor | {"data": numbers.ravel().tolist()}]
        ),
        "V2, binary": BatchRequest(
            INFER_PATH,
            header + numbers.tobytes(),
            {"inference-header-content-length": str(len(header))},
        ),
        "`/explain`": _create_json_request("/explain", instances=rows),
        "`/explain`, empty rows": _create_json_request("/explain", instances=[{}] * row_count),
    }


def create_workbook(rows: list[list[Any]]) -> bytes:
    """Return an .xlsx file with `rows` on its only sheet."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return file.getvalue()


def _create_json_request(path: str, **members: Any) -> BatchRequest:
    return BatchRequest(path, msgspec.json.encode(members), {"content-type": "application/json"})


def _encode_csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _encode_parquet(numbers: FloatArray) -> bytes:
    pq.write_table(pa.table(list(numbers.T), FEATURE_NAMES), file := io.BytesIO())
    return file.getvalue()
