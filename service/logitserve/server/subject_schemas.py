"""The response bodies of the routes for subjects."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from pydantic import Field

from logitserve.server.case_schemas import CaseResponse, create_case_response
from logitserve.storage.case import Case, format_timestamp


class SubjectResponse(TypedDict):
    """One episode, with its cases from the oldest."""

    subject_id: str
    model: str
    outcome: str | None
    cases: list[CaseResponse]


class TrendPoint(TypedDict):
    """The probability of class 1 at one case."""

    id: str
    observed_at: str
    probability: float
    interval: Sequence[float] | None
    recorded_fields: Annotated[list[str], Field(description="The fields that have a value")]


class SubjectSummary(TypedDict):
    """A subject in a list. `probabilities` has one point per case, from the oldest."""

    subject_id: str
    model: str
    outcome: str | None
    case_count: int
    latest_case: CaseResponse
    probabilities: list[TrendPoint]


class SubjectPage(TypedDict):
    """Subjects, newest first."""

    subjects: list[SubjectSummary]
    next: Annotated[int | None, Field(description="The `cursor` of the next page")]


def create_subject_response(cases: Sequence[Case]) -> SubjectResponse:
    """Convert a subject's cases, oldest first."""
    return SubjectResponse(
        subject_id=cases[0].subject_id,
        model=cases[0].model,
        outcome=cases[0].outcome_name,
        cases=list(map(create_case_response, cases)),
    )


def summarize_subject(cases: Sequence[Case]) -> SubjectSummary:
    """Summarize a subject's cases, oldest first."""
    return SubjectSummary(
        subject_id=cases[0].subject_id,
        model=cases[0].model,
        outcome=cases[0].outcome_name,
        case_count=len(cases),
        latest_case=create_case_response(cases[-1]),
        probabilities=[
            TrendPoint(
                id=case.id,
                observed_at=format_timestamp(case.observed_at),
                probability=case.probability,
                interval=case.answer.interval,
                recorded_fields=list(case.features),
            )
            for case in cases
        ],
    )
