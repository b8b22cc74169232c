"""Writing of Parquet files, in which columns keep their types."""

from collections.abc import Generator, Iterable, Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
lazy import pyarrow.parquet as pq

from logitserve.tables.arrays import ArrowArray, to_text_array


def write_parquet(
    file: IO[bytes],
    header: Sequence[str],
    batches: Iterable[Sequence[ArrowArray]],
    has_fixed_types: bool,
) -> None:
    """Write one row group per batch, in constant memory. A column of mixed types becomes text.

    `has_fixed_types` says that there is a batch, and that all have the types of the first.
    """
    record_batches = (pa.record_batch(list(map(_convert_column, b)), names=header) for b in batches)
    if not has_fixed_types:
        record_batches = _unify_types(header, record_batches)
    first_batch = next(record_batches)
    with pq.ParquetWriter(file, first_batch.schema) as writer:
        for record_batch in chain([first_batch], record_batches):
            writer.write_batch(record_batch)


def _unify_types(header: Sequence[str], batches: Iterable[Any]) -> Generator[Any]:
    """Yield one or more batches of one schema. They wait in a file until all types are known."""
    types_by_column: list[dict[Any, bool]] = [{} for _ in header]
    batch_count = 0
    with TemporaryFile() as spool:
        for batch in batches:
            for has_values, column in zip(types_by_column, batch.columns, strict=True):
                has_values[column.type] = has_values.get(column.type) or _has_values(column)
            with pa.ipc.new_stream(spool, batch.schema) as stream:
                stream.write_batch(batch)
            batch_count += 1
        spool.seek(0)
        schema = pa.schema(zip(header, map(_select_type, types_by_column), strict=True))
        if not batch_count:
            yield pa.RecordBatch.from_pylist([], schema)
        for _ in range(batch_count):
            (batch,) = pa.ipc.open_stream(spool)
            columns = list(map(_cast_column, batch.columns, schema.types, strict=True))
            yield pa.record_batch(columns, schema=schema)


def _convert_column(column: ArrowArray) -> ArrowArray:
    """Convert a union, which Parquet cannot hold, to text."""
    return to_text_array(column) if pa.types.is_union(column.type) else column


def _has_values(column: ArrowArray) -> bool:
    return bool(column.null_count < len(column))


def _select_type(has_values: dict[Any, bool]) -> Any:
    types = [data_type for data_type in has_values if has_values[data_type]] or list(has_values)
    if len(types) == 1:
        return types[0]
    if types and all(pa.types.is_date(item) or pa.types.is_timestamp(item) for item in types):
        return pa.timestamp("ms")
    return pa.float64() if set(types) == {pa.int64(), pa.float64()} else pa.string()


def _cast_column(column: ArrowArray, data_type: Any) -> ArrowArray:
    if column.type == data_type:
        return column
    if not _has_values(column):
        return pa.nulls(len(column), data_type)
    return to_text_array(column) if data_type == pa.string() else column.cast(data_type, safe=False)
