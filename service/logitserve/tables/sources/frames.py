"""pandas, Polars and Arrow tables, through the Arrow C stream interface."""

from contextlib import suppress
from typing import Any

import pyarrow as pa

from logitserve.exceptions import InputValidationError
from logitserve.tables.arrays import ArrowArray, create_array, is_arrow_compatible
from logitserve.tables.options import TableOptions
from logitserve.tables.sources.memory import MemoryTable
from logitserve.tables.table import Table


def read_frame(frame: Any, options: TableOptions) -> Table:
    """Open an object that has `__arrow_c_stream__`. A pandas index is not a column."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        # A pandas frame's own stream includes the index, and fails on a column of mixed types.
        names = list(map(str, frame.columns.tolist()))
        pandas_table = MemoryTable(_convert_pandas_frame(frame), names, len(frame), options)
        pandas_table.nan_is_null = True  # only a writer needs the nulls, which slow down parsing
        return pandas_table
    try:
        table = pa.RecordBatchReader.from_stream(frame).read_all()
    except pa.ArrowException as error:
        raise InputValidationError(
            f"the {type(frame).__name__} cannot be read as a table: {error}"
        ) from None
    # `split_cells` supports only the unions that `create_array` builds.
    columns = [
        create_array(column.to_pylist()) if pa.types.is_union(column.type) else column
        for column in table.columns
    ]
    return MemoryTable(columns, table.column_names, table.num_rows, options)


def _convert_pandas_frame(frame: Any) -> list[ArrowArray]:
    dtypes = set(frame.dtypes.tolist())
    if len(dtypes) == 1 and is_arrow_compatible(dtypes.pop()):
        return list(map(pa.array, frame.to_numpy().T))  # without creating a series for each column
    return [_convert_series(series) for _, series in frame.items()]


def _convert_series(series: Any) -> ArrowArray:
    """Convert a pandas column, value by value if its type has no plain Arrow equivalent."""
    if is_arrow_compatible(series.dtype):
        return pa.array(series.to_numpy())
    if series.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            column = pa.array(series.array, from_pandas=True)
            is_categorical = pa.types.is_dictionary(column.type)
            value_type = column.type.value_type if is_categorical else column.type
            if not isinstance(value_type, pa.BaseExtensionType):
                return column
    return create_array(series.astype(object).where(series.notna(), None).tolist())
