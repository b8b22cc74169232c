"""The log-odds that each feature and each interaction add, evaluated on grids for drawing."""

from dataclasses import dataclass

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, Feature
from logitserve.model.logistic import LogisticModel
from logitserve.model.summary import Z_95, group_terms
from logitserve.model.terms import build_design_matrix

_CURVE_POINT_COUNT = 25
_HEAT_MAP_CELL_COUNT = 12


@dataclass(frozen=True, eq=False)
class Shape:
    """The effect of one feature, without its interactions.

    Attributes:
        reference: The value at which the effect is 0, or None if the terms' centering sets 0.
        x: The increasing values of a number's curve. It is empty for a category.
        curve: Shape (3, len(x)): the log-odds, and the bounds of their 95% interval.
        labels: The levels, the sentinels, and `missing` if the feature has an indicator.
        points: Shape (3, len(labels)), with the rows of `curve`.
    """

    feature: Feature
    reference: float | None
    x: FloatArray
    curve: FloatArray
    labels: list[str]
    points: FloatArray


@dataclass(frozen=True, eq=False)
class Interaction:
    """What a pair adds to its two shapes. `log_odds` has shape (len(x), len(y))."""

    x_feature: Feature
    y_feature: Feature
    x: FloatArray
    y: FloatArray
    log_odds: FloatArray


def compute_shapes(model: LogisticModel) -> tuple[list[Shape], list[Interaction]]:
    """Return the shape of each feature, and each interaction, that has a nonzero weight."""
    shapes, interactions = [], []
    for features, indices in group_terms(model.parameters.terms).items():
        if not model.parameters.weights[indices].any():
            continue
        if len(features) == 1:
            shapes.append(_compute_shape(model, features[0], indices))
        else:
            interactions.append(_compute_interaction(model, features, indices))
    return shapes, interactions


def _compute_shape(model: LogisticModel, feature_index: int, indices: list[int]) -> Shape:
    feature, parameters = model.spec.fields[feature_index], model.parameters
    reference = _get_reference(feature)
    points = [(level.name, float(i)) for i, level in enumerate(feature.levels)]
    x = np.empty(0)
    sentinels = model.clipper.weighted_sentinels.get(feature_index, [])
    if feature.boolean:
        points = [("0", 0.0), ("1", 1.0)]
    elif not feature.levels:
        low, high = _get_range(model, feature_index)
        knots = [knot for i in indices for knot in parameters.terms[i].get_knots() or ()]
        x = np.union1d(np.linspace(low, high, _CURVE_POINT_COUNT), np.clip(knots, low, high))
        x = np.setdiff1d(x, feature.sentinels)
    points += [(f"{sentinel:g}", sentinel) for sentinel in sentinels]
    if _encode_values(model, indices, {feature_index: np.array([np.nan])}).any():
        points.append(("missing", np.nan))
    values = np.append(x, [value for _, value in points])
    design = _encode_values(model, indices, {feature_index: values})
    if reference is not None:
        design -= _encode_values(model, indices, {feature_index: np.array([reference])})
    log_odds, margin = design @ parameters.weights[indices], np.zeros(len(design))
    if parameters.weight_covariance is not None:
        rows = np.add(indices, 1)  # the intercept is first
        covariance = parameters.weight_covariance[np.ix_(rows, rows)]
        margin = Z_95 * np.sqrt(np.abs(np.vecdot(design @ covariance, design)))
    curve, estimates = np.hsplit(log_odds + np.outer([0, -1, 1], margin), [len(x)])
    return Shape(feature, reference, x, curve, [label for label, _ in points], estimates)


def _compute_interaction(
    model: LogisticModel, features: tuple[int, ...], indices: list[int]
) -> Interaction:
    x_index, y_index = features
    x, y = _create_cell_centers(model, x_index), _create_cell_centers(model, y_index)
    grid = {x_index: np.repeat(x, len(y)), y_index: np.tile(y, len(x))}
    log_odds = _encode_values(model, indices, grid) @ model.parameters.weights[indices]
    fields = model.spec.fields
    return Interaction(fields[x_index], fields[y_index], x, y, log_odds.reshape(len(x), len(y)))


def _create_cell_centers(model: LogisticModel, feature_index: int) -> FloatArray:
    feature = model.spec.fields[feature_index]
    if feature.levels or feature.boolean:
        return np.arange(len(feature.levels) or 2, dtype=np.float64)
    low, high = _get_range(model, feature_index)
    if low.is_integer() and high.is_integer() and 2 <= high - low < _HEAT_MAP_CELL_COUNT:
        return np.arange(low, high + 1)  # most often a count or a grade
    return np.linspace(low, high, _HEAT_MAP_CELL_COUNT)


def _get_range(model: LogisticModel, feature_index: int) -> tuple[float, float]:
    """Return the training range, or without one a term's center ± twice its scale."""
    low, high = model.parameters.ranges[feature_index].tolist()
    if max(-low, high) < MAX_MAGNITUDE:
        return low, high
    terms = (term for term in model.parameters.terms if term.feature == feature_index)
    center, scale = next(((term.center, term.scale) for term in terms), (0.0, 1.0))
    return max(low, center - 2 * scale), min(high, center + 2 * scale)


def _get_reference(feature: Feature) -> float | None:
    reference = feature.reference
    return float(feature.get_level_index(reference)) if isinstance(reference, str) else reference


def _encode_values(
    model: LogisticModel, indices: list[int], columns: dict[int, FloatArray]
) -> FloatArray:
    """Return the terms `indices` for records in which only the features in `columns` are set."""
    values = np.full((max(map(len, columns.values())), len(model.spec.fields)), np.nan)
    for feature_index, column in columns.items():
        values[:, feature_index] = column
    terms = [model.parameters.terms[index] for index in indices]
    return build_design_matrix(terms, model.clipper.prepare_values(values))
