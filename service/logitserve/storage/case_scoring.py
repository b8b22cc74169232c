"""Scoring of new and revised cases."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import starmap
from operator import itemgetter
from typing import Any

import msgspec

from logitserve.exceptions import ConflictError, InputValidationError
from logitserve.model.explanation import Explanation, get_explainer
from logitserve.model.logistic import LogisticModel
from logitserve.model.scores import RecordScore
from logitserve.storage.case import (
    Case,
    Revision,
    ScoredRecord,
    StoredContribution,
    StoredPrediction,
)

_LOCATION = ("body", "features")
_get_contribution_values = itemgetter(*StoredContribution.__struct_fields__)


def score_case_record(model: LogisticModel, record: object) -> ScoredRecord:
    """Parse, score and explain a record as a client sent it."""
    parsed = model.feature_parser.parse_record(record, _LOCATION)
    score, explanation = get_explainer(model).explain_record(parsed)
    return create_scored_record(model, record, parsed.values, score, explanation)


def create_scored_record(
    model: LogisticModel,
    sent: object,
    values: Sequence[float],
    score: RecordScore,
    explanation: Explanation,
) -> ScoredRecord:
    """Combine the results for one record, whose parsed `values` are in spec order."""
    negative, positive = model.class_names
    interval = explanation["interval"]
    return ScoredRecord(
        version=model.version,
        probability=score.probability,
        features={
            feature.name: feature.decode_value(value)
            for feature, value in zip(model.spec.fields, values, strict=True)
            if value == value
        },
        sent=sent,
        answer=StoredPrediction(
            classes=(negative, positive),
            imputed=score.imputed,
            warnings=tuple(warning.message for warning in score.warnings),
            warning_details=score.warnings,
            threshold=model.threshold,
            interval=(interval[0], interval[1]) if interval else None,
            contributions=tuple(
                starmap(
                    StoredContribution, map(_get_contribution_values, explanation["contributions"])
                )
            ),
        ),
    )


def export_features(features: Mapping[str, float | str], model: LogisticModel) -> dict[str, object]:
    """Return stored `features` in a form that `model` parses to the same values.

    A name that has become an alias is resolved, and one that `model` lacks is left out.
    """
    resolve = model.feature_parser.resolver.resolve_declared
    return {
        parser.feature.name: parser.feature.format_for_export(value)
        for name, value in features.items()
        if (parser := resolve(name))
        and (name == parser.feature.name or parser.feature.name not in features)
    }


def revise_case(case: Case, model: LogisticModel, changes: object) -> Case:
    """Return `case` with the values of `changes`, scored again. A null removes a value."""
    if type(changes) is not dict:
        raise InputValidationError("features must be an object", "row_shape", _LOCATION)
    if tuple(model.class_names) != case.answer.classes:
        raise ConflictError(f"{model.name} now has other classes than this case", "case_differs")
    scored = score_case_record(model, _merge_values(model, case.sent, changes))
    if scored.has_same_values(case):
        return case
    previous = {name: getattr(case, name) for name in ScoredRecord.__struct_fields__}
    revision = Revision(**previous, replaced_at=datetime.now(UTC))
    return msgspec.structs.replace(
        case, **msgspec.structs.asdict(scored), revisions=(*case.revisions, revision)
    )


def _merge_values(model: LogisticModel, sent: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each changed feature under whichever of its names it was sent."""
    if type(sent) is list:
        features = model.spec.fields
        sent = {
            feature.name: feature.format_for_export(float(value) if type(value) is int else value)
            for feature, value in zip(features, sent, strict=False)
        }
    resolve = model.feature_parser.resolver.resolve
    changed = {parser.index for key in changes if (parser := resolve(key))}
    kept = {
        key: value
        for key, value in sent.items()
        if not ((parser := resolve(key)) and parser.index in changed)
    }
    return kept | dict(changes)
