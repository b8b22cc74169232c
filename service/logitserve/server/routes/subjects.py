"""The routes for subjects. All of them need the API key."""

from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, Request, Response

from logitserve.server.auth import require_api_key
from logitserve.server.case_payloads import describe_json_body, read_outcome
from logitserve.server.case_schemas import NEW_OUTCOME_SCHEMA, PageQuery
from logitserve.server.query import reject_query
from logitserve.server.routes.cases import Executor
from logitserve.server.subject_schemas import (
    SubjectPage,
    SubjectResponse,
    create_subject_response,
    summarize_subject,
)

router = APIRouter(prefix="/subjects", tags=["Cases"], dependencies=[Depends(require_api_key)])


@router.get("")
async def list_subjects(
    query: Annotated[PageQuery, fastapi.Query()], executor: Executor
) -> SubjectPage:
    """A page of subjects, newest first, each with its latest case and its trend."""
    histories, cursor = await executor.run_query(
        lambda repository: repository.list_subjects(
            query.model, query.limit, query.cursor, awaiting_only=query.awaiting
        )
    )
    return SubjectPage(subjects=list(map(summarize_subject, histories)), next=cursor)


@router.put(
    "/{id:path}/outcome",
    dependencies=[Depends(reject_query)],
    openapi_extra=describe_json_body(NEW_OUTCOME_SCHEMA),
)
async def set_subject_outcome(request: Request, id: str, executor: Executor) -> SubjectResponse:
    """Record or correct the outcome of all of a subject's cases. `null` withdraws it."""
    parse_outcome = await read_outcome(request)
    cases = await executor.run_query(
        lambda repository: repository.set_subject_outcome(id, parse_outcome)
    )
    return create_subject_response(cases)


@router.get("/{id:path}", dependencies=[Depends(reject_query)])
async def get_subject(id: str, executor: Executor) -> SubjectResponse:
    """One subject, with its cases from the oldest."""
    return create_subject_response(
        await executor.run_query(lambda repository: repository.get_subject(id))
    )


@router.delete(
    "/{id:path}", status_code=204, response_class=Response, dependencies=[Depends(reject_query)]
)
async def delete_subject(id: str, executor: Executor) -> None:
    """Delete a subject and all its cases permanently."""
    await executor.run_query(lambda repository: repository.delete_subject(id))
