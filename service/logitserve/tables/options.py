"""Options and media types of tables. The server imports this before it loads pyarrow."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal
from urllib.parse import quote

from logitserve.exceptions import InputValidationError
from logitserve.features.text import format_value, normalize_name

type TableFormat = Literal["csv", "tsv", "xlsx", "parquet"]
type DateOrder = Literal["dmy", "mdy"]
type ColumnLayout = Literal["training", "fields"]

CSV_MEDIA_TYPE: Final = "text/csv"
XLSX_MEDIA_TYPE: Final = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MEDIA_TYPES: Final[dict[TableFormat, str]] = {
    "csv": CSV_MEDIA_TYPE,
    "tsv": "text/tab-separated-values",
    "xlsx": XLSX_MEDIA_TYPE,
    "parquet": "application/vnd.apache.parquet",
}
DELIMITERS_BY_FORMAT: Final[dict[TableFormat, str]] = {"csv": ",", "tsv": "\t"}

DEFAULT_MAX_UNPACKED_BYTES: Final = 2**30

_COLUMN_TOKEN = re.compile(r"(.*[^<>=])=(.*)")


@dataclass(frozen=True, slots=True)
class TableOptions:
    """Properties of a table that cannot always be detected.

    Attributes:
        charset: The encoding of a text file.
        decimal: The decimal mark, `.` or `,`, of numbers that are written as text.
        sheet: The name of a workbook's sheet.
        missing: Additional tokens that mean a missing value. `COLUMN=TOKEN` applies to one column.
        invalid: Whether a feature's unreadable cell is an error, or is imputed with a warning.
        layout: The column order of a table without a header, if both orders fit.
        ignore: The names of columns that are not parsed.
    """

    charset: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    invalid: Literal["error", "missing"] = "error"
    layout: ColumnLayout | None = None

    def get_missing_tokens(self, column_name: str) -> tuple[str, ...]:
        """Return the tokens of `missing` that apply to the column `column_name`."""
        return tuple(
            match[2].strip() if match else token
            for token in self.missing
            if not (match := _COLUMN_TOKEN.fullmatch(token))
            or normalize_name(match[1]) == normalize_name(column_name)
        )

    def check_missing_columns(self, header: Sequence[str]) -> None:
        """Raise `InputValidationError` if `missing` names a column that `header` lacks."""
        for match in filter(None, map(_COLUMN_TOKEN.fullmatch, self.missing)):
            if normalize_name(match[1]) not in map(normalize_name, header):
                message = f"missing: the table has no column {format_value(match[1])}"
                raise InputValidationError(message, "unknown_column", option="missing")


DEFAULT_OPTIONS: Final = TableOptions()


def format_option(option: str, value: str) -> str:
    """Return how to set `option` to `value` on the command line and over HTTP."""
    flag = option.replace("_", "-")
    return f"--{flag} {shlex.quote(value)} (over HTTP, ?{option}={quote(value, ',')})"
