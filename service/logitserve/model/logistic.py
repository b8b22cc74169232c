"""A fitted logistic model: from parsed feature values to a probability.

    log_odds = intercept + scale_factor * sum(contribution of each observed feature)

A missing feature contributes 0, unless it has an indicator. The intercept and the scale factor
depend only on which features are observed. docs/method.md gives the reasons.
"""

from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import compress
from operator import not_
from typing import Any

import numpy as np

from logitserve.features.feature_parser import FeatureParser
from logitserve.features.matrix import (
    FeatureMatrix,
    FloatArray,
    ParsedRecord,
    list_row_bytes,
    split_rows,
)
from logitserve.model.artifact import ModelArtifact
from logitserve.model.clipping import ValueClipper
from logitserve.model.covariance import ContributionCovariance
from logitserve.model.diagnostics import (
    PARSER_WARNING_FLAGS,
    WarningFlag,
    list_warning_ranges,
)
from logitserve.model.format_v2 import compute_version
from logitserve.model.scores import (
    BatchScores,
    LinearPredictor,
    MaskAdjustment,
    RecordScore,
    RecordTrace,
)
from logitserve.model.segments import SegmentTable, evaluate_surface
from logitserve.model.terms import find_indicated_features
from logitserve.model.warning_lister import WarningLister

_MAX_EXPONENT = 700.0  # exp overflows a little above this
_MASK_CACHE_CELL_COUNT = 2**18


def sigmoid[T: (float, FloatArray)](log_odds: T) -> T:
    """Return the probability for log-odds, with the same rounding for a scalar and an array."""
    exponent: Any = -log_odds
    if isinstance(exponent, float):
        return 1 / (1 + float(np.exp(min(exponent, _MAX_EXPONENT))))  # type: ignore[return-value]
    probabilities: T = 1 / (1 + np.exp(np.minimum(exponent, _MAX_EXPONENT)))
    return probabilities


class LogisticModel:
    """Scores records with the parameters of `artifact`.

    Attributes:
        threshold: A probability above this predicts class 1, unless the caller passes another.
        weighted_mask: For each feature, whether any of its terms has a nonzero weight.
        get_imputed: Maps an observed mask, as one byte per feature, to the missing names.
        warning_lister: Converts the flags of scores to warnings.
    """

    def __init__(self, artifact: ModelArtifact, name: str = "model") -> None:
        self.artifact = artifact
        self.name = name
        self.spec = spec = artifact.spec
        self.parameters = parameters = artifact.parameters
        self.feature_names = spec.feature_names
        self.class_names = spec.class_names
        self.threshold = spec.threshold
        self.clipper = ValueClipper(spec.fields, parameters.terms, parameters.ranges)
        self.segment_table = SegmentTable(
            spec.fields, parameters.terms, parameters.weights, parameters.ranges, self.clipper
        )
        covariance = parameters.contribution_covariance
        self.covariance = None if covariance is None else ContributionCovariance(covariance)
        self.weighted_mask = np.zeros(len(spec.fields), np.bool_)
        weighted_terms = compress(parameters.terms, parameters.weights.tolist())
        self.weighted_mask[[i for term in weighted_terms for i in term.get_features()]] = True
        self._clipped_flags = self.weighted_mask.view(np.uint8) * WarningFlag.CLIPPED
        self._counted_features = np.array([self.weighted_mask, [True] * len(spec.fields)], float)
        self._unscaled_terms = [
            index
            for index, term in enumerate(parameters.terms)
            if term.feature in parameters.unscaled_features
        ]
        indicated_mask = find_indicated_features(parameters.terms, len(spec.fields))
        self._indicated_mask = indicated_mask if indicated_mask.any() else None
        self._warning_ranges = list_warning_ranges(artifact, self.weighted_mask)
        is_named_only = np.array([feature.named_only for feature in spec.fields])
        self._imputable_mask = self.weighted_mask | ~is_named_only
        self._imputable_names = [
            name if is_imputable else ""
            for name, is_imputable in zip(self.feature_names, self._imputable_mask, strict=True)
        ]

        mask_cache = lru_cache(maxsize=_MASK_CACHE_CELL_COUNT // max(len(spec.fields), 32))
        self.get_imputed = mask_cache(self._list_imputed)
        self.warning_lister = WarningLister(spec.fields, parameters.ranges.tolist())
        self._get_record_adjustment = mask_cache(self._compute_record_adjustment)

    @cached_property
    def version(self) -> str:
        """A hash of everything that determines the predictions."""
        return self.artifact.stored_version or compute_version(self.artifact)

    def resolve_threshold(self, threshold: float | None) -> float:
        """Return `threshold`, or the model's own if it is None."""
        return self.threshold if threshold is None else threshold

    @cached_property
    def feature_parser(self) -> FeatureParser:
        return FeatureParser(self.spec)

    def score_record(self, record: ParsedRecord, trace: RecordTrace | None = None) -> RecordScore:
        """Score one record in plain Python. The result is identical to `score_matrix`'s.

        `trace` receives the intermediate results, unless the model has curved terms.
        """
        if self.segment_table.curved_terms:
            scores = self.score_matrix(FeatureMatrix.from_records([record]))
            return self.list_record_scores(scores)[0]
        shapes = self.segment_table.shapes
        observed_mask = bytearray(len(shapes))
        if not trace and self.parameters.unscaled_features:
            trace = RecordTrace([0.0] * len(shapes), [0] * len(shapes), [0.0] * len(shapes))
        model_flags: dict[int, int] = {}
        total = 0.0
        paired: dict[int, tuple[float, int]] = {}
        values = (
            self.clipper.align_record(record.values) if self.clipper.variants else record.values
        )
        for index, x in enumerate(values):
            if x != x:
                continue
            shape = shapes[index]
            if shape.knots is None:
                segment = int(x)
            elif shape.sentinels and x in shape.sentinels:
                if (sentinel_segment := shape.sentinels[x]) is None:
                    continue
                segment = sentinel_segment
            else:
                if not shape.low <= x <= shape.high:
                    x = min(max(x, shape.low), shape.high)
                    if self.weighted_mask[index]:
                        model_flags[index] = WarningFlag.CLIPPED
                segment = bisect_right(shape.knots, x) if shape.knots else 0
            observed_mask[index] = 1
            total += (effect := shape.slopes[segment] * x + shape.offsets[segment])
            if trace:
                trace.clipped_values[index], trace.segments[index] = x, segment
                trace.contributions[index] = effect
            if shape.is_paired:
                paired[index] = x, segment
        for pair in self.segment_table.pairs:
            if pair.left in paired and pair.right in paired:
                (x, row), (y, column) = paired[pair.left], paired[pair.right]
                total += (effect := evaluate_surface(x, y, *pair.cells[row][column]))
                if trace:
                    trace.contributions[pair.left] += effect / 2
                    trace.contributions[pair.right] += effect / 2

        mask = bytes(observed_mask)
        offset, scale_factor, is_base_rate, imputed = self._get_record_adjustment(mask)
        log_odds = offset + scale_factor * total
        if trace:
            for index in self.parameters.unscaled_features:
                log_odds += (1 - scale_factor) * trace.contributions[index]
            trace.observed_mask, trace.log_odds = mask, log_odds
        for index, low, high, flag in self._warning_ranges:
            if low <= record.values[index] <= high:
                model_flags[index] = model_flags.get(index, 0) | flag
        if is_base_rate:
            model_flags[0] = model_flags.get(0, 0) | WarningFlag.BASE_RATE
        warnings = record.warnings
        if record.flags or model_flags:
            warnings += self.warning_lister.list_for_record(record.flags, model_flags)
        return RecordScore(sigmoid(log_odds), imputed, warnings)

    def score_matrix(self, matrix: FeatureMatrix) -> BatchScores:
        """Score all records of `matrix` at once. Pass a long matrix in blocks."""
        predictor = self.compute_linear_predictor(matrix.values)
        is_clipped = predictor.clipped_values != predictor.values
        is_clipped &= predictor.observed_mask
        flags = is_clipped.view(np.uint8) * self._clipped_flags
        flags |= matrix.flags & PARSER_WARNING_FLAGS
        if np.count_nonzero(predictor.adjustment.is_base_rate):
            flags[predictor.adjustment.is_base_rate, 0] |= WarningFlag.BASE_RATE
        for index, low, high, flag in self._warning_ranges:
            column = matrix.values[:, index]
            [rows] = ((column >= low) & (column <= high)).nonzero()
            if len(rows):
                flags[:, index][rows] |= flag
        imputed_mask = self._imputable_mask > predictor.observed_mask
        probabilities = sigmoid(predictor.log_odds)
        return BatchScores(
            probabilities, flags, matrix.values, predictor, imputed_mask, matrix.warnings
        )

    def list_record_scores(self, scores: BatchScores) -> list[RecordScore]:
        """Split `scores` into one result per record."""
        imputed = map(self.get_imputed, list_row_bytes(scores.predictor.observed_mask))
        warnings = self.warning_lister.format_warnings(scores, tuple)
        return list(map(RecordScore, scores.probabilities.tolist(), imputed, warnings, strict=True))

    def decision_function(self, values: FloatArray) -> FloatArray:
        """Return the log-odds of class 1 for `values`, of shape (records, features)."""
        blocks = (self.compute_linear_predictor(values[rows]) for rows in split_rows(values))
        return np.concatenate([np.empty(0), *(block.log_odds for block in blocks)])

    def compute_linear_predictor(self, values: FloatArray) -> LinearPredictor:
        """Return the log-odds for `values`, of shape (records, features), with their parts."""
        table = self.segment_table
        values = self.clipper.align_values(np.asfortranarray(values))
        observed_mask = values == values
        observed = observed_mask.astype(np.float64)
        clipped_values = self.clipper.clip_values(values, fill_missing=True)
        segments = table.find_segments(clipped_values)
        effects = table.compute_main_effects(clipped_values, segments)
        effects *= observed
        if table.pairs:
            pair_effects = table.compute_pair_effects(clipped_values, segments, observed)
            effects = np.concatenate([effects.T, pair_effects.T]).T
        total = _sum_columns(effects)
        adjustment = self.compute_adjustment(observed)
        log_odds = adjustment.offset + adjustment.scale_factor * total
        for index in self.parameters.unscaled_features:
            log_odds += (1 - adjustment.scale_factor) * effects[:, index]
        return LinearPredictor(log_odds, adjustment, effects, values, clipped_values, observed_mask)

    def scale_design_matrix(
        self, columns: FloatArray, scale_factors: FloatArray | float, out: FloatArray
    ) -> None:
        """Write `columns`, of shape (records, terms), into `out` as scoring scales them."""
        unscaled_columns = columns[:, self._unscaled_terms] if self._unscaled_terms else None
        np.multiply(columns, scale_factors, out=out)
        if unscaled_columns is not None:
            out[:, self._unscaled_terms] = unscaled_columns

    def compute_adjustment(self, observed: FloatArray) -> MaskAdjustment:
        """Return the adjustment for `observed`, a 0/1 array of shape (records, features)."""
        given = observed
        if self._indicated_mask is not None:
            observed = np.maximum(observed, self._indicated_mask)
        weighted_counts, counts = self._counted_features @ observed.T
        has_weight, is_complete = weighted_counts > 0, counts == observed.shape[1]
        complete_count = np.count_nonzero(is_complete)
        # The covariance costs the square of the feature count, and changes no complete record.
        if self.covariance and complete_count < len(observed):
            scale_factor, ratio = self.covariance.compute_scaling(observed)
            if complete_count:  # these have the ratio that they have alone, whatever the rounding
                ratio = np.where(is_complete, has_weight, ratio)
        else:
            scale_factor, ratio = np.ones(len(observed)), has_weight.astype(np.float64)
        base = self.parameters.base_log_odds
        intercept = base + (self.parameters.intercept - base) * ratio
        offset = intercept
        if self._indicated_mask is not None:
            indicators = (1 - given) * self.segment_table.missing_contributions
            offset = intercept + scale_factor * _sum_columns(indicators)
        return MaskAdjustment(intercept, offset, scale_factor, ratio, ~has_weight)

    def _compute_record_adjustment(self, mask: bytes) -> tuple[float, float, bool, tuple[str, ...]]:
        observed = np.frombuffer(mask, np.uint8).astype(np.float64)[None]
        _, offset, scale_factor, _, is_base_rate = self.compute_adjustment(observed)
        return offset.item(), scale_factor.item(), is_base_rate.item(), self.get_imputed(mask)

    def _list_imputed(self, mask: bytes) -> tuple[str, ...]:
        return tuple(filter(None, compress(self._imputable_names, map(not_, mask))))


def _sum_columns(array: FloatArray) -> FloatArray:
    """Add each row's values from left to right, as `score_record` does."""
    # NumPy sums pairwise along a contiguous axis, which a single row is in any layout.
    total: FloatArray = (
        np.add.reduce(np.asfortranarray(array), axis=1)
        if len(array) > 1
        else np.add.accumulate(array, axis=1)[:, -1]
    )
    return total
