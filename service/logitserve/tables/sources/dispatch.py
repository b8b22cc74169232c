"""Selection of the module that reads a source."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from logitserve.exceptions import InputValidationError
from logitserve.tables.options import DEFAULT_MAX_UNPACKED_BYTES, TableOptions
from logitserve.tables.sources.csv_file import CsvTable, open_binary
from logitserve.tables.sources.frames import read_frame
from logitserve.tables.sources.parquet import ParquetTable
from logitserve.tables.sources.records import read_array, read_records
from logitserve.tables.sources.workbook import read_workbook
from logitserve.tables.table import NamePredicate, Table

_ZIP_SIGNATURE = b"PK\3\4"
_PARQUET_SIGNATURE = b"PAR1\x15"  # with the first byte of the structure that follows it
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or has a password; save it as .xlsx or CSV",
    b"%PDF-": "a PDF document; export the table as CSV, .xlsx or Parquet",
    b"\x1f\x8b": "a gzip file; decompress it",
    b"\xfd7zXZ\0": "an xz file; decompress it",
    b"\x28\xb5\x2f\xfd": "a Zstandard file; decompress it",
    **{b"BZh%d1AY&SY" % level: "a bzip2 file; decompress it" for level in range(1, 10)},
    b"7z\xbc\xaf": "a 7z archive; extract the table",
    b"ARROW1\0": "an Arrow or Feather file; save it as Parquet",
    b"SQLite format 3\0": "an SQLite database; export the table as CSV or Parquet",
    b"\x89PNG": "a PNG image, not a table",
    b"\xff\xd8\xff": "a JPEG image, not a table",
}


class ArrowStreamExportable(Protocol):
    """A data frame or table that implements the Arrow C stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type TableSource = (
    str
    | os.PathLike[str]
    | bytes
    | ArrowStreamExportable
    | NDArray[Any]
    | Sequence[Mapping[str, Any]]
    | Sequence[Sequence[Any]]
)


def read_table(
    source: TableSource,
    options: TableOptions,
    is_known_name: NamePredicate,
    max_unpacked_bytes: int = DEFAULT_MAX_UNPACKED_BYTES,
) -> Table:
    """Open any source as a `Table`.

    Args:
        source: The path or the bytes of a CSV, TSV, .xlsx, .ods or Parquet file; a pandas, Polars
            or Arrow table; a list of dicts; or a 2-D array or list of lists, which has no header.
        options: What cannot be detected.
        is_known_name: Identifies the header row of a file.
        max_unpacked_bytes: The limit on the uncompressed size of a workbook or of Parquet bytes.
    """
    if isinstance(source, bytes):
        return _read_file(source, options, is_known_name, max_unpacked_bytes)
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), options, is_known_name, max_unpacked_bytes)
    if isinstance(source, np.ndarray):
        return read_array(source, options)
    if hasattr(source, "__arrow_c_stream__"):
        return read_frame(source, options)
    if isinstance(source, Sequence):
        return read_records(source, options)
    raise InputValidationError(
        "the data must be a file path, a pandas, Polars or Arrow table, a list of dicts or a 2-D "
        f"array; got {type(source).__name__}"
    )


def _read_file(
    source: Path | bytes,
    options: TableOptions,
    is_known_name: NamePredicate,
    max_unpacked_bytes: int,
) -> Table:
    with open_binary(source) as file:
        signature = file.read(16)
        if signature.startswith(_ZIP_SIGNATURE):
            content = signature + file.read()
            return read_workbook(content, options, is_known_name, max_unpacked_bytes)
    if signature.startswith(_PARQUET_SIGNATURE):
        return ParquetTable(source, options, max_unpacked_bytes)
    for prefix, description in _UNSUPPORTED_FORMATS.items():
        if signature.startswith(prefix):
            raise InputValidationError(f"this is {description}")
    return CsvTable(source, options, is_known_name)
