"""The `:predict` route."""

from typing import Annotated, Any, TypedDict

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import BLOCK_CELL_COUNT
from logitserve.model.logistic import LogisticModel
from logitserve.server.auth import require_scoring_access
from logitserve.server.body import is_slow_to_parse, read_body
from logitserve.server.context import AppContext, get_context
from logitserve.server.endpoint import create_route
from logitserve.server.json_body import check_duplicate_keys, decode_json_object
from logitserve.server.query import reject_query
from logitserve.server.responses import JsonResponse
from logitserve.server.v2.paths import get_path_model


class V1PredictRequest(msgspec.Struct):
    """The rows are in `instances`, or in its synonym `inputs`."""

    instances: list[Any] | None = None
    inputs: list[Any] | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class V1PredictResponse(TypedDict):
    """The class of each row, 0 or 1."""

    predictions: list[int]


async def predict(request: Request) -> Response:
    """The class of each row, as KServe's scikit-learn runtime returns it."""
    await require_scoring_access(request)
    reject_query(request)
    context, model = get_context(request), get_path_model(request)
    body = await read_body(request)
    budget = context.memory_budget
    if is_slow_to_parse(body):
        # One job does both steps, so that decoded values never wait in the queue.
        return await budget.run_job(
            request.scope,
            lambda: _score_records(context, model, *_decode_body(context, model, body)),
        )
    records, threshold = _decode_body(context, model, body)
    if len(records) * len(model.feature_names) <= BLOCK_CELL_COUNT:
        return _score_records(context, model, records, threshold)
    return await budget.run_job(request.scope, _score_records, context, model, records, threshold)


ROUTES = [create_route("POST", "/v1/models/{name}:predict", predict)]


def _decode_body(context: AppContext, model: LogisticModel, body: bytes) -> tuple[list[Any], float]:
    """Return the unparsed records and the threshold."""
    payload = decode_json_object(body, context)
    try:
        request = msgspec.convert(payload, V1PredictRequest)
    except msgspec.ValidationError as error:
        raise InputValidationError(f"the request is invalid: {error}") from None
    if request.instances is not None and request.inputs is not None:
        raise InputValidationError('send either "instances" or "inputs", not both')
    instances = request.instances or request.inputs or []
    records = []
    for instance in instances:
        records += _split_instance(instance)
        context.check_row_count(model, len(records))
    if not records:
        raise InputValidationError('"instances" must be a list of one row or more')
    key_count = sum(len(instance) for instance in instances if type(instance) is dict)
    check_duplicate_keys(body, len(payload) + key_count)
    return records, model.resolve_threshold(request.threshold)


def _split_instance(instance: object) -> list[Any]:
    """Return an instance's records. As in KServe, it can be a table, by column or by row."""
    match instance:
        case dict() if instance and all(type(column) is list for column in instance.values()):
            if len(set(map(len, instance.values()))) > 1:
                raise InputValidationError("the columns of an instance must have the same length")
            rows = zip(*instance.values(), strict=True)
            return [dict(zip(instance, row, strict=True)) for row in rows]
        case [dict(), *_]:
            return list(instance)
        case _:
            return [instance]


def _score_records(
    context: AppContext, model: LogisticModel, records: list[Any], threshold: float
) -> Response:
    predictions: list[int] = []
    for block in model.feature_parser.parse_records(records).iter_blocks():
        scores = model.score_matrix(block)
        context.metrics.record_batch(model, scores)
        predictions += (scores.probabilities > threshold).astype(int).tolist()
    content = V1PredictResponse(predictions=predictions)
    return JsonResponse(content, headers={"model-version": model.version})
