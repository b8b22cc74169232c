"""A table whose columns are Arrow arrays in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from logitserve.tables.arrays import ArrowArray, ColumnFormat, materialize_views, to_text_array
from logitserve.tables.options import TableOptions
from logitserve.tables.table import RowBatch, Table

_BATCH_CELL_COUNT = 2**19
_MIN_BATCH_ROW_COUNT = 2**10


class MemoryTable(Table):
    """Typed columns, with `names` as their header if it is not None.

    Empty rows are kept, because the caller matches results to rows by index.
    """

    is_in_memory = True

    def __init__(
        self,
        columns: Sequence[ArrowArray],
        names: list[str] | None,
        row_count: int,
        options: TableOptions,
    ) -> None:
        self._columns = columns
        self._row_count = row_count
        self._batch_size = max(_BATCH_CELL_COUNT // max(len(columns), 1), _MIN_BATCH_ROW_COUNT)
        self.uses_prefetch = row_count > self._batch_size
        self.column_formats = [ColumnFormat()] * len(columns)
        first_row = names
        if first_row is None:
            first_cells = (to_text_array(column[:1]).to_pylist() for column in columns)
            first_row = ["".join(filter(None, cells)) for cells in first_cells]
        super().__init__(first_row, names is not None, len(columns), options.decimal or "")

    def _read_batches(self) -> Iterator[tuple[RowBatch, float]]:
        for start in range(0, self._row_count, self._batch_size):
            end = min(start + self._batch_size, self._row_count)
            columns = [
                _combine_chunks(column.slice(start, end - start)) for column in self._columns
            ]
            yield RowBatch(columns, np.arange(start, end)), (end - start) / self._row_count


def _combine_chunks(column: ArrowArray) -> ArrowArray:
    if not isinstance(column, pa.ChunkedArray):
        return materialize_views(column)
    chunks = list(map(materialize_views, column.chunks))
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
