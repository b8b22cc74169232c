"""Conversions between Python values, Arrow arrays of any type, numbers and text."""

import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitserve.features.matrix import BoolArray, FloatArray

type ArrowArray = Any  # pyarrow has no type information

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_FORMATTED_TYPE = pa.struct({"text": pa.string(), "number": pa.float64(), "format": pa.string()})
_VIEW_CONVERSIONS = {pa.string_view().id: pa.string(), pa.binary_view().id: pa.binary()}
_BOOLEAN_TEXTS = pa.array(["False", "True"], pa.string())


class CellParts(NamedTuple):
    """A column's cells by type. A part is None if the column's type cannot hold such cells.

    Attributes:
        numbers: The numeric cells, with NaN in the other rows.
        texts: All other cells as a string array, with null in the numeric rows.
    """

    numbers: FloatArray | None
    texts: ArrowArray | None


class ColumnFormat(NamedTuple):
    """The Excel formats of a typed column's numbers and dates. An empty one is the default."""

    number: str = ""
    date: str = ""


def is_arrow_compatible(dtype: object) -> bool:
    """Whether `dtype` is a NumPy type of numbers or booleans that Arrow also has."""
    return (
        isinstance(dtype, np.dtype)
        and dtype.kind in "biuf"
        and dtype.isnative
        and dtype.itemsize <= 8
    )


def create_array(values: Sequence[object]) -> ArrowArray:
    """Convert Python values without coercing one type to another.

    Mixed types give a sparse union of numbers, booleans and strings. A value of any other type,
    such as a date, becomes a string.
    """
    value_types = set(map(type, values)) - {NoneType}
    if not value_types.issubset(_ARROW_TYPES):
        values = list(map(_to_builtin, values))
        value_types = set(map(type, values)) - {NoneType}
    if len(value_types) <= 1:
        with suppress(OverflowError):
            return pa.array(values, _ARROW_TYPES[next(iter(value_types), str)])
    if int in value_types:
        values = [_to_builtin(value) if type(value) is int else value for value in values]
        value_types = set(map(type, values)) - {NoneType}
    if value_types == {float}:
        return pa.array(values, pa.float64())
    member_types = float, bool, str
    type_codes = [0 if value is None else member_types.index(type(value)) for value in values]
    members = [
        pa.array([value if type(value) is kind else None for value in values], _ARROW_TYPES[kind])
        for kind in member_types
    ]
    return pa.UnionArray.from_sparse(pa.array(type_codes, pa.int8()), members)


def create_formatted_array(cells: Sequence[Any]) -> ArrowArray:
    """Convert cells as `create_array` does, with a fourth member for the tuples among them.

    A tuple is the text, the number and the Excel format of a cell such as `007` or `45%`. It is
    parsed as its text, and written to a workbook as its number.
    """
    member_types = float, bool, str, tuple
    cells = [float(cell) if type(cell) is int else cell for cell in cells]
    type_codes = [0 if cell is None else member_types.index(type(cell)) for cell in cells]
    members = [
        pa.array(
            [cell if type(cell) is kind else None for cell in cells],
            _ARROW_TYPES.get(kind, _FORMATTED_TYPE),
        )
        for kind in member_types
    ]
    return pa.UnionArray.from_sparse(pa.array(type_codes, pa.int8()), members)


def _to_builtin(value: object) -> bool | float | str | None:
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.floating):
        return float(str(value))  # the shortest decimal at the value's own precision
    if isinstance(value, Real | Decimal):
        with suppress(OverflowError, TypeError):
            return float(value)
    return None if (value != value) is True else str(value)  # pandas.NaT differs from itself


def materialize_views(array: ArrowArray) -> ArrowArray:
    """Convert the string and binary views of Polars, for which pyarrow has no `take`."""
    data_type = array.type
    if pa.types.is_dictionary(data_type) and data_type.value_type.id in _VIEW_CONVERSIONS:
        return pa.DictionaryArray.from_arrays(array.indices, materialize_views(array.dictionary))
    target_type = _VIEW_CONVERSIONS.get(data_type.id)
    return array if target_type is None else array.cast(target_type)


def replace_nan(array: ArrowArray) -> ArrowArray:
    """Return a column of any type with null in place of NaN."""
    is_floating = pa.types.is_floating(array.type)
    return pa.array(to_numpy(array), from_pandas=True) if is_floating else array


def split_cells(array: ArrowArray) -> CellParts:
    """Separate the numbers of a column of any type from its text. Booleans count as text."""
    data_type = array.type
    if pa.types.is_string(data_type):
        return CellParts(None, array)
    if pa.types.is_float64(data_type):
        return CellParts(to_numpy(array), None)
    if pa.types.is_integer(data_type):
        return CellParts(to_numpy(array).astype(np.float64, copy=False), None)
    if pa.types.is_dictionary(data_type):
        numbers, texts = split_cells(array.dictionary)
        return CellParts(
            None if numbers is None else to_numpy(pa.array(numbers).take(array.indices)),
            None if texts is None else texts.take(array.indices),
        )
    if pa.types.is_union(data_type):
        floats, booleans, strings = (split_cells(array.field(index)) for index in range(3))
        texts = pc.coalesce(booleans.texts, strings.texts)
        if data_type.num_fields > 3:
            texts = pc.coalesce(texts, pc.struct_field(array.field(3), "text"))
        return CellParts(floats.numbers, texts)
    if pa.types.is_float16(data_type):
        return CellParts(to_numpy(array).astype(str).astype(np.float64), None)
    if pa.types.is_float32(data_type) or pa.types.is_decimal(data_type):
        # Widening in binary would turn 38.1 into 38.099998.
        return CellParts(to_numpy(array.cast(pa.string()).cast(pa.float64())), None)
    if pa.types.is_boolean(data_type):
        return CellParts(None, _BOOLEAN_TEXTS.take(array.cast(pa.int8())))
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return CellParts(None, array.cast(pa.string()))
    texts = [None if value is None else str(value) for value in array.to_pylist()]
    return CellParts(None, pa.array(texts, pa.string()))


def to_text_array(array: ArrowArray) -> ArrowArray:
    """Return a column of any type as a string array."""
    data_type = array.type
    if pa.types.is_string(data_type):
        return array
    if pa.types.is_integer(data_type) or pa.types.is_decimal(data_type):
        return array.cast(pa.string())  # exact beyond 2**53
    numbers, texts = split_cells(array)
    if numbers is None:
        return texts
    formatted = _format_numbers(pa.array(numbers, from_pandas=True))
    return formatted if texts is None else pc.coalesce(texts, formatted)


def _format_numbers(numbers: ArrowArray) -> ArrowArray:
    """Apply `format_cell` to each distinct number, unless all are whole."""
    encoded = pc.dictionary_encode(numbers)
    distinct = to_numpy(encoded.dictionary)
    if (np.abs(distinct) <= 2**53).all() and (distinct == distinct.round()).all():
        texts = pa.array(distinct.astype(np.int64)).cast(pa.string())
    else:
        texts = pa.array(map(format_cell, distinct.tolist()), pa.string())
    return texts.take(encoded.indices)


def format_cell(value: object) -> str | None:
    """Return a Python value as text, or None if it is missing. A whole number has no `.0`."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    return None if value is None else str(value)


def encode_distinct(array: ArrowArray) -> tuple[ArrowArray, NDArray[Any]]:
    """Return the distinct values of `array`, including null, and each row's index among them."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def get_text_bytes(texts: ArrowArray) -> bytes:
    """Return the concatenated cells of a string array, to search all of them at once."""
    _, offset_buffer, data = texts.buffers()
    if not data or not len(texts):
        return b""
    start = 4 * texts.offset
    offsets = memoryview(offset_buffer)[start : start + 4 * len(texts) + 4].cast("i")
    return bytes(memoryview(data)[offsets[0] : offsets[-1]])


def get_first_bytes(texts: ArrowArray) -> NDArray[np.uint8]:
    """Return the first byte of each cell of a string array. That of an empty cell is arbitrary."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts), 4 * texts.offset)
    return np.frombuffer(data, np.uint8).take(offsets, mode="clip")


def get_cell_text(column: ArrowArray, index: int) -> str:
    """Return one cell of a column of any type as stripped text."""
    if not pa.types.is_string(column.type):
        column, index = to_text_array(column.slice(index, 1)), 0
    return (column[index].as_py() or "").strip()


def concatenate_columns(columns: Sequence[ArrowArray]) -> ArrowArray:
    """Return columns of one type as one array, so that one call of pyarrow processes them all."""
    return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)


def match_pattern(texts: ArrowArray, pattern: str) -> BoolArray:
    """Return whether each cell of a string array contains a match of the regular expression."""
    return to_numpy(pc.match_substring_regex(texts, pattern).fill_null(False))


def to_numpy(array: ArrowArray) -> NDArray[Any]:
    """Convert an Arrow array, which may copy it. A null number becomes NaN."""
    converted: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return converted
