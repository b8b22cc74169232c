"""The JSON response for a batch of records."""

from collections.abc import AsyncIterator
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from logitserve.features.matrix import FeatureMatrix, IndexArray
from logitserve.model.logistic import LogisticModel
from logitserve.model.responses import ResultFormat
from logitserve.server.batch_encoding import encode_results
from logitserve.server.context import get_context
from logitserve.server.responses import JSON_MEDIA_TYPE


def create_batch_response(
    request: Request,
    model: LogisticModel,
    matrix: FeatureMatrix,
    threshold: float,
    result_format: ResultFormat[Any],
    row_numbers: IndexArray | None = None,
) -> Response:
    """Return all results at once if they form one block, and otherwise stream them.

    `row_numbers` are those of an uploaded table, and give each result its `row`.
    """
    context = get_context(request)

    def encode_block(block: FeatureMatrix, start: int) -> bytes:
        scores = model.score_matrix(block)
        context.metrics.record_batch(model, scores)
        rows = None if row_numbers is None else row_numbers[start : start + len(block)]
        return encode_results(model, scores, threshold, result_format, rows)

    blocks = list(matrix.iter_blocks(result_format.block_cell_count))
    members = {"model": model.name, "version": model.version, "predictions": []}
    prefix = msgspec.json.encode(members).removesuffix(b"]}")
    if len(blocks) == 1:
        return Response(b"%b%b]}" % (prefix, encode_block(matrix, 0)), media_type=JSON_MEDIA_TYPE)

    async def iter_chunks() -> AsyncIterator[bytes]:
        """Score each block only when the client has read the previous one."""
        separator, start = prefix, 0
        for block in blocks:
            yield separator + await context.memory_budget.run_in_thread(encode_block, block, start)
            separator, start = b",", start + len(block)
        yield b"]}"

    context.memory_budget.charge(request.scope, matrix.values.nbytes + matrix.flags.nbytes)
    return StreamingResponse(iter_chunks(), media_type=JSON_MEDIA_TYPE)
