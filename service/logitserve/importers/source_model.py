"""The intermediate form that every importer produces.

Each effect is a row of loadings: its log-odds are `loadings @ SourceModel.parameters`. The same
loadings transform the source's covariance, whatever contrasts the source used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import FloatArray
from logitserve.model.artifact import TrainingInfo

# The values of `SourceModel.fields`, by name, as the source expects them.
type SourceRecord = dict[str, Any]


@dataclass(frozen=True, eq=False)
class SourceField:
    """One input of the source.

    Attributes:
        name: Its name.
        loadings: Shape (levels, parameters) for a category, and (1, parameters) for a slope.
        levels: A category's values, as the source holds them.
        unknown_loadings: The effect of any other value, or None if the source refuses one.
        missing_loadings: The effect of a missing value, or None if the source refuses one.
        center: The number that the source imputes, or else the mean of its scaler.
        typical_value: A number on the scale of the training values.
        missing_tokens: Additional values that the source reads as missing.
    """

    name: str
    loadings: FloatArray
    levels: tuple[Any, ...] = ()
    unknown_loadings: FloatArray | None = None
    missing_loadings: FloatArray | None = None
    center: float | None = None
    typical_value: float = 0.0
    missing_tokens: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class SourceModel:
    """An additive logistic model.

    Attributes:
        description: The kind of source, for the model's metadata.
        parameters: Shape (parameters,).
        intercept_loadings: Shape (parameters,).
        fields: The inputs, in the source's order.
        classes: The labels of class 0 and class 1.
        outcome_name: The name of the outcome, if the source has one.
        covariance: Shape (parameters, parameters), if the source has one.
        training: How the source was fitted, if it records that.
        dropped_names: The inputs that the source accepts and does not use.
        predict: Returns the source's own probabilities of class 1.
    """

    description: str
    parameters: FloatArray
    intercept_loadings: FloatArray
    fields: tuple[SourceField, ...]
    classes: tuple[Any, ...] = (0, 1)
    outcome_name: str | None = None
    covariance: FloatArray | None = None
    training: TrainingInfo | None = None
    dropped_names: tuple[str, ...] = ()
    predict: Callable[[list[SourceRecord]], FloatArray] | None = None


def format_label(value: object) -> str:
    """Return the name of the level or class that has this value in the source."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return str(value).strip()


def create_unsupported_error(name: str, advice: str) -> InputValidationError:
    """Return the error for a part of the source, called `name`, that cannot be imported."""
    return InputValidationError(f"{name} cannot be imported; {advice}", "unsupported_model")
