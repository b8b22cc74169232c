"""A program that extracts the cells of workbooks, under a limit on its memory.

A few kilobytes can make the reader allocate gigabytes, through one distant cell or one long string
in many cells. That terminates this process instead of the server.
"""

import io
import pickle
import shutil
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import batched
from typing import Any, TypedDict

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from logitserve.tables.sources.ods_styles import read_ods_styles
from logitserve.tables.sources.workbook_styles import Position, SheetStyles, format_number
from logitserve.tables.sources.worker_loop import serve_requests
from logitserve.tables.sources.xlsx_styles import read_xlsx_sheet

_CHUNK_CELL_COUNT = 2**16
_MIN_CHUNK_ROW_COUNT = 64  # the first chunk must contain the header
_BASE_MEMORY_BYTES = 2**26


class EncodedSheet(TypedDict):
    """The cells of a sheet.

    Attributes:
        chunks: Pickled lists of rows; none if the sheet is empty. A percentage or a formatted
            identifier is a tuple of its text, its number and its format.
        column_formats: For each column, the format of its numbers and that of its dates.
        unsaved_formula: The first formula that has no saved value.
    """

    chunks: list[bytes]
    column_formats: list[tuple[str, str]]
    unsaved_formula: Position | None


def encode_sheets(
    content: bytes, sheet_name: str | None, max_bytes: int
) -> dict[str, EncodedSheet]:
    """Return the sheet `sheet_name` if it exists, or else each visible sheet.

    Raises:
        MemoryError: The archive's members or the result exceed `max_bytes`.
    """
    file, is_ods = _unpack_archive(content, max_bytes)
    sheets = {}
    with CalamineWorkbook.from_filelike(file) as workbook:
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        ods_styles = read_ods_styles(file) if is_ods else {}
        for name in [sheet_name] if sheet_name in workbook.sheet_names else names:
            if is_ods:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                styles = ods_styles[name]
            else:
                sheet, styles = read_xlsx_sheet(file, workbook, name)
            sheets[name] = _encode_sheet(sheet, styles)
    if sum(len(chunk) for sheet in sheets.values() for chunk in sheet["chunks"]) > max_bytes:
        raise MemoryError
    return sheets


def _encode_sheet(sheet: CalamineSheet, styles: SheetStyles) -> EncodedSheet:
    first_column = sheet.start[1] if sheet.start else 0
    chunk_size = max(_CHUNK_CELL_COUNT // max(sheet.width, 1), _MIN_CHUNK_ROW_COUNT)
    chunks, is_empty = [], True
    for chunk in batched(_iter_rows(sheet, styles, first_column), chunk_size, strict=False):
        is_empty = is_empty and all(row.count(None) == len(row) for row in chunk)
        chunks.append(pickle.dumps(chunk))
    return EncodedSheet(
        chunks=[] if is_empty else chunks,
        column_formats=[
            (styles.number_formats.get(index, ""), styles.date_formats.get(index, ""))
            for index in range(first_column, first_column + sheet.width)
        ],
        unsaved_formula=styles.unsaved_formula,
    )


def _iter_rows(sheet: CalamineSheet, styles: SheetStyles, first_column: int) -> Iterator[list[Any]]:
    merges_by_row = defaultdict[int, list[tuple[int, range]]](list)
    for (top, left), (bottom, right) in styles.merged_ranges:
        columns = range(left - first_column, min(right - first_column + 1, sheet.width))
        if columns and columns.start >= 0:
            merges_by_row[top].append((bottom, columns))
    open_merges: list[tuple[int, range, object]] = []
    has_table_started = False
    for row_index, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
        row: list[Any] = [
            cell
            if cell is None or (type(cell) is float and cell.is_integer())
            else _convert_cell(cell)
            for cell in cells
        ]
        for index, cell in enumerate(row) if styles.cell_formats else ():
            number_format = styles.cell_formats.get((row_index, first_column + index))
            is_formatted = number_format and type(cell) in {int, float}
            if is_formatted and (text := format_number(cell, number_format or "")):
                row[index] = text, float(cell), number_format
        if open_merges or row_index in merges_by_row:
            open_merges = [merge for merge in open_merges if merge[0] >= row_index]
            open_merges += [(end, span, row[span.start]) for end, span in merges_by_row[row_index]]
        value_count = len(row) - row.count(None)
        for _, columns, value in open_merges:
            # A title or a footnote that is merged across the table stays one cell.
            is_caption = isinstance(value, str) and value_count <= 1 and len(columns) > 1
            if not is_caption and (has_table_started or value_count > 1):
                row[columns.start : columns.stop] = [value] * len(columns)
        has_table_started = has_table_started or value_count > 1
        yield row


def _convert_cell(cell: object) -> object:
    if type(cell) is float:
        return _round_number(cell)
    if type(cell) is str:
        return cell or None
    return str(cell) if type(cell) is CellError else cell


@lru_cache(maxsize=4096)
def _round_number(number: float) -> float:
    """Excel shows 15 significant digits, which hide the rounding errors of formulas."""
    return float(f"{number:.15g}")


def _unpack_archive(content: bytes, max_bytes: int) -> tuple[io.BytesIO, bool]:
    """Return an uncompressed copy, and whether it is an OpenDocument file."""
    unpacked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise MemoryError
        names = dict.fromkeys(archive.namelist())
        if "xl/workbook.bin" in names:
            raise ValueError("it is an .xlsb workbook; save it as .xlsx or CSV")
        if "xl/workbook.xml" not in names and "content.xml" not in names:
            raise ValueError("it is a zip archive of other files; extract the table")
        for name in names:
            # zipfile stops at a member's declared size, and the workbook reader would not.
            with archive.open(name) as member, copy.open(name, "w") as target:
                shutil.copyfileobj(member, target)
    unpacked.seek(0)
    return unpacked, "xl/workbook.xml" not in names


if __name__ == "__main__":
    # openpyxl would import these optional libraries, which would use most of the memory limit.
    sys.modules.update(dict.fromkeys(["numpy", "PIL"]))  # type: ignore[arg-type]
    serve_requests(encode_sheets, _BASE_MEMORY_BYTES, memory_ratio=3)
