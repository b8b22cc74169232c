"""Parsing of the ids, times and metadata in the rows of an imported table."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from logitserve.exceptions import MAX_ERROR_COUNT, ErrorDetail, InputValidationError
from logitserve.features.text import format_value
from logitserve.storage.case import create_case_id
from logitserve.storage.case_columns import CaseColumns
from logitserve.storage.case_input import parse_observation_time, validate_id, validate_metadata
from logitserve.tables.arrays import to_text_array
from logitserve.tables.options import DateOrder
from logitserve.tables.table import RowBatch
from logitserve.tables.timestamps import TimestampParser


class CaseRow(NamedTuple):
    """The attributes of a case that the model has no part in. An absent time is None."""

    row_number: int
    id: str
    subject_id: str
    created_at: datetime | None
    observed_at: datetime | None
    metadata: dict[str, Any]


class CaseRowParser:
    """Parses the cells of `columns` in `batches`."""

    def __init__(
        self,
        batches: Sequence[RowBatch],
        header: Sequence[str],
        columns: CaseColumns,
        timezone: ZoneInfo,
        date_order: DateOrder | None,
    ) -> None:
        self._row_numbers = [number for batch in batches for number in batch.row_numbers.tolist()]
        self._names = {role: header[index].strip() for role, index in columns.reserved.items()}
        self._cells = {
            role: _list_cells(batches, index) for role, index in columns.reserved.items()
        }
        self._other = {key: _list_cells(batches, index) for key, index in columns.other.items()}
        texts = self._cells.get("observed_at", ())
        self.timestamp_parser = TimestampParser(texts, timezone, date_order)

    def parse_rows(self) -> list[CaseRow]:
        """Return all rows, or raise `InputValidationError` with the first invalid ones."""
        rows: dict[str, CaseRow] = {}
        errors: list[ErrorDetail] = []
        for index in range(len(self._row_numbers)):
            try:
                row = self._parse_row(index)
                if (first := rows.setdefault(row.id, row)) is not row:
                    message = f"row {first.row_number} is the same case, {format_value(row.id)}"
                    raise self._locate_error(InputValidationError(message, "duplicate_id"), index)
            except InputValidationError as error:
                errors += error.errors
                if len(errors) >= MAX_ERROR_COUNT:
                    break
        if errors:
            raise InputValidationError.from_details(errors)
        return list(rows.values())

    def _parse_row(self, index: int) -> CaseRow:
        case_id = self._parse_cell(index, "id", validate_id)
        subject_id = self._parse_cell(index, "subject_id", _parse_subject_id)
        created_at = self._parse_cell(index, "created_at", self._parse_time)
        # An export of release 0.1.0 has only `created_at`.
        observed_at = self._parse_cell(index, "observed_at", self._parse_time) or created_at
        metadata = self._parse_cell(index, "metadata", _parse_metadata) or {}
        metadata |= {key: cells[index] for key, cells in self._other.items() if cells[index]}
        try:
            if observed_at is None and "observed_at" in self._cells:
                raise InputValidationError("observed_at is empty", "missing")
            if case_id is None:
                if subject_id is None or observed_at is None:
                    raise InputValidationError(
                        "it needs an id, or a subject_id and an observed_at", "missing"
                    )
                case_id = validate_id(create_case_id(subject_id, observed_at))
            validate_metadata(metadata)
        except InputValidationError as error:
            raise self._locate_error(error, index) from None
        row_number = self._row_numbers[index]
        return CaseRow(
            row_number, case_id, subject_id or case_id, created_at, observed_at, metadata
        )

    def _parse_cell[T](self, index: int, role: str, parse: Callable[[str], T]) -> T | None:
        if role not in self._cells or not (text := self._cells[role][index]):
            return None
        try:
            return parse(text)
        except InputValidationError as error:
            raise self._locate_error(error, index, self._names[role]) from None

    def _parse_time(self, text: str) -> datetime:
        return parse_observation_time(self.timestamp_parser.parse(text))

    def _locate_error(
        self, error: InputValidationError, index: int, column_name: str = ""
    ) -> InputValidationError:
        detail, row_number = error.errors[0], self._row_numbers[index]
        column = f", column {format_value(column_name)}" if column_name else ""
        return InputValidationError(
            f"row {row_number}{column}: {detail.message}",
            detail.code,
            ("body", row_number, column_name) if column_name else ("body", row_number),
            reason=detail.reason,
            option=detail.option,
        )


def _list_cells(batches: Sequence[RowBatch], index: int) -> list[str]:
    columns = (to_text_array(batch.columns[index]).to_pylist() for batch in batches)
    return [cell.strip() if cell else "" for column in columns for cell in column]


def _parse_subject_id(text: str) -> str:
    return validate_id(text, "subject_id")


def _parse_metadata(text: str) -> dict[str, Any]:
    """The export writes a JSON object. Any other text is kept under the column's name."""
    if not text.startswith("{"):
        return {"metadata": text}
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputValidationError(f"it is not a JSON object: {error}", "metadata") from None
