"""The scoring routes: `/predict`, `/predict_proba` and `/explain`."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from logitserve.exceptions import ErrorDetail, InputValidationError, NotFoundError
from logitserve.features.matrix import FeatureMatrix, ParsedRecord
from logitserve.features.text import format_value
from logitserve.model.logistic import LogisticModel
from logitserve.model.responses import (
    EXPLANATION,
    PREDICTION,
    PROBABILITIES,
    ResultFormat,
)
from logitserve.server.auth import require_scoring_access
from logitserve.server.batches import create_batch_response
from logitserve.server.body import count_bytes, is_slow_to_parse, is_table, read_body
from logitserve.server.context import AppContext, get_context
from logitserve.server.endpoint import create_route
from logitserve.server.json_body import (
    check_duplicate_keys,
    decode_batch_envelope,
    decode_json_object,
    describe_unknown_keys,
)
from logitserve.server.query import THRESHOLD_RULE, Query, ScoringQuery, is_probability, parse_query
from logitserve.server.responses import (
    JsonResponse,
)
from logitserve.server.uploads import create_table_response

_BODY_KEYS = frozenset({"model", "version", "features", "instances", "threshold"})
_EMPTY_QUERY = ScoringQuery()


@dataclass(slots=True)
class PredictRequest:
    """A validated scoring request, with either one record or a batch."""

    model: LogisticModel
    threshold: float
    records: ParsedRecord | FeatureMatrix


def predict(request: Request) -> Awaitable[Response]:
    """The class of one record (`features`), of a batch (`instances`), or of a table's rows."""
    return _score_request(request, PREDICTION)


def predict_proba(request: Request) -> Awaitable[Response]:
    """The probability of each class, for one record, a batch or a table's rows."""
    return _score_request(request, PROBABILITIES)


def explain(request: Request) -> Awaitable[Response]:
    """The prediction with its 90% interval, each field's contribution, and what would narrow it."""
    return _score_request(request, EXPLANATION)


ROUTES = [
    create_route("POST", "/predict_proba", predict_proba),
    create_route("POST", "/predict", predict),
    create_route("POST", "/explain", explain),
]


async def _score_request(request: Request, result_format: ResultFormat[Any]) -> Response:
    context = get_context(request)
    if context.settings.scoring_key:
        await require_scoring_access(request)
    body = await read_body(request)
    query_string = request.scope["query_string"]
    query = parse_query(ScoringQuery, query_string) if query_string else None
    if not body.startswith(b"{") and is_table(request, body):
        return await create_table_response(request, body, query or _EMPTY_QUERY, result_format)
    if is_slow_to_parse(body):
        budget = context.memory_budget
        parsed = await budget.run_job(request.scope, parse_predict_request, context, body, query)
    else:
        parsed = parse_predict_request(context, body, query)

    model, records = parsed.model, parsed.records
    if isinstance(records, FeatureMatrix):
        return create_batch_response(request, model, records, parsed.threshold, result_format)
    score, result = result_format.score_record(model, records, parsed.threshold)
    context.metrics.record_row(model, score)
    return JsonResponse({"model": model.name, "version": model.version, **result})


def parse_predict_request(
    context: AppContext, body: bytes, query: ScoringQuery | None
) -> PredictRequest:
    """Validate a JSON body. The errors of its options and its records are raised together."""
    if envelope := decode_batch_envelope(body, context):
        # An envelope may lack keys that follow `instances`, so errors come from the full payload.
        with suppress(InputValidationError, NotFoundError):
            return _parse_payload(context, envelope, body, query)
    return _parse_payload(context, decode_json_object(body, context), body, query)


def _parse_payload(
    context: AppContext, payload: dict[str, Any], body: bytes, query: ScoringQuery | None
) -> PredictRequest:
    key_count = len(payload)
    errors = (
        [] if _BODY_KEYS.issuperset(payload) else describe_unknown_keys(payload, _BODY_KEYS, "body")
    )
    if query:
        errors += merge_query(payload, query)
    threshold = payload.get("threshold")
    if threshold is not None and not is_probability(threshold):
        errors.append(ErrorDetail(THRESHOLD_RULE, "range", ("body", "threshold")))
    model = get_requested_model(context, payload)

    features, instances = payload.get("features"), payload.get("instances")
    records: ParsedRecord | FeatureMatrix
    try:
        if features is not None and instances is None:
            records = model.feature_parser.parse_record(features, ("body", "features"))
            key_count += len(features) if type(features) is dict else 0
        elif instances is not None and features is None:
            records, record_key_count = _parse_instances(context, model, instances, body)
            key_count += record_key_count
        else:
            message = 'send either "features" (one row) or "instances" (a list of rows)'
            raise InputValidationError(message, "missing", ("body",))
    except InputValidationError as error:
        errors += error.errors
    if errors:
        raise InputValidationError.from_details(errors)
    check_duplicate_keys(body, key_count)
    return PredictRequest(model, model.resolve_threshold(threshold), records)


def merge_query(payload: dict[str, Any], query: Query) -> list[ErrorDetail]:
    """Copy the query's parameters into `payload`, and return an error for each that cannot be."""
    errors = []
    for key in sorted(query.model_fields_set):
        value = getattr(query, key)
        if key not in _BODY_KEYS:
            errors.append(
                ErrorDetail(f"{key} is an option for tables", "unknown_key", ("query", key))
            )
        elif payload.setdefault(key, value) != value:
            errors.append(ErrorDetail(f"{key} differs from the body's", "conflict", ("query", key)))
    return errors


def get_requested_model(context: AppContext, payload: Mapping[str, Any]) -> LogisticModel:
    """Return the model and version that the body names. By default, the active default model."""
    name, version = payload.get("model"), payload.get("version")
    if name is not None and type(name) is not str:
        message = f"model must be a name, not {format_value(name)}"
        raise InputValidationError(message, "type", ("body", "model"))
    if version is not None and type(version) is not str:
        message = f"version must be a string, not {format_value(version)}"
        raise InputValidationError(message, "type", ("body", "version"))
    return context.registry.get_model(name, version)


def _parse_instances(
    context: AppContext, model: LogisticModel, instances: object, body: bytes
) -> tuple[FeatureMatrix, int]:
    """Return the records, and a lower bound of the number of their keys."""
    location = ("body", "instances")
    if type(instances) is memoryview:
        # Typed decoding allocates a full row for each record, so they are counted first.
        max_row_count = context.get_max_row_count(model)
        is_within_limit = (
            len(body) <= max_row_count or count_bytes(body, b"[{") <= max_row_count + 2
        )
        if is_within_limit and (parsed := model.feature_parser.parse_json_records(instances)):
            return parsed
        raise InputValidationError("instances must be numeric records", "type", location)
    if type(instances) is not list or not instances:
        message = "instances must be a list of one row or more"
        raise InputValidationError(message, "empty_batch", location)
    context.check_row_count(model, len(instances))
    key_count = sum([len(record) for record in instances if type(record) is dict])
    return model.feature_parser.parse_records(instances, location), key_count
