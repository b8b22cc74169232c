"""Conversion of a sheet's cells to Arrow arrays."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from types import NoneType
from typing import Any

import pyarrow as pa

from logitserve.tables.arrays import ArrowArray, create_array, create_formatted_array

_EPOCH = datetime(1899, 12, 30)
_DAY = timedelta(days=1)


def create_cell_array(cells: Sequence[Any]) -> ArrowArray:
    """Convert one column of the rows in `workbook_worker.EncodedSheet`."""
    cell_types = set(map(type, cells)) - {NoneType}
    if cell_types == {float}:
        return pa.array(cells, pa.float64())
    if cell_types.isdisjoint({tuple, date, datetime, time, timedelta}):
        return create_array(cells)
    if cell_types == {date}:
        return pa.array(cells, pa.date32())
    if cell_types <= {date, datetime}:
        moments = [cell and _to_datetime(cell) for cell in cells]
        has_fraction = any(moment and moment.microsecond for moment in moments)
        return pa.array(moments, pa.timestamp("ms" if has_fraction else "s"))
    return create_formatted_array(list(map(_format_temporal_cell, cells)))


def _to_datetime(cell: date) -> datetime:
    return cell if isinstance(cell, datetime) else datetime.combine(cell, time())


def _format_temporal_cell(cell: object) -> object:
    if isinstance(cell, date):
        number_format = "yyyy-mm-dd hh:mm:ss" if isinstance(cell, datetime) else "yyyy-mm-dd"
        return str(cell), (_to_datetime(cell) - _EPOCH) / _DAY, number_format
    if isinstance(cell, time):
        return str(cell), (datetime.combine(_EPOCH, cell, None) - _EPOCH) / _DAY, "hh:mm:ss"
    if isinstance(cell, timedelta):
        return str(cell), cell / _DAY, "[h]:mm:ss"
    return cell
