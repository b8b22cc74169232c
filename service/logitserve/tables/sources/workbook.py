"""Excel and OpenDocument workbooks, as batches whose cells keep their types."""

import pickle
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
lazy from xlsxwriter.utility import xl_rowcol_to_cell

from logitserve.exceptions import InputValidationError
from logitserve.features.text import format_list, format_value
from logitserve.tables.arrays import ColumnFormat, format_cell
from logitserve.tables.layout import SAMPLE_ROW_COUNT, find_first_data_row, find_header
from logitserve.tables.options import TableOptions, format_option
from logitserve.tables.sources.workbook_cells import create_cell_array
from logitserve.tables.sources.worker_process import WorkerProcess
from logitserve.tables.table import NamePredicate, RowBatch, Table, create_option_error
lazy from logitserve.tables.sources.workbook_worker import EncodedSheet

_worker = WorkerProcess("logitserve.tables.sources.workbook_worker", "workbook")


class SheetTable(Table):
    """One sheet, whose rows all have one length."""

    has_fixed_types = False

    def __init__(
        self, sheet: EncodedSheet, options: TableOptions, is_known_name: NamePredicate
    ) -> None:
        self._chunks = sheet["chunks"]
        self.column_formats = [ColumnFormat(*formats) for formats in sheet["column_formats"]]
        first_rows = pickle.loads(self._chunks[0])[:SAMPLE_ROW_COUNT]
        sample = [[_get_cell_text(cell) for cell in row] for row in first_rows]
        header = find_header({"sheet": sample}, is_known_name)
        layout = header[1] if header else find_first_data_row(sample)
        self._skipped_row_count = layout.skipped_row_count
        decimal_mark = options.decimal or "."
        super().__init__(layout.first_row, layout.has_header, layout.column_count, decimal_mark)

    def _read_batches(self) -> Iterator[tuple[RowBatch, float]]:
        start = 1
        for chunk in self._chunks:
            rows: list[list[Any]] = pickle.loads(chunk)
            row_numbers = np.arange(start, start + len(rows))
            start += len(rows)
            is_data = np.array([row.count(None) < len(row) for row in rows])
            is_data &= row_numbers > self._skipped_row_count
            columns = list(map(create_cell_array, zip(*compress(rows, is_data), strict=True)))
            yield RowBatch(columns, row_numbers[is_data]), 1 / len(self._chunks)


def _get_cell_text(cell: object) -> str:
    return format_cell(cell[0] if isinstance(cell, tuple) else cell) or ""


def read_workbook(
    content: bytes, options: TableOptions, is_known_name: NamePredicate, max_unpacked_bytes: int
) -> Table:
    """Open the sheet that `options` names, or else the only visible one that holds a table."""
    sheets: dict[str, EncodedSheet] = _worker.decode_file(
        content, options.sheet, max_unpacked_bytes
    )
    if options.sheet is not None and options.sheet not in sheets:
        reason = f"there is no sheet {format_value(options.sheet)}"
        raise create_option_error(reason, "sheet", f"there is {format_list(sheets)}")
    tables = {
        name: SheetTable(sheet, options, is_known_name)
        for name, sheet in sheets.items()
        if sheet["chunks"]
    }
    candidates = {name: table for name, table in tables.items() if table.has_header} or tables
    if not candidates:
        raise InputValidationError("the workbook is empty")
    if len(candidates) > 1:
        reason = f"the sheets {format_list(map(format_value, candidates))} all hold tables"
        raise create_option_error(
            reason, "sheet", f"pick one with {format_option('sheet', 'NAME')}"
        )
    ((name, table),) = candidates.items()
    if position := sheets[name]["unsaved_formula"]:
        raise InputValidationError(
            f"cell {xl_rowcol_to_cell(*position)} of sheet {format_value(name)} is a formula with "
            "no saved value; open the workbook in a spreadsheet program, recalculate and save it",
            location=("body", position[0] + 1),
        )
    return table
