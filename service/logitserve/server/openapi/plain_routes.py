"""Declarations of the plain Starlette routes, from which FastAPI generates their operations.

These `APIRoute` objects receive no requests.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NotRequired, TypedDict, cast

from fastapi import Depends, Query
from fastapi.routing import APIRoute
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from logitserve.model.responses import ExplainedPrediction, Prediction, Probabilities
from logitserve.server.auth import require_scoring_access
from logitserve.server.endpoint import Endpoint
from logitserve.server.openapi.references import PREDICT_REQUEST, Schema, create_reference
from logitserve.server.query import ScoringQuery
from logitserve.server.responses import JSON_MEDIA_TYPE
from logitserve.server.routes import health, scoring
from logitserve.server.v1 import metadata as v1_metadata
from logitserve.server.v1 import prediction as v1_prediction
from logitserve.server.v2 import inference, metadata, probes
from logitserve.server.v2.schemas import BINARY_MEDIA_TYPE, InferRequest, InferResponse
from logitserve.tables.options import MEDIA_TYPES, XLSX_MEDIA_TYPE

_BINARY_CONTENT: Schema = {"schema": {"type": "string", "format": "binary"}}
# The service detects a table's format from its bytes. openapi-python-client supports no more
# specific media type in a request.
UPLOAD_CONTENT: Schema = {
    BINARY_MEDIA_TYPE: {
        "schema": {"type": "string", "format": "binary", "description": "CSV, Excel or Parquet"}
    }
}
_TABLE_CONTENT: Schema = {
    MEDIA_TYPES["csv"]: {"schema": {"type": "string"}},
    XLSX_MEDIA_TYPE: _BINARY_CONTENT,
    MEDIA_TYPES["parquet"]: _BINARY_CONTENT,
}


class ScoringResponse(TypedDict):
    """`version` is a hash of everything that determines the predictions."""

    model: str
    version: str


class BatchResult(TypedDict):
    """`row` is present for an uploaded table, and is numbered as a spreadsheet shows it."""

    row: NotRequired[int]


class BatchPrediction(Prediction, BatchResult):
    """The class of one record in a batch."""


class BatchProbabilities(Probabilities, BatchResult):
    """The probabilities of one record in a batch."""


class BatchExplainedPrediction(ExplainedPrediction, BatchResult):
    """The explained prediction of one record in a batch."""


class PredictResponse(ScoringResponse, Prediction):
    """The class of one record."""


class PredictBatchResponse(ScoringResponse):
    """The class of each record."""

    predictions: list[BatchPrediction]


class PredictProbaResponse(ScoringResponse, Probabilities):
    """The probabilities of one record."""


class PredictProbaBatchResponse(ScoringResponse):
    """The probabilities of each record."""

    predictions: list[BatchProbabilities]


class ExplainResponse(ScoringResponse, ExplainedPrediction):
    """The explained prediction of one record."""


class ExplainBatchResponse(ScoringResponse):
    """The explained prediction of each record."""

    predictions: list[BatchExplainedPrediction]


def declare_plain_routes() -> list[APIRoute]:
    """Return a declaration of each plain route that belongs to the API."""
    options_by_handler: dict[Callable[..., Any], dict[str, Any]] = {
        scoring.predict: _describe_scoring(PredictResponse | PredictBatchResponse),
        scoring.predict_proba: _describe_scoring(PredictProbaResponse | PredictProbaBatchResponse),
        scoring.explain: _describe_scoring(ExplainResponse | ExplainBatchResponse, tables=False),
        inference.infer: {
            "tags": metadata.router.tags,
            "dependencies": [Depends(require_scoring_access)],
            "response_model": InferResponse,
            "responses": {200: {"content": {BINARY_MEDIA_TYPE: _BINARY_CONTENT}}},
            "openapi_extra": _describe_body(InferRequest.__name__),
        },
        v1_prediction.predict: _describe_v1(v1_prediction.V1PredictResponse)
        | {"openapi_extra": _describe_body(v1_prediction.V1PredictRequest.__name__)},
        v1_metadata.list_models: _describe_v1(v1_metadata.V1ModelList),
        v1_metadata.get_model_readiness: _describe_v1(v1_metadata.V1ModelReadiness),
        health.get_health: {"tags": ["Service"], "response_model": health.Health},
        health.get_metrics: {"tags": ["Service"], "response_class": PlainTextResponse},
        probes.get_liveness: {"tags": ["Service"], "response_model": probes.Liveness},
        probes.get_readiness: {"tags": ["Service"], "response_model": probes.Readiness},
    }
    routes: Sequence[Route] = [*scoring.ROUTES, *inference.ROUTES, *health.ROUTES, *probes.ROUTES]
    declarations = []
    for route in [*routes, *v1_prediction.ROUTES, *v1_metadata.ROUTES]:
        handler = cast("Endpoint", route.endpoint).handler
        methods = set(route.methods or ()) - {"HEAD"}
        options = options_by_handler[handler]
        declarations.append(APIRoute(route.path, handler, methods=methods, **options))
    return declarations


def _declare_scoring_query(query: Annotated[ScoringQuery, Query()]) -> None:
    """A dependency that gives an operation the parameters of `ScoringQuery`."""


def _describe_scoring(response_type: object, tables: bool = True) -> dict[str, Any]:
    """Return the options of a scoring route. With `tables`, it can respond with a table."""
    return {
        "tags": ["Scoring"],
        "dependencies": [Depends(require_scoring_access), Depends(_declare_scoring_query)],
        "response_model": response_type,
        "responses": {200: {"content": _TABLE_CONTENT}} if tables else {},
        "openapi_extra": _describe_body(PREDICT_REQUEST, UPLOAD_CONTENT),
    }


def _describe_v1(response_type: object) -> dict[str, Any]:
    """Return the options of a route of KServe's V1 protocol."""
    return {
        "tags": ["KServe V1"],
        "dependencies": [Depends(require_scoring_access)],
        "response_model": response_type,
    }


def _describe_body(schema_name: str, other_content: Schema | None = None) -> Schema:
    content = {JSON_MEDIA_TYPE: {"schema": create_reference(schema_name)}, **(other_content or {})}
    return {"requestBody": {"required": True, "content": content}}
