"""Detection of the syntax, layout and decimal mark in the first lines of a text file."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from logitserve.exceptions import InputValidationError
from logitserve.tables.layout import (
    SAMPLE_ROW_COUNT,
    Layout,
    TextRows,
    count_row_lengths,
    find_first_data_row,
    find_header,
)
from logitserve.tables.table import NamePredicate

DELIMITERS = "\t;,|"

# Numbers whose mark can only be a decimal mark. M stands for it, and G for the group separator.
_DECIMAL_TEMPLATE = r"(?<![\w.,])(?:\d+M(?:\d\d?|\d{4,})|0M\d+|\d{1,3}(?:G\d{3})+M\d+)(?![\d.,])"
_DECIMAL_PATTERNS = {
    mark: re.compile(_DECIMAL_TEMPLATE.replace("M", f"[{mark}]").replace("G", f"[{separator}]"))
    for mark, separator in (".,", ",.")
}


_MIN_UNORDERED_ROW_NAME_COUNT = 20
_ID_NAME = re.compile(r"(?:.*[ _.])?(?:id|no|nr|number|index|row|case|#)\.?", re.IGNORECASE)


class CsvSyntax(NamedTuple):
    """How a line is divided into cells.

    Attributes:
        delimiter: The character between cells.
        quote: The character that encloses a cell.
        is_padded: Whether spaces before a cell are padding, which may precede its quote.
    """

    delimiter: str
    quote: str = '"'
    is_padded: bool = False

    def create_reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """Return a `csv.reader` of `lines`."""
        return csv.reader(
            map(str.strip, lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=self.is_padded,
            strict=strict,
        )


class CsvDialect(NamedTuple):
    """How a text file is divided into a table.

    Attributes:
        syntax: How a line is divided into cells.
        layout: Where the table starts.
        skipped_line_count: The lines before the data. A row with a quoted cell may span several.
        has_row_names: Whether the header omits the first column, as R's `write.table` does.
    """

    syntax: CsvSyntax
    layout: Layout
    skipped_line_count: int
    has_row_names: bool


def detect_dialect(sample: str, is_known_name: NamePredicate) -> CsvDialect:
    """Choose the delimiter that reveals a header, or else gives the most rows of one length."""
    if not sample.strip():
        raise InputValidationError("the file is empty")
    delimiters = [delimiter for delimiter in DELIMITERS if delimiter in sample] or [","]
    syntaxes = [_detect_syntax(sample, delimiter) for delimiter in delimiters]
    parses = {syntax: _parse_rows(sample, syntax) for syntax in syntaxes}
    syntax, layout = find_header(parses, is_known_name) or _detect_fallback_layout(
        sample, parses, is_known_name
    )
    lines = io.StringIO(sample, newline="")
    reader = syntax.create_reader(lines)
    for _ in range(layout.skipped_row_count):
        next(reader)
    has_row_names = _has_row_names(lines.read(), syntax, layout)
    if has_row_names:
        layout = layout._replace(first_row=["", *layout.first_row])
    return CsvDialect(syntax, layout, reader.line_num, has_row_names)


def _detect_fallback_layout(
    sample: str, parses: dict[CsvSyntax, TextRows], is_known_name: NamePredicate
) -> tuple[CsvSyntax, Layout]:
    """Return a table that is separated by spaces, or has no header, or both."""
    syntax = max(parses, key=lambda syntax: _count_regular_rows(parses[syntax]))
    spaced = _detect_syntax(sample, " ")
    rows = _parse_rows(sample, spaced)
    excess_row_count = _count_regular_rows(rows) - _count_regular_rows(parses[syntax])
    if excess_row_count > 0:
        header = find_header({spaced: rows}, is_known_name)
        if header and header[1].column_count - len(header[1].first_row) in (0, 1):
            return header
        if len(parses) == 1 and "," not in sample:
            return spaced, find_first_data_row(rows)
    return syntax, find_first_data_row(parses[syntax])


def _detect_syntax(sample: str, delimiter: str) -> CsvSyntax:
    cell_start = f"(?:^|[{delimiter}]) *"
    quote = '"'
    if "'" in sample and not re.search(f'{cell_start}"', sample, re.MULTILINE):
        # An apostrophe that starts a cell and does not end it, as in '007, is not a quote.
        pattern = f"{cell_start}'(?:((?:[^'\n]|'')*' *)(?=[{delimiter}\r]|$))?"
        cells = re.findall(pattern, sample.rpartition("\n")[0] or sample, re.MULTILINE)
        quote = "'" if cells and all(cells) else quote
    plain, padded = CsvSyntax(delimiter, quote), CsvSyntax(delimiter, quote, is_padded=True)
    if delimiter == " ":
        return padded
    if f"{delimiter} " not in sample or f" {quote}" not in sample:
        return plain
    plain_rows, padded_rows = (
        [list(map(str.strip, cells)) for cells in _parse_rows(sample, syntax, None)]
        for syntax in (plain, padded)
    )
    # Padding must not join rows, as an unmatched quote inside an unquoted cell would.
    is_regular = _count_regular_rows(padded_rows) >= _count_regular_rows(plain_rows)
    return padded if plain_rows != padded_rows and is_regular else plain


def _has_row_names(data: str, syntax: CsvSyntax, layout: Layout) -> bool:
    """Whether the rows are longer than the header because each starts with a unique name."""
    if not layout.has_header or layout.column_count != len(layout.first_row) + 1:
        return False
    rows = [cells for cells in _parse_rows(data, syntax) if len(cells) == layout.column_count]
    names = [cells[0] for cells in rows]
    if len(set(names)) < len(names) or not any(cells[-1].strip() for cells in rows):
        return False
    first_line = data.partition("\n")[0]
    is_quoted = first_line.startswith(syntax.quote)
    # An unquoted decimal comma also adds a cell, which consists of digits.
    may_be_decimal = syntax.delimiter == "," and not re.search(r"\d\.\d", data)
    may_be_decimal &= all(
        any(map(_is_split_number, cells[1:-1], cells[2:], strict=True)) for cells in rows
    )
    if not all(map(str.isdecimal, names)):
        return not may_be_decimal and (is_quoted or len(rows) >= _MIN_UNORDERED_ROW_NAME_COUNT)
    if is_quoted:
        return True
    if names == [str(number + 1) for number in range(len(names))]:
        return not _ID_NAME.fullmatch(layout.first_row[0].strip())
    return not may_be_decimal and len(rows) >= _MIN_UNORDERED_ROW_NAME_COUNT


def _is_split_number(whole: str, fraction: str) -> bool:
    return whole.removeprefix("-").isdecimal() and fraction.isdecimal()


def detect_decimal_mark(sample: str, delimiter: str) -> str:
    """Return the file's decimal mark, in the notation of `split_number`."""
    if delimiter == ",":
        # Only a quoted cell can contain a comma. Adjacent cells must not be read as one number.
        cells = re.findall(r'"([\d.,]+)"|(?<![\d.])(\d+\.\d+)', sample) if '"' in sample else []
        sample = ";".join(map("".join, cells))
    marks = [mark for mark, pattern in _DECIMAL_PATTERNS.items() if pattern.search(sample)]
    if len(marks) == 1:
        return marks[0]
    return "?" if marks else {";": "?", ",": "."}.get(delimiter, "")


def _parse_rows(
    sample: str, syntax: CsvSyntax, max_row_count: int | None = SAMPLE_ROW_COUNT
) -> TextRows:
    reader = syntax.create_reader(io.StringIO(sample, newline=""))
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the rows before an unclosed quote still show the layout
        rows.extend(islice(reader, max_row_count))
    return rows


def _count_regular_rows(rows: TextRows) -> int:
    counts = count_row_lengths(rows)
    return max((count for length, count in counts.items() if length > 1), default=0)
