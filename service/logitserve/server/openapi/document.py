"""Assembly of the document, and the route that serves it."""

import re
from typing import Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.routing import RouteContext, iter_route_contexts
from pydantic import TypeAdapter

from logitserve.server.auth import has_scoring_access, require_api_key, require_scoring_access
from logitserve.server.context import AppContext, get_context
from logitserve.server.errors import ErrorResponse, V2ErrorResponse
from logitserve.server.openapi.examples import create_body_examples, create_path_examples
from logitserve.server.openapi.plain_routes import UPLOAD_CONTENT, declare_plain_routes
from logitserve.server.openapi.references import REFERENCE_PREFIX, Schema, create_reference
from logitserve.server.openapi.request_schemas import add_request_schemas
from logitserve.server.query import reject_query
from logitserve.server.responses import JSON_MEDIA_TYPE, JsonResponse
from logitserve.server.routes.evaluation import evaluate_table
from logitserve.server.v1.prediction import V1PredictRequest
from logitserve.server.v2.schemas import InferRequest

_SECURITY_SCHEME = "key"
_ERROR_DESCRIPTIONS = {
    "4XX": (
        "401 or 403 for a key, 404 for an unknown model or case, 409 for an id that is in use, 413 "
        "for an exceeded limit, 415 for a body's type, 422 (400 under /v1, /v2) for invalid input"
    ),
    "503": "The service is busy or unavailable. Retry after `Retry-After` seconds",
}

router = APIRouter(include_in_schema=False, dependencies=[Depends(reject_query)])


@router.get("/openapi.json")
def get_document(request: Request) -> Response:
    """Return the document. A service with a scoring key lists its models only given that key."""
    document = create_document(request.app, get_context(request), has_scoring_access(request))
    return JsonResponse(document)


def create_document(app: FastAPI, context: AppContext, include_models: bool) -> Schema:
    """Describe the plain routes and those of `app`.

    Args:
        app: The FastAPI application.
        context: Supplies the loaded models and the keys.
        include_models: Whether to list the names, fields and examples of the models.
    """
    routes = [*declare_plain_routes(), *app.routes]
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=routes,
        servers=[{"url": "."}],  # a relative URL also works behind a proxy that strips a prefix
    )
    default_model = context.registry.get_default_model()
    models = list(context.registry.models.values()) if include_models else []
    models.sort(key=lambda model: model is not default_model)  # viewers show the first example

    components = document["components"]
    components["securitySchemes"] = {_SECURITY_SCHEME: {"type": "http", "scheme": "bearer"}}
    components["schemas"] |= _create_type_schemas()
    add_request_schemas(components["schemas"], models, default_model)
    for name in "HTTPValidationError", "ValidationError":  # FastAPI's format, which is replaced
        components["schemas"].pop(name, None)

    body_examples = create_body_examples(models)
    path_examples = create_path_examples(models[0]) if models else {}
    for route in iter_route_contexts(routes):
        path = route.path_format or ""
        for method, operation in document["paths"].get(path, {}).items():
            if method.upper() not in (route.methods or ()):
                continue
            if route.endpoint is evaluate_table:  # it reads its body from the request
                operation["requestBody"] = {"required": True, "content": UPLOAD_CONTENT}
            operation["operationId"] = _create_operation_id(route.name or "", path)
            _set_path_parameters(operation, path, path_examples)
            _set_body_examples(operation, body_examples)
            _set_error_responses(operation, path)
            if _requires_key(route, context):
                operation["security"] = [{_SECURITY_SCHEME: []}]
    return document


def _create_type_schemas() -> dict[str, Schema]:
    """Return the components for the types that no route declares to FastAPI."""
    _, schemas = msgspec.json.schema_components(
        [InferRequest, V1PredictRequest], ref_template=REFERENCE_PREFIX + "{name}"
    )
    for schema in schemas.values():
        _adapt_for_generators(schema)
    for error_type in ErrorResponse, V2ErrorResponse:
        adapter = TypeAdapter[Any](error_type)
        schema = adapter.json_schema(ref_template=REFERENCE_PREFIX + "{model}")
        schemas |= schema.pop("$defs", {}) | {error_type.__name__: schema}
    return schemas


def _adapt_for_generators(schema: Schema) -> None:
    """Rewrite `schema` and its subschemas in place, without changing which values are valid."""
    schema.pop("default", None)  # openapi-typescript would require the property
    if schema.get("type") == "array":
        schema.setdefault("items", {})  # openapi-python-client requires it
    for subschema in *schema.get("properties", {}).values(), *schema.get("anyOf", ()):
        _adapt_for_generators(subschema)
    if schema.get("items"):
        _adapt_for_generators(schema["items"])


def _create_operation_id(route_name: str, path: str) -> str:
    """Return the name of the operation's function in a generated client."""
    prefix = match[1] + "_" if (match := re.match(r"/(v\d)\b", path)) else ""
    return prefix + route_name + ("_by_version" if "{version}" in path else "")


def _set_path_parameters(operation: Schema, path: str, examples: dict[str, str]) -> None:
    """Declare every parameter in `path`, including those that a handler reads from the request."""
    parameters = operation.setdefault("parameters", [])
    declared = {item["name"]: item for item in parameters if item["in"] == "path"}
    for name in re.findall(r"\{(\w+)\}", path):
        if name not in declared:
            schema = {"type": "string"}
            declared[name] = {"name": name, "in": "path", "required": True, "schema": schema}
            parameters.append(declared[name])
        if name in examples:
            declared[name]["example"] = examples[name]


def _set_body_examples(operation: Schema, examples: dict[str, Schema]) -> None:
    content = operation.get("requestBody", {}).get("content", {}).get(JSON_MEDIA_TYPE, {})
    schema = content.get("schema", {})
    schema_name = schema.get("$ref", "").removeprefix(REFERENCE_PREFIX) or schema.get("title")
    if schema_name in examples:
        content["examples"] = examples[schema_name]


def _set_error_responses(operation: Schema, path: str) -> None:
    error_type = V2ErrorResponse if path.startswith(("/v1", "/v2")) else ErrorResponse
    content = {JSON_MEDIA_TYPE: {"schema": create_reference(error_type.__name__)}}
    operation["responses"].pop("422", None)
    for status, description in _ERROR_DESCRIPTIONS.items():
        operation["responses"][status] = {"description": description, "content": content}


def _requires_key(route: RouteContext, context: AppContext) -> bool:
    dependencies = {item.dependency for item in route.dependencies}
    is_scoring_closed = context.settings.scoring_key is not None
    return require_api_key in dependencies or (
        is_scoring_closed and require_scoring_access in dependencies
    )
