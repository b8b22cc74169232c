"""Writing of .xlsx workbooks, in which cells keep their types and no text is evaluated."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import cache
from typing import IO, Any

import pyarrow as pa
lazy import xlsxwriter

from logitserve.exceptions import LimitExceededError
from logitserve.tables.arrays import (
    ArrowArray,
    ColumnFormat,
    encode_distinct,
    format_cell,
    split_cells,
    to_text_array,
)

_MAX_SHEET_ROW_COUNT = 2**20
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 significant digits
_MAX_GENERAL_INTEGER = 10**11 - 1  # above this, the General format shows an exponent
_MIN_DATE = date(1900, 3, 1)
_COLUMN_WIDTH = 18  # a date in a narrower column shows as ####
_NUMBER_TEXT = re.compile(r"-?\d{1,11}(\.\d+)?(e-\d+)?")

# The name of a worksheet's method, the value, and the number format.
type _Cell = tuple[str, object, str] | None


def write_workbook(
    file: IO[bytes],
    header: Sequence[str],
    batches: Iterable[Sequence[ArrowArray]],
    column_formats: Sequence[ColumnFormat],
) -> None:
    """Write one sheet, in constant memory. The arguments are those of `write_batches`."""
    formats = [*column_formats, *[None] * len(header)]
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, _COLUMN_WIDTH)
        get_style = cache(lambda code: workbook.add_format({"num_format": code}) if code else None)

        def bind_cell(cell: _Cell) -> Any:
            return cell and (getattr(sheet, cell[0]), cell[1], get_style(cell[2]))

        def bind_column(column: ArrowArray, column_format: ColumnFormat | None) -> list[Any]:
            values, indices = _encode_values(column)
            cells = [bind_cell(_convert_value(value, column_format)) for value in values]
            return list(map(cells.__getitem__, indices))

        for column_index, name in enumerate(header):
            sheet.write_string(0, column_index, _check_length(name))
        row_index = 0
        for batch in batches:
            if row_index + len(batch[0]) >= _MAX_SHEET_ROW_COUNT:
                raise LimitExceededError(
                    f"a sheet holds {_MAX_SHEET_ROW_COUNT - 1:,} rows; write CSV instead"
                )
            for row in zip(*map(bind_column, batch, formats, strict=False), strict=True):
                row_index += 1
                for column_index, cell in enumerate(row):
                    if cell:
                        cell[0](row_index, column_index, cell[1], cell[2])


def _encode_values(column: ArrowArray) -> tuple[list[Any], Iterable[int]]:
    """Return Python values and each row's index among them, so that each is converted once."""
    data_type = column.type
    if pa.types.is_union(data_type):
        return column.to_pylist(), range(len(column))
    is_naive = pa.types.is_timestamp(data_type) and data_type.tz is None
    if is_naive:
        column = column.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_floating(data_type) or pa.types.is_decimal(data_type):
        if not pa.types.is_decimal(data_type) or data_type.scale:
            column = pa.array(split_cells(column).numbers, from_pandas=True)
        else:
            column = column.cast(pa.string())  # an integer that float64 may round
    elif not any(
        is_type(data_type)
        for is_type in (pa.types.is_integer, pa.types.is_boolean, pa.types.is_date)
    ):
        column = to_text_array(column)
    values, indices = encode_distinct(column)
    try:
        return values.to_pylist(), indices.tolist()
    except OverflowError, ValueError:  # a date outside the years 1 to 9999
        return to_text_array(values).to_pylist(), indices.tolist()


def _convert_value(value: Any, column_format: ColumnFormat | None) -> _Cell:
    """Without `column_format`, the source has no types, and text may hold a number."""
    if value is None or value == "":
        return None
    number_format, date_format = column_format or ColumnFormat()
    match value:
        case bool():
            return "write_boolean", value, ""
        case dict():
            return "write_number", value["number"], value["format"]
        case int() | float() if math.isfinite(value):
            is_long = value.is_integer() and abs(value) > _MAX_GENERAL_INTEGER
            if is_long and number_format in {"", "General"}:
                number_format = "0"
            if isinstance(value, float) or abs(value) <= _MAX_EXACT_INTEGER:
                return "write_number", value, "" if number_format == "General" else number_format
        case datetime() if value.date() >= _MIN_DATE:
            return "write_datetime", value, date_format or "yyyy-mm-dd hh:mm:ss"
        case date() if value.toordinal() >= _MIN_DATE.toordinal():
            return "write_datetime", value, date_format or "yyyy-mm-dd"
        case str() if column_format is None and _is_canonical_number(value):
            return "write_number", float(value), ""
    return "write_string", _check_length(str(value)), ""


def _is_canonical_number(text: str) -> bool:
    """Text such as 007 would change if it were stored as a number."""
    return bool(_NUMBER_TEXT.fullmatch(text)) and format_cell(float(text)) == text


def _check_length(text: str) -> str:
    if len(text) > _MAX_CELL_LENGTH:
        raise LimitExceededError(f"a cell holds {_MAX_CELL_LENGTH:,} characters; write CSV instead")
    return text
