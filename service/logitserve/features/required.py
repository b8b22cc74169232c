"""The check that records hold each feature that cannot be imputed."""

from collections.abc import Callable, Sequence

import numpy as np

from logitserve.exceptions import MAX_ERROR_COUNT, ErrorDetail, InputValidationError, Location
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature

_REASON = "a value is required, because the model has none to impute"


def describe_missing_field(name: str, location: Location, prefix: str = "") -> ErrorDetail:
    """Describe the absence of the required feature `name` from the record at `location`."""
    return ErrorDetail(
        f"{prefix}{name}: {_REASON}", "required_field", (*location, name), name, _REASON
    )


def check_required_features(
    features: Sequence[Feature], values: FloatArray, locate_row: Callable[[int], Location]
) -> None:
    """Raise `InputValidationError` if `values`, of shape (records, features), lacks one.

    `locate_row` maps an index of `values` to a location that ends with the row's number.
    """
    indices = [index for index, feature in enumerate(features) if feature.required]
    if indices and (is_missing := np.isnan(values[:, indices])).any():
        raise InputValidationError.from_details(
            describe_missing_field(
                features[indices[column]].name, locate_row(row), f"row {locate_row(row)[-1]}: "
            )
            for row, column in np.argwhere(is_missing)[:MAX_ERROR_COUNT].tolist()
        )
