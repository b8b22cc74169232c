"""Small workbooks, Parquet files and gzip bodies that expand far past the limits."""

import gzip
import io
import struct
import zipfile
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from scripts.stress.batch_requests import create_workbook

MEGABYTE = b" " * 10**6
_SHEET_PATH = "xl/worksheets/sheet1.xml"


def iter_workbooks() -> Iterator[tuple[str, bytes]]:
    """Yield descriptions with .xlsx files."""
    padded = _create_workbook_from_xml([MEGABYTE] * 2000)
    yield "2 GB of XML", padded
    # The sheet is the last member, and its size is at byte 24 of its directory entry.
    offset = padded.rindex(b"PK\x01\x02") + 24
    understated = padded[:offset] + struct.pack("<I", 1000) + padded[offset + 4 :]
    yield "2 GB of XML, declared as 1 kB", understated
    corners = b'<row><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>'
    yield "one cell at XFD1048576", _create_workbook_from_xml([corners])
    # These cells have no coordinates, so only their number shows the size of the grid.
    cell = b"<c><v>1</v></c>"
    rows = [b"<row>%b</row>" % (cell * 16_000), b"<row>%b</row>" % cell * 4000]
    yield "one long row and one long column", _create_workbook_from_xml(rows)
    rows = [b'<row><c t="s"><v>0</v></c></row>' * 62_500]
    yield "one string repeated to 2 GB", _create_workbook_from_xml(rows)


def iter_parquet_files() -> Iterator[tuple[str, bytes]]:
    """Yield descriptions with Parquet files."""
    repeated = pa.DictionaryArray.from_arrays(pa.repeat(0, 50_000), ["x" * 2**20])
    yield "one dictionary entry repeated to 50 GB", _create_parquet(repeated)
    yield "the same as plain strings", _create_parquet(repeated, store_schema=False)
    million = pa.repeat(60, 10**6)
    yield "100 million rows", _create_parquet(pa.chunked_array([million] * 100))
    yield "8 million rows", _create_parquet(pa.chunked_array([million] * 8))
    yield "one cell of 300 MB", _create_parquet(pa.array([MEGABYTE * 300]), use_dictionary=False)
    items = pa.repeat(pa.scalar(0, pa.int8()), 10**8)
    nested = pa.ListArray.from_arrays([0, len(items)], items)
    yield "one list of 100 million items", _create_parquet(nested)


def iter_gzip_bodies() -> Iterator[tuple[str, bytes]]:
    """Yield descriptions with bodies for `Content-Encoding: gzip`."""
    with gzip.open(file := io.BytesIO(), "wb", compresslevel=1) as stream:
        stream.writelines([MEGABYTE] * 1000)
    yield "1 GB in one member", file.getvalue()
    yield "10 GB in 10,000 members", gzip.compress(MEGABYTE) * 10_000
    padded = gzip.compress(b"") + bytes(16 * 10**6) + gzip.compress(MEGABYTE * 20)
    yield "16 MB of padding, then 20 MB", padded
    yield (
        "800,000 empty members, then 20 MB",
        (gzip.compress(b"") * 800_000 + gzip.compress(MEGABYTE * 20)),
    )
    yield (
        "16 MB of empty JSON records",
        gzip.compress(b'{"instances": [%b{}]}' % (b"{}," * 5_500_000)),
    )
    yield "16 MB of short CSV rows", gzip.compress(b"pulse\n" + b"60\n" * 5_500_000)


def _create_workbook_from_xml(rows: list[bytes]) -> bytes:
    """Return a workbook with `rows` as its sheet's XML, and one shared string of 32 kB."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(create_workbook([["x" * 32_000]]))) as template,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
    ):
        for name in template.namelist():
            if name != _SHEET_PATH:
                workbook.writestr(name, template.read(name))
        with workbook.open(_SHEET_PATH, "w") as sheet:
            sheet.writelines([b"<worksheet><sheetData>", *rows, b"</sheetData></worksheet>"])
    return file.getvalue()


def _create_parquet(column: pa.Array | pa.ChunkedArray, **options: bool) -> bytes:
    table, file = pa.table({"pulse": column}), io.BytesIO()
    pq.write_table(table, file, compression="zstd", write_statistics=False, **options)
    return file.getvalue()
