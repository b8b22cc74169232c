"""Vectorized parsing of columns, for batches, tensors and tables."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitserve.exceptions import MAX_ERROR_COUNT, ErrorDetail, InputValidationError
from logitserve.features.cell_warnings import WarningDetail, create_warning_array
from logitserve.features.consistency import describe_conflict, has_ambiguous_unit, has_conflict
from logitserve.features.matrix import (
    CellFlag,
    FeatureMatrix,
    FlagArray,
    FloatArray,
    IndexArray,
    split_columns,
)
from logitserve.features.value_parsers import ParsedValue, ValueParser

# Category codes and the 0 for missing are small integers, which a lookup table parses.
_LOOKUP_SIZE = 16

# Takes a row, a column and the reason, which is empty if the cell itself is invalid.
type ErrorFactory = Callable[[int, int, str], ErrorDetail]
# Takes a column and the rows of its invalid cells. None means that the cell remains an error.
type WarningFactory = Callable[[int, IndexArray], Iterable[WarningDetail | None]]


def to_arrays(parsed_values: Iterable[ParsedValue]) -> tuple[FloatArray, FlagArray]:
    """Return the values and the flags as one-dimensional arrays."""
    items = list(parsed_values)
    values = np.fromiter(map(attrgetter("value"), items), np.float64, len(items))
    return values, np.fromiter(map(attrgetter("flags"), items), np.uint8, len(items))


class NumericColumnParser:
    """Parses columns of numbers, with one of `parsers` for each. NaN is missing."""

    def __init__(self, parsers: Sequence[ValueParser]) -> None:
        self._caches = [parser.cache for parser in parsers]
        self._low = np.array([[parser.low] for parser in parsers])
        self._high = np.array([[parser.high] for parser in parsers])
        self._range_flags = np.array([[parser.range_flags] for parser in parsers], np.uint8)
        self._lookup_offsets = np.arange(len(parsers))[:, None] * (_LOOKUP_SIZE + 1)
        self._parsers = parsers

    @cached_property
    def _lookup_tables(self) -> tuple[FloatArray, FlagArray]:
        """For each parser, an entry that adds nothing, and then the result for each code."""
        return to_arrays(
            parsed
            for parser in self._parsers
            for parsed in (ParsedValue(-0.0), *map(parser.parse, range(_LOOKUP_SIZE)))
        )

    def _parse_block(self, values: FloatArray, flags: FlagArray, columns: slice) -> None:
        """Parse `values` in place and fill `flags`. Both have shape (columns, rows)."""
        needs_parsing = values < self._low[columns]
        needs_parsing |= values > self._high[columns]
        is_in_range = (values == values) ^ needs_parsing
        np.multiply(is_in_range.view(np.uint8), self._range_flags[columns], out=flags)
        if not np.count_nonzero(needs_parsing):
            return
        codes = values.astype(np.uint8) & (_LOOKUP_SIZE - 1)
        [remaining] = (needs_parsing & (codes != values)).ravel().nonzero()
        numbers = values.take(remaining).tolist()
        # Arithmetic is three times as fast as assigning through an irregular mask.
        indices = (codes + 1) * needs_parsing.view(np.uint8) + self._lookup_offsets[columns]
        lookup_values, lookup_flags = self._lookup_tables
        values *= ~needs_parsing
        values += lookup_values.take(indices)
        flags |= lookup_flags.take(indices)
        if numbers:
            caches, row_count = self._caches[columns], values.shape[1]
            cells = zip(remaining.tolist(), numbers, strict=True)
            parsed = [caches[index // row_count][number] for index, number in cells]
            values.put(remaining, [item.value for item in parsed])
            flags.put(remaining, [item.flags for item in parsed])

    def parse(self, numbers: FloatArray) -> FeatureMatrix:
        """Parse `numbers`, of shape (rows, columns). Parsers beyond its columns get NaN."""
        row_count, column_count = numbers.shape
        values = np.empty((len(self._parsers), row_count))
        values[column_count:] = np.nan
        flags = np.empty(values.shape, np.uint8)
        with np.errstate(invalid="ignore"):
            # Unlike a copy, this makes a signaling NaN quiet, which `np.fmax` would propagate.
            np.multiply(numbers.T, 1.0, out=values[:column_count])
            for columns in split_columns(*values.shape):
                self._parse_block(values[columns], flags[columns], columns)
        return FeatureMatrix(values.T, flags.T)


@lru_cache(maxsize=256)
def get_numeric_parser(*parsers: ValueParser) -> NumericColumnParser:
    """Return a `NumericColumnParser`, which keeps its lookup tables between calls."""
    return NumericColumnParser(parsers)


def impute_invalid_cells(
    columns: FeatureMatrix, column_indices: Sequence[int], create_warnings: WarningFactory
) -> FeatureMatrix:
    """Replace errors by warnings in the columns at `column_indices`. Modifies `columns.flags`."""
    if not column_indices or not np.count_nonzero(columns.flags.T & CellFlag.INVALID):
        return columns
    for column in column_indices:
        rows = np.flatnonzero(columns.flags[:, column] & CellFlag.INVALID)
        if not len(rows):
            continue
        added = create_warning_array([(w,) if w else () for w in create_warnings(column, rows)])
        warnings = columns.get_warnings()
        warnings[rows] += added
        columns.flags[rows[added.astype(np.bool_)], column] = 0
        columns = FeatureMatrix(columns.values, columns.flags, warnings)
    return columns


class MatrixAssembler:
    """Puts parsed columns into spec order, and applies the rules that involve two values.

    Args:
        parsers: The parser of each column of the input. Several may belong to one feature.
        default_parsers: A parser for each feature of the spec.
        unit_dependencies: The result of `find_unit_dependencies`.

    Attributes:
        parsers: Those of the input, then one for each absent feature, whose column must be NaN.
    """

    def __init__(
        self,
        parsers: Sequence[ValueParser],
        default_parsers: Sequence[ValueParser],
        unit_dependencies: Sequence[tuple[int, int]],
    ) -> None:
        present = {parser.index for parser in parsers}
        self.parsers = [*parsers, *(p for p in default_parsers if p.index not in present)]
        self._feature_indices = [parser.index for parser in self.parsers]
        self._feature_count = len(default_parsers)
        self._is_in_order = self._feature_indices == list(range(self._feature_count))
        self._unit_dependencies = unit_dependencies

    def assemble(self, columns: FeatureMatrix, create_error: ErrorFactory) -> FeatureMatrix:
        """Return the features, given one column for each of `parsers`, which may be modified.

        Raises:
            InputValidationError: A cell is invalid, or two columns of one feature conflict.
        """
        matrix, conflicts = columns, list[tuple[int, int]]()
        if not self._is_in_order:
            matrix, conflicts = _merge_columns(columns, self._feature_indices, self._feature_count)
        values, flags = matrix.values, matrix.flags
        for index, beside in self._unit_dependencies:
            [rows] = has_ambiguous_unit(flags[:, index], flags[:, beside]).nonzero()
            if len(rows):
                values[:, index][rows], flags[:, index][rows] = np.nan, CellFlag.AMBIGUOUS_UNIT
        if not conflicts and not np.count_nonzero(flags.T & CellFlag.INVALID):
            return matrix
        invalid = columns.flags & flags[:, self._feature_indices] & CellFlag.INVALID
        cells = (
            (row, column)
            for row in _find_first_indices(invalid.max(axis=1))
            for column in _find_first_indices(invalid[row])
        )
        errors = [create_error(row, column, "") for row, column in islice(cells, MAX_ERROR_COUNT)]
        for row, column in conflicts:
            reason = describe_conflict(self.parsers[column].feature)
            errors.append(create_error(row, column, reason))
        raise InputValidationError.from_details(errors)


def _merge_columns(
    columns: FeatureMatrix, feature_indices: list[int], feature_count: int
) -> tuple[FeatureMatrix, list[tuple[int, int]]]:
    """Return the matrix in spec order, and the row and column of each conflict."""
    shape = len(columns), feature_count
    if len(feature_indices) == feature_count:
        order = np.argsort(feature_indices)
        return FeatureMatrix(
            columns.values.T[order].T, columns.flags.T[order].T, columns.warnings
        ), []
    values, flags = np.full(shape, np.nan, order="F"), np.zeros(shape, np.uint8, order="F")
    conflicts: list[tuple[int, int]] = []
    filled_indices = set()
    for column, index in enumerate(feature_indices):
        new_values, new_flags = columns.values[:, column], columns.flags[:, column]
        if index in filled_indices:
            conflict_mask = has_conflict(values[:, index], flags[:, index], new_values, new_flags)
            conflicts += ((row, column) for row in _find_first_indices(conflict_mask))
            new_values = np.fmax(values[:, index], new_values)
        filled_indices.add(index)
        values[:, index] = new_values
        flags[:, index] |= new_flags
    return FeatureMatrix(values, flags, columns.warnings), conflicts


def _find_first_indices(mask: NDArray[Any]) -> list[int]:
    return list(map(int, np.flatnonzero(mask)[:MAX_ERROR_COUNT]))
