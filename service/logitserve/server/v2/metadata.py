"""The routes that describe the server and its models."""

from typing import Literal, TypedDict

from fastapi import APIRouter, Depends, Request

from logitserve.server.auth import require_scoring_access
from logitserve.server.context import get_context
from logitserve.server.query import reject_query
from logitserve.server.v2.paths import MODEL_PATH, VERSION_PATH, get_path_model
from logitserve.server.v2.schemas import TensorMetadata

router = APIRouter(
    tags=["Open Inference Protocol"],
    dependencies=[Depends(require_scoring_access), Depends(reject_query)],
)
_INDEX_REQUEST_SCHEMA = {"type": "object", "properties": {"ready": {"type": "boolean"}}}
_INDEX_REQUEST_BODY = {"content": {"application/json": {"schema": _INDEX_REQUEST_SCHEMA}}}


class ServerMetadata(TypedDict):
    """The server, and the protocol extensions that it supports."""

    name: str
    version: str
    extensions: list[str]


class ModelMetadata(TypedDict):
    """A model's active version and its tensors."""

    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(TypedDict):
    """The model is loaded."""

    name: str
    ready: Literal[True]


class RepositoryEntry(TypedDict):
    """A loaded model. `reason` is empty."""

    name: str
    version: str
    state: Literal["READY"]
    reason: str


@router.get("/v2")
async def get_server_metadata(request: Request) -> ServerMetadata:
    """The server's name, version and extensions."""
    app = request.app
    return ServerMetadata(name=app.title, version=app.version, extensions=["binary_tensor_data"])


@router.post("/v2/repository/index", openapi_extra={"requestBody": _INDEX_REQUEST_BODY})
async def get_repository_index(request: Request) -> list[RepositoryEntry]:
    """The loaded models. All are ready, so the body's `ready` filter has no effect."""
    return [
        RepositoryEntry(name=model.name, version=model.version, state="READY", reason="")
        for model in get_context(request).registry.models.values()
    ]


@router.get(VERSION_PATH)
@router.get(MODEL_PATH)
async def get_model_metadata(request: Request) -> ModelMetadata:
    """A model's tensors. `input` may have any name, or be split into one tensor for each field."""
    model = get_path_model(request)
    versions = get_context(request).registry.describe_versions(model.name)
    versions.sort(key=lambda item: item["version"] != model.version)
    return ModelMetadata(
        name=model.name,
        versions=[item["version"] for item in versions],
        platform="logitserve",
        inputs=[
            {"name": "input", "datatype": "FP64", "shape": [-1, len(model.spec.positional_names)]}
        ],
        outputs=[
            {"name": "predict", "datatype": "INT64", "shape": [-1]},
            {"name": "predict_proba", "datatype": "FP64", "shape": [-1, 2]},
        ],
    )


@router.get(f"{VERSION_PATH}/ready")
@router.get(f"{MODEL_PATH}/ready")
async def get_model_readiness(request: Request) -> ModelReadiness:
    """200 if the model is loaded."""
    return ModelReadiness(name=get_path_model(request).name, ready=True)
