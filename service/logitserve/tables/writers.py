"""Writing of a table in any output format. A spreadsheet evaluates none of its cells."""

from collections.abc import Iterable, Sequence
from itertools import batched, chain, count
from pathlib import Path
from typing import IO

import pyarrow as pa

from logitserve.exceptions import InputValidationError
from logitserve.tables.arrays import ArrowArray, ColumnFormat, format_cell
from logitserve.tables.csv_writer import format_header, format_lines
from logitserve.tables.options import DELIMITERS_BY_FORMAT, MEDIA_TYPES, TableFormat
from logitserve.tables.parquet_writer import write_parquet
lazy from logitserve.tables.xlsx_writer import write_workbook

_BATCH_ROW_COUNT = 1024


def get_output_format(path: Path) -> TableFormat:
    """Return the format that the suffix of `path` names. No suffix and `.txt` mean CSV."""
    suffix = path.suffix.lower()
    if suffix in {"", ".txt"}:
        return "csv"
    for table_format in MEDIA_TYPES:
        if suffix == f".{table_format}":
            return table_format
    suffixes = ", ".join(f".{name}" for name in MEDIA_TYPES)
    raise InputValidationError(f"cannot write a {suffix} file; use one of the suffixes {suffixes}")


def write_rows(
    file: IO[bytes],
    table_format: TableFormat,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
) -> None:
    """Write `rows` of Python values, in constant memory. None is an empty cell."""
    batches = (
        [pa.array(map(format_cell, cells), pa.string()) for cells in zip(*batch, strict=True)]
        for batch in batched(rows, _BATCH_ROW_COUNT, strict=False)
    )
    write_batches(file, table_format, header, batches)


def write_batches(
    file: IO[bytes],
    table_format: TableFormat,
    header: Sequence[str],
    batches: Iterable[Sequence[ArrowArray]],
    *,
    column_formats: Sequence[ColumnFormat] = (),
    has_fixed_types: bool = False,
) -> None:
    """Write `batches`, each of which has an Arrow array for every name in `header`.

    `column_formats` describe the leading columns that come from a source with types. In a
    workbook, their text stays text; in the other columns, plain numbers become numeric cells.
    `has_fixed_types` is as in `write_parquet`.

    Raises:
        LimitExceededError: A workbook cannot hold the number of rows or the length of a cell.
    """
    if table_format == "xlsx":
        write_workbook(file, header, batches, column_formats)
    elif table_format == "parquet":
        names: list[str] = []
        for name in header:  # readers refuse a file that repeats a name
            names += make_unique_names([name], [*header, *names] if name in names else [])
        write_parquet(file, names, batches, has_fixed_types)
    else:
        delimiter = DELIMITERS_BY_FORMAT[table_format]
        file.write(format_header(header, delimiter))
        for batch in batches:
            file.write(b"\n".join([*format_lines(batch, delimiter, column_formats), b""]))


def make_unique_names(names: Iterable[str], existing_names: Sequence[str]) -> list[str]:
    """Return `names`, with the suffix `_2`, `_3`, ... on each that is in `existing_names`."""

    def find_unused_name(name: str) -> str:
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(candidate for candidate in candidates if candidate not in existing_names)

    return list(map(find_unused_name, names))
