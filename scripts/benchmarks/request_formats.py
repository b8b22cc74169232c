"""How each scenario encodes rows as a request, and decodes the response."""

import csv
import io
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow.parquet
import xlsxwriter

from . import PEERS_DIRECTORY
from .inputs import COLIC, Dataset

WORDS = json.loads((PEERS_DIRECTORY / "fastapi_onnx" / "words.json").read_text())
V2_PATH = f"/v2/models/{COLIC.name}/infer"
XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PARQUET_MEDIA_TYPE = "application/vnd.apache.parquet"

Payload = tuple[bytes, dict[str, str]]  # A body and its headers.


@dataclass(frozen=True)
class Request:
    path: str
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    method: str = "POST"


@dataclass(frozen=True)
class RequestFormat:
    """A route with its codec.

    Attributes:
        decode: Returns one number per row of a response, usually the probability of survival.
        get_expected: Converts offline probabilities to the numbers that `decode` must return.
    """

    encode: Callable[[Dataset], Payload]
    decode: Callable[[bytes], list[float]]
    path: str = "/predict_proba"
    get_expected: Callable[[np.ndarray], np.ndarray] = np.asarray
    status: int = 200


def encode_json(content: object) -> Payload:
    return json.dumps(content).encode(), {"Content-Type": "application/json"}


def _encode_record(dataset: Dataset) -> Payload:
    return encode_json({"features": dataset.to_named_records()[0]})


def _encode_words(dataset: Dataset) -> Payload:
    record = dataset.to_named_records()[0]
    change_case = random.Random(repr(record)).choice([str.lower, str.capitalize])
    features = {}
    for name, value in record.items():
        words = {code: change_case(word) for word, code in WORDS[name]["words"].items()}
        features[WORDS[name]["alias"]] = words.get(value, value)
    return encode_json({"features": features})


def _encode_invalid_record(dataset: Dataset) -> Payload:
    """Add one error that the peer rejects too: a misspelled name, or text for a number."""
    record: dict[str, Any] = dataset.to_named_records()[0] or {"pulse": 60}
    generator = random.Random(repr(record))
    name = generator.choice(list(record))
    if generator.random() < 0.5:
        index = generator.randrange(len(name))
        record[name[:index] + generator.choice("jkqwx") + name[index:]] = record.pop(name)
    else:
        record[name] = f"see note {generator.randrange(1000)}"
    return encode_json({"features": record})


def _encode_named_batch(dataset: Dataset) -> Payload:
    return encode_json({"instances": dataset.to_named_records()})


def _encode_positional_batch(dataset: Dataset) -> Payload:
    return encode_json({"instances": dataset.to_positional_records()})


def _encode_csv(dataset: Dataset) -> Payload:
    return dataset.to_csv(), {"Content-Type": "text/csv"}


def _encode_parquet(dataset: Dataset) -> Payload:
    return dataset.to_parquet(), {"Content-Type": PARQUET_MEDIA_TYPE, "Accept": PARQUET_MEDIA_TYPE}


def _encode_workbook(dataset: Dataset) -> Payload:
    table, file = dataset.to_table(), io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        for index, name in enumerate(table.column_names):
            sheet.write_column(0, index, [name, *table[name].to_pylist()])
    return file.getvalue(), {"Content-Type": XLSX_MEDIA_TYPE}


def _encode_tensor(dataset: Dataset) -> Payload:
    data = np.nan_to_num(dataset.values).ravel().tolist()
    tensor = {"name": "x", "datatype": "FP64", "shape": dataset.values.shape, "data": data}
    return encode_json({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})


def _encode_binary_tensor(dataset: Dataset) -> Payload:
    data = np.nan_to_num(dataset.values).astype("<f4").tobytes()
    tensor = {"name": "x", "datatype": "FP32", "shape": dataset.values.shape}
    header, _ = encode_json(
        {
            "inputs": [tensor | {"parameters": {"binary_data_size": len(data)}}],
            "outputs": [{"name": "predict_proba", "parameters": {"binary_data": True}}],
        }
    )
    return header + data, {
        "Content-Type": "application/octet-stream",
        "Inference-Header-Content-Length": str(len(header)),
    }


def _decode_record(body: bytes) -> list[float]:
    return [json.loads(body)["probabilities"]["survived"]]


def _decode_label(body: bytes) -> list[float]:
    return [json.loads(body)["prediction"]]


def _count_errors(body: bytes) -> list[float]:
    return [len(json.loads(body)["detail"])]


def _decode_batch(body: bytes) -> list[float]:
    return [result["probabilities"]["survived"] for result in json.loads(body)["predictions"]]


def _decode_csv(body: bytes) -> list[float]:
    rows = csv.DictReader(io.StringIO(body.decode("utf-8-sig")))
    return [float(row["probability_survived"]) for row in rows]


def _decode_parquet(body: bytes) -> list[float]:
    return pyarrow.parquet.read_table(io.BytesIO(body))["probability_survived"].to_pylist()


def _decode_tensor(body: bytes) -> list[float]:
    return list(np.ravel(json.loads(body)["outputs"][0]["data"])[1::2])


def _decode_binary_tensor(body: bytes) -> list[float]:
    header, end = json.JSONDecoder().raw_decode(body.decode("latin-1"))
    dtype = {"FP32": "<f4", "FP64": "<f8"}[header["outputs"][0]["datatype"]]
    return list(np.frombuffer(body[end:], dtype)[1::2])


RECORD = RequestFormat(_encode_record, _decode_record)
EXPLANATION = RequestFormat(_encode_record, _decode_record, "/explain")
LABEL = RequestFormat(_encode_record, _decode_label, "/predict", np.round)
WORD_RECORD = RequestFormat(_encode_words, _decode_record)
INVALID_RECORD = RequestFormat(
    _encode_invalid_record, _count_errors, get_expected=np.ones_like, status=422
)
NAMED_BATCH = RequestFormat(_encode_named_batch, _decode_batch)
POSITIONAL_BATCH = RequestFormat(_encode_positional_batch, _decode_batch)
CSV = RequestFormat(_encode_csv, _decode_csv)
PARQUET = RequestFormat(_encode_parquet, _decode_parquet)
WORKBOOK = RequestFormat(_encode_workbook, _decode_csv)
TENSOR = RequestFormat(_encode_tensor, _decode_tensor, V2_PATH)
BINARY_TENSOR = RequestFormat(_encode_binary_tensor, _decode_binary_tensor, V2_PATH)
