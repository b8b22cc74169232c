"""The JSON bodies of the routes for cases and subjects."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from starlette.requests import Request

from logitserve.exceptions import (
    InputValidationError,
    LimitExceededError,
    UnsupportedMediaTypeError,
)
from logitserve.features.category_parser import get_outcome_parser
from logitserve.features.spec import Level, Outcome
from logitserve.model.logistic import LogisticModel
from logitserve.server.body import read_body
from logitserve.server.context import get_context
from logitserve.server.json_body import (
    check_duplicate_keys,
    decode_json_object,
    describe_unknown_keys,
)
from logitserve.server.responses import JSON_MEDIA_TYPE
from logitserve.storage.case import Case, Subject
from logitserve.storage.case_input import parse_observation_time, validate_id, validate_metadata
from logitserve.storage.case_scoring import score_case_record
lazy from logitserve.storage.case_repository import OutcomeParser

MAX_CASE_BYTES = 2**18


def describe_json_body(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route whose body has `schema`."""
    return {"requestBody": {"required": True, "content": {JSON_MEDIA_TYPE: {"schema": schema}}}}


async def read_payload(
    request: Request, required_keys: Sequence[str], optional_keys: Sequence[str] = ()
) -> dict[str, Any]:
    """Return the body, which must be a JSON object with these keys."""
    # A cross-site form cannot send this content type, so it cannot modify the case log.
    if request.headers.get("content-type", "").lower().partition(";")[0] != JSON_MEDIA_TYPE:
        raise UnsupportedMediaTypeError(
            "send `Content-Type: application/json`", "content_type", ("header",)
        )
    body = await read_body(request)
    if len(body) > MAX_CASE_BYTES:
        raise LimitExceededError(
            f"the body is over a case's limit of {MAX_CASE_BYTES:,} bytes", "too_large", ("body",)
        )
    payload = decode_json_object(body, get_context(request))
    if errors := describe_unknown_keys(payload, [*required_keys, *optional_keys], "body"):
        raise InputValidationError.from_details(errors)
    for key in required_keys:
        if key not in payload:
            raise InputValidationError(f'the body needs "{key}"', "missing", ("body", key))
    check_duplicate_keys(body)
    return payload


def create_case(model: LogisticModel, payload: Mapping[str, Any]) -> Case:
    """Validate and score the body of `POST /cases`. A null is an absent key."""
    scored = score_case_record(model, payload["features"])
    case_id, now = validate_id(payload["id"]), datetime.now(UTC)
    subject_id, observed_at, metadata = map(payload.get, ("subject_id", "observed_at", "metadata"))
    return Case(
        **msgspec.structs.asdict(scored),
        id=case_id,
        subject_id=case_id if subject_id is None else validate_id(subject_id, "subject_id"),
        model=model.name,
        created_at=now,
        observed_at=now if observed_at is None else parse_observation_time(observed_at),
        outcome=_parse_outcome(payload.get("outcome"), model.spec.outcome),
        metadata={} if metadata is None else validate_metadata(metadata),
    )


async def read_outcome(request: Request) -> OutcomeParser:
    """Read the body of a route that sets an outcome."""
    raw_value = (await read_payload(request, ["outcome"]))["outcome"]
    models = get_context(request).registry.models

    def parse_outcome(subject: Subject) -> int | None:
        # The spec's aliases apply as long as the model has the subject's classes.
        model = models.get(subject.model)
        if model and tuple(model.class_names) == subject.classes:
            return _parse_outcome(raw_value, model.spec.outcome)
        negative, positive = (Level(name=name) for name in subject.classes)
        return _parse_outcome(raw_value, Outcome(name="outcome", classes=(negative, positive)))

    return parse_outcome


def _parse_outcome(raw_value: object, outcome: Outcome) -> int | None:
    if raw_value is None:
        return None
    parser = get_outcome_parser(outcome)
    value = parser.parse(raw_value).value
    if math.isnan(value):
        message = f"outcome: {parser.reject(raw_value).error}"
        raise InputValidationError(message, location=("body", "outcome"))
    return int(value)
