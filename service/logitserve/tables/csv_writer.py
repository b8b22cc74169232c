"""Formatting of rows as CSV or TSV. A spreadsheet evaluates none of the cells."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logitserve.tables.arrays import (
    ArrowArray,
    ColumnFormat,
    concatenate_columns,
    get_first_bytes,
    get_text_bytes,
    match_pattern,
    to_text_array,
)
from logitserve.tables.date_formats import format_dates

# A spreadsheet evaluates a cell that starts with one of these signs, unless it is only a number.
_FORMULA_SIGNS = b"=@+-"
_FORMULA = re.compile(rb"\s*[=@+-]")
_SIGNED_NUMBER = re.compile(rb"\s*([+-]+|[+-][.,]?\d[\d .,]*([eE][+-]?\d+)?%?)\s*")
_MAY_START_FORMULA = np.isin(np.arange(256), list(_FORMULA_SIGNS + b" \t\n\v\f\r"))


def format_header(names: Sequence[str], delimiter: str) -> bytes:
    """Return the first line, with its line ending."""
    return delimiter.encode().join([escape_text(n.encode(), delimiter) for n in names]) + b"\n"


def format_lines(
    columns: Sequence[ArrowArray], delimiter: str, column_formats: Sequence[ColumnFormat] = ()
) -> list[bytes]:
    """Return each row as a line without its ending. `column_formats` describe leading columns."""
    formatted = list(map(_format_typed_column, columns, column_formats, strict=False))
    texts = list(map(to_text_array, [*formatted, *columns[len(formatted) :]]))
    if not _may_hold_formula(concatenate_columns(texts)):
        # pyarrow's writer is twice as fast as a join, and raises for a cell that needs quotes.
        with suppress(pa.ArrowInvalid):
            sink = pa.BufferOutputStream()
            batch = pa.RecordBatch.from_arrays(texts, schema=_get_text_schema(len(texts)))
            pyarrow.csv.write_csv(batch, sink, _get_write_options(delimiter))
            return bytes(sink.getvalue()).split(b"\n")[:-1]
    escaped = (_escape_cells(column, delimiter) for column in texts)
    separator = pa.scalar(delimiter, pa.string())
    joined = pc.binary_join_element_wise(*escaped, separator, null_handling="replace")
    lines: list[bytes] = joined.view(pa.binary()).to_pylist()
    return lines


def escape_text(text: bytes, delimiter: str) -> bytes:
    """Return UTF-8 `text` as a cell."""
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = b"'" + text
    needs_quotes = (
        ord(delimiter) in text or ord('"') in text or ord("\n") in text or ord("\r") in text
    )
    return b'"%b"' % text.replace(b'"', b'""') if needs_quotes else text


@lru_cache(maxsize=16)
def _get_text_schema(column_count: int) -> pa.Schema:
    return pa.schema([("", pa.string())] * column_count)


@lru_cache
def _get_write_options(delimiter: str) -> pyarrow.csv.WriteOptions:
    return pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")


def _format_typed_column(column: ArrowArray, column_format: ColumnFormat) -> ArrowArray:
    """Return the column with its dates or booleans as a spreadsheet shows them."""
    if pa.types.is_boolean(column.type):
        return pc.utf8_upper(to_text_array(column))
    return format_dates(column, column_format.date)


def _escape_cells(texts: ArrowArray, delimiter: str) -> ArrowArray:
    """Apply `escape_text` to the cells that it may change."""
    special_characters = f'{delimiter}"\r\n'
    has_special_character = any(
        map(get_text_bytes(texts).__contains__, special_characters.encode())
    )
    if not has_special_character and not _may_hold_formula(texts):
        return texts
    mask = pa.array(match_pattern(texts, rf"^[\s\v]*[=@+-]|[{special_characters}]"))
    cells = texts.filter(mask).view(pa.binary()).to_pylist()
    escaped = pa.array([escape_text(cell, delimiter) for cell in cells], pa.string())
    return pc.replace_with_mask(texts, mask, escaped)


def _may_hold_formula(texts: ArrowArray) -> bool:
    """Return False if no cell is a formula, which is quicker to show than with the patterns."""
    if not any(map(get_text_bytes(texts).__contains__, _FORMULA_SIGNS)):
        return False
    try:
        numbers = texts.filter(_MAY_START_FORMULA.take(get_first_bytes(texts))).cast(pa.float32())
    except pa.ArrowInvalid:
        return True
    return bool(pc.is_finite(numbers).false_count)  # a spreadsheet evaluates -inf as a formula
