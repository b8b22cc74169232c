"""Construction of a spec and parameters from a `SourceModel`.

Each term is centered at the value that stands in for a missing one, so a missing field adds 0.
"""

import numpy as np
from pydantic import ValidationError

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature, ModelSpec
from logitserve.importers.source_model import SourceField, SourceModel, format_label
from logitserve.model.artifact import ModelParameters
from logitserve.model.terms import LevelTerm, LinearTerm, MissingTerm, Term

OTHER_LEVEL = "(other)"

_TOLERANCE = 1e-12


def build_spec(source: SourceModel, outcome_name: str, values: FloatArray | None) -> ModelSpec:
    """Return the spec. `values`, of shape (records, fields), supplies means for missing fields."""
    fields = [
        _describe_field(field, _get_observed(values, index))
        for index, field in enumerate(source.fields)
    ]
    example = {
        field.name: format_label(field.levels[0]) if field.levels else field.typical_value
        for field in source.fields
    }
    classes = [{"name": format_label(label)} for label in source.classes]
    content = {
        "about": {"data": f"Imported from {source.description}.", "example": example},
        "outcome": {"name": outcome_name, "classes": classes},
        "table": {"left_out": source.dropped_names},
        "fields": fields,
    }
    try:
        return ModelSpec.model_validate(content)
    except ValidationError as error:
        raise InputValidationError.from_validation_error(error, source.description) from None


def build_parameters(
    source: SourceModel, spec: ModelSpec, values: FloatArray | None
) -> ModelParameters:
    """Return parameters that give the log-odds of `source`, without clipping or rescaling."""
    terms: list[Term] = []
    rows: list[FloatArray] = []
    intercept = source.intercept_loadings
    variances = np.zeros(len(source.fields))
    for index, field in enumerate(source.fields):
        observed = _get_observed(values, index)
        create_terms = _create_level_terms if field.levels else _create_linear_term
        origin, pairs = create_terms(index, field, observed)
        intercept = intercept + origin
        if len(observed) and pairs:
            effects = sum(term.encode(observed) * (row @ source.parameters) for term, row in pairs)
            variances[index] = np.var(effects)
        missing = field.missing_loadings
        if missing is not None and not _is_close(missing, origin):
            pairs.append((MissingTerm(feature=index), missing - origin))
        terms += (term for term, _ in pairs)
        rows += (row for _, row in pairs)
    transform = np.vstack([intercept, *rows])
    weights, covariance = transform @ source.parameters, source.covariance
    if not (abs(weights) <= MAX_MAGNITUDE).all():
        raise InputValidationError(f"{source.description} has a coefficient that is not finite")
    return ModelParameters(
        terms=tuple(terms),
        weights=weights[1:],
        intercept=float(weights[0]),
        base_log_odds=float(weights[0]),
        ranges=np.array(list(map(_get_range, spec.fields)), np.float64),
        # A diagonal covariance widens an interval for missing fields, with a scale factor of 1.
        contribution_covariance=None if covariance is None else np.diag(variances),
        weight_covariance=None if covariance is None else transform @ covariance @ transform.T,
    )


def _describe_field(field: SourceField, observed: FloatArray) -> dict[str, object]:
    is_imputable = field.missing_loadings is not None or field.center is not None or len(observed)
    levels: list[dict[str, object]] = [
        {"name": format_label(value), "codes": [int(value)] if _is_boolean(value) else []}
        for value in field.levels
    ]
    description: dict[str, object] = {
        "name": field.name,
        "required": not is_imputable,
        "missing": field.missing_tokens,
        "levels": levels,
        "exact_levels": bool(levels),
        # A fitted model does not record whether a numeric column was boolean.
        "accepts_booleans": not levels,
    }
    if any(not level["name"] for level in levels):
        message = f"{field.name} has an empty string as a category, which means missing; rename it"
        raise InputValidationError(message, "unsupported_model", field=field.name)
    if field.unknown_loadings is not None:
        levels.append({"name": OTHER_LEVEL})
        note = f"{field.name} has a value that the training data did not have."
        description |= {"other_level": OTHER_LEVEL, "caution": {"level": OTHER_LEVEL, "note": note}}
    return description


def _create_linear_term(
    index: int, field: SourceField, observed: FloatArray
) -> tuple[FloatArray, list[tuple[Term, FloatArray]]]:
    """Return the loadings of the field's effect at its center, and each term with its loadings."""
    center = field.center
    if center is None:
        center = float(observed.mean()) if len(observed) else 0.0
    return field.loadings[0] * center, [
        (LinearTerm(feature=index, center=center), field.loadings[0])
    ]


def _create_level_terms(
    index: int, field: SourceField, observed: FloatArray
) -> tuple[FloatArray, list[tuple[Term, FloatArray]]]:
    """As `_create_linear_term`, with a term for each level other than the reference."""
    loadings, missing = field.loadings, field.missing_loadings
    if field.unknown_loadings is not None:
        loadings = np.vstack([loadings, field.unknown_loadings])
    reference = int(np.argmin(loadings.any(axis=1)))
    centers = np.zeros(len(loadings))
    if missing is not None:
        matches = (level for level, row in enumerate(loadings) if _is_close(row, missing))
        centers[next(matches, reference)] = 1
    elif len(observed):
        centers = np.bincount(observed.astype(np.intp), minlength=len(loadings)) / len(observed)
    else:
        centers[reference] = 1
    return centers @ loadings, [
        (LevelTerm(feature=index, level=level, center=center), row - loadings[reference])
        for level, (center, row) in enumerate(zip(centers.tolist(), loadings, strict=True))
        if level != reference
    ]


def _get_observed(values: FloatArray | None, index: int) -> FloatArray:
    return np.empty(0) if values is None else values[~np.isnan(values[:, index]), index]


def _get_range(feature: Feature) -> tuple[float, float]:
    return (0, len(feature.levels) - 1) if feature.levels else feature.range


def _is_boolean(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_close(first: FloatArray, second: FloatArray) -> bool:
    return np.allclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE)
