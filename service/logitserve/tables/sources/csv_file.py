"""CSV and TSV files, streamed as batches of string columns. An empty cell is null."""

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
lazy import chardet

from logitserve.exceptions import InputValidationError
from logitserve.features.number_formats import parse_number
from logitserve.tables.annotations import AnnotationKind, classify_row, find_trailing_rows, is_note
from logitserve.tables.arrays import (
    ArrowArray,
    concatenate_columns,
    get_text_bytes,
    match_pattern,
    to_numpy,
)
from logitserve.tables.options import TableOptions, format_option
from logitserve.tables.prefetch import prefetch_batches
from logitserve.tables.sources.csv_dialect import DELIMITERS, detect_decimal_mark, detect_dialect
from logitserve.tables.sources.csv_stream import BLOCK_BYTES, open_binary, open_stream, open_text
from logitserve.tables.table import NamePredicate, RowBatch, Table, create_option_error

__all__ = ["CsvTable", "open_binary"]

_SAMPLE_BYTES = 2**17
_CHUNK_BYTES = 2**16
_SPREADSHEET_CHARSETS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_TRAILING_BYTES = b" \r\n\0\x1a" + DELIMITERS.encode()


class CsvTable(Table):
    """A delimited text file, of which one block at a time is in memory."""

    def __init__(
        self, source: Path | bytes, options: TableOptions, is_known_name: NamePredicate
    ) -> None:
        self._source = source
        with open_binary(source) as file:
            self._charset = options.charset or _detect_charset(file)
            self._size = file.seek(0, io.SEEK_END)
            file.seek(max(self._size - _CHUNK_BYTES, 0))
            last_byte = file.read().rstrip(_TRAILING_BYTES)[-1:]
            file.seek(0)
            sample = self._read_sample(file)
        if "\0" in sample:
            raise InputValidationError("the file holds NUL bytes, so it is not CSV, TSV or .xlsx")
        dialect = detect_dialect(sample, is_known_name)
        self._syntax, layout, self._skipped_line_count, has_row_names = dialect
        self.delimiter = self._delimiter = self._syntax.delimiter
        self._ends_with_quote = last_byte == self._syntax.quote.encode()
        self._skipped_row_count = layout.skipped_row_count
        data_lines = islice(io.StringIO(sample, newline=""), self._skipped_line_count, None)
        self._has_data = self._size > _SAMPLE_BYTES or any(data_lines)
        decimal_mark = options.decimal or detect_decimal_mark(sample, self._delimiter)
        super().__init__(layout.first_row, layout.has_header, layout.column_count, decimal_mark)
        if has_row_names:
            self._messages.append("The header lacks a name, so column 1 was read as row names.")
        # Uploads are excluded, because each thread would retain memory in the server.
        self.uses_prefetch = isinstance(source, Path) and self._size > BLOCK_BYTES

    def _read_sample(self, file: IO[bytes]) -> str:
        try:
            "".encode(self._charset)  # rejects a codec that is not a text encoding, such as hex
            decoder = codecs.getincrementaldecoder(self._charset)()
            sample = decoder.decode(file.read(_SAMPLE_BYTES), final=self._size <= _SAMPLE_BYTES)
        except ValueError, LookupError:
            raise self._create_charset_error() from None
        return sample.removeprefix("\ufeff")

    def _read_batches(self) -> Iterator[tuple[RowBatch, float]]:
        if not self._has_data:
            return
        batches = self._parse_blocks()
        block_count = -(-self._size // BLOCK_BYTES)
        last_batch = None
        for batch in prefetch_batches(batches) if self.uses_prefetch else batches:
            if len(batch):
                self._check_unnamed_columns(batch)
                last_batch = batch
            yield batch, 1 / block_count
        if last_batch and not self._ends_with_quote:
            last_cell = last_batch.columns[-1][-1].as_py() or ""
            if "\n" in last_cell.strip() and not self._is_well_formed:
                raise _create_quote_error(last_batch.row_numbers[-1])

    def _parse_blocks(self) -> Iterator[RowBatch]:
        extra_line_count = self._skipped_line_count - self._skipped_row_count
        ragged_rows: list[Any] = []
        # For each blank row that the parser dropped, its number among the rows that it kept.
        dropped_rows: list[int] = []

        # Short rows that resemble annotations. They are ragged rows if data follows them.
        footer_rows: list[Any] = []

        def handle_invalid_row(row: Any) -> str:
            if row.text.strip(f" \t\x1a{self._delimiter}"):
                if (kind := self._classify_short_row(row.text)) is None:
                    ragged_rows.extend([*footer_rows[:1], row])
                    return "error"
                footer_rows.append(row)
                self._skipped_rows[row.number - extra_line_count] = kind
            dropped_rows.append(row.number - extra_line_count - len(dropped_rows))
            return "skip"

        start = self._skipped_row_count + 1
        try:
            for batch in self._open_reader(handle_invalid_row):
                columns = batch.columns
                content = self._check_encoding(concatenate_columns(columns))
                row_numbers = np.arange(start, start + len(batch))
                if dropped_rows:
                    row_numbers += np.searchsorted(dropped_rows, row_numbers, "right")
                start += len(batch)
                rows = _drop_empty_rows(RowBatch(columns, row_numbers))
                if b"\n" in content:
                    self._check_quotes(rows)
                if footer_rows and len(rows):
                    row_number = footer_rows[0].number - extra_line_count
                    data_row_count = len(rows) - len(find_trailing_rows(rows.columns))
                    if (rows.row_numbers[:data_row_count] > row_number).any():
                        cell_count = footer_rows[0].actual_columns
                        raise self._create_ragged_error(row_number, cell_count, len(self.header))
                yield rows
        except UnicodeError:
            raise self._create_charset_error() from None
        except (pa.ArrowInvalid, csv.Error) as error:
            if ragged_rows:
                row = ragged_rows[0]
                raise self._create_ragged_error(
                    row.number - extra_line_count, row.actual_columns, len(self.header)
                ) from None
            raise InputValidationError(
                f"the table cannot be parsed; look for a row over 1 MiB or a quote that is not "
                f"closed ({error})"
            ) from None

    def _classify_short_row(self, text: str) -> AnnotationKind | None:
        """Return the annotation that a row with too few cells resembles."""
        cells = next(self._syntax.create_reader([text]))
        column_count = len(self.header)
        has_other_delimiter = any(text.count(other) == column_count - 1 for other in DELIMITERS)
        if len(cells) >= column_count or has_other_delimiter or "\n" in text:
            return None
        if row := classify_row(cells):
            return row.kind
        has_numbers = any(parse_number(cell) is not None for cell in cells)
        is_phrase = is_note(cells[0]) if len(cells) > 1 else " " in cells[0].strip()
        return AnnotationKind.FOOTER if is_phrase and not has_numbers else None

    @cached_property
    def _is_well_formed(self) -> bool:
        """Whether every quote of the file is closed, and followed by the end of its cell."""
        try:
            with open_text(self._source, self._charset) as file:
                deque(self._syntax.create_reader(file, strict=True), maxlen=0)
        except csv.Error, UnicodeError:
            return False
        return True

    def _open_reader(self, invalid_row_handler: object) -> Any:
        names = list(map(str, range(len(self.header))))
        return pyarrow.csv.open_csv(
            open_stream(self._source, self._charset, self._syntax),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self._skipped_line_count,
                block_size=BLOCK_BYTES,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char=self._syntax.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,  # they count in row numbers
                invalid_row_handler=invalid_row_handler,
            ),
            _get_convert_options(len(names)),
        )

    def _check_encoding(self, cells: ArrowArray) -> bytes:
        """Return the bytes of `cells` if they are UTF-8."""
        content = get_text_bytes(cells)
        try:
            if not content.isascii():
                cells.validate(full=True)
        except pa.ArrowInvalid:
            raise self._create_charset_error() from None
        return content

    def _check_unnamed_columns(self, batch: RowBatch) -> None:
        """Columns beyond the header result from a trailing delimiter, so they must be blank."""
        named_count = len(self.first_row)
        for column in batch.columns[named_count:]:
            if len(filled_rows := np.flatnonzero(match_pattern(column, r"\S"))):
                row_number = batch.row_numbers[filled_rows[0]]
                raise self._create_ragged_error(row_number, len(batch.columns), named_count)

    def _check_quotes(self, batch: RowBatch) -> None:
        """An unmatched quote joins all rows up to the next quote, without a ragged row."""
        for column_index, column in enumerate(batch.columns):
            if b"\n" in get_text_bytes(column):
                for row in np.flatnonzero(match_pattern(column, "\n")):
                    if self._contains_rows(column[row].as_py(), column_index):
                        raise _create_quote_error(batch.row_numbers[row])

    def _contains_rows(self, cell: str, column_index: int) -> bool:
        delimiter, last_index = self._delimiter, len(self.header) - 1
        # The quoted cell that ends the joined rows leaves its closing quote in the text.
        if cell.endswith(self._syntax.quote):
            if self._is_well_formed:
                return False
        elif column_index < last_index:
            return False
        # A delimiter before a space is punctuation.
        first_line, *other_lines = cell.replace(f"{delimiter} ", " ").split("\n")
        counts = [line.count(delimiter) for line in other_lines if line.strip()]
        return (
            bool(counts)
            and all(count >= last_index for count in counts[:-1])
            and counts[-1] >= column_index >= last_index - first_line.count(delimiter)
        )

    def _create_ragged_error(
        self, row_number: int, cell_count: int, expected_count: int
    ) -> InputValidationError:
        return InputValidationError(
            f"row {row_number} has {cell_count} cells where the table has {expected_count}; look "
            f"for a missing or an extra {self._delimiter!r} or quote"
        )

    def _create_charset_error(self) -> InputValidationError:
        advice = f"name its encoding with {format_option('charset', 'NAME')}"
        return create_option_error(f"the file is not text in {self._charset}", "charset", advice)


def _detect_charset(file: IO[bytes]) -> str:
    # ASCII is the same in UTF-8 and Windows-1252, so the sample starts where ASCII ends.
    for chunk in filterfalse(bytes.isascii, iter(partial(file.read, _CHUNK_BYTES), b"")):
        sample = chunk + file.read(_CHUNK_BYTES)
        charset = chardet.detect(sample, include_encodings=_SPREADSHEET_CHARSETS)["encoding"]
        if charset is None:
            advice = f"if it is text, name its encoding with {format_option('charset', 'NAME')}"
            raise create_option_error("the file is not CSV, TSV or .xlsx", "charset", advice)
        return charset
    return "utf-8"


def _drop_empty_rows(batch: RowBatch) -> RowBatch:
    if not all(column.null_count for column in batch.columns):
        return batch
    is_filled = np.logical_or.reduce([to_numpy(column.is_valid()) for column in batch.columns])
    return batch if is_filled.all() else batch.take_rows(np.flatnonzero(is_filled))


@lru_cache(maxsize=16)
def _get_convert_options(column_count: int) -> pyarrow.csv.ConvertOptions:
    return pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(map(str, range(column_count)), pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        check_utf8=False,  # its error has the same type as a syntax error
    )


def _create_quote_error(row_number: int) -> InputValidationError:
    return InputValidationError(f"row {row_number} opens a quote that runs on into the rows below")
