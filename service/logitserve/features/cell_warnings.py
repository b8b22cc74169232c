"""Warnings whose message names a cell's value, which a `CellFlag` bit cannot hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class WarningDetail:
    """A warning, with a stable code and the field that it concerns."""

    code: Literal[
        "ambiguous_unit",
        "base_rate",
        "caution",
        "invalid_value",
        "other_scale",
        "outside_training_range",
        "unknown_level",
        "unsupported_value",
        "untrained_field",
    ]
    field: str | None
    message: str


# Shape (records,). Each element is a tuple of `WarningDetail`, so `+` concatenates row by row.
type WarningArray = NDArray[np.object_]


def create_warning_array(rows: Sequence[tuple[WarningDetail, ...]]) -> WarningArray:
    """Return a one-dimensional array with the tuples of `rows` as its elements."""
    return np.fromiter(rows, np.object_, len(rows))
