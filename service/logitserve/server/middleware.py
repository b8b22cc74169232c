"""The middleware around every request: errors, metrics, the log and request ids."""

import re
from collections.abc import Awaitable
from time import perf_counter

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logitserve.server.context import AppContext
from logitserve.server.errors import ERROR_CAUSE_KEY, EXPECTED_ERRORS, handle_exception
from logitserve.server.logs import logger
from logitserve.server.memory_budget import RESERVED_BYTES_KEY

_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")


class RequestMiddleware:
    """Gives each request its `AppContext`, converts exceptions, and records the response."""

    def __init__(self, app: ASGIApp, context: AppContext) -> None:
        self.app = app
        self.context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start_time = perf_counter()
        context = scope["logitserve.context"] = self.context
        if not context.maintenance_task:  # a mounted application receives no lifespan events
            context.start_maintenance()
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if request_id and not _REQUEST_ID.fullmatch(request_id):
            request_id = None
        status, duration_seconds = 0, 0.0
        error: Exception | None = None

        def send_and_record(message: Message) -> Awaitable[None]:
            nonlocal status, duration_seconds
            if message["type"] == "http.response.start":
                status, duration_seconds = message["status"], perf_counter() - start_time
                if request_id:
                    message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            await self.app(scope, receive, send_and_record)
        except Exception as raised:
            if not isinstance(raised, EXPECTED_ERRORS):
                error = raised
            if not status:
                response = await handle_exception(Request(scope), raised)
                await response(scope, receive, send_and_record)
        finally:
            if RESERVED_BYTES_KEY in scope:
                context.memory_budget.release(scope)

        # A route's pattern, unlike its path, holds no case id.
        route = getattr(scope.get("route"), "path_format", "other")
        context.metrics.record_request(route, status, duration_seconds)
        if status >= 500 or error or context.settings.access_log:
            _log_request(scope, route, status, duration_seconds, request_id, error)


def _log_request(
    scope: Scope,
    route: str,
    status: int,
    duration_seconds: float,
    request_id: bytes | None,
    error: Exception | None,
) -> None:
    entry = {
        "method": scope["method"],
        "route": route,
        "status": status,
        "seconds": round(duration_seconds, 6),
        "request_id": request_id.decode() if request_id else None,
    }
    if error:
        logger.error("request failed", extra=entry, exc_info=error)
    elif status >= 500:
        logger.warning("request refused", extra=entry | {"cause": scope.get(ERROR_CAUSE_KEY)})
    else:
        logger.info("request", extra=entry)
