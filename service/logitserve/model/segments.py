"""Lookup tables that evaluate all terms of a model in a few array operations.

Within a segment of `SegmentGrid`, a piecewise-linear term is `offset + slope * x`, and an
interaction is bilinear in its two features.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import compress

import msgspec
import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.features.spec import Feature
from logitserve.model.clipping import ValueClipper
from logitserve.model.segment_grid import SegmentGrid, fit_lines, fit_surfaces
from logitserve.model.terms import InteractionTerm, Term, build_design_matrix

_MAX_UINT8_KNOT_COUNT = 255


class FeatureShape(msgspec.Struct, frozen=True):
    """The weighted sum of one feature's tabulated terms, as Python floats.

    Attributes:
        low, high: The range to which values are clipped.
        knots: The sorted boundaries between segments, or None for a category.
        offsets, slopes: The line of each segment.
        sentinels: The segment of each sentinel, or None for one that is read as missing.
        is_paired: Whether the feature is part of an interaction.
    """

    low: float
    high: float
    knots: list[float] | None
    offsets: list[float]
    slopes: list[float]
    sentinels: dict[float, int | None]
    is_paired: bool


class PairShape(msgspec.Struct, frozen=True):
    """The weighted sum of the interactions of the features `left` and `right`.

    `cells[i][j]` holds the arguments of `evaluate_surface` for their segments i and j.
    """

    left: int
    right: int
    cells: list[list[list[float]]]


def evaluate_surface[T: (float, FloatArray)](
    x: T, y: T, constant: T, along_x: T, along_y: T, twist: T
) -> T:
    """Evaluate a bilinear function, with the same rounding for scalars and arrays."""
    return constant + along_x * x + (along_y + twist * x) * y


class SegmentTable:
    """The tabulated terms of a model. Every `x` holds clipped values of shape (records, features).

    Attributes:
        grids, shapes: One for each feature.
        pairs: One for each two features that interact.
        missing_contributions: Shape (features,), with what each feature adds if it is missing.
        curved_terms: The terms that are not piecewise linear, by their index. They are 0 in the
            tables, and are evaluated directly.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        terms: Sequence[Term],
        weights: FloatArray,
        ranges: FloatArray,
        clipper: ValueClipper,
    ) -> None:
        self._terms, self._weights = terms, weights
        self.curved_terms: dict[int, Term] = {}
        self._pair_terms: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        knot_sets: list[set[float]] = [set() for _ in features]
        for index, term in enumerate(terms):
            if isinstance(term, InteractionTerm):
                self._pair_terms[term.get_features()].append(index)
            elif not features[term.feature].levels and term.get_knots() is None:
                self.curved_terms[index] = term
            for factor in (term.left, term.right) if isinstance(term, InteractionTerm) else (term,):
                knot_sets[factor.feature].update(factor.get_knots() or ())
        self.grids = [
            SegmentGrid(feature, i, knot_sets[i], bounds, clipper.weighted_sentinels.get(i, ()))
            for i, (feature, bounds) in enumerate(zip(features, ranges.tolist(), strict=True))
        ]
        self._tabulate_features(clipper)
        self._tabulate_pairs()

        self._is_category = np.array([grid.knots is None for grid in self.grids], np.float64)
        self._has_categories = bool(self._is_category.any())
        self._knotted = np.array([grid.index for grid in self.grids if grid.knots], np.intp)
        knot_lists = [grid.knots for grid in self.grids if grid.knots]
        self._knots = np.full((max(map(len, knot_lists), default=0), len(knot_lists), 1), np.inf)
        for column, knots in enumerate(knot_lists):
            self._knots[: len(knots), column, 0] = knots
        self._sentinel_grids = [grid for grid in self.grids if grid.sentinels]

    def find_segments(self, x: FloatArray) -> IndexArray:
        """Return the segment of each value."""
        if self._has_categories:
            segments = (x * self._is_category).astype(np.intp)
        else:
            segments = np.zeros_like(x, np.intp)
        if len(self._knotted):
            # Counting comparisons is several times as fast as a binary search of so few knots.
            is_above = (x.T.take(self._knotted, axis=0) >= self._knots).view(np.uint8)
            dtype = np.uint8 if len(self._knots) <= _MAX_UINT8_KNOT_COUNT else np.intp
            segments.T[self._knotted] = np.add.reduce(is_above, dtype=dtype)
        for grid in self._sentinel_grids:
            for sentinel, segment in grid.sentinels.items():
                segments[x[:, grid.index] == sentinel, grid.index] = segment
        return segments

    def compute_main_effects(self, x: FloatArray, segments: IndexArray) -> FloatArray:
        """Return each feature's weighted terms, without its interactions."""
        effects = self._feature_lines.evaluate(segments, x)
        for index, term in self.curved_terms.items():
            effects[:, term.feature] += self._weights[index] * term.encode_records(x)
        return effects

    def compute_pair_effects(
        self, x: FloatArray, segments: IndexArray, observed: FloatArray
    ) -> FloatArray:
        """Return the weighted interactions of each of `pairs`, with shape (records, pairs)."""
        return self._pair_surfaces.evaluate(segments, x, observed)

    def compute_design_matrix(self, x: FloatArray, observed: FloatArray) -> FloatArray:
        """Return the terms' columns. `observed` is 1 for an observed value, and 0 otherwise."""
        segments = self.find_segments(x)
        features = self._term_features
        design = self._term_lines.evaluate(
            segments.take(features, axis=1), x.take(features, axis=1)
        )
        for index, term in self.curved_terms.items():
            design[:, index] = term.encode_records(x)
        design = np.where(observed.take(features, axis=1), design, self._missing_columns)
        if self.pairs:
            indices = [index for indices in self._pair_terms.values() for index in indices]
            design[:, indices] = self._term_surfaces.evaluate(segments, x, observed)
        return design

    def compute_design_row(
        self, x: Sequence[float], segments: Sequence[int], observed_mask: bytes
    ) -> list[float]:
        """Return one record's row of `compute_design_matrix`, for a model without curved terms."""
        row = self._missing_row.copy()
        for index in compress(range(len(x)), observed_mask):
            for column, slope, offset in self._segment_lines[index][segments[index]]:
                row[column] = slope * x[index] + offset
        for column, pair in self._pair_columns:
            if observed_mask[left := pair.left] and observed_mask[right := pair.right]:
                cell = pair.cells[segments[left]][segments[right]]
                row[column] = evaluate_surface(x[left], x[right], *cell)
        return row

    def _tabulate_features(self, clipper: ValueClipper) -> None:
        sampled = [np.zeros((2, grid.size)) for grid in self.grids]
        self._missing_columns = np.zeros(len(self._terms))
        for index, (term, weight) in enumerate(
            zip(self._terms, self._weights.tolist(), strict=True)
        ):
            sampled[term.feature] += weight * self._sample_term(index)
            self._missing_columns[index] = term.get_missing_value()
        self._term_features = np.array([term.feature for term in self._terms], np.intp)
        self.missing_contributions = np.bincount(
            self._term_features, self._weights * self._missing_columns, len(self.grids)
        )
        self._feature_lines = lines = _LineTable(self.grids, sampled)
        offsets, slopes = lines.offsets.tolist(), lines.slopes.tolist()
        paired = {index for pair in self._pair_terms for index in pair}
        self.shapes = [
            FeatureShape(
                grid.low,
                grid.high,
                grid.knots,
                offsets[start : start + grid.size],
                slopes[start : start + grid.size],
                {**dict.fromkeys(clipper.ignored_sentinels.get(grid.index, ())), **grid.sentinels},
                grid.index in paired,
            )
            for grid, start in zip(self.grids, lines.starts.tolist(), strict=True)
        ]

    def _tabulate_pairs(self) -> None:
        def sum_terms(indices: list[int], values: FloatArray) -> FloatArray:
            terms = [self._terms[index] for index in indices]
            total: FloatArray = build_design_matrix(terms, values) @ self._weights[indices]
            return total

        grids = [(self.grids[left], self.grids[right]) for left, right in self._pair_terms]
        surfaces = [
            fit_surfaces(left, right, partial(sum_terms, indices))
            for (left, right), indices in zip(grids, self._pair_terms.values(), strict=True)
        ]
        self._pair_surfaces = _SurfaceTable(grids, surfaces)
        self.pairs = self._pair_surfaces.list_shapes()

    def _sample_term(self, index: int) -> FloatArray:
        term = self._terms[index]
        samples = self.grids[term.feature].samples
        if index in self.curved_terms or isinstance(term, InteractionTerm):
            return np.zeros(samples.shape)
        return term.encode(samples)

    @cached_property
    def _term_lines(self) -> _LineTable:
        grids = [self.grids[term.feature] for term in self._terms]
        return _LineTable(grids, list(map(self._sample_term, range(len(grids)))))

    @cached_property
    def _missing_row(self) -> list[float]:
        row: list[float] = self._missing_columns.tolist()
        return row

    @cached_property
    def _segment_lines(self) -> list[list[list[tuple[int, float, float]]]]:
        """By feature and segment: the index, slope and offset of the terms that it changes."""
        lines: list[list[list[tuple[int, float, float]]]] = [
            [[] for _ in range(grid.size)] for grid in self.grids
        ]
        table = self._term_lines
        for column, (term, start) in enumerate(zip(self._terms, table.starts, strict=True)):
            segments = lines[term.feature]
            slopes = table.slopes[start : start + len(segments)]
            offsets = table.offsets[start : start + len(segments)]
            for index in np.flatnonzero((slopes != 0) | (offsets != self._missing_row[column])):
                segments[index].append((column, slopes.item(index), offsets.item(index)))
        return lines

    @cached_property
    def _pair_columns(self) -> list[tuple[int, PairShape]]:
        """The index and the unweighted surface of each interaction term."""
        columns = [index for indices in self._pair_terms.values() for index in indices]
        return list(zip(columns, self._term_surfaces.list_shapes(), strict=True))

    @cached_property
    def _term_surfaces(self) -> _SurfaceTable:
        grids, surfaces = [], []
        for (left, right), indices in self._pair_terms.items():
            for index in indices:
                grids.append((self.grids[left], self.grids[right]))
                surfaces.append(fit_surfaces(*grids[-1], self._terms[index].encode_records))
        return _SurfaceTable(grids, surfaces)


class _LineTable:
    """The lines of several piecewise-linear functions, concatenated."""

    def __init__(self, grids: list[SegmentGrid], sampled: list[FloatArray]) -> None:
        """`sampled` has the values of each function at the samples of its grid."""
        empty = np.empty((2, 0))
        samples = np.concatenate([empty, *(grid.samples for grid in grids)], axis=1)
        self.offsets, self.slopes = fit_lines(samples, np.concatenate([empty, *sampled], axis=1))
        self.starts = np.cumsum([0, *(grid.size for grid in grids)])[:-1]

    def evaluate(self, segments: IndexArray, x: FloatArray) -> FloatArray:
        """Evaluate one function in each column."""
        indices = (segments + self.starts).T  # `take` reads and writes in row-major order
        result: FloatArray = self.slopes.take(indices)
        result *= x.T
        result += self.offsets.take(indices)
        return result.T


class _SurfaceTable:
    """The cells of several piecewise-bilinear functions, concatenated."""

    def __init__(
        self, grids: list[tuple[SegmentGrid, SegmentGrid]], surfaces: list[FloatArray]
    ) -> None:
        self._grids, self._surfaces = grids, surfaces
        self.coefficients = np.concatenate([np.empty((4, 0)), *surfaces], axis=1)
        self.starts = np.cumsum([0, *(surface.shape[1] for surface in surfaces)])[:-1, None]
        self.left = np.array([left.index for left, _ in grids], np.intp)
        self.right = np.array([right.index for _, right in grids], np.intp)
        self.widths = np.array([right.size for _, right in grids], np.intp)[:, None]

    def list_shapes(self) -> list[PairShape]:
        """Return the functions as Python floats."""
        return [
            PairShape(left.index, right.index, surface.T.reshape(left.size, right.size, 4).tolist())
            for (left, right), surface in zip(self._grids, self._surfaces, strict=True)
        ]

    def evaluate(self, segments: IndexArray, x: FloatArray, observed: FloatArray) -> FloatArray:
        """Return one column for each function, which is 0 where either feature is missing."""
        left, right = self.left, self.right
        cells = segments.T[left] * self.widths + segments.T[right] + self.starts
        result: FloatArray = evaluate_surface(
            x.T[left], x.T[right], *self.coefficients.take(cells, axis=1)
        )
        result *= observed.T[left] * observed.T[right]
        return result.T
