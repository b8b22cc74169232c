"""The liveness and readiness probes, which need no key."""

from typing import Literal, TypedDict

from starlette.requests import Request
from starlette.responses import Response

from logitserve.server.endpoint import create_route
from logitserve.server.query import reject_query
from logitserve.server.responses import JsonResponse
from logitserve.server.routes.health import check_readiness


class Liveness(TypedDict):
    """The server responds."""

    live: Literal[True]


class Readiness(Liveness):
    """The server accepts inference requests."""

    ready: Literal[True]


async def get_liveness(request: Request) -> Response:
    """200 whenever the server responds."""
    reject_query(request)
    return JsonResponse(Liveness(live=True))


async def get_readiness(request: Request) -> Response:
    """200 while a model is loaded and the service is not shutting down."""
    reject_query(request)
    check_readiness(request)
    return JsonResponse(Readiness(live=True, ready=True))


ROUTES = [
    create_route("GET", "/v2/health/live", get_liveness),
    create_route("GET", "/v2/health/ready", get_readiness),
]
