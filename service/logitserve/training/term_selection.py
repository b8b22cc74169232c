"""Selection of centered terms, from the training records alone."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature, ModelSpec
from logitserve.model.terms import (
    DistanceTerm,
    InteractionTerm,
    LevelTerm,
    LinearTerm,
    MissingTerm,
    RampTerm,
    SentinelTerm,
    StepTerm,
    Term,
)
from logitserve.training.bases import (
    choose_knots,
    create_factors,
    create_interactions,
    create_ramps,
    split_sentinels,
)
from logitserve.training.ranges import select_observed_values

_EFFECT_SIGNS = {"lowers": -1.0, "raises": 1.0, None: 0.0}


def select_centered_terms(
    spec: ModelSpec, values: FloatArray, is_penalized: bool
) -> tuple[Term, ...]:
    """Return terms that are centered on the observed values, so that missing adds nothing.

    Args:
        spec: The features. One that is unused or constant gets no term.
        values: Shape (records, features), with NaN for missing. Each sentinel in it gets a term.
        is_penalized: Whether a penalty will determine the weights of collinear terms.
    """
    terms: list[Term] = []
    for index, feature in enumerate(spec.fields):
        observed = select_observed_values(values[:, index])
        if feature.unused or not len(observed):
            continue
        if feature.missing_indicator and len(observed) < len(values):
            terms.append(MissingTerm(feature=index, center=1 - len(observed) / len(values)))
        if observed.min() == observed.max():
            continue
        if feature.levels:
            terms += _select_category_terms(feature, index, observed, is_penalized)
        else:
            terms += _select_numeric_terms(feature, index, observed)
    for names in spec.terms.interactions:
        indices = sorted(map(spec.feature_names.index, names))
        left, right = (create_factors(spec.fields[i], i, values[:, i]) for i in indices)
        terms += create_interactions(left, right, values)
    return tuple(terms)


def get_sign_constraints(spec: ModelSpec, terms: Sequence[Term]) -> FloatArray:
    """Return the sign that `spec` requires of each weight, or 0, with shape (1 + terms,)."""
    return np.array([0.0, *(_get_sign(spec.fields[term.feature], term) for term in terms)])


def _get_sign(feature: Feature, term: Term) -> float:
    if isinstance(term, DistanceTerm | SentinelTerm | MissingTerm | InteractionTerm):
        return 0.0
    if feature.deviation:
        # A ramp below the flat range rises toward it, and so has the opposite sign.
        is_below = isinstance(term, RampTerm) and feature.flat and term.end <= feature.flat[0]
        return _EFFECT_SIGNS[feature.deviation] * (-1 if is_below else 1)
    return _EFFECT_SIGNS[feature.effect]


def _select_numeric_terms(feature: Feature, index: int, observed: FloatArray) -> Iterator[Term]:
    quantities, sentinels = split_sentinels(feature, observed)
    for sentinel in sentinels:
        term = SentinelTerm(feature=index, value=sentinel)
        yield replace(term, center=float(term.transform(observed).mean()))
    if not len(quantities):
        return
    if feature.has_spline:
        yield from _select_declared_ramps(feature, index, quantities, sentinels)
        return
    candidates: list[Term] = [LinearTerm(feature=index)]
    if feature.distance_from is not None:
        candidates.append(DistanceTerm(feature=index, origin=feature.distance_from))
    for candidate in candidates:
        column = candidate.transform(quantities)
        center = float(column.sum()) / len(column)
        deviations = column - center
        if (scale := math.sqrt(deviations @ deviations / len(column))) > 1 / MAX_MAGNITUDE:
            yield replace(candidate, center=center, scale=scale, sentinels=sentinels)


def _select_declared_ramps(
    feature: Feature, index: int, quantities: FloatArray, sentinels: tuple[float, ...]
) -> list[RampTerm]:
    low, high = float(quantities.min()), float(quantities.max())
    flat_low, flat_high = feature.flat or (np.inf, -np.inf)
    inner_knots = (
        choose_knots(quantities) if feature.spline and not feature.knots else feature.knots
    )
    knots = {low, high, *(k for k in (*inner_knots, flat_low, flat_high) if low < k < high)}
    ramps = create_ramps(index, sorted(knots), quantities, sentinels)
    # A weight is then a slope per standard deviation, with the prior of a linear term.
    deviation = float(quantities.std())
    return [
        replace(ramp, scale=deviation / (ramp.end - ramp.start))
        for ramp in ramps
        if ramp.start < flat_low or ramp.end > flat_high
    ]


def _select_category_terms(
    feature: Feature, index: int, observed: FloatArray, is_penalized: bool
) -> Iterator[Term]:
    counts = np.bincount(observed.astype(np.intp), minlength=len(feature.levels))
    all_levels = np.arange(len(counts), dtype=np.float64)
    # Without a penalty, the first level is the reference and an unseen one has no estimate.
    levels = np.arange(feature.graded, len(counts)) if is_penalized else np.flatnonzero(counts)[1:]
    if feature.deviation:
        reference_level = feature.get_level_index(str(feature.reference))
        levels = np.flatnonzero((all_levels != reference_level) & (is_penalized | (counts > 0)))
    term_type = StepTerm if feature.graded else LevelTerm
    for level in levels.tolist():
        term = term_type(feature=index, level=level)
        yield replace(term, center=float(term.transform(all_levels) @ counts) / len(observed))
