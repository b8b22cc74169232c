"""Parsing of a table's feature columns, in groups that one call of pyarrow converts together."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitserve.features.column_parser import get_numeric_parser, to_arrays
from logitserve.features.matrix import FeatureMatrix, FlagArray, FloatArray, split_columns
from logitserve.tables.arrays import (
    ArrowArray,
    concatenate_columns,
    encode_distinct,
    split_cells,
    to_numpy,
)
from logitserve.tables.column_parser import ColumnParser
from logitserve.tables.table import RowBatch

# Each of these types has no parameters, so its id identifies it.
_GROUPED_TYPE_IDS = frozenset(
    pa.type_for_alias(name).id
    for name in [
        *("string", "large_string", "bool", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    ]
)
# A group's lookup table has a row for each column, and a column for each distinct text.
_MIN_TEXT_BLOCK_ROW_COUNT = 2**10
_NONE_SPELLINGS = frozenset({"None", "none"})


class BatchParser:
    """Parses successive batches of one table.

    Args:
        columns: The parser of each feature column.
        column_count: The width of the results. Columns beyond `columns` are missing.
    """

    def __init__(self, columns: Sequence[ColumnParser], column_count: int) -> None:
        self._columns = columns
        self._column_count = column_count
        self._uncastable_indices: set[int] = set()
        self._none_spellings: defaultdict[int, set[str]] = defaultdict(set)

    def parse_batch(self, batch: RowBatch) -> FeatureMatrix:
        """Return the parsed columns in their order. Invalid cells are only flagged."""
        shape = self._column_count, len(batch)
        values, flags = np.empty(shape), np.zeros(shape, np.uint8)
        values[len(self._columns) :] = np.nan
        groups = defaultdict[tuple[int, bool, bool], list[int]](list)
        for index, column in enumerate(self._columns):
            type_id = batch.columns[column.column_index].type.id
            if column.has_special_cells or type_id not in _GROUPED_TYPE_IDS:
                values[index], flags[index] = self._parse_column(batch, index)
            else:
                can_cast = column.can_cast and index not in self._uncastable_indices
                groups[type_id, bool(column.value_parser.feature.levels), can_cast].append(index)
        for (_, is_category, can_cast), indices in groups.items():
            row_count = max(len(batch), _MIN_TEXT_BLOCK_ROW_COUNT) if is_category else len(batch)
            for block in split_columns(len(indices), row_count):
                group = indices[block]
                values[group], flags[group] = self._parse_group(batch, group, is_category, can_cast)
        return FeatureMatrix(values.T, flags.T)

    def _parse_group(
        self, batch: RowBatch, indices: list[int], is_category: bool, can_cast: bool
    ) -> tuple[FloatArray, FlagArray]:
        """Parse columns of one type. The results have shape (columns, rows)."""
        columns = [self._columns[index] for index in indices]
        arrays = [batch.columns[column.column_index] for column in columns]
        numbers, texts = split_cells(concatenate_columns(arrays))
        if texts is not None and can_cast:
            with suppress(pa.ArrowInvalid):
                numbers = to_numpy(texts.cast(pa.float64()))
        if numbers is not None:
            parser = get_numeric_parser(*[column.value_parser for column in columns])
            matrix = parser.parse(numbers.reshape(len(columns), -1).T)
            return matrix.values.T, matrix.flags.T
        if is_category:
            return self._parse_levels(texts, indices)
        if can_cast and len(indices) > 1:
            parts = [self._parse_group(batch, [index], False, True) for index in indices]
        else:
            self._uncastable_indices.update(indices)  # a failed cast is slow, and would recur
            parts = [column.parse(batch) for column in columns]
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def _parse_levels(self, texts: ArrowArray, indices: list[int]) -> tuple[FloatArray, FlagArray]:
        """Parse the concatenated categories at `indices`, once for each text of each column."""
        distinct_texts, codes = encode_distinct(texts)
        cells: list[str | None] = distinct_texts.to_pylist()
        keys = codes.reshape(len(indices), -1) + np.arange(len(indices))[:, None] * len(cells)
        is_present = np.zeros((len(indices), len(cells)), np.bool_)
        is_present.ravel()[keys] = True
        positions, cell_indices = is_present.nonzero()
        pairs = list(
            zip(positions.tolist(), map(cells.__getitem__, cell_indices.tolist()), strict=True)
        )
        if not _NONE_SPELLINGS.isdisjoint(cells):
            for position, cell in pairs:
                self._record_spelling(indices[position], cell)
        caches = [self._columns[index].text_cache for index in indices]
        values, flags = np.empty(is_present.shape), np.empty(is_present.shape, np.uint8)
        values[is_present], flags[is_present] = to_arrays(
            [caches[position][cell] for position, cell in pairs]
        )
        return values.take(keys), flags.take(keys)

    def _parse_column(self, batch: RowBatch, index: int) -> tuple[FloatArray, FlagArray]:
        column = self._columns[index]
        if column.value_parser.feature.levels:
            array = batch.columns[column.column_index]
            if pa.types.is_dictionary(array.type):
                array = pa.DictionaryArray.from_arrays(pc.unique(array.indices), array.dictionary)
            if (texts := split_cells(array).texts) is not None:
                for cell in pc.unique(texts).to_pylist():
                    self._record_spelling(index, cell)
        return column.parse(batch)

    def _record_spelling(self, index: int, cell: str | None) -> None:
        if cell and cell in _NONE_SPELLINGS:
            self._none_spellings[index].add(cell)
            self._columns[index].check_none_spellings(self._none_spellings[index])
