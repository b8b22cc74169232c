"""Conversion of exceptions to HTTP responses."""

from collections.abc import Iterable, Mapping
from http import HTTPMethod
from typing import NotRequired, TypedDict

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match
from starlette.types import Scope

from logitserve import exceptions
from logitserve.exceptions import ErrorDetail, LogitserveError
from logitserve.server.responses import JsonResponse

ERROR_CAUSE_KEY = "logitserve.error_cause"
EXPECTED_ERRORS = (LogitserveError, HTTPException)

_STATUS_CODES: dict[type, int] = {
    exceptions.AuthenticationError: 401,
    exceptions.PermissionDeniedError: 403,
    exceptions.NotFoundError: 404,
    exceptions.RequestTimeoutError: 408,
    exceptions.ConflictError: 409,
    exceptions.LimitExceededError: 413,
    exceptions.UnsupportedMediaTypeError: 415,
    exceptions.InputValidationError: 422,
    exceptions.ServiceUnavailableError: 503,
    LogitserveError: 500,
}
_HEADERS_BY_STATUS = {
    401: {"www-authenticate": "Bearer"},
    408: {"connection": "close"},
    503: {"retry-after": "1"},
}


class ErrorItem(TypedDict):
    """One cause of an error.

    `type` is a stable code. Where they apply, `field` is the model's field, `reason` is `msg`
    without its location and advice, and `option` is the table option that would help.
    """

    loc: list[str | int]
    msg: str
    type: str
    field: NotRequired[str]
    reason: NotRequired[str]
    option: NotRequired[str]


class ErrorResponse(TypedDict):
    """The body of every error outside `/v1` and `/v2`."""

    detail: list[ErrorItem]


class V2ErrorResponse(TypedDict):
    """The body of every error under `/v1` and `/v2`."""

    error: str


async def handle_exception(request: Request, error: Exception) -> Response:
    """Return the response for any exception. One that is not an `EXPECTED_ERRORS` is a 500."""
    scope = request.scope
    if isinstance(error, LogitserveError):
        status = next(filter(None, map(_STATUS_CODES.get, type(error).__mro__)))
        if status >= 500:
            scope[ERROR_CAUSE_KEY] = str(error)
        return create_error_response(scope, status, error.errors)
    if isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        if error.status_code == 405 and (methods := _find_allowed_methods(request)):
            headers["Allow"] = ", ".join(methods)  # Starlette lists only the first route's
        details = [ErrorDetail(error.detail, "http_error")]
        return create_error_response(scope, error.status_code, details, headers)
    details = [ErrorDetail("the service failed; its log has the cause", "internal")]
    return create_error_response(scope, 500, details)


def create_error_response(
    scope: Scope,
    status: int,
    details: Iterable[ErrorDetail],
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Return `details` in the error format of the request's protocol."""
    headers = headers or _HEADERS_BY_STATUS.get(status)
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    if path == "/v2" or path.startswith(("/v1/", "/v2/")):
        content = V2ErrorResponse(error="\n".join(detail.message for detail in details))
        return JsonResponse(content, 400 if status == 422 else status, headers)
    return JsonResponse(ErrorResponse(detail=list(map(_to_error_item, details))), status, headers)


def _to_error_item(detail: ErrorDetail) -> ErrorItem:
    item: ErrorItem = {"loc": list(detail.location), "msg": detail.message, "type": detail.code}
    if detail.field:
        item["field"] = detail.field
    if detail.reason:
        item["reason"] = detail.reason
    if detail.option:
        item["option"] = detail.option
    return item


def _find_allowed_methods(request: Request) -> list[str]:
    return [
        method
        for method in HTTPMethod
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL
            for route in request.app.routes
        )
    ]
