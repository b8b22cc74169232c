"""The query parameters and the bodies of the case routes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, TypedDict, cast

from msgspec.structs import asdict
from pydantic import BaseModel, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from logitserve.model.artifact import CalibrationStatus
from logitserve.model.contributions import Contribution
from logitserve.model.responses import Prediction, Probabilities
from logitserve.server.query import Query
from logitserve.storage.case import Case, ScoredRecord, format_timestamp, to_utc

NEW_OUTCOME_SCHEMA = {
    "title": "NewOutcome",
    "type": "object",
    "properties": {
        "outcome": {
            "description": "A class, or null to withdraw the outcome",
            "anyOf": [{"type": name} for name in ("string", "integer", "boolean", "null")],
        }
    },
    "required": ["outcome"],
    "additionalProperties": False,
}
CASE_CHANGES_SCHEMA = {
    "title": "CaseChanges",
    "type": "object",
    "properties": {
        "features": {
            "description": "The values to add or correct, by field. Null removes one",
            "type": "object",
            "additionalProperties": True,
        }
    },
    "required": ["features"],
    "additionalProperties": False,
}

# In a query, the `+` of an offset arrives as a space unless the client encodes it.
_DECODED_PLUS_SIGN = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d\d(?::?\d\d)?$)")


class PageQuery(Query):
    """The parameters of a list of cases or of subjects."""

    # PostgreSQL rejects a NUL in a parameter.
    model: str | None = Field(None, pattern=r"^[^\x00]*$", description="Only those of this model")
    limit: int = Field(50, ge=1, le=1000, description="The size of a JSON page")
    cursor: int | None = Field(None, ge=0, le=2**62, description="The previous page's `next`")
    awaiting: bool = Field(False, description="Only those without an outcome")


class CaseListQuery(PageQuery):
    """The parameters of `GET /cases`."""

    format: Literal["json", "csv", "xlsx"] = "json"


class LiveMetricsQuery(Query):
    """The parameters of `GET /cases/metrics`."""

    model: str | None = Field(None, description="If omitted, Prometheus's format has every model")
    format: Literal["json", "prometheus"] | None = Field(None, description="Overrides `Accept`")
    since: datetime | None = Field(None, description="The first date or time of `observed_at`")
    until: datetime | None = Field(None, description="The last date or time of `observed_at`")
    period: Literal["month", "quarter", "year"] = Field(
        "quarter", description="The length of each of `periods`"
    )

    @field_validator("since", "until", mode="before")
    @classmethod
    def parse_time_bound(cls, text: str | None, info: ValidationInfo) -> datetime | None:
        """Parse ISO 8601, with UTC as the default offset. A date includes its whole day."""
        if text is None:
            return None
        with suppress(ValueError):
            time_of_day = time.max if info.field_name == "until" else time.min
            return datetime.combine(date.fromisoformat(text), time_of_day, UTC)
        with suppress(ValueError, OverflowError):
            return to_utc(datetime.fromisoformat(_DECODED_PLUS_SIGN.sub(r"\1+", text)))
        raise PydanticCustomError(
            "value_error", "it must be a date or time such as 2026-03-01 or 2026-03-01T08:00:00Z"
        )

    @field_validator("until")
    @classmethod
    def check_time_order(cls, until: datetime | None, info: ValidationInfo) -> datetime | None:
        """Reject an `until` that precedes `since`."""
        if until and (since := info.data.get("since")) and until < since:
            raise PydanticCustomError("range", "it must not be before since")
        return until


class StoredResult(Prediction, Probabilities):
    """A record, with the prediction as it was made. Release 0.1.0 stored no explanation."""

    version: str
    features: Annotated[dict[str, float | str], Field(description="The parsed values")]
    sent: Annotated[dict[str, Any] | list[Any], Field(description="The values as they were sent")]
    interval: Sequence[float] | None
    contributions: list[Contribution]


class RevisionResponse(StoredResult):
    """The state of a case until `replaced_at`."""

    replaced_at: str


class CaseResponse(StoredResult):
    """A stored case. `revisions` has its earlier states, from the oldest."""

    id: str
    subject_id: str
    model: str
    created_at: str
    observed_at: str
    metadata: dict[str, Any]
    outcome: str | None
    outcome_at: str | None
    revisions: list[RevisionResponse]


class CasePage(TypedDict):
    """Cases, newest first."""

    cases: list[CaseResponse]
    next: Annotated[int | None, Field(description="The `cursor` of the next page")]


class VersionMetrics(BaseModel, extra="allow"):
    """The metrics of stored cases. If any has an outcome, the keys of an evaluation are added."""

    cases: int
    awaiting_outcome: int
    n: int
    too_few: bool
    note: str | None
    error_rate: float | None
    calibration_status: CalibrationStatus


class PeriodMetrics(BaseModel):
    """The calibration of the `n` subjects with an outcome in one calendar period, in UTC."""

    period: str = Field(examples=["2026-03", "2026-Q1", "2026"])
    n: int
    observed_rate: float
    predicted_rate: float
    calibration_intercept: float | None
    intervals: dict[str, tuple[float, float]]
    calibration_status: CalibrationStatus


class CumulativeResidual(BaseModel):
    """The observed minus the expected count of class 1 among the first `n` subjects."""

    n: int
    observed_at: str
    value: float


class FieldDrift(BaseModel):
    """One field of the last `n` subjects, compared with the training data."""

    field: str
    n: int
    missing_rate: float | None
    training_missing_rate: float
    psi: float | None = Field(description="The population stability index, less its bias")
    status: Literal["too_few", "stable", "shifted"]


class LiveMetrics(VersionMetrics):
    """The metrics of all of a model's cases, and of each version's."""

    model: str
    versions: dict[str, VersionMetrics]
    periods: list[PeriodMetrics]
    observed_minus_expected: list[CumulativeResidual]
    drift: list[FieldDrift]


def create_case_response(case: Case) -> CaseResponse:
    """Convert a stored case to the body of a response."""
    return {
        "id": case.id,
        "subject_id": case.subject_id,
        "model": case.model,
        "created_at": format_timestamp(case.created_at),
        "observed_at": format_timestamp(case.observed_at),
        "metadata": case.metadata,
        **_create_result(case),
        "outcome": case.outcome_name,
        "outcome_at": format_timestamp(case.outcome_at) if case.outcome_at else None,
        "revisions": [
            {**_create_result(revision), "replaced_at": format_timestamp(revision.replaced_at)}
            for revision in case.revisions
        ],
    }


def _create_result(record: ScoredRecord) -> StoredResult:
    answer = record.answer
    index: Literal[0, 1] = 1 if record.probability > answer.threshold else 0
    result: StoredResult = {
        "version": record.version,
        "features": record.features,
        "sent": record.sent,
        "prediction": index,
        "label": answer.classes[index],
        "probabilities": record.probabilities,
        "interval": answer.interval,
        "contributions": [cast("Contribution", asdict(item)) for item in answer.contributions],
        "imputed": answer.imputed,
        "warnings": answer.warnings,
    }
    if answer.warning_details:
        result["warning_details"] = answer.warning_details
    return result
