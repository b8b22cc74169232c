"""Everything that a model file holds."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import DEFAULT_THRESHOLD, FrozenModel, ModelSpec
from logitserve.model.terms import Term

# The name of an imported model's evaluation on the data that were given with it.
IMPORT_EVALUATION = "import_data"

# The `source` of an update from logged cases. Stored updates contain this text.
CASE_LOG = "the case log"

type CalibrationStatus = Literal["too_few", "consistent", "miscalibrated"]


@dataclass(frozen=True, eq=False)
class ModelParameters:
    """The result of fitting.

    Attributes:
        terms: The columns of the design matrix.
        weights: Shape (terms,).
        intercept: The intercept of a complete record.
        base_log_odds: The log-odds of a record without observed features.
        ranges: Shape (features, 2). Values are clipped to these before they are scored.
        contribution_covariance: Shape (features, features). Without it, contributions are not
            rescaled for missing features.
        weight_covariance: Shape (1 + terms, 1 + terms), with the intercept first. Without it,
            there are no intervals.
        unscaled_features: The indices of the features that an update learned. They are not part
            of `contribution_covariance`, and so are never rescaled.
    """

    terms: tuple[Term, ...]
    weights: FloatArray
    intercept: float
    base_log_odds: float
    ranges: FloatArray
    contribution_covariance: FloatArray | None = None
    weight_covariance: FloatArray | None = None
    unscaled_features: tuple[int, ...] = ()


class ConfusionMatrix(FrozenModel):
    """Counts of records, or their means over repeated runs."""

    true_positive: int | float
    false_positive: int | float
    true_negative: int | float
    false_negative: int | float


class CalibrationBin(FrozenModel):
    """The mean predicted probability and the observed rate of `n` records."""

    n: int | float
    predicted: float
    observed: float


class ThresholdMetrics(FrozenModel):
    """The metrics at one threshold. `net_benefit_all` is that of always predicting class 1."""

    threshold: float
    sensitivity: float | None
    specificity: float | None
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    net_benefit: float
    net_benefit_all: float


class Evaluation(FrozenModel):
    """Metrics with class 1 as the positive class. An undefined metric is null.

    `threshold` is that of `confusion`, and is null if the records were labelled at several.
    `thresholds` is empty, and the attributes after it are null, if the model file lacks them.
    """

    method: str
    n: int
    error_rate: float
    baseline_error_rate: float
    auc: float | None
    brier: float
    log_loss: float
    calibration_slope: float | None
    sensitivity: float | None
    specificity: float | None
    confusion: ConfusionMatrix | None  # null in an update's metrics without the API key
    intervals: dict[str, tuple[float, float]]  # 95%, by metric
    calibration: list[CalibrationBin]
    threshold: float | None = DEFAULT_THRESHOLD
    thresholds: list[ThresholdMetrics] = Field(default_factory=list)
    observed_rate: float | None = None
    predicted_rate: float | None = None
    calibration_intercept: float | None = None
    calibration_status: CalibrationStatus | None = None


class UpdateInfo(FrozenModel):
    """The cases from which a model was updated after training.

    Attributes:
        store_id: The id of the case log that held the cases, if one did.
        feature_count: How many features the checksums cover, if not all.
    """

    base_version: str
    source: str
    date: str
    case_checksums: list[int]  # CRC-32 of each case, to detect corrections and deletions
    store_id: str | None = None
    feature_count: int | None = None


class TrainingInfo(FrozenModel):
    """How a model was fitted. `case_checksums` is empty if the training records are unknown."""

    class_counts: tuple[int, int]
    solver: str
    encoding: str
    settings: dict[str, float | int | bool]
    update: UpdateInfo | None = None
    case_checksums: bytes = Field(default=b"", repr=False)  # see `fingerprints`


class FeatureProfile(FrozenModel):
    """The distribution of one feature in the training data.

    Attributes:
        missing_count: The number of records without the feature.
        bin_edges: The inner edges of a number's bins. A value on an edge is in the upper bin.
        counts: The number of records in each bin, or with each level.
    """

    missing_count: int
    bin_edges: tuple[float, ...] = ()
    counts: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class ModelArtifact:
    """A spec, the parameters fitted for it, and their provenance.

    Attributes:
        profile: One entry for each feature, or none if the training data are unknown.
        stored_version: The version of a loaded file. Reset it to None when `spec` or `parameters`
            change, so that the version is computed again.
    """

    spec: ModelSpec
    parameters: ModelParameters
    training: TrainingInfo | None = None
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    profile: tuple[FeatureProfile, ...] = ()
    stored_version: str | None = None

    @property
    def update(self) -> UpdateInfo | None:
        """The update that made this model, or None for a trained one."""
        return self.training.update if self.training else None
