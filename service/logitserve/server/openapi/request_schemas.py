"""The schemas of the request bodies that hold a model's records."""

from collections.abc import Sequence

from logitserve.model.logistic import LogisticModel
from logitserve.server.openapi.record_schemas import add_record_schemas
from logitserve.server.openapi.references import NEW_CASE, PREDICT_REQUEST, Schema, add_component

# It has no `default`, because openapi-typescript makes such a property required.
_THRESHOLD: Schema = {
    "type": "number",
    "minimum": 0,
    "maximum": 1,
    "description": "Class 1 requires a probability above it. By default, the model's threshold",
}
_VERSION: Schema = {"type": "string", "description": "A stored version. By default, the active one"}
_CASE_PROPERTIES: Schema = {
    "id": {"type": ["string", "integer"]},
    "subject_id": {"type": ["string", "integer"], "description": "By default, `id`"},
    "observed_at": {"type": "string", "format": "date-time", "description": "By default, now"},
    "metadata": {"type": "object", "additionalProperties": True, "description": "Never scored"},
    "outcome": {"type": ["string", "integer", "boolean"], "description": "The subject's class"},
}
_HIDDEN: Schema = {"type": "object", "description": "Send the key to see each model's fields"}


def add_request_schemas(
    schemas: dict[str, Schema], models: Sequence[LogisticModel], default_model: LogisticModel | None
) -> None:
    """Add the components for scoring requests, new cases and each model's record to `schemas`."""
    schemas[PREDICT_REQUEST] = schemas[NEW_CASE] = _HIDDEN
    predict_requests, new_cases = [], []
    for model in models:
        record = add_record_schemas(schemas, model)
        model_property = {"model": {"type": "string", "const": model.name}}
        required = [] if model is default_model else ["model"]

        batch = {"type": "array", "items": record, "minItems": 1}
        for suffix, key, schema in ("request", "features", record), ("batch", "instances", batch):
            properties = {
                **model_property,
                "version": _VERSION,
                key: schema,
                "threshold": _THRESHOLD,
            }
            body = _create_body_schema(properties, [*required, key])
            predict_requests.append(add_component(schemas, f"{model.name}-{suffix}", body))
        properties = {**_CASE_PROPERTIES, **model_property, "features": record}
        body = _create_body_schema(properties, [*required, "id", "features"])
        new_cases.append(add_component(schemas, f"{model.name}-case", body))
    if models:
        schemas[PREDICT_REQUEST] = {"anyOf": predict_requests}
        schemas[NEW_CASE] = {"anyOf": new_cases}


def _create_body_schema(properties: Schema, required: list[str]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
