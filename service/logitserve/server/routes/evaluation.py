"""The route that evaluates a model on an uploaded table."""

from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, Request, Response

from logitserve.exceptions import InputValidationError
from logitserve.model.artifact import Evaluation
from logitserve.server.auth import require_scoring_access
from logitserve.server.body import is_table, read_body
from logitserve.server.context import get_context
from logitserve.server.query import EvaluationQuery
from logitserve.server.uploads import create_notice_headers, open_upload
lazy from logitserve.evaluation.assessment import assess_model

router = APIRouter(tags=["Scoring"], dependencies=[Depends(require_scoring_access)])


class TableEvaluation(Evaluation):
    """A model's metrics on one table."""

    model: str
    version: str
    rows_without_outcome: int
    unused_columns: list[str]


@router.post("/models/{name}/evaluate")
async def evaluate_table(
    request: Request,
    response: Response,
    name: str,
    query: Annotated[EvaluationQuery, fastapi.Query()],
) -> TableEvaluation:
    """The model's metrics on a table with outcomes, which is the request body."""
    context = get_context(request)
    model = context.registry.get_model(name)
    body = await read_body(request)
    if not is_table(request, body):
        raise InputValidationError("the body must be a table: CSV, TSV or .xlsx", "type", ("body",))

    def evaluate_upload() -> TableEvaluation:
        reader = open_upload(request, model, body, query)
        assessment = assess_model(model, reader.iter_labelled_blocks(), query.threshold)
        response.headers.update(create_notice_headers(reader.table))
        return TableEvaluation(**assessment.to_dict(), unused_columns=reader.unused_columns)

    return await context.memory_budget.run_job(request.scope, evaluate_upload)
