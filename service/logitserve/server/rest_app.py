"""The FastAPI application, with the routes for metadata, evaluation and cases."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.requests import Request
from starlette.responses import Response

from logitserve.exceptions import MAX_ERROR_COUNT, ErrorDetail
from logitserve.server.context import AppContext
from logitserve.server.errors import EXPECTED_ERRORS, create_error_response, handle_exception
from logitserve.server.openapi import document
from logitserve.server.query import reject_duplicate_parameters
from logitserve.server.routes import cases, evaluation, models, subjects, versions
from logitserve.server.v2 import metadata as v2_metadata

DESCRIPTION = """\
Logistic-regression predictions. A missing field is imputed as 0, which adds nothing to the score, \
and is listed in the response. Each model's limits are at `/models/{name}`."""


def create_rest_app(context: AppContext) -> FastAPI:
    """Create the application that receives the requests that `create_app` does not route."""
    app = FastAPI(
        title="logitserve",
        version=version("logitserve"),
        description=DESCRIPTION,
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(reject_duplicate_parameters)],
        exception_handlers={
            **dict.fromkeys([*EXPECTED_ERRORS, Exception], handle_exception),
            RequestValidationError: _handle_validation_error,
        },
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(models.router)
    app.include_router(versions.router)
    app.include_router(evaluation.router)
    app.include_router(cases.router)
    app.include_router(subjects.router)
    app.include_router(v2_metadata.router)
    app.include_router(document.router)
    return app


async def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    details = [
        ErrorDetail(
            f"{item['loc'][-1]}: {item['msg']}",
            "unknown_key" if item["type"] == "extra_forbidden" else item["type"],
            item["loc"],
        )
        for item in error.errors()[:MAX_ERROR_COUNT]
    ]
    return create_error_response(request.scope, 422, details)
