"""Detection of the header, and of title rows above it, in the first rows of a file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from logitserve.exceptions import InputValidationError
from logitserve.features.number_formats import parse_number
from logitserve.tables.annotations import is_note
from logitserve.tables.table import NamePredicate

SAMPLE_ROW_COUNT = 50

type TextRows = Sequence[list[str]]


class Layout(NamedTuple):
    """Where a table starts.

    Attributes:
        first_row: The header, or else the first row of data.
        has_header: Whether `first_row` is a header.
        column_count: The most common number of cells in a row of data.
        skipped_row_count: The number of rows before the data, including the header.
    """

    first_row: list[str]
    has_header: bool
    column_count: int
    skipped_row_count: int


def find_header[K](
    samples: Mapping[K, TextRows], is_known_name: NamePredicate
) -> tuple[K, Layout] | None:
    """Find the first row with the most known names, among alternative parses of the same rows.

    Returns:
        The key of the parse and its layout, or None if no row has a known name.
    """

    def is_data_row(cells: list[str], header: list[str]) -> bool:
        pairs = zip(header, cells, strict=False)
        return any(is_known_name(name) and parse_number(cell) is not None for name, cell in pairs)

    best: tuple[K, Layout] | None = None
    best_score = 0, True
    for key, rows in samples.items():
        for row_count, cells in enumerate(rows, 1):
            filled = [cell for cell in cells if cell.strip()]
            score = sum(map(is_known_name, filled)), len(filled) > 1
            # A note that equals a feature's name must not turn a row of data into the header.
            if score <= best_score or (best and is_data_row(cells, best[1].first_row)):
                continue
            column_count = _find_column_count(rows[row_count:]) or len(cells)
            best, best_score = (key, Layout(cells, True, column_count, row_count)), score
            if score[0] > max(len(cells) / 2, 1):
                return best
    return best


def find_first_data_row(rows: TextRows) -> Layout:
    """Return the layout of a table that has no header."""
    column_count = _find_column_count(rows)
    for index, cells in enumerate(rows):
        if any(map(str.strip, cells)) and not _is_title(cells, rows[index + 1 :], column_count):
            return Layout(cells, False, column_count, index)
    raise InputValidationError(f"the file has no table in its first {SAMPLE_ROW_COUNT} rows")


def count_row_lengths(rows: TextRows) -> Counter[int]:
    """Count the non-empty rows by their number of cells."""
    return Counter([len(cells) for cells in rows if "".join(cells).strip()])


def _is_title(cells: list[str], rows_below: TextRows, column_count: int) -> bool:
    text, *other_cells = (cell.strip() for cell in cells if cell.strip())
    if parse_number(text) is not None:
        return False
    if len(cells) != column_count:
        return not other_cells or (len(cells) < column_count and is_note(text))
    # A spreadsheet pads a title to the table's width, so it resembles a row of missing values.
    if other_cells or column_count == 1 or not rows_below or not any(map(str.isalpha, text)):
        return False
    first_cells = [row[0] for row in rows_below if row and row[0].strip()]
    numeric_count = sum(parse_number(cell.replace(",", ".")) is not None for cell in first_cells)
    is_above_numbers = numeric_count > len(first_cells) / 2 and len(text) > len("#N/A")
    is_only_note = is_note(text) and sum(map(is_note, first_cells)) <= len(first_cells) / 2
    return is_above_numbers or is_only_note or not any(map(str.strip, rows_below[0]))


def _find_column_count(rows: TextRows) -> int:
    counts = count_row_lengths(rows)
    return max(counts, key=lambda length: (counts[length], length), default=0)
