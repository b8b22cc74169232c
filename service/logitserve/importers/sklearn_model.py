"""Import of a fitted scikit-learn classifier or pipeline.

The supported steps are additive in the inputs, and linear in each number. Each effect is therefore
measured with `decision_function`, which reproduces every option of an encoder or imputer.
"""

import warnings
from typing import Any

import numpy as np
from sklearn import linear_model, pipeline
lazy import pandas as pd

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FloatArray
from logitserve.importers.sklearn_steps import Column, InputUsage, is_null, trace_step
from logitserve.importers.source_model import (
    SourceField,
    SourceModel,
    SourceRecord,
    create_unsupported_error,
    format_label,
)

_ESTIMATOR_TYPES = (
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.SGDClassifier,
)
# A step of this relative size makes the rounding error of a measured slope negligible.
_SLOPE_STEP = 2.0**40


def convert_estimator(source: Any) -> SourceModel:
    """Convert a binary classifier, alone or as the last step of a pipeline."""
    steps, estimator = [], source
    while type(estimator) is pipeline.Pipeline:
        *inner_steps, estimator = (step for _, step in estimator.steps)
        steps += inner_steps
    _validate_estimator(estimator)
    first = next(step for step in (*steps, estimator) if hasattr(step, "n_features_in_"))
    has_names = hasattr(first, "feature_names_in_")
    names = first.feature_names_in_ if has_names else (f"x{i}" for i in range(first.n_features_in_))
    usages = {str(name): InputUsage() for name in names}
    columns = list(map(Column, usages.values()))
    for step in steps:
        columns = trace_step(step, columns)
    for column in columns:
        column.usage.is_used = True

    probe = _Probe(source, usages, has_names)
    # An array has no names, so its unused columns keep their positions.
    fields = [probe.measure_field(name) for name in usages if usages[name].is_used or not has_names]
    numeric_total = sum(f.loadings.item() * f.typical_value for f in fields if not f.levels)
    return SourceModel(
        description=f"scikit-learn's {type(estimator).__name__}",
        parameters=np.ones(1),
        intercept_loadings=np.array([probe.base_log_odds - numeric_total]),
        fields=tuple(fields),
        classes=tuple(estimator.classes_.tolist()),
        dropped_names=tuple(name for name in usages if has_names and not usages[name].is_used),
        predict=lambda records: probe.call_source("predict_proba", records)[:, 1],
    )


def _validate_estimator(estimator: Any) -> None:
    name = type(estimator).__name__
    if type(estimator) not in _ESTIMATOR_TYPES:
        advice = "give a LogisticRegression, LogisticRegressionCV or SGDClassifier, or its Pipeline"
        if hasattr(estimator, "best_estimator_"):
            advice = "give its best_estimator_"
        raise create_unsupported_error(name, advice)
    if (loss := getattr(estimator, "loss", "log_loss")) != "log_loss":
        raise create_unsupported_error(f"{name}(loss={loss!r})", "loss must be 'log_loss'")
    if not hasattr(estimator, "coef_"):
        raise InputValidationError(f"the {name} is not fitted; call fit first", "not_fitted")
    if (class_count := len(estimator.classes_)) != 2:
        labels = ", ".join(map(format_label, estimator.classes_))
        raise create_unsupported_error(
            f"{name} with {class_count} classes ({labels})", "the outcome must have two"
        )


class _Probe:
    """Measures the change in the source's log-odds when one input of a base record changes."""

    def __init__(self, source: Any, usages: dict[str, InputUsage], has_names: bool) -> None:
        self._source, self._usages, self._has_names = source, usages, has_names
        self._base_record = {
            name: usage.categories[0] if usage.categories else usage.typical_value
            for name, usage in usages.items()
        }
        self.base_log_odds = float(self.call_source("decision_function", [{}])[0])

    def call_source(self, method_name: str, records: list[SourceRecord]) -> FloatArray:
        """Call a method of the source. A value of None is missing."""
        columns = {}
        for name, usage in self._usages.items():
            values = [record.get(name, self._base_record[name]) for record in records]
            values = [usage.missing_marker if value is None else value for value in values]
            is_numeric = all(
                isinstance(value, int | float) for value in (*values, self._base_record[name])
            )
            columns[name] = np.array(values, None if is_numeric else object)
        if self._has_names:
            data = pd.DataFrame({k: pd.Series(v, dtype=v.dtype) for k, v in columns.items()})
        else:
            data = np.column_stack(list(columns.values()))
        with warnings.catch_warnings(action="ignore"):  # encoders warn of unknown categories
            return np.asarray(getattr(self._source, method_name)(data), np.float64)

    def measure_field(self, name: str) -> SourceField:
        """Return the effects of the input `name`."""
        usage = self._usages[name]
        missing = self._measure_if_accepted(name, None)
        tokens = () if is_null(usage.missing_marker) else (format_label(usage.missing_marker),)
        if levels := usage.categories:
            unknown = None
            if isinstance(levels[-1], str):
                unknown = self._measure_if_accepted(name, max(levels, key=len) + "?")
            elif not isinstance(levels[-1], bool):
                unknown = self._measure_if_accepted(name, 2 * max(map(abs, levels)) + 1234567)
            effects = self._measure_effects(name, levels)[:, None]
            return SourceField(
                name, effects, tuple(levels), unknown, missing, missing_tokens=tokens
            )
        base = usage.typical_value
        step = _SLOPE_STEP * max(abs(base), 1)
        slope = self._measure_effects(name, [base + step]) / step
        center = usage.mean if usage.imputed_value is None else usage.imputed_value
        if missing is not None:
            missing = missing + slope * base
            center = base if center is None else center
        return SourceField(name, slope[:, None], (), None, missing, center, base, tokens)

    def _measure_effects(self, name: str, values: list[Any]) -> FloatArray:
        log_odds = self.call_source("decision_function", [{name: value} for value in values])
        return log_odds - self.base_log_odds

    def _measure_if_accepted(self, name: str, value: Any) -> FloatArray | None:
        try:
            return self._measure_effects(name, [value])
        except ValueError, TypeError:
            return None
