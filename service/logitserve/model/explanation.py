"""The explanation of a prediction: its interval, its parts, and what would narrow the interval."""

import math
from functools import lru_cache
from typing import TypedDict, cast

import msgspec
import numpy as np

from logitserve.features.matrix import FeatureMatrix, FloatArray, ParsedRecord
from logitserve.model.contributions import Contribution, ContributionLister
from logitserve.model.covariance import ContributionCovariance
from logitserve.model.logistic import LogisticModel, sigmoid
from logitserve.model.scores import BatchScores, MaskAdjustment, RecordScore, RecordTrace

_Z_90 = 1.6448536269514722
_MIN_VARIANCE = 1e-12
_MASK_CACHE_CELL_COUNT = 2**17


class NextFinding(TypedDict):
    """A missing field that carries weight.

    `narrows_by` is the fraction that it would remove of the spread due to missing fields.
    `procedure` says how it is obtained, and is not advice.
    """

    field: str
    narrows_by: float
    procedure: str | None


class Explanation(TypedDict):
    """The parts of one prediction.

    `interval` is 90%, for class 1, and null if the model has no covariance. `intercept` and the
    contributions sum to the log-odds.
    """

    interval: list[float] | None
    intercept: float
    contributions: list[Contribution]
    next_findings: list[NextFinding]


class _MaskExplanation(msgspec.Struct):
    """The parts of an explanation that depend only on which features are observed."""

    intercept: float
    scale_factor: float
    missing_variance: float
    next_findings: list[NextFinding]


class Explainer:
    """Explains the predictions of one model. A record gets the same result alone and in a batch."""

    def __init__(self, model: LogisticModel) -> None:
        self._model = model
        self._lister = ContributionLister(model)
        self._has_intervals = (
            bool(model.covariance) and model.parameters.weight_covariance is not None
        )
        self._missing_contributions = model.segment_table.missing_contributions.tolist()
        cache_size = _MASK_CACHE_CELL_COUNT // max(len(model.feature_names), 32)
        self._get_mask_explanation = lru_cache(maxsize=cache_size)(self._explain_mask)

    def explain_batch(
        self, scores: BatchScores, *, ranks_missing: bool = True
    ) -> list[Explanation]:
        """Explain each record in `scores`. Without `ranks_missing`, `next_findings` is empty."""
        predictor, adjustment = scores.predictor, scores.predictor.adjustment
        observed = predictor.observed_mask.astype(np.float64)
        missing_variances, rankings = self._explain_missing_features(
            observed, adjustment, ranks_missing
        )
        intervals: list[list[float] | None] = [None] * len(scores)
        if self._has_intervals:
            table = self._model.segment_table
            columns = table.compute_design_matrix(predictor.clipped_values, observed)
            variances = self._compute_weight_variances(columns, adjustment.scale_factor[:, None])
            margins = np.sqrt(variances + missing_variances)[:, None] * [-_Z_90, _Z_90]
            intervals = sigmoid(predictor.log_odds[:, None] + margins).tolist()
        parts = (
            intervals,
            adjustment.intercept.tolist(),
            self._lister.list_for_batch(scores),
            rankings,
        )
        return list(map(_create_explanation, *parts, strict=True))

    def explain_record(self, record: ParsedRecord) -> tuple[RecordScore, Explanation]:
        """Score and explain one record."""
        model = self._model
        if model.segment_table.curved_terms or not self._lister.has_fixed_references:
            scores = model.score_matrix(FeatureMatrix.from_records([record]))
            return model.list_record_scores(scores)[0], self.explain_batch(scores)[0]
        count = len(model.feature_names)
        trace = RecordTrace([0.0] * count, [0] * count, self._missing_contributions.copy())
        score = model.score_record(record, trace)
        mask = self._get_mask_explanation(trace.observed_mask)
        interval = None
        if self._has_intervals:
            row = model.segment_table.compute_design_row(
                trace.clipped_values, trace.segments, trace.observed_mask
            )
            variance = self._compute_weight_variances(np.array([row]), mask.scale_factor).item()
            margin = math.sqrt(variance + mask.missing_variance) * _Z_90
            interval = [sigmoid(trace.log_odds - margin), sigmoid(trace.log_odds + margin)]
        contributions = self._lister.list_for_record(
            record.values, trace.observed_mask, trace.contributions, mask.scale_factor
        )
        return score, _create_explanation(
            interval, mask.intercept, contributions, mask.next_findings
        )

    def _explain_mask(self, mask: bytes) -> _MaskExplanation:
        observed = np.frombuffer(mask, np.uint8).astype(np.float64)[None]
        adjustment = self._model.compute_adjustment(observed)
        variances, rankings = self._explain_missing_features(observed, adjustment)
        intercept, scale_factor = adjustment.intercept.item(), adjustment.scale_factor.item()
        return _MaskExplanation(intercept, scale_factor, variances.item(), rankings[0])

    def _explain_missing_features(
        self, observed: FloatArray, adjustment: MaskAdjustment, ranks_missing: bool = True
    ) -> tuple[FloatArray, list[list[NextFinding]]]:
        """Return the variance that each record's missing features cause, and their ranking."""
        covariance = self._model.covariance
        if not covariance or not self._has_intervals:
            return np.zeros(len(observed)), [[] for _ in observed]
        unexplained = 1 - adjustment.explained_variance_ratio
        rankings = (
            _rank_missing_features(self._model, observed, unexplained, covariance)
            if ranks_missing
            else [[] for _ in observed]
        )
        return covariance.total_variance * unexplained, rankings

    def _compute_weight_variances(
        self, columns: FloatArray, scale_factors: FloatArray | float
    ) -> FloatArray:
        """Return the variance of each record's log-odds that is due to the estimated weights."""
        covariance = cast("FloatArray", self._model.parameters.weight_covariance)
        design: FloatArray = np.empty((len(columns), len(covariance)))
        design[:, 0] = 1
        self._model.scale_design_matrix(columns, scale_factors, out=design[:, 1:])
        # `vecmat` multiplies each row separately, so its rounding does not depend on the batch.
        variances: FloatArray = np.vecdot(np.vecmat(design, covariance), design)
        return np.maximum(variances, _MIN_VARIANCE)


@lru_cache(maxsize=16)
def get_explainer(model: LogisticModel) -> Explainer:
    """Return the explainer of `model`, which keeps its caches between calls."""
    return Explainer(model)


def explain_scores(model: LogisticModel, scores: BatchScores) -> list[Explanation]:
    """Return the explanation of each record in `scores`."""
    return get_explainer(model).explain_batch(scores)


def _create_explanation(
    interval: list[float] | None,
    intercept: float,
    contributions: list[Contribution],
    next_findings: list[NextFinding],
) -> Explanation:
    return {
        "interval": interval,
        "intercept": intercept,
        "contributions": contributions,
        "next_findings": next_findings,
    }


def _rank_missing_features(
    model: LogisticModel,
    observed: FloatArray,
    unexplained: FloatArray,
    covariance: ContributionCovariance,
) -> list[list[NextFinding]]:
    ratios = covariance.compute_ratios_with_added_feature(observed)
    narrowing = 1 - np.sqrt((1 - ratios) / (unexplained[:, None] + _MIN_VARIANCE))
    candidates = (observed == 0) & model.weighted_mask
    order = np.argsort(np.where(candidates, -narrowing, np.inf), axis=1, kind="stable")
    features = model.spec.fields
    return [
        [
            {
                "field": features[index].name,
                "narrows_by": fractions[index],
                "procedure": features[index].procedure or None,
            }
            for index in indices[:count]
        ]
        for indices, count, fractions in zip(
            order.tolist(),
            candidates.sum(axis=1).tolist(),
            np.maximum(narrowing, 0).tolist(),
            strict=True,
        )
    ]
