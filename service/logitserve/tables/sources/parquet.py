"""Parquet files, as batches whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from logitserve.exceptions import InputValidationError
from logitserve.tables.arrays import ColumnFormat, materialize_views
from logitserve.tables.options import TableOptions
from logitserve.tables.sources.worker_process import WorkerProcess
from logitserve.tables.table import RowBatch, Table

_BATCH_CELL_COUNT = 2**19
_PANDAS_INDEX_PREFIX = "__index_level_"

_worker = WorkerProcess("logitserve.tables.sources.parquet_worker", "Parquet file")


class ParquetTable(Table):
    """A Parquet file, whose rows are numbered from 1. An unnamed pandas index is not a column.

    Content in memory, such as an upload, must decode to at most `max_unpacked_bytes`. A file on
    disk is streamed, and may have any size.
    """

    is_in_memory = True  # as in a data frame, the layout is certain and every row is data

    def __init__(
        self, source: Path | bytes, options: TableOptions, max_unpacked_bytes: int
    ) -> None:
        if isinstance(source, bytes):
            _worker.decode_file(source, _BATCH_CELL_COUNT, max_unpacked_bytes)
        self._source = source
        self.uses_prefetch = isinstance(source, Path)  # a thread would retain memory in the server
        with self._open_file() as file:
            names = file.schema_arrow.names
        self._column_indices = [
            index for index, name in enumerate(names) if not name.startswith(_PANDAS_INDEX_PREFIX)
        ]
        header = [names[index] for index in self._column_indices]
        super().__init__(header, True, len(header), options.decimal or "")
        self.column_formats = [ColumnFormat()] * len(header)

    @contextmanager
    def _open_file(self) -> Iterator[Any]:
        source = pa.BufferReader(self._source) if isinstance(self._source, bytes) else self._source
        try:
            with pq.ParquetFile(source, pre_buffer=False, buffer_size=2**16) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            message = f"the file is not a readable Parquet file: {error}"
            raise InputValidationError(message) from None

    def _read_batches(self) -> Iterator[tuple[RowBatch, float]]:
        with self._open_file() as file:
            batch_size = max(_BATCH_CELL_COUNT // max(file.metadata.num_columns, 1), 1)
            start = 1
            for batch in file.iter_batches(batch_size, use_threads=False):
                batch.validate(full=True)  # the reader does not check UTF-8 or dictionary indices
                columns = [materialize_views(batch.column(index)) for index in self._column_indices]
                row_numbers = np.arange(start, start + len(batch))
                start += len(batch)
                yield RowBatch(columns, row_numbers), len(batch) / max(file.metadata.num_rows, 1)
