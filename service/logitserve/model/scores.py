"""The results of scoring."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from logitserve.features.cell_warnings import WarningArray, WarningDetail
from logitserve.features.matrix import BoolArray, FlagArray, FloatArray


class RecordScore(msgspec.Struct, gc=False):
    """The probability of class 1 for one record, with its imputed features and warnings."""

    probability: float
    imputed: tuple[str, ...]
    warnings: tuple[WarningDetail, ...]


class RecordTrace(msgspec.Struct):
    """The intermediate results of scoring one record. The lists have one item per feature."""

    clipped_values: list[float]
    segments: list[int]
    contributions: list[float]  # before the scale factor is applied
    observed_mask: bytes = b""
    log_odds: float = 0.0


class MaskAdjustment(NamedTuple):
    """The part of the linear predictor that depends on which features are observed.

    Each attribute has shape (records,).
    """

    intercept: FloatArray
    offset: FloatArray  # the intercept, plus the scaled missing-value indicators
    scale_factor: FloatArray
    explained_variance_ratio: FloatArray
    is_base_rate: BoolArray  # no observed feature carries weight


@dataclass(frozen=True, slots=True)
class LinearPredictor:
    """Log-odds of shape (records,), with their parts of shape (records, features)."""

    log_odds: FloatArray
    adjustment: MaskAdjustment
    effects: FloatArray  # a column per feature, then one per pair, before the scale factor
    values: FloatArray  # the result of `ValueClipper.align_values`
    clipped_values: FloatArray  # a missing value is replaced by the lower bound
    observed_mask: BoolArray


@dataclass(frozen=True, slots=True)
class BatchScores:
    """The probabilities of class 1 for the records in `values`.

    `warning_flags` and `imputed_mask` have shape (records, features). `WarningLister` reads
    the first.
    `cell_warnings` has the warnings that no flag describes, and is None if there are none.
    """

    probabilities: FloatArray
    warning_flags: FlagArray
    values: FloatArray
    predictor: LinearPredictor
    imputed_mask: BoolArray
    cell_warnings: WarningArray | None = None

    @property
    def warned_mask(self) -> BoolArray:
        """Whether each record has a warning."""
        mask: BoolArray = np.maximum.reduce(self.warning_flags, axis=1) != 0
        return mask if self.cell_warnings is None else mask | self.cell_warnings.astype(np.bool_)

    def __len__(self) -> int:
        return len(self.probabilities)
