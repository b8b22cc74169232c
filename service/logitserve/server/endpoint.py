"""Routes that Starlette serves itself, ahead of the FastAPI application."""

from collections.abc import Awaitable, Callable, Sequence

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

type Handler = Callable[[Request], Awaitable[Response]]


class Endpoint:
    """An ASGI application that calls a request handler.

    FastAPI's dependency resolution takes longer than scoring does, and Starlette's wrapper for
    functions repeats the exception handling of its middleware.
    """

    def __init__(self, handler: Handler) -> None:
        self.handler = handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.handler(Request(scope, receive))
        await response(scope, receive, send)


def create_route(method: str, path: str, handler: Handler) -> Route:
    return Route(path, Endpoint(handler), methods=[method], name=handler.__name__)


def create_dispatcher(router: ASGIApp, routes: Sequence[Route]) -> ASGIApp:
    """Look up the requests to `routes`, whose paths are constant, and pass others to `router`.

    `router` must have `routes` too, for other methods and for an application that is mounted.
    """
    routes_by_request = {(method, r.path): r for r in routes for method in r.methods or ()}

    def dispatch_request(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        route = routes_by_request.get((scope.get("method", ""), scope.get("path", "")))
        if route is None:
            return router(scope, receive, send)
        scope["route"] = route
        return route.app(scope, receive, send)

    return dispatch_request
