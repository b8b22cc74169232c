"""The routes for liveness, the list of models and a model's readiness."""

from typing import Literal, TypedDict

from starlette.requests import Request
from starlette.responses import Response

from logitserve.server.auth import require_scoring_access
from logitserve.server.context import get_context
from logitserve.server.endpoint import create_route
from logitserve.server.query import reject_query
from logitserve.server.responses import JsonResponse
from logitserve.server.v2.paths import get_path_model


class V1ModelList(TypedDict):
    """The names of the loaded models."""

    models: list[str]


class V1ModelReadiness(TypedDict):
    """The model is loaded."""

    name: str
    ready: Literal[True]


def create_liveness_response(request: Request) -> Response:
    """Return the body that KServe's client expects from `/`."""
    reject_query(request)
    return JsonResponse({"status": "alive"})


async def list_models(request: Request) -> Response:
    """The names of the loaded models."""
    await require_scoring_access(request)
    reject_query(request)
    return JsonResponse(V1ModelList(models=list(get_context(request).registry.models)))


async def get_model_readiness(request: Request) -> Response:
    """200 if the model is loaded."""
    await require_scoring_access(request)
    reject_query(request)
    return JsonResponse(V1ModelReadiness(name=get_path_model(request).name, ready=True))


ROUTES = [
    create_route("GET", "/v1/models", list_models),
    create_route("GET", "/v1/models/{name}", get_model_readiness),
]
