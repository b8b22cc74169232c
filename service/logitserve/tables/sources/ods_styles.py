"""The percentages, padded numbers, merged cells and formulas of an OpenDocument spreadsheet."""

import zipfile
from collections import defaultdict
from itertools import product
from typing import IO
from xml.etree import ElementTree

from logitserve.tables.sources.workbook_styles import SheetStyles

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read_ods_styles(file: IO[bytes]) -> dict[str, SheetStyles]:
    """Return the annotations of each sheet, by its name."""
    sheets = defaultdict[str, SheetStyles](SheetStyles)
    styles, row_index = SheetStyles(), 0
    with zipfile.ZipFile(file) as archive, archive.open("content.xml") as member:
        for _, element in ElementTree.iterparse(member):
            if element.tag == f"{_TABLE}table-row":
                rows = range(row_index, row_index + _get_count(element, "rows-repeated"))
                _scan_row(element, rows, styles)
                row_index = rows.stop
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = styles
                styles, row_index = SheetStyles(), 0
    return sheets


def _get_count(element: ElementTree.Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))


def _scan_row(row: ElementTree.Element, rows: range, styles: SheetStyles) -> None:
    columns = range(0)
    for cell in row:
        columns = range(columns.stop, columns.stop + _get_count(cell, "columns-repeated"))
        value_type = cell.get(f"{_OFFICE}value-type")
        if value_type is None and f"{_TABLE}formula" in cell.attrib and not len(cell):
            styles.unsaved_formula = styles.unsaved_formula or (rows.start, columns.start)
        if value_type is None:
            continue
        text = cell.findtext("{*}p", "")
        if value_type == "percentage":
            styles.cell_formats |= dict.fromkeys(product(rows, columns), "0.00%")
        elif value_type == "float" and len(text) > 1 and text.isdecimal() and text[0] == "0":
            styles.cell_formats |= dict.fromkeys(product(rows, columns), "0" * len(text))
        height, width = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
        if height * width > 1:
            end = rows.start + height - 1, columns.start + width - 1
            styles.merged_ranges.append(((rows.start, columns.start), end))
