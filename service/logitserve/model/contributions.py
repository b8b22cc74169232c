"""Each feature's part of the log-odds, and its comparison with a normal subject."""

import math
from collections.abc import Sequence
from typing import TypedDict

import msgspec
import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature
from logitserve.model.logistic import LogisticModel
from logitserve.model.scores import BatchScores, LinearPredictor

type Range = tuple[float, float]


class Contribution(TypedDict):
    """One field's part of the log-odds, which includes half of each of its interactions.

    `value` is a level, a number in the field's unit, or null for a missing-value indicator.
    `log_odds_vs_normal` is the difference from the field's reference value, and null without one.
    `abnormal` is null if the field has neither a normal range nor a reference level.
    """

    field: str
    value: float | str | None
    log_odds: float
    log_odds_vs_normal: float | None
    abnormal: bool | None


class ContributionLister:
    """Lists the contributions of the records of one model.

    Attributes:
        has_fixed_references: Whether a reference value's contribution is the same in every record.
    """

    def __init__(self, model: LogisticModel) -> None:
        self._model = model
        features = model.spec.fields
        self._references = np.array([_parse_reference(feature) for feature in features])
        predictor = model.compute_linear_predictor(self._references[None])
        self._reference_contributions = self._sum_reference_effects(predictor)[0]
        self.has_fixed_references = not any(
            features[index].reference is not None
            for pair in model.segment_table.pairs
            for index in (pair.left, pair.right)
        )
        has_indicators = (model.segment_table.missing_contributions != 0).tolist()
        self._features = [
            _ListedFeature(
                index,
                feature.name,
                [level.name for level in feature.levels],
                _get_normal_range(feature),
                [
                    (category, features[category].get_level_index(variant.level), variant.normal)
                    for variant in feature.variants
                    if variant.normal
                    for category in [model.feature_names.index(variant.field)]
                ],
                has_indicators[index],
                index not in model.parameters.unscaled_features,
            )
            for index, feature in enumerate(features)
            if not feature.unused
        ]

    def list_for_batch(self, scores: BatchScores) -> list[list[Contribution]]:
        """Return the contributions of each record in `scores`."""
        model, predictor = self._model, scores.predictor
        references = [self._reference_contributions] * len(scores)
        if not self.has_fixed_references:
            is_replaced = predictor.observed_mask & ~np.isnan(self._references)
            values = np.where(is_replaced, self._references, scores.values)
            references = self._sum_reference_effects(model.compute_linear_predictor(values))
        return list(
            map(
                self.list_for_record,
                scores.values.tolist(),
                predictor.observed_mask.tolist(),
                sum_effects(model, predictor).tolist(),
                predictor.adjustment.scale_factor.tolist(),
                references,
                strict=True,
            )
        )

    def list_for_record(
        self,
        values: Sequence[float],
        observed_mask: Sequence[int],
        contributions: Sequence[float],
        scale_factor: float,
        references: Sequence[float] = (),
    ) -> list[Contribution]:
        """Return the contributions of one record. The sequences have one item per feature."""
        references = references or self._reference_contributions
        results: list[Contribution] = []
        for feature in self._features:
            index, factor = feature.index, scale_factor if feature.is_scaled else 1.0
            value: float | str | None = None
            difference, is_abnormal = None, None
            if observed_mask[index]:
                number, normal = values[index], feature.normal
                value = feature.level_names[int(number)] if feature.level_names else number
                if (reference := references[index]) == reference:
                    difference = (contributions[index] - reference) * factor + 0.0
                for category, level, variant_normal in feature.variants:
                    normal = variant_normal if values[category] == level else normal
                is_abnormal = not normal[0] <= number <= normal[1] if normal else None
            elif not feature.has_indicator:
                continue
            results.append(
                {
                    "field": feature.name,
                    "value": value,
                    "log_odds": contributions[index] * factor + 0.0,  # not -0.0
                    "log_odds_vs_normal": difference,
                    "abnormal": is_abnormal,
                }
            )
        return results

    def _sum_reference_effects(self, predictor: LinearPredictor) -> list[list[float]]:
        """Return the contributions, with NaN for each feature that has no reference."""
        rows: list[list[float]] = (
            sum_effects(self._model, predictor) + 0 * self._references
        ).tolist()
        return rows


class _ListedFeature(msgspec.Struct):
    index: int
    name: str
    level_names: list[str]
    normal: Range | None
    variants: list[tuple[int, int, Range]]  # a category's index, its level, and the normal range
    has_indicator: bool
    is_scaled: bool


def sum_effects(model: LogisticModel, predictor: LinearPredictor) -> FloatArray:
    """Return the unscaled contributions, with shape (records, features)."""
    table, feature_count = model.segment_table, len(model.feature_names)
    contributions: FloatArray = np.where(
        predictor.observed_mask, predictor.effects[:, :feature_count], table.missing_contributions
    )
    for pair, effects in zip(table.pairs, predictor.effects.T[feature_count:], strict=True):
        contributions[:, [pair.left, pair.right]] += effects[:, None] / 2
    return contributions


def _get_normal_range(feature: Feature) -> Range | None:
    if isinstance(feature.reference, str):
        level = feature.get_level_index(feature.reference)
        return level, level
    return None if feature.levels else feature.normal


def _parse_reference(feature: Feature) -> float:
    if isinstance(feature.reference, str):
        return feature.get_level_index(feature.reference)
    return math.nan if feature.reference is None else feature.reference
