"""The terms of splines and of pairwise interactions."""

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from msgspec.structs import replace

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature
from logitserve.model.terms import (
    InteractionTerm,
    LevelTerm,
    RampTerm,
    StepTerm,
    build_design_matrix,
)
from logitserve.training.ranges import select_observed_values

type Factor = RampTerm | LevelTerm | StepTerm

MAX_FACTOR_COUNT = 5

_MIN_COUNT_FOR_FINE_KNOTS = 8000
_TAIL_QUANTILES = np.array([0.03, 0.97])
_FACTOR_QUANTILES = np.array([0, 0.25, 0.5, 0.75, 0.9, 1])


def split_sentinels(feature: Feature, column: FloatArray) -> tuple[FloatArray, tuple[float, ...]]:
    """Return the observed values of `column` other than sentinels, and the sentinels in it."""
    observed = select_observed_values(column)
    sentinels = tuple(value for value in dict.fromkeys(feature.sentinels) if value in observed)
    return observed[~np.isin(observed, sentinels)] if sentinels else observed, sentinels


def choose_knots(quantities: FloatArray) -> list[float]:
    """Return quantiles of the values and of the distinct values, which handles a spike at zero."""
    ordered = np.sort(quantities)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    quantiles = np.linspace(0, 1, 9 if len(ordered) < _MIN_COUNT_FOR_FINE_KNOTS else 17)
    knots = [_take_quantiles(items, quantiles) for items in (ordered, distinct)]
    # Without ties the two sets are nearly equal, so the tails get the additional knots.
    if len(distinct) > 0.9 * len(ordered):
        knots[1] = _take_quantiles(ordered, _TAIL_QUANTILES)
    return sorted({*knots[0], *knots[1]})


def create_ramps(
    index: int, knots: Sequence[float], quantities: FloatArray, sentinels: tuple[float, ...]
) -> list[RampTerm]:
    """Return one ramp between each two of the sorted `knots`, centered on `quantities`."""
    ramps = (
        RampTerm(feature=index, start=start, end=end, sentinels=sentinels)
        for start, end in pairwise(knots)
        if end - start > 1 / MAX_MAGNITUDE
    )
    return [replace(ramp, center=float(ramp.transform(quantities).mean())) for ramp in ramps]


def create_factors(feature: Feature, index: int, column: FloatArray) -> list[Factor]:
    """Return up to `MAX_FACTOR_COUNT` centered terms that stand for a feature in interactions."""
    quantities, sentinels = split_sentinels(feature, column)
    if not len(quantities) or np.ptp(quantities) == 0:
        return []
    if not feature.levels:
        knots = sorted(set(_take_quantiles(np.sort(quantities), _FACTOR_QUANTILES)))
        return [*create_ramps(index, knots, quantities, sentinels)]
    shares = np.bincount(quantities.astype(np.intp)) / len(quantities)
    levels = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), MAX_FACTOR_COUNT)]
    return [
        LevelTerm(feature=index, level=level, center=float(shares[level]))
        for level in sorted(levels[len(levels) == 2 :].tolist())
    ]


def create_interactions(
    left_factors: Sequence[Factor], right_factors: Sequence[Factor], values: FloatArray
) -> list[InteractionTerm]:
    """Return the product of each two factors, centered on `values`."""
    if not left_factors or not right_factors:
        return []
    pair = values[:, [left_factors[0].feature, right_factors[0].feature]]
    observed_count = max(np.count_nonzero(~np.isnan(pair).any(axis=1)), 1)
    left, right = (
        build_design_matrix(factors, values) for factors in (left_factors, right_factors)
    )
    centers = (left.T @ right / observed_count).ravel().tolist()
    return [
        InteractionTerm(feature=first.feature, left=first, right=second, center=center)
        for (first, second), center in zip(
            product(left_factors, right_factors), centers, strict=True
        )
    ]


def _take_quantiles(ordered: FloatArray, quantiles: FloatArray) -> list[float]:
    values: list[float] = ordered[np.rint(quantiles * (len(ordered) - 1)).astype(np.intp)].tolist()
    return values
