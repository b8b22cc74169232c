"""Features that a trained model has no terms for, and that an update can learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from logitserve.exceptions import InputValidationError
from logitserve.features.spec import Feature, ModelSpec, TermPlan
from logitserve.model.artifact import ModelArtifact
from logitserve.model.clipping import ValueClipper
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import MissingTerm
from logitserve.training.profile import compute_profile
from logitserve.training.ranges import compute_ranges
from logitserve.training.records import TrainingRecords
from logitserve.training.term_selection import select_centered_terms

MIN_OBSERVED_COUNT = 30
# In log-odds per standard deviation of a number, or per level.
_PRIOR_STANDARD_DEVIATION = 1.0


def add_features(model: LogisticModel, features: Sequence[Feature]) -> LogisticModel:
    """Return `model` with those of `features` that it lacks, without weights or positions."""
    added = [
        feature.model_copy(update={"named_only": True})
        for feature in features
        if feature.name not in model.feature_names
    ]
    if not added:
        return model
    try:
        spec = ModelSpec.model_validate(dict(model.spec) | {"fields": (*model.spec.fields, *added)})
    except ValidationError as error:
        raise InputValidationError.from_validation_error(error, "the added fields") from None
    parameters, profile = model.parameters, model.artifact.profile
    ranges = [(0, max(len(feature.levels) - 1, 0)) for feature in added]
    parameters = replace(parameters, ranges=np.vstack([parameters.ranges, ranges]))
    if (covariance := parameters.contribution_covariance) is not None:
        parameters = replace(
            parameters, contribution_covariance=np.pad(covariance, (0, len(added)))
        )
    if profile:
        profile += compute_profile(spec, np.full((1, len(spec.fields)), np.nan))[len(profile) :]
    artifact = replace(
        model.artifact, spec=spec, parameters=parameters, profile=profile, stored_version=None
    )
    return LogisticModel(artifact, model.name)


def add_learnable_terms(model: LogisticModel, records: TrainingRecords) -> LogisticModel:
    """Return `model` with terms of weight 0 for each feature without any that `records` often have.

    The terms are centered, so a missing value adds nothing. `model` needs a weight covariance.
    """
    spec, parameters = model.spec, model.parameters
    is_learnable = np.array([not feature.unused for feature in spec.fields])
    is_learnable[[index for term in parameters.terms for index in term.get_features()]] = False
    for index in np.flatnonzero(is_learnable).tolist():
        observed_mask = np.isfinite(records.source[:, index])[records.row_indices]
        is_learnable[index] = np.count_nonzero(observed_mask) >= MIN_OBSERVED_COUNT
    if not is_learnable.any() or (covariance := parameters.weight_covariance) is None:
        return model
    values = records.read_values()
    local_ranges = compute_ranges(spec.fields, values, is_robust=True)
    ranges = np.where(is_learnable[:, None], local_ranges, parameters.ranges)
    values = ValueClipper(spec.fields, parameters.terms, ranges).prepare_values(values)
    values[:, ~is_learnable] = np.nan
    terms = select_centered_terms(
        spec.model_copy(update={"terms": TermPlan()}), values, is_penalized=True
    )
    terms = tuple(term for term in terms if not isinstance(term, MissingTerm))
    covariance = np.pad(covariance, (0, len(terms)))
    added_indices = np.arange(len(covariance) - len(terms), len(covariance))
    covariance[added_indices, added_indices] = _PRIOR_STANDARD_DEVIATION**2
    parameters = replace(
        parameters,
        ranges=ranges,
        terms=(*parameters.terms, *terms),
        weights=np.pad(parameters.weights, (0, len(terms))),
        weight_covariance=covariance,
        unscaled_features=tuple(sorted({term.feature for term in terms})),
    )
    return LogisticModel(ModelArtifact(spec, parameters), model.name)
