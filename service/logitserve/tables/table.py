"""The interface that every source format implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from logitserve.exceptions import InputValidationError, LimitExceededError
from logitserve.features.matrix import IndexArray
from logitserve.features.text import format_list, format_value
from logitserve.tables.annotations import (
    AnnotationKind,
    TrailingRow,
    confirm_annotation,
    find_repeated_headers,
    find_trailing_rows,
    starts_summary_block,
    starts_with_units,
)
from logitserve.tables.arrays import ArrowArray, ColumnFormat
from logitserve.tables.subtotals import find_subtotals

MAX_COLUMN_COUNT = 5000

# Whether the text of a cell is the name of a column that the caller looks for.
type NamePredicate = Callable[[str], bool]
# Takes the fraction of the table that was read since the previous call.
type ProgressCallback = Callable[[float], None]


@dataclass(frozen=True, slots=True)
class RowBatch:
    """Consecutive rows of a table.

    Attributes:
        columns: One Arrow array per column. A column's type may differ between batches.
        row_numbers: For a file, as a spreadsheet shows them. For data in memory, indices from 0.
    """

    columns: list[ArrowArray]
    row_numbers: IndexArray

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take_rows(self, indices: IndexArray) -> RowBatch:
        """Return the rows at `indices`."""
        columns = [column.take(indices) for column in self.columns]
        return RowBatch(columns, self.row_numbers[indices])


class Table(ABC):
    """A header, and rows that are read in batches.

    Attributes:
        header: The column names. They are `column_1`, `column_2`, ... if there is no header row.
        first_row: The text of the header row, or else of the first row of data.
        has_header: Whether the source names its columns.
        decimal_mark: That of numbers written as text, as in `split_number`.
        column_formats: One per column if the source's cells have types, and else empty.
        has_fixed_types: Whether each column has the same type in every batch.
        nan_is_null: Whether NaN stands for null, as in a pandas frame.
        is_in_memory: Whether the source is a Python object, so that its layout is certain.
        uses_prefetch: Whether the table is long enough to be processed in several threads.
        delimiter: The character between the cells of a text file, and None for other sources.
    """

    column_formats: Sequence[ColumnFormat] = ()
    has_fixed_types = True
    nan_is_null = False
    is_in_memory = False
    uses_prefetch = False
    delimiter: str | None = None

    def __init__(
        self, first_row: list[str], has_header: bool, column_count: int, decimal_mark: str
    ) -> None:
        check_column_count(max(column_count, len(first_row)))
        self._header_row = first_row if has_header else []
        self._skipped_rows: dict[int, AnnotationKind] = {}
        self._messages: list[str] = []
        self.first_row = first_row
        self.has_header = has_header
        self.decimal_mark = decimal_mark
        if not has_header:
            self.header = [f"column_{index + 1}" for index in range(column_count)]
        elif any(name.strip() for name in first_row[column_count:]):
            raise InputValidationError(
                f"the header has {len(first_row)} names and the rows have {column_count} cells"
            )
        else:
            # The header or the rows may end with an extra delimiter.
            self.header = (first_row + [""] * column_count)[:column_count]

    @property
    def notices(self) -> list[str]:
        """Messages about skipped and doubtful rows. They are complete after the last batch."""
        notices = []
        for kind in AnnotationKind:
            if rows := sorted(row for row, other in self._skipped_rows.items() if other is kind):
                noun = "row" if len(rows) == 1 else "rows"
                notices.append(f"Skipped {noun} {format_list(map(str, rows), 10)}: {kind}.")
        return [*dict.fromkeys(self._messages), *notices]

    def iter_batches(self, on_progress: ProgressCallback | None = None) -> Iterator[RowBatch]:
        """Yield batches of one or more rows. A file's empty rows and annotations are skipped.

        Raises:
            InputValidationError: The table is malformed, or has no rows.
        """
        last_row_number = None
        # Rows that resemble annotations are deferred, and are data if any other row follows them.
        deferred: list[tuple[TrailingRow, RowBatch]] = []
        for source_batch, fraction in self._read_batches():
            batch, trailing = self._split_annotations(source_batch, last_row_number is None)
            if len(batch):
                yield from (row_batch for _, row_batch in deferred)
                yield batch
                deferred, last_row_number = [], int(batch.row_numbers[-1])
            deferred += trailing
            if on_progress:
                on_progress(fraction)
        rows = [row for row, _ in deferred]
        for index, (_, batch) in enumerate(deferred):
            row_number = int(batch.row_numbers[0])
            if last_row_number is None or not self._skip_row(
                rows[index:], row_number, last_row_number
            ):
                last_row_number = row_number
                yield batch
        if last_row_number is None:
            raise InputValidationError("the table has no rows")

    def _split_annotations(
        self, batch: RowBatch, is_first: bool
    ) -> tuple[RowBatch, list[tuple[TrailingRow, RowBatch]]]:
        """Drop units, headers and subtotals, and separate last rows that resemble annotations."""
        if self.is_in_memory or not len(batch):
            return batch, []
        if is_first and self._header_row and starts_with_units(batch.columns):
            self._skipped_rows[int(batch.row_numbers[0])] = AnnotationKind.UNITS
            batch = batch.take_rows(np.arange(1, len(batch)))
        if indices := find_repeated_headers(batch.columns, self._header_row):
            for row_number in batch.row_numbers[indices].tolist():
                self._skipped_rows[row_number] = AnnotationKind.HEADER
            batch = batch.take_rows(np.delete(np.arange(len(batch)), indices))
        batch = self._drop_subtotals(batch)
        if not (rows := find_trailing_rows(batch.columns)):
            return batch, []
        start = len(batch) - len(rows)
        trailing = [
            (row, batch.take_rows(np.array([index]))) for index, row in enumerate(rows, start)
        ]
        return batch.take_rows(np.arange(start)), trailing

    def _drop_subtotals(self, batch: RowBatch) -> RowBatch:
        indices, doubtful = find_subtotals(batch.columns, self.decimal_mark)
        if doubtful:
            data_row_count = len(batch) - len(find_trailing_rows(batch.columns))
            for index, label in doubtful.items():
                if index < data_row_count:
                    self._report_doubtful_row(
                        int(batch.row_numbers[index]), label, AnnotationKind.SUMMARY
                    )
        if not indices:
            return batch
        for row_number in batch.row_numbers[indices].tolist():
            self._skipped_rows[row_number] = AnnotationKind.SUMMARY
        return batch.take_rows(np.delete(np.arange(len(batch)), indices))

    def _report_doubtful_row(self, row_number: int, label: str, kind: AnnotationKind) -> None:
        self._messages.append(
            f"Row {row_number} ({format_value(label)}) was read as data, but may be "
            f"{kind}; if so, delete it."
        )

    def _skip_row(self, rows: list[TrailingRow], row_number: int, last_row_number: int) -> bool:
        """Record and return whether the first of `rows` is skipped, given the last row of data."""
        is_separated = row_number > last_row_number + 1
        read_data = partial(self._iter_data_columns, last_row_number)
        row = rows[0]
        follows_summary = self._skipped_rows.get(row_number - 1) is AnnotationKind.SUMMARY
        is_annotation = (
            follows_summary
            or starts_summary_block(rows)
            or confirm_annotation(row, is_separated, read_data)
        )
        if is_annotation:
            self._skipped_rows[row_number] = row.kind
        elif is_annotation is None:
            self._report_doubtful_row(row_number, row.label, row.kind)
        return bool(is_annotation)

    def _iter_data_columns(self, last_row_number: int) -> Iterator[list[ArrowArray]]:
        for batch, _ in self._read_batches():
            is_skipped = np.isin(batch.row_numbers, list(self._skipped_rows))
            indices = np.flatnonzero((batch.row_numbers <= last_row_number) & ~is_skipped)
            if len(indices):
                yield batch.take_rows(indices).columns

    @abstractmethod
    def _read_batches(self) -> Iterator[tuple[RowBatch, float]]:
        """Yield each batch, which may be empty, with the fraction of the source that it holds."""


def check_column_count(column_count: int) -> None:
    """Raise `LimitExceededError` if `column_count` exceeds `MAX_COLUMN_COUNT`."""
    if column_count > MAX_COLUMN_COUNT:
        raise LimitExceededError(f"a table may have {MAX_COLUMN_COUNT:,} columns")


def create_option_error(reason: str, option: str, advice: str) -> InputValidationError:
    """Return an error of the whole table, which setting `option` would resolve."""
    return InputValidationError(f"{reason}; {advice}", reason=reason, option=option)
