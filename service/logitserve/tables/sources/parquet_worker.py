"""A program that measures Parquet files by decoding them, under a limit on its memory.

A file's metadata may understate its size, and one dictionary entry may fill any number of cells.
"""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from logitserve.tables.sources.worker_loop import serve_requests

_BASE_MEMORY_BYTES = 3 * 2**26


def measure_file(content: bytes, batch_cell_count: int, max_bytes: int) -> int:
    """Return the decoded size of a file in bytes, or raise `MemoryError` above `max_bytes`."""
    file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
    column_count = max(file.metadata.num_columns, 1)
    if file.metadata.num_rows * column_count > max_bytes:
        raise MemoryError
    byte_count = 0
    for batch in file.iter_batches(max(batch_cell_count // column_count, 1), use_threads=False):
        byte_count += sum(map(_measure_array, batch.columns))
        if byte_count > max_bytes:
            raise MemoryError
    return byte_count


def _measure_array(array: Any) -> int:
    """Count a value that several cells share once for each, and at least a byte for any cell."""
    if isinstance(array, pa.ExtensionArray):
        return _measure_array(array.storage)
    if isinstance(array, pa.DictionaryArray):
        values = array.dictionary
        if not pa.types.is_primitive(values.type):
            values = values.cast(pa.large_binary())
        return _measure_array(values.take(array.indices))
    if isinstance(array, pa.StringViewArray | pa.BinaryViewArray):
        return _measure_array(array.cast(pa.large_binary()))
    if isinstance(array, pa.StructArray):
        return sum(map(_measure_array, array.flatten()))
    if pa.types.is_nested(array.type):
        return len(array) + _measure_array(array.values)
    return int(max(array.nbytes, len(array)))


if __name__ == "__main__":
    serve_requests(measure_file, _BASE_MEMORY_BYTES, memory_ratio=1)
