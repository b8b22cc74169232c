"""Conversion of records that hold only numbers and nulls to an array."""

import math
import re
from collections.abc import Buffer, Sequence
from contextlib import suppress
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np

from logitserve.features.json_chunks import split_json_array
from logitserve.features.matrix import FloatArray

_RECORD_SEPARATOR = re.compile(rb",(?=\s*[{[])")


class NumericRecordConverter:
    """Converts positional records, or records under the features' canonical names."""

    def __init__(self, feature_names: Sequence[str], positional_count: int) -> None:
        number: Any = float | None
        row_type = GenericAlias(tuple, (number,) * positional_count)
        self._positional_type: Any = GenericAlias(list, row_type)
        self._named_type: Any = None  # to which no record converts
        names = {f"feature_{index}": name for index, name in enumerate(feature_names)}
        with suppress(ValueError):  # msgspec supports no quote or control character in a name
            named_record = msgspec.defstruct(
                "NamedRecord",
                [(attribute, number, math.nan) for attribute in names],
                rename=names,
                forbid_unknown_fields=True,
                gc=False,
            )
            self._named_type = GenericAlias(list, named_record)
        self._named_decoder = msgspec.json.Decoder(self._named_type)
        self._positional_decoder = msgspec.json.Decoder(self._positional_type)

    def convert(self, records: Sequence[object]) -> FloatArray | None:
        """Return an array with NaN for missing, or None if any record has another form."""
        # msgspec checks the types. NumPy would accept booleans and numeric strings as numbers.
        target_type = self._named_type if type(records[0]) is dict else self._positional_type
        try:
            return _pack_records(msgspec.convert(records, target_type))
        except msgspec.ValidationError:
            return None

    def decode(self, json_array: Buffer, is_named: bool) -> FloatArray | None:
        """Return what `convert` would for a JSON array that is not empty, in one pass."""
        decode = (self._named_decoder if is_named else self._positional_decoder).decode
        chunks = split_json_array(json_array, _RECORD_SEPARATOR)
        try:
            blocks = [_pack_records(decode(chunk)) for chunk in chunks]
        except msgspec.DecodeError, UnicodeDecodeError:
            return None
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _pack_records(records: list[Any]) -> FloatArray:
    rows = records if type(records[0]) is tuple else list(map(msgspec.structs.astuple, records))
    return convert_rows(rows)


def convert_rows(rows: Sequence[Sequence[float | None]]) -> FloatArray:
    """Return one or more rows of one length, whose values are floats or None, as an array."""
    # MessagePack stores a float as a tag and 8 bytes. Reading those is several times as fast as
    # any conversion of NumPy or `struct`.
    packed, shape = msgspec.msgpack.encode(rows), (len(rows), len(rows[0]))
    header_size, row_header_size = (
        1 if size < 2**4 else 3 if size < 2**16 else 5 for size in shape
    )
    row_size = row_header_size + 9 * shape[1]
    if len(packed) != header_size + shape[0] * row_size:  # None takes one byte
        return np.array(rows, np.float64)
    offset = header_size + row_header_size + 1
    return np.ndarray(shape, ">f8", packed, offset, (row_size, 9)).astype(np.float64)
