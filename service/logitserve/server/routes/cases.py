"""The routes of the case log. All of them need the API key."""

from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, Request, Response

from logitserve.exceptions import (
    InputValidationError,
)
from logitserve.server.auth import require_api_key
from logitserve.server.case_executor import CaseExecutor, get_case_executor
from logitserve.server.case_export import export_cases
from logitserve.server.case_payloads import (
    create_case,
    describe_json_body,
    read_outcome,
    read_payload,
)
from logitserve.server.case_schemas import (
    CASE_CHANGES_SCHEMA,
    NEW_OUTCOME_SCHEMA,
    CaseListQuery,
    CasePage,
    CaseResponse,
    LiveMetrics,
    LiveMetricsQuery,
    create_case_response,
)
from logitserve.server.case_uploads import NewCaseQuery, has_table_body, import_upload
from logitserve.server.context import get_context
from logitserve.server.live_gauges import LiveGauges
from logitserve.server.live_metrics import load_live_metrics
from logitserve.server.metrics import PROMETHEUS_MEDIA_TYPE
from logitserve.server.query import reject_query
from logitserve.server.responses import JSON_MEDIA_TYPE, negotiate_media_type
from logitserve.server.routes.scoring import get_requested_model, merge_query
from logitserve.storage.case import Case
from logitserve.storage.case_scoring import revise_case
from logitserve.storage.import_summary import ImportSummary
from logitserve.tables.options import MEDIA_TYPES

_OPTIONAL_KEYS = ("model", "subject_id", "observed_at", "metadata", "outcome")
_METRICS_MEDIA_TYPES = (JSON_MEDIA_TYPE, "text/plain", "application/openmetrics-text")
_TEXT_CONTENT = {"schema": {"type": "string"}}
_EXPORT_CONTENT = {
    MEDIA_TYPES["csv"]: _TEXT_CONTENT,
    MEDIA_TYPES["xlsx"]: {"schema": {"type": "string", "format": "binary"}},
}
_NEW_CASE_CONTENT = {
    JSON_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/NewCase"}},
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
}

type Executor = Annotated[CaseExecutor, Depends(get_case_executor)]

router = APIRouter(prefix="/cases", tags=["Cases"], dependencies=[Depends(require_api_key)])


@router.post(
    "",
    status_code=201,
    responses={200: {"model": CaseResponse | ImportSummary, "description": "No case was new"}},
    openapi_extra={"requestBody": {"required": True, "content": _NEW_CASE_CONTENT}},
)
async def add_case(
    request: Request,
    response: Response,
    query: Annotated[NewCaseQuery, fastapi.Query()],
    executor: Executor,
) -> CaseResponse | ImportSummary:
    """Score and store a record, or all rows of a table. Repeating the request changes nothing."""
    if has_table_body(request):
        summary = await import_upload(request, query, executor)
        response.status_code = 201 if summary["imported"] else 200
        return summary
    # FastAPI passes the defaults too, which `merge_query` would take for given parameters.
    query = NewCaseQuery(**query.model_dump(exclude_defaults=True))
    payload = await read_payload(request, ["id", "features"], _OPTIONAL_KEYS)
    if errors := merge_query(payload, query):
        raise InputValidationError.from_details(errors)
    model = get_requested_model(get_context(request), payload)
    case = create_case(model, payload)
    stored, is_new = await executor.run_query(lambda repository: repository.add_case(case))
    response.status_code = 201 if is_new else 200
    return create_case_response(stored)


@router.get("", response_model=CasePage, responses={200: {"content": _EXPORT_CONTENT}})
async def list_cases(
    request: Request, query: Annotated[CaseListQuery, fastapi.Query()], executor: Executor
) -> CasePage | Response:
    """A page of cases, newest first. As `csv` or `xlsx`, one model's cases by subject."""
    if query.format == "json":
        cases, next_cursor = await executor.run_query(
            lambda repository: repository.list_cases(
                query.model, query.limit, query.cursor, awaiting_only=query.awaiting
            )
        )
        return CasePage(cases=list(map(create_case_response, cases)), next=next_cursor)
    model, table_format = get_context(request).registry.get_model(query.model), query.format
    content = await executor.run_scan(
        lambda repository: export_cases(
            repository.iter_cases_by_subject(model.name, awaiting_only=query.awaiting),
            model,
            table_format,
        )
    )
    return Response(content, media_type=MEDIA_TYPES[table_format])


@router.get(
    "/metrics",
    response_model=LiveMetrics,
    responses={200: {"content": {"text/plain": _TEXT_CONTENT}}},
)
async def get_live_metrics(
    request: Request, query: Annotated[LiveMetricsQuery, fastapi.Query()], executor: Executor
) -> LiveMetrics | Response:
    """The model's performance on the stored cases, overall, by version and by period, and drift."""
    registry = get_context(request).registry
    media_type = negotiate_media_type(request.headers.get("accept", ""), _METRICS_MEDIA_TYPES)
    is_json = query.format == "json" if query.format else media_type == JSON_MEDIA_TYPE
    if is_json or query.model:
        names = [registry.get_model(query.model).name]
    else:
        names = list(registry.models)
    metrics = await executor.run_scan(
        lambda repository: {
            name: load_live_metrics(repository, registry.get_model(name), query) for name in names
        }
    )
    if is_json:
        return LiveMetrics(model=names[0], **metrics[names[0]])
    return Response(LiveGauges(metrics).render(), media_type=PROMETHEUS_MEDIA_TYPE)


@router.put(
    "/{id:path}/outcome",
    dependencies=[Depends(reject_query)],
    openapi_extra=describe_json_body(NEW_OUTCOME_SCHEMA),
)
async def set_outcome(request: Request, id: str, executor: Executor) -> CaseResponse:
    """Record or correct the outcome of a case's subject. `null` withdraws it."""
    parse_outcome = await read_outcome(request)
    case = await executor.run_query(
        lambda repository: repository.set_case_outcome(id, parse_outcome)
    )
    return create_case_response(case)


@router.patch(
    "/{id:path}",
    dependencies=[Depends(reject_query)],
    openapi_extra=describe_json_body(CASE_CHANGES_SCHEMA),
)
async def update_case(request: Request, id: str, executor: Executor) -> CaseResponse:
    """Add or correct values, and score again. The earlier prediction stays under `revisions`."""
    changes = (await read_payload(request, ["features"]))["features"]
    registry = get_context(request).registry

    def apply_changes(case: Case) -> Case:
        return revise_case(case, registry.get_model(case.model), changes)

    case = await executor.run_query(lambda repository: repository.update_case(id, apply_changes))
    return create_case_response(case)


@router.get("/{id:path}", dependencies=[Depends(reject_query)])
async def get_case(id: str, executor: Executor) -> CaseResponse:
    """One case, with the prediction as it was made."""
    case = await executor.run_query(lambda repository: repository.get_case(id))
    return create_case_response(case)


@router.delete(
    "/{id:path}", status_code=204, response_class=Response, dependencies=[Depends(reject_query)]
)
async def delete_case(id: str, executor: Executor) -> None:
    """Delete a case permanently."""
    await executor.run_query(lambda repository: repository.delete_case(id))
