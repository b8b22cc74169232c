"""Lists of dicts, whose keys are the header, and 2-D arrays or lists of lists, which have none."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from logitserve.exceptions import InputValidationError
from logitserve.tables.arrays import create_array, is_arrow_compatible
from logitserve.tables.options import TableOptions
from logitserve.tables.sources.memory import MemoryTable
from logitserve.tables.table import Table, check_column_count


def read_records(records: Sequence[Any], options: TableOptions) -> Table:
    """Open a list of dicts, in which an absent key is missing, or of lists of one length."""
    if not records or isinstance(records[0], Mapping):
        return _read_mappings(records, options)
    for row, record in enumerate(records):
        if not isinstance(record, list | tuple | np.ndarray):
            raise _create_shape_error(row, "a list of values", type(record).__name__)
        if len(record) != len(records[0]):
            raise _create_shape_error(row, f"a list of {len(records[0])} values", str(len(record)))
    columns = list(map(create_array, zip(*records, strict=True)))
    return MemoryTable(columns, None, len(records), options)


def read_array(array: NDArray[Any], options: TableOptions) -> Table:
    """Open an array of shape (records, columns)."""
    if array.ndim != 2:
        raise InputValidationError(
            f"an array must have the shape (records, features); got {array.shape}", "row_shape"
        )
    if isinstance(array, np.matrix):
        array = np.asarray(array)  # its rows would stay two-dimensional
    is_numeric = is_arrow_compatible(array.dtype)
    columns = [
        pa.array(column) if is_numeric else create_array(column.tolist()) for column in array.T
    ]
    return MemoryTable(columns, None, len(array), options)


def _read_mappings(records: Sequence[Any], options: TableOptions) -> Table:
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise _create_shape_error(row, "a dict, as row 0 is", type(record).__name__)
    keys = dict.fromkeys(chain.from_iterable(records))
    check_column_count(len(keys))
    columns = [create_array([record.get(key) for record in records]) for key in keys]
    return MemoryTable(columns, list(map(str, keys)), len(records), options)


def _create_shape_error(row: int, expected: str, received: str) -> InputValidationError:
    reason = f"a row must be {expected}; got {received}"
    return InputValidationError(f"row {row}: {reason}", "row_shape", ("body", row), reason=reason)
