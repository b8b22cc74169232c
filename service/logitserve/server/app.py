"""The ASGI application.

Starlette routes the requests whose latency matters: scoring, probes and static files. Every other
request goes on to the FastAPI application of `rest_app`. One middleware stack wraps both.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import override

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from logitserve.server.context import AppContext
from logitserve.server.endpoint import create_dispatcher
from logitserve.server.middleware import RequestMiddleware
from logitserve.server.routes import health, pages, scoring
from logitserve.server.v1 import metadata as v1_metadata
from logitserve.server.v1 import prediction as v1_prediction
from logitserve.server.v2 import inference, probes
from logitserve.server.v2.schemas import HEADER_LENGTH_HEADER
from logitserve.settings import Settings, load_settings
lazy from logitserve.server.rest_app import create_rest_app
lazy from logitserve.storage.database import validate_database


class Application(Starlette):
    """A Starlette application in which `RequestMiddleware` handles all exceptions.

    Starlette's two error middlewares would repeat that work, at a tenth of a request's time.
    """

    @override
    def build_middleware_stack(self) -> ASGIApp:
        app: ASGIApp = create_dispatcher(self.router.app, scoring.ROUTES)
        for middleware_class, args, kwargs in reversed(self.user_middleware):
            app = middleware_class(app, *args, **kwargs)
        return app


def create_app(settings: Settings | None = None) -> Starlette:
    """Create the application, to serve or to mount in another ASGI application.

    Args:
        settings: By default, the `LOGITSERVE_*` environment variables.

    Raises:
        ConfigurationError: A setting is invalid, or a model cannot be loaded.
    """
    context = AppContext(settings or load_settings())
    if context.settings.database_url:
        validate_database(context.settings)

    @asynccontextmanager
    async def manage_lifespan(_: Starlette) -> AsyncIterator[None]:
        context.start_maintenance()
        yield
        if context.maintenance_task:
            context.maintenance_task.cancel()

    # Importing FastAPI is a third of the start-up time, so it waits for the first request to it.
    @cache
    def get_rest_app() -> ASGIApp:
        return create_rest_app(context)

    async def call_rest_app(scope: Scope, receive: Receive, send: Send) -> None:
        await get_rest_app()(scope, receive, send)

    app = Application(
        routes=[
            *scoring.ROUTES,
            *inference.ROUTES,
            *health.ROUTES,
            *probes.ROUTES,
            *v1_prediction.ROUTES,
            *v1_metadata.ROUTES,
            *pages.ROUTES,
        ],
        middleware=[Middleware(RequestMiddleware, context)],
        lifespan=manage_lifespan,
    )
    app.router.redirect_slashes = False
    app.router.default = call_rest_app
    if context.settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=context.settings.cors_origins,
            allow_methods=["*"],
            allow_headers=[
                "authorization",
                "content-encoding",
                "x-request-id",
                HEADER_LENGTH_HEADER,
            ],
            expose_headers=[
                "model-version",
                "unused-columns",
                "rows-with-warnings",
                "table-notices",
                HEADER_LENGTH_HEADER,
            ],
        )
    return app
