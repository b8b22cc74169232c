"""The routes for probes and scrapers, which need no key."""

from typing import Literal, TypedDict

from starlette.requests import Request
from starlette.responses import Response

from logitserve.exceptions import ServiceUnavailableError
from logitserve.server.context import get_context
from logitserve.server.endpoint import create_route
from logitserve.server.metrics import PROMETHEUS_MEDIA_TYPE
from logitserve.server.query import reject_query
from logitserve.server.responses import JsonResponse

SERVER_STATE_KEY = "uvicorn_server_state"


class Health(TypedDict):
    status: Literal["ok"]


def check_readiness(request: Request) -> None:
    """Raise `ServiceUnavailableError` if no model is loaded, or the server is draining."""
    registry = get_context(request).registry
    if not registry.models:
        cause = registry.unavailable_cause or "the model directory is empty"
        raise ServiceUnavailableError(cause, "no_model")
    server_state = request.scope.get("state", {}).get(SERVER_STATE_KEY)
    if server_state and server_state.lame_duck:
        raise ServiceUnavailableError("the service is shutting down", "shutting_down")


async def get_health(request: Request) -> Response:
    """200 while a model is loaded and the service is not shutting down."""
    reject_query(request)
    check_readiness(request)
    return JsonResponse(Health(status="ok"))


async def get_metrics(request: Request) -> Response:
    """Request counts and latency, imputed fields and error rates, for Prometheus."""
    reject_query(request)
    return Response(get_context(request).metrics.render(), media_type=PROMETHEUS_MEDIA_TYPE)


ROUTES = [create_route("GET", "/health", get_health), create_route("GET", "/metrics", get_metrics)]
