"""The HTTP scenarios. To add one, add an entry to `SCENARIOS`."""

from dataclasses import dataclass, replace

from . import request_formats as formats
from .inputs import COLIC, FIELDS_50, FIELDS_500, DataSource
from .programs import (
    FASTAPI_ONNX,
    LOGITSERVE,
    LOGITSERVE_IMPORTED,
    MLSERVER,
    MLSERVER_PIPELINE,
    Program,
)
from .request_formats import RequestFormat

Servers = dict[Program, RequestFormat]  # logitserve is first.


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    servers: Servers
    row_count: int = 1  # Per request.
    source: DataSource = COLIC
    runs: int = 3
    seconds: int = 1
    max_connections: int = 32

    @property
    def connection_count(self) -> int:
        # Two large batches saturate a server, and more would only queue.
        return self.max_connections if self.row_count == 1 else 16 if self.row_count <= 100 else 2


def _pair_with_fastapi(request_format: RequestFormat, peer_path: str = "") -> Servers:
    """The FastAPI app has a route for each format, so it does not pay for detecting it."""
    peer_format = replace(request_format, path=peer_path or request_format.path)
    return {LOGITSERVE: request_format, FASTAPI_ONNX: peer_format}


RECORD = _pair_with_fastapi(formats.RECORD)
LABEL = _pair_with_fastapi(formats.LABEL)
EXPLANATION = RECORD | {LOGITSERVE: formats.EXPLANATION}
WORDS = _pair_with_fastapi(formats.WORD_RECORD, "/words")
INVALID = _pair_with_fastapi(formats.INVALID_RECORD)
NAMED = _pair_with_fastapi(formats.NAMED_BATCH, "/named")
POSITIONAL = _pair_with_fastapi(formats.POSITIONAL_BATCH, "/positional")
CSV = _pair_with_fastapi(formats.CSV, "/csv")
PARQUET = _pair_with_fastapi(formats.PARQUET, "/parquet")
WORKBOOK = _pair_with_fastapi(formats.WORKBOOK, "/xlsx")
V2_JSON = dict.fromkeys([LOGITSERVE, MLSERVER], formats.TENSOR)
V2_BINARY = V2_JSON | {LOGITSERVE: formats.BINARY_TENSOR}  # MLServer has no binary extension.
V2_IMPORTED = dict.fromkeys([LOGITSERVE_IMPORTED, MLSERVER_PIPELINE], formats.TENSOR)
RECORD_ONLY = {LOGITSERVE: formats.RECORD}
POSITIONAL_ONLY = {LOGITSERVE: formats.POSITIONAL_BATCH}

_SCENARIOS = [
    # `single` is first, so that a server's startup time and memory are those of this scenario.
    Scenario("single", "One exam to `/predict_proba`", RECORD | {MLSERVER: formats.TENSOR}),
    Scenario("alone", "One exam, on one connection", RECORD, max_connections=1),
    Scenario("label", "One exam to `/predict`", LABEL),
    Scenario("explain", "One exam to `/explain`, against bare probabilities", EXPLANATION),
    Scenario("words", "One exam with aliases and level names", WORDS),
    Scenario("refused", "One invalid exam", INVALID),
    Scenario("named-100", "100 named rows", NAMED, 100),
    Scenario("named-10000", "10,000 named rows", NAMED, 10_000),
    Scenario("positional-100", "100 positional rows", POSITIONAL, 100),
    Scenario("positional-10000", "10,000 positional rows", POSITIONAL, 10_000),
    Scenario("csv-100", "A CSV of 100 rows", CSV, 100),
    Scenario("csv-50000", "A CSV of 50,000 rows", CSV, 50_000),
    Scenario("parquet-50000", "Parquet of 50,000 rows, in and out", PARQUET, 50_000),
    Scenario("xlsx-5000", "A workbook of 5,000 rows", WORKBOOK, 5000),
    Scenario("v2-single", "V2, one row in JSON", V2_JSON),
    Scenario("imported", "V2, one row to an imported scikit-learn pipeline", V2_IMPORTED),
    Scenario("v2-json-100", "V2, 100 rows in JSON", V2_JSON, 100),
    Scenario("v2-json-10000", "V2, 10,000 rows in JSON", V2_JSON, 10_000),
    Scenario("v2-binary-100", "V2, 100 rows in binary", V2_BINARY, 100),
    Scenario("v2-binary-10000", "V2, 10,000 rows in binary", V2_BINARY, 10_000),
    Scenario("single-50-fields", "One row of 50 fields", RECORD_ONLY, 1, FIELDS_50),
    Scenario("single-500-fields", "One row of 500 fields", RECORD, 1, FIELDS_500),
    Scenario("batch-50-fields", "1,000 rows of 50 fields", POSITIONAL_ONLY, 1000, FIELDS_50),
    Scenario("batch-500-fields", "1,000 rows of 500 fields", POSITIONAL, 1000, FIELDS_500),
]
SCENARIOS = {scenario.name: scenario for scenario in _SCENARIOS}
