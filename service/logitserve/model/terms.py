"""The terms of the linear predictor. Each term is one column of the design matrix.

A new type of term is one subclass of `Term`, with a unique `tag`. Scoring, explanation, the
summary and the model file use only the methods of the base class.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import methodcaller
from typing import overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from logitserve.features.matrix import BoolArray, FloatArray
from logitserve.features.spec import Feature

# The columns of this many rows stay in the processor's cache.
BLOCK_ROW_COUNT = 2**13
_MIN_FLOAT = float(np.finfo(np.float64).min)


class Term(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    """The column `(transform(x) - center) / scale`, which is 0 where `x` is missing.

    Attributes:
        feature: The index of the feature that supplies `x`.
        center: The mean of the transformed training values.
        scale: Their standard deviation, or 1.
        sentinels: The values that have a `SentinelTerm`, and at which this term is 0.
    """

    feature: int
    center: float = 0.0
    scale: float = 1.0
    sentinels: tuple[float, ...] = ()

    def transform(self, x: FloatArray) -> FloatArray:
        """Return the basis function at `x`: numbers, or level indices. NaN may give anything."""
        raise NotImplementedError

    def describe(self, feature: Feature) -> str:
        """Return the term's name in the summary."""
        raise NotImplementedError

    def get_knots(self) -> tuple[float, ...] | None:
        """Return the points between which `transform` is linear, or None if it is curved.

        A piecewise-linear term is tabulated, and so is faster to score.
        """
        return None

    def is_valid_for(self, feature: Feature) -> bool:
        """Whether the term can be evaluated on `feature`. Model files are checked with this."""
        return True

    def get_missing_value(self) -> float:
        """Return the term's column for a missing value."""
        return 0.0

    def get_features(self) -> tuple[int, ...]:
        """Return the indices of the features among which the term's contribution is divided."""
        return (self.feature,)

    def get_name(self, features: Sequence[Feature]) -> str:
        """Return `describe` for the term's own feature among `features`."""
        return self.describe(features[self.feature])

    def encode_records(self, values: FloatArray) -> FloatArray:
        """Return the term's column for `values`, of shape (records, features)."""
        return self.encode(values[:, self.feature])

    def encode(self, x: FloatArray) -> FloatArray:
        """Return the term's column for the feature values `x`."""
        column = self.transform(x) - self.center
        if self.scale != 1:
            column /= self.scale
        for sentinel in self.sentinels:
            column[x == sentinel] = 0.0
        # `where` is twice as slow, because it branches. `fmax` replaces NaN by a finite number.
        column = np.fmax(column, _MIN_FLOAT)
        column *= x == x
        return column


class LinearTerm(Term, frozen=True, kw_only=True, tag="linear"):
    """A numeric feature itself."""

    def transform(self, x: FloatArray) -> FloatArray:
        return x

    def describe(self, feature: Feature) -> str:
        return feature.name

    def get_knots(self) -> tuple[float, ...]:
        return ()


class DistanceTerm(Term, frozen=True, kw_only=True, tag="distance"):
    """The absolute distance of a numeric feature from `origin`."""

    origin: float

    def transform(self, x: FloatArray) -> FloatArray:
        return np.abs(x - self.origin)

    def describe(self, feature: Feature) -> str:
        return f"{feature.name}: distance from {self.origin:g}"

    def get_knots(self) -> tuple[float, ...]:
        return (self.origin,)


class RampTerm(Term, frozen=True, kw_only=True, tag="ramp"):
    """One piece of a spline: 0 up to `start`, rising linearly to 1 at `end`."""

    start: float
    end: float

    def transform(self, x: FloatArray) -> FloatArray:
        column = np.minimum(np.maximum(x, self.start), self.end)
        column -= self.start
        column /= self.end - self.start
        return column

    def describe(self, feature: Feature) -> str:
        return f"{feature.name}: {self.start:g} to {self.end:g}"

    def get_knots(self) -> tuple[float, ...]:
        return self.start, self.end

    def is_valid_for(self, feature: Feature) -> bool:
        return self.start < self.end and not feature.levels


class MissingTerm(Term, frozen=True, kw_only=True, tag="missing"):
    """1 where the feature is missing. It is the only term to which a missing value contributes."""

    def encode(self, x: FloatArray) -> FloatArray:
        column: FloatArray = (np.isnan(x) - self.center) / self.scale
        return column

    def get_missing_value(self) -> float:
        return float(self.encode(np.array(np.nan)))

    def describe(self, feature: Feature) -> str:
        return f"{feature.name}: missing"

    def get_knots(self) -> tuple[float, ...]:
        return ()


class SentinelTerm(Term, frozen=True, kw_only=True, tag="sentinel"):
    """1 where a numeric feature equals `value`, a code outside its training range."""

    value: float

    def transform(self, x: FloatArray) -> FloatArray:
        return np.equal(x, self.value).astype(np.float64)

    def describe(self, feature: Feature) -> str:
        return f"{feature.name}: {self.value:g}"

    def get_knots(self) -> tuple[float, ...]:
        return ()

    def is_valid_for(self, feature: Feature) -> bool:
        return self.value in feature.sentinels and not feature.levels


class LevelTerm(Term, frozen=True, kw_only=True, tag="level"):
    """1 where a category has the level with the index `level`."""

    level: int

    def transform(self, x: FloatArray) -> FloatArray:
        return np.equal(x, self.level).astype(np.float64)

    def describe(self, feature: Feature) -> str:
        return f"{feature.name}: {feature.levels[self.level].name}"

    def is_valid_for(self, feature: Feature) -> bool:
        return 0 <= self.level < len(feature.levels)


class StepTerm(LevelTerm, frozen=True, kw_only=True, tag="step"):
    """1 where a graded category has the level with the index `level`, or a higher one."""

    def transform(self, x: FloatArray) -> FloatArray:
        return np.greater_equal(x, self.level).astype(np.float64)

    def describe(self, feature: Feature) -> str:
        lower, upper = feature.levels[self.level - 1], feature.levels[self.level]
        return f"{feature.name}: {lower.name} to {upper.name}"


class CodeTerm(Term, frozen=True, kw_only=True, tag="code"):
    """A category as one number, where `codes` has the number of each level."""

    codes: tuple[float, ...]

    def transform(self, x: FloatArray) -> FloatArray:
        codes: FloatArray = np.take(self.codes, np.fmax(x, 0).astype(np.intp))
        return codes

    def describe(self, feature: Feature) -> str:
        return feature.name

    def is_valid_for(self, feature: Feature) -> bool:
        return len(self.codes) == len(feature.levels) > 0


class InteractionTerm(Term, frozen=True, kw_only=True, tag="interaction"):
    """The product of terms of two features, which is 0 where either feature is missing.

    `feature` is that of `left`.
    """

    left: RampTerm | LevelTerm | StepTerm
    right: RampTerm | LevelTerm | StepTerm

    def get_features(self) -> tuple[int, ...]:
        return self.left.feature, self.right.feature

    def get_name(self, features: Sequence[Feature]) -> str:
        return f"({self.left.get_name(features)}) × ({self.right.get_name(features)})"

    def encode_records(self, values: FloatArray) -> FloatArray:
        return self.encode_product(values, methodcaller("encode_records", values))

    def encode_product(
        self, values: FloatArray, encode_factor: Callable[[Term], FloatArray]
    ) -> FloatArray:
        """Return `encode_records(values)`, where `encode_factor` returns a factor's column."""
        column = encode_factor(self.left) * encode_factor(self.right)
        column -= self.center
        if self.scale != 1:
            column /= self.scale
        column *= ~np.isnan(values[:, self.left.feature] + values[:, self.right.feature])
        return column


def find_term_types(base: type[Term] = Term) -> Iterator[type[Term]]:
    """Yield every subclass of `base`, at any depth."""
    for term_type in base.__subclasses__():
        yield term_type
        yield from find_term_types(term_type)


def find_indicated_features(terms: Sequence[Term], feature_count: int) -> BoolArray:
    """Return the mask of the features with a `MissingTerm`, whose contribution is always known."""
    mask = np.zeros(feature_count, np.bool_)
    mask[[term.feature for term in terms if isinstance(term, MissingTerm)]] = True
    return mask


@overload
def build_design_matrix(terms: Sequence[Term], values: FloatArray) -> FloatArray: ...
@overload
def build_design_matrix[T: np.floating](
    terms: Sequence[Term], values: FloatArray, out: NDArray[T]
) -> NDArray[T]: ...
def build_design_matrix(
    terms: Sequence[Term], values: FloatArray, out: NDArray[np.floating] | None = None
) -> NDArray[np.floating]:
    """Encode `values`, of shape (records, features), as a matrix of shape (records, terms).

    The result is `out`, or a new array in column-major order, which the solvers read sequentially.
    """
    out = np.empty((len(values), len(terms)), order="F") if out is None else out
    for start in range(0, len(values), BLOCK_ROW_COUNT):
        rows = slice(start, start + BLOCK_ROW_COUNT)
        block = values[rows]
        if block.strides[0] != block.itemsize:
            block = np.asfortranarray(block)
        encode_factor = cache(methodcaller("encode_records", block))
        for column, term in zip(out[rows].T, terms, strict=True):
            if isinstance(term, InteractionTerm):
                column[:] = term.encode_product(block, encode_factor)
            else:
                column[:] = term.encode_records(block)
    return out
