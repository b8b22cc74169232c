"""The number formats and formulas of an .xlsx sheet, from openpyxl.

openpyxl is ten times slower than calamine, so it reads only the rows that the workbook requires.
"""

import zipfile
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from typing import IO
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook
lazy import openpyxl

from logitserve.tables.sources.workbook_styles import Position, SheetStyles, changes_meaning

_BUILTIN_PERCENT_FORMAT_IDS = frozenset({"9", "10"})
_SAMPLE_ROW_COUNT = 100
_FORMULA_TAGS = (b"</f>", b":f>")


def read_xlsx_sheet(
    file: IO[bytes], workbook: CalamineWorkbook, name: str
) -> tuple[CalamineSheet, SheetStyles]:
    """Return a sheet and its annotations. `workbook` is open on `file`."""
    with zipfile.ZipFile(file) as archive:
        format_codes = _read_format_codes(archive)
        has_formulas = _search_sheets(archive, _FORMULA_TAGS)
        has_merges = _search_sheets(archive, [b"mergeCell"])
        calculation = _parse_member(archive, "xl/workbook.xml").find("{*}calcPr")
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
    styles = SheetStyles(merged_ranges=sheet.merged_cell_ranges if has_merges else [])
    if not format_codes and not has_formulas:
        return sheet, styles
    needs_all_rows = has_formulas or any(map(changes_meaning, format_codes))
    formulas = _scan_cells(file, sheet.name, None if needs_all_rows else _SAMPLE_ROW_COUNT, styles)
    if formulas:
        is_stale = calculation is not None and calculation.get("fullCalcOnLoad") in {"1", "true"}
        styles.unsaved_formula = _find_unsaved_formula(sheet, formulas, is_stale)
    return sheet, styles


def _parse_member(archive: zipfile.ZipFile, name: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(name) if name in archive.namelist() else "<empty/>")


def _read_format_codes(archive: zipfile.ZipFile) -> set[str]:
    """Return the formats other than General that cells use. Built-in ones are `0%` or `0`."""
    root = _parse_member(archive, "xl/styles.xml")
    codes = dict.fromkeys(_BUILTIN_PERCENT_FORMAT_IDS, "0%") | {"0": "General"}
    for element in root.iterfind("{*}numFmts/*"):
        codes[element.get("numFmtId", "")] = element.get("formatCode", "")
    format_ids = {style.get("numFmtId", "0") for style in root.iterfind("{*}cellXfs/*")}
    return {codes.get(format_id, "0") for format_id in format_ids} - {"General"}


def _search_sheets(archive: zipfile.ZipFile, tags: Sequence[bytes]) -> bool:
    """Whether any sheet contains one of `tags`. If none does, a second parse is unnecessary."""
    for name in archive.namelist():
        if "worksheets/" in name:
            with archive.open(name) as member:
                tail = b""
                for block in iter(partial(member.read, 2**20), b""):
                    if any(map((tail + block).__contains__, tags)):
                        return True
                    tail = block[-max(map(len, tags)) :]
    return False


def _scan_cells(
    file: IO[bytes], sheet_name: str, max_row_count: int | None, styles: SheetStyles
) -> list[Position]:
    """Add the cells' formats to `styles`, and return the positions of the formulas."""
    formulas, is_cell_format = [], cache(changes_meaning)
    with closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as workbook:
        sheet = workbook[sheet_name]
        sheet.reset_dimensions()  # some programs declare too small a range
        for row_index, row in enumerate(sheet.iter_rows(max_row=max_row_count)):
            for column_index, cell in enumerate(row):
                if cell.value is None or cell.data_type not in {"n", "d", "f"}:
                    continue
                if cell.data_type == "f":
                    formulas.append((row_index, column_index))
                if is_cell_format(number_format := cell.number_format):
                    styles.cell_formats[row_index, column_index] = number_format
                elif cell.data_type != "f":
                    formats = (
                        styles.date_formats if cell.data_type == "d" else styles.number_formats
                    )
                    formats.setdefault(column_index, number_format)
    return formulas


def _find_unsaved_formula(
    sheet: CalamineSheet, formulas: Sequence[Position], is_stale: bool
) -> Position | None:
    first_column = sheet.start[1] if sheet.start else 0
    positions = set(formulas)
    values = {
        (row_index, column_index): cell
        for row_index, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True))
        for column_index, cell in enumerate(row, first_column)
        if (row_index, column_index) in positions
    }
    # XlsxWriter, which pandas uses, saves 0 for every formula and requests a recalculation.
    if is_stale and all(value == 0 for value in values.values()):
        return formulas[0]
    return next((position for position in formulas if values.get(position) is None), None)
