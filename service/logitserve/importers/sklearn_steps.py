"""Validation of scikit-learn's preprocessing steps, and what they reveal about each input."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import compose, impute, pipeline, preprocessing

from logitserve.importers.source_model import create_unsupported_error

# The attribute of each scaler that holds a value on the scale of its input.
_SCALER_LOCATIONS = {
    preprocessing.StandardScaler: "mean_",
    preprocessing.RobustScaler: "center_",
    preprocessing.MinMaxScaler: "data_max_",
    preprocessing.MaxAbsScaler: "max_abs_",
}
_SUPPORTED_STEPS = (
    "the supported steps are Pipeline, ColumnTransformer, SimpleImputer, OneHotEncoder, "
    "OrdinalEncoder, StandardScaler, RobustScaler, MinMaxScaler and MaxAbsScaler"
)


@dataclass
class InputUsage:
    """What the steps do with one input.

    Attributes:
        categories: Its encoder's categories, without missing values, or None for a number.
        missing_marker: The value by which the steps recognize it as missing.
        imputed_value: The number that replaces it, if it is imputed before it is scaled.
        mean: The mean of its scaler.
        typical_value: A number on its scale.
        is_used: Whether it reaches the estimator.
    """

    categories: list[Any] | None = None
    missing_marker: Any = math.nan
    imputed_value: float | None = None
    mean: float | None = None
    typical_value: float = 0.5
    is_used: bool = False


class Column(NamedTuple):
    """An intermediate column. It is raw if it still holds the values of its input."""

    usage: InputUsage
    is_raw: bool = True


def trace_step(step: Any, columns: list[Column]) -> list[Column]:
    """Return the columns that `step` makes of `columns`, and record their usage.

    Types are compared exactly, because a subclass may compute anything.
    """
    step_type = type(step)
    is_identity = step_type is preprocessing.FunctionTransformer and step.func is None
    if step is None or is_identity or step == "passthrough":
        return columns
    if step == "drop":
        return []
    if step_type is pipeline.Pipeline:
        for _, inner_step in step.steps:
            columns = trace_step(inner_step, columns)
        return columns
    if step_type is compose.ColumnTransformer:
        return [
            column
            for _, inner_step, selector in step.transformers_
            if (indices := _resolve_selector(step, selector))
            for column in trace_step(inner_step, [columns[index] for index in indices])
        ]
    if step_type is impute.SimpleImputer:
        return _trace_imputer(step, columns)
    if step_type in (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder):
        return _trace_encoder(step, columns)
    if step_type in _SCALER_LOCATIONS:
        return _trace_scaler(step, columns)
    raise create_unsupported_error(step_type.__name__, _SUPPORTED_STEPS)


def is_null(value: object) -> bool:
    """Whether `value` is None, NaN or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _resolve_selector(transformer: Any, selector: Any) -> list[int]:
    names = list(getattr(transformer, "feature_names_in_", ()))

    def get_index(key: Any) -> Any:
        return names.index(key) if isinstance(key, str) else key

    if isinstance(selector, slice):
        # A slice of names includes its end.
        stop = get_index(selector.stop) + 1 if isinstance(selector.stop, str) else selector.stop
        selector = slice(get_index(selector.start), stop, selector.step)
    else:
        selector = [get_index(key) for key in ([selector] if np.isscalar(selector) else selector)]
    return list(map(int, np.arange(transformer.n_features_in_)[selector]))


def _trace_imputer(imputer: Any, columns: list[Column]) -> list[Column]:
    kept_columns = []
    for column, statistic in zip(columns, imputer.statistics_, strict=True):
        if column.is_raw:
            column.usage.missing_marker = imputer.missing_values
        elif not is_null(imputer.missing_values):
            name = f"SimpleImputer(missing_values={imputer.missing_values!r})"
            raise create_unsupported_error(name, "it must precede scalers and encoders")
        if is_null(statistic):
            continue
        kept_columns.append(column)
        if column.is_raw and not isinstance(statistic, str):
            column.usage.imputed_value = float(statistic)
    indicated = imputer.indicator_.features_ if imputer.add_indicator else ()
    return kept_columns + [Column(columns[index].usage, False) for index in indicated]


def _trace_encoder(encoder: Any, columns: list[Column]) -> list[Column]:
    for (usage, is_raw), categories in zip(columns, encoder.categories_, strict=True):
        if not is_raw:
            name = f"{type(encoder).__name__} after a scaler, an encoder or a missing indicator"
            raise create_unsupported_error(name, "encode the input itself")
        usage.is_used = True
        usage.categories = [value for value in categories.tolist() if not is_null(value)]
        usage.missing_marker = next(filter(is_null, categories.tolist()), usage.missing_marker)
    # Later steps only scale, impute or select these columns, so their inputs need no tracking.
    return [Column(InputUsage(), False) for _ in encoder.get_feature_names_out()]


def _trace_scaler(scaler: Any, columns: list[Column]) -> list[Column]:
    if getattr(scaler, "clip", False):
        raise create_unsupported_error(f"{type(scaler).__name__}(clip=True)", "set clip=False")
    locations = getattr(scaler, _SCALER_LOCATIONS[type(scaler)])
    for index, (usage, is_raw) in enumerate(columns):
        if is_raw and locations is not None and math.isfinite(locations[index]):
            usage.typical_value = float(locations[index])
            if type(scaler) is preprocessing.StandardScaler:
                usage.mean = usage.typical_value
    return [Column(column.usage, False) for column in columns]
