"""The inference routes."""

from itertools import chain, compress

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.matrix import BLOCK_CELL_COUNT
from logitserve.server.auth import require_scoring_access
from logitserve.server.body import is_slow_to_parse, read_body
from logitserve.server.context import AppContext, get_context
from logitserve.server.endpoint import create_route
from logitserve.server.query import reject_query
from logitserve.server.v2.inputs import InputRecords
from logitserve.server.v2.outputs import create_infer_response
from logitserve.server.v2.paths import MODEL_PATH, VERSION_PATH, get_path_model
from logitserve.server.v2.schemas import HEADER_LENGTH_HEADER, InferRequest
from logitserve.server.v2.tensors import decode_request

_MAX_CELL_WARNING_COUNT = 100  # each distinct unknown level has its own


async def infer(request: Request) -> Response:
    """Score one tensor of shape `[rows, fields]`, or one named tensor for each field."""
    await require_scoring_access(request)
    reject_query(request)
    context, model = get_context(request), get_path_model(request)
    body = await read_body(request)
    header_length = request.headers.get(HEADER_LENGTH_HEADER)

    def decode_body() -> tuple[InferRequest, InputRecords]:
        infer_request, tensor_values = decode_request(context, body, header_length)
        records = InputRecords.from_tensors(model, infer_request.inputs, tensor_values)
        context.check_row_count(model, records.row_count)
        return infer_request, records

    budget = context.memory_budget
    if is_slow_to_parse(body):
        # One job does both steps, so that decoded values never wait in the queue.
        response = await budget.run_job(
            request.scope, lambda: _score_batch(context, *decode_body())
        )
    else:
        infer_request, records = decode_body()
        if records.row_count == 1:
            return _score_record(context, infer_request, records)
        if records.row_count * len(model.feature_names) <= BLOCK_CELL_COUNT:
            return _score_batch(context, infer_request, records)
        response = await budget.run_job(
            request.scope, _score_batch, context, infer_request, records
        )
    budget.charge(request.scope, len(response.body))
    return response


ROUTES = [create_route("POST", f"{path}/infer", infer) for path in (MODEL_PATH, VERSION_PATH)]


def _score_record(context: AppContext, request: InferRequest, records: InputRecords) -> Response:
    model = records.model
    score = model.score_record(records.parse_record())
    context.metrics.record_row(model, score)
    probabilities = np.array([score.probability])
    return create_infer_response(model, request, probabilities, score.imputed, score.warnings)


def _score_batch(context: AppContext, request: InferRequest, records: InputRecords) -> Response:
    model = records.model
    probability_blocks = []
    imputed_mask = np.zeros(len(model.feature_names), np.bool_)
    warning_flags = np.zeros(len(model.feature_names), np.uint8)
    cell_warnings: dict[WarningDetail, None] = {}
    for block in records.parse_matrix().iter_blocks():
        scores = model.score_matrix(block)
        context.metrics.record_batch(model, scores)
        probability_blocks.append(scores.probabilities)
        imputed_mask |= np.logical_or.reduce(scores.imputed_mask)
        warning_flags |= np.bitwise_or.reduce(scores.warning_flags)
        if scores.cell_warnings is not None and len(cell_warnings) < _MAX_CELL_WARNING_COUNT:
            cell_warnings |= dict.fromkeys(chain.from_iterable(scores.cell_warnings))
    return create_infer_response(
        model,
        request,
        np.concatenate(probability_blocks),
        compress(model.feature_names, imputed_mask.tobytes()),
        tuple(cell_warnings)[:_MAX_CELL_WARNING_COUNT]
        + model.warning_lister.get_warnings(warning_flags.tobytes()),
    )
