"""The bytes of a text file in the form that pyarrow's CSV parser reads without loss."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from logitserve.tables.sources.csv_dialect import CsvSyntax

BLOCK_BYTES = 2**20


def open_binary(source: Path | bytes) -> IO[bytes]:
    """Open a file, or the contents of one, for reading."""
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def open_text(source: Path | bytes, charset: str) -> IO[str]:
    """Open `source` as text, without a BOM and with its line endings unchanged."""
    return io.TextIOWrapper(
        open_binary(source), "utf-8-sig" if _is_utf8(charset) else charset, newline=""
    )


def open_stream(source: Path | bytes, charset: str, syntax: CsvSyntax) -> Any:
    """Open `source` as UTF-8 without padding, in which no block ends inside a CRLF.

    pyarrow drops the LF of a CRLF that spans two blocks, even in a quoted cell.
    """
    if _is_utf8(charset) and not syntax.is_padded and not _has_split_line_ending(source):
        return pa.BufferReader(source) if isinstance(source, bytes) else pa.OSFile(str(source))
    return _BlockStream(_iter_texts(source, charset, syntax))


class _BlockStream(io.RawIOBase):
    """Encodes `texts`. A read ends with a CR only at the end of the stream."""

    def __init__(self, texts: Iterator[str]) -> None:
        self._texts = texts
        self._buffer = bytearray()

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK_BYTES) -> bytes:
        while len(self._buffer) <= size and (text := next(self._texts, None)) is not None:
            self._buffer += text.encode()
        if self._buffer[size - 1 : size + 1] == b"\r\n":
            size -= 1
        block = bytes(self._buffer[:size])
        del self._buffer[:size]
        return block


def _iter_texts(source: Path | bytes, charset: str, syntax: CsvSyntax) -> Iterator[str]:
    with open_text(source, charset) as file:
        if not syntax.is_padded:
            yield from iter(partial(file.read, BLOCK_BYTES // 16), "")
            return
        line = io.StringIO()
        writer = csv.writer(line, delimiter=syntax.delimiter, quotechar=syntax.quote)
        for cells in syntax.create_reader(file):
            writer.writerow(cells)
            yield line.getvalue()
            line.seek(0)
            line.truncate()


def _has_split_line_ending(source: Path | bytes) -> bool:
    with open_binary(source) as file:
        for offset in range(BLOCK_BYTES, file.seek(0, io.SEEK_END), BLOCK_BYTES):
            file.seek(offset - 1)
            if file.read(2) == b"\r\n":
                return True
    return False


def _is_utf8(charset: str) -> bool:
    return charset.lower() in ("utf-8", "utf-8-sig", "utf8")
