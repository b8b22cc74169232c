"""FastAPI in front of onnxruntime, written for speed.

Each route is async, because a thread would cost more than the model, and takes one body format.
"""

import io
import json
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model, with_config
from typing_extensions import TypedDict

FIELDS = json.loads(Path("fields.json").read_text())
CLASSES = ["died", "survived"]
GLOSSARY = json.loads(Path(__file__).with_name("words.json").read_text())
WORDS = {entry["alias"]: (index, entry["words"]) for index, entry in enumerate(GLOSSARY.values())}
DEFAULTS = dict.fromkeys(FIELDS, 0.0)

FORBID_EXTRA = ConfigDict(extra="forbid")
Features = create_model("Features", __config__=FORBID_EXTRA, **dict.fromkeys(FIELDS, (float, 0.0)))
# In a batch, typed dicts are faster than models, as pydantic's docs say.
Record = with_config(FORBID_EXTRA)(TypedDict("Record", dict.fromkeys(FIELDS, float), total=False))
get_attributes, get_items = attrgetter(*FIELDS), itemgetter(*FIELDS)


class RecordRequest(BaseModel):
    features: Features


class WordsRequest(BaseModel):
    features: dict[str, float | str]


class ProbabilityResponse(BaseModel):
    probabilities: dict[str, float]


class LabelResponse(BaseModel):
    prediction: int
    label: str


class NamedBatch(TypedDict):
    instances: list[Record]


class PositionalBatch(TypedDict):
    instances: list[list[float]]


named_adapter, positional_adapter = TypeAdapter(NamedBatch), TypeAdapter(PositionalBatch)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


def score_rows(rows: Any) -> np.ndarray:
    return session.run(["probabilities"], {"rows": np.asarray(rows, np.float32)})[0]


# With a return type, FastAPI has pydantic write the JSON: the fast path that its docs advise.
@app.post("/predict_proba")
async def predict_proba(body: RecordRequest) -> ProbabilityResponse:
    died, survived = score_rows([get_attributes(body.features)])[0].tolist()
    return ProbabilityResponse(probabilities={"died": died, "survived": survived})


@app.post("/predict")
async def predict_label(body: RecordRequest) -> LabelResponse:
    prediction = int(score_rows([get_attributes(body.features)])[0, 1] > 0.5)
    return LabelResponse(prediction=prediction, label=CLASSES[prediction])


@app.post("/words")
async def score_words(body: WordsRequest) -> ProbabilityResponse:
    row = [0.0] * len(FIELDS)
    try:
        for name, value in body.features.items():
            index, codes = WORDS[name]
            row[index] = codes[value.lower()] if isinstance(value, str) else value
    except KeyError as error:
        raise HTTPException(422, f"unknown: {error}") from None
    died, survived = score_rows([row])[0].tolist()
    return ProbabilityResponse(probabilities={"died": died, "survived": survived})


# Batches bypass FastAPI's own parsing and encoding, which use the slower json module.
def build_batch_response(rows: list[Any]) -> Response:
    predictions = [
        {"probabilities": {"died": died, "survived": survived}}
        for died, survived in score_rows(rows).tolist()
    ]
    return Response(orjson.dumps({"predictions": predictions}), media_type="application/json")


@app.post("/named")
async def score_named_batch(request: Request) -> Response:
    records = named_adapter.validate_json(await request.body())["instances"]
    return build_batch_response([get_items(DEFAULTS | record) for record in records])


@app.post("/positional")
async def score_positional_batch(request: Request) -> Response:
    return build_batch_response(positional_adapter.validate_json(await request.body())["instances"])


# The table libraries are imported on first use, so that startup does not pay for them.
def append_predictions(table: Any) -> Any:
    import pyarrow as pa

    rows = np.empty((len(table), len(FIELDS)), np.float32, order="F")
    for index, name in enumerate(FIELDS):
        rows[:, index] = table[name].to_numpy()
    probabilities = score_rows(np.nan_to_num(rows, copy=False))[:, 1]
    labels = pa.array(CLASSES).take((probabilities > 0.5).astype(np.int8))
    table = table.append_column("label", labels)
    return table.append_column("probability_survived", pa.array(probabilities))


def build_csv_response(table: Any) -> Response:
    from pyarrow import csv

    output = io.BytesIO()
    csv.write_csv(append_predictions(table), output)
    return Response(output.getvalue(), media_type="text/csv")


@app.post("/csv")
async def score_csv(request: Request) -> Response:
    from pyarrow import BufferReader, csv

    options = csv.ReadOptions(use_threads=False)  # The server has one core.
    return build_csv_response(csv.read_csv(BufferReader(await request.body()), options))


@app.post("/parquet")
async def score_parquet(request: Request) -> Response:
    from pyarrow import BufferReader, parquet

    table = parquet.ParquetFile(BufferReader(await request.body())).read(use_threads=False)
    output = io.BytesIO()
    parquet.write_table(append_predictions(table), output)
    return Response(output.getvalue(), media_type="application/vnd.apache.parquet")


@app.post("/xlsx")
async def score_workbook(request: Request) -> Response:
    import pyarrow as pa
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(await request.body()))
    columns = zip(*workbook.get_sheet_by_index(0).to_python(), strict=True)
    return build_csv_response(
        pa.table({name: [None if x == "" else x for x in cells] for name, *cells in columns})
    )
