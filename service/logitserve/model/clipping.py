"""The restriction of parsed values to those that a model can score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.features.spec import Feature
from logitserve.model.terms import SentinelTerm, Term


class FlatVariant(NamedTuple):
    """The flat range of the feature at `feature_index`, where a category has a certain level."""

    feature_index: int
    category_index: int
    level_index: int
    own_flat: tuple[float, float]
    variant_flat: tuple[float, float]

    def shift_values(self, values: list[float]) -> list[float]:
        """Return the numbers that are as far from `own_flat` as `values` from `variant_flat`."""
        (low, high), (own_low, own_high) = self.variant_flat, self.own_flat
        return [
            own_high + (x - high) if x > high else own_low if x >= low else own_low + (x - low)
            for x in values
        ]


def find_flat_variants(features: Sequence[Feature]) -> list[FlatVariant]:
    """Return the variants of `features` that have a flat range."""
    indices = {feature.name: index for index, feature in enumerate(features)}
    return [
        FlatVariant(
            index,
            indices[variant.field],
            features[indices[variant.field]].get_level_index(variant.level),
            feature.flat,
            variant.flat,
        )
        for index, feature in enumerate(features)
        for variant in feature.variants
        if feature.flat and variant.flat
    ]


def shift_variants(variants: Sequence[FlatVariant], values: FloatArray) -> FloatArray:
    """Return `values`, of shape (records, features), on the scale of the main flat ranges."""
    values = values.copy("K") if variants else values
    for variant in variants:
        [rows] = (values[:, variant.category_index] == variant.level_index).nonzero()
        if len(rows):
            column = values[:, variant.feature_index]
            column[rows] = variant.shift_values(column.take(rows).tolist())
    return values


class ValueClipper:
    """Clips numbers to their training ranges. A sentinel is kept if it has a term, else missing.

    Every `values` has shape (records, features), with NaN for missing.

    Attributes:
        weighted_sentinels, ignored_sentinels: The sentinels with and without a term, by feature.
        variants: The flat ranges that depend on a category. Values are shifted to the main one.
    """

    def __init__(
        self, features: Sequence[Feature], terms: Sequence[Term], ranges: FloatArray
    ) -> None:
        self._low, self._high = ranges.T.copy()
        self.variants = find_flat_variants(features)
        self.weighted_sentinels: dict[int, list[float]] = {}
        for term in terms:
            if isinstance(term, SentinelTerm):
                self.weighted_sentinels.setdefault(term.feature, []).append(term.value)
        self.ignored_sentinels = {
            index: sorted(ignored)
            for index, feature in enumerate(features)
            if (ignored := set(feature.sentinels) - set(self.weighted_sentinels.get(index, ())))
        }

    def align_values(self, values: FloatArray) -> FloatArray:
        """Return `values` with NaN for each sentinel that has no term, and variants shifted."""
        values = values.copy("K") if self.ignored_sentinels else values
        for index, sentinels in self.ignored_sentinels.items():
            values[np.isin(values[:, index], sentinels), index] = np.nan
        return shift_variants(self.variants, values)

    def align_record(self, values: list[float]) -> list[float]:
        """Shift the variants of one record, as `align_values` does."""
        for variant in self.variants:
            if values[variant.category_index] == variant.level_index:
                values = values.copy()
                index = variant.feature_index
                [values[index]] = variant.shift_values([values[index]])
        return values

    def clip_values(self, values: FloatArray, fill_missing: bool = False) -> FloatArray:
        """Clip the result of `align_values`. `fill_missing` replaces NaN by the lower bound."""
        clipped: FloatArray = (
            np.fmax(values, self._low) if fill_missing else np.maximum(values, self._low)
        )
        np.minimum(clipped, self._high, out=clipped)
        for index, sentinels in self.weighted_sentinels.items():
            rows = np.isin(values[:, index], sentinels)
            clipped[rows, index] = values[rows, index]
        return clipped

    def prepare_values(self, values: FloatArray) -> FloatArray:
        """Return the values to which the terms apply, with NaN for missing."""
        return self.clip_values(self.align_values(values))
