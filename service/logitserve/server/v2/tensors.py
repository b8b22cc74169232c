"""Decoding of a request's tensors, from JSON or from the binary tensor extension."""

import math
import struct
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from logitserve.exceptions import InputValidationError, LimitExceededError
from logitserve.features.matrix import FloatArray, split_rows
from logitserve.features.numeric_records import convert_rows
from logitserve.features.text import format_value
from logitserve.server.context import AppContext
from logitserve.server.json_body import check_value_count, decode_json_object
from logitserve.server.v2.schemas import (
    InferRequest,
    InputTensor,
    NumericInferRequest,
    NumericInputTensor,
)

# A tensor's values in row-major order: numbers with NaN for missing, or any JSON values.
type TensorValues = FloatArray | list[Any]

_NUMPY_DTYPES = {
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    "BF16": "<u2",
    "BOOL": "u1",
}
_JSON_SCALAR_DECODER = msgspec.json.Decoder(bool | int | float | str | None)
_NUMERIC_REQUEST_DECODER = msgspec.json.Decoder(NumericInferRequest)
_MAX_HEADER_LENGTH_DIGITS = 11
_MAX_MESSAGE_LENGTH = 300


def decode_request(
    context: AppContext, body: bytes, header_length: str | None
) -> tuple[InferRequest, list[TensorValues]]:
    """Return the request without its `data`, and the values of each of its inputs.

    Args:
        context: Supplies the limit on the number of values.
        body: JSON, followed by the bytes of any binary tensors.
        header_length: The `Inference-Header-Content-Length` header, which is the JSON's size.
    """
    json_size = len(body) if header_length is None else _parse_header_length(header_length, body)
    request = _decode_header(context, body[:json_size])
    available_count = context.get_max_cell_count()
    remaining = memoryview(body)[json_size:]
    tensor_values = []
    for tensor in request.inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if -1 in tensor.shape:
            binary_data = None if size is None else remaining[:size]
            _resolve_shape(tensor, _count_values(tensor, binary_data, available_count))
        available_count -= math.prod(tensor.shape)
        if available_count < 0:
            raise _create_limit_error()
        if size is None:
            values = _decode_json_data(tensor)
        elif size > len(remaining) or tensor.data is not None:
            raise _create_error(tensor, f"must have either data, or {size} bytes after the JSON")
        else:
            values, remaining = _decode_binary_data(tensor, remaining[:size]), remaining[size:]
        if len(values) != math.prod(tensor.shape):
            raise _create_error(tensor, f"has {len(values)} values and the shape {tensor.shape}")
        if tensor.parameters and tensor.parameters.content_type == "pd_json":
            values = _decode_json_strings(tensor, values)
        tensor.data = None
        tensor_values.append(values)
    if remaining:
        message = f"the body ends with {len(remaining)} bytes that belong to no tensor"
        raise InputValidationError(message)
    return request, tensor_values


def _decode_header(context: AppContext, header: bytes) -> InferRequest:
    check_value_count(header, context)
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _NUMERIC_REQUEST_DECODER.decode(header)
    try:
        return msgspec.convert(decode_json_object(header, context), InferRequest)
    except msgspec.ValidationError as error:
        message = f"the request is invalid: {str(error)[:_MAX_MESSAGE_LENGTH]}"
        raise InputValidationError(message) from None


def _parse_header_length(text: str, body: bytes) -> int:
    if text.isdecimal() and len(text) <= _MAX_HEADER_LENGTH_DIGITS and int(text) <= len(body):
        return int(text)
    message = "Inference-Header-Content-Length must be the size of the body's JSON"
    raise InputValidationError(message)


def _count_values(tensor: InputTensor, binary_data: memoryview | None, max_count: int) -> int:
    """Return the number of values in the tensor's JSON data, or else in `binary_data`."""
    if binary_data is None:
        data = tensor.data or []
        return len(data) * (len(data[0]) if data and type(data[0]) is list else 1)
    if tensor.datatype != "BYTES":
        return len(binary_data) // np.dtype(_NUMPY_DTYPES[tensor.datatype]).itemsize
    count = offset = 0
    while offset < len(binary_data):
        offset += 4 + int.from_bytes(binary_data[offset : offset + 4], "little")
        count += 1
        if count > max_count:
            raise _create_limit_error()
    return count


def _resolve_shape(tensor: InputTensor, value_count: int) -> None:
    """Replace the -1 in `tensor.shape` by the size that gives `value_count` values."""
    known_size = -math.prod(tensor.shape)
    if known_size <= 0 or value_count % known_size:
        raise _create_error(tensor, f"has {value_count} values and the shape {tensor.shape}")
    tensor.shape[tensor.shape.index(-1)] = value_count // known_size


def _decode_json_strings(tensor: InputTensor, values: TensorValues) -> list[Any]:
    """Decode a column of MLServer's `pd_json` type, in which each value is a JSON document."""
    with suppress(msgspec.DecodeError, TypeError, UnicodeError):
        if isinstance(values, list):
            return list(map(_JSON_SCALAR_DECODER.decode, values))
    raise _create_error(
        tensor, "has the content_type pd_json, so it must hold JSON-encoded scalars"
    )


def _decode_json_data(tensor: InputTensor) -> TensorValues:
    data, shape = tensor.data, tensor.shape
    if data is None:
        raise _create_error(tensor, "requires a list as its data")
    if data and type(data[0]) is list:
        if not all(type(row) is list and [len(data), len(row)] == shape for row in data):
            raise _create_error(tensor, f"has nested data that do not have the shape {shape}")
        data = list(chain.from_iterable(data))
    if shape and shape[0] > 1 and (numbers := _convert_to_array(tensor, data)) is not None:
        return _restore_decimals(numbers) if tensor.datatype == "FP32" else numbers
    if tensor.datatype != "FP32":
        return data
    floats = np.array([value for value in data if type(value) is float])
    restored = iter(_restore_decimals(floats).tolist())
    return [next(restored) if type(value) is float else value for value in data]


def _convert_to_array(tensor: InputTensor, data: list[Any]) -> FloatArray | None:
    """Return `data` as an array, or None unless all its values are numbers or null."""
    if type(tensor) is not NumericInputTensor:
        # NumPy alone would also accept booleans and numeric strings, which have their own rules.
        try:
            data = msgspec.convert(data, list[float | None])
        except msgspec.ValidationError:
            return None
    return convert_rows([data]).ravel() if data else None


def _decode_binary_data(tensor: InputTensor, data: memoryview) -> TensorValues:
    datatype = tensor.datatype
    if datatype == "BYTES":
        return _decode_strings(tensor, data)
    dtype = np.dtype(_NUMPY_DTYPES[datatype])
    if len(data) != dtype.itemsize * math.prod(tensor.shape):
        raise _create_error(tensor, f"has {len(data)} bytes for {datatype} of shape {tensor.shape}")
    numbers = np.frombuffer(data, dtype)
    if datatype == "BOOL":
        return list(map(bool, data))
    if datatype == "BF16":  # the upper half of an FP32
        numbers = (numbers.astype("<u4") << 16).view("<f4")
    with np.errstate(invalid="ignore"):
        return _restore_decimals(numbers) if datatype == "FP32" else numbers.astype(np.float64)


def _decode_strings(tensor: InputTensor, data: memoryview) -> list[str]:
    strings, offset = [], 0
    with suppress(struct.error, UnicodeError):
        for _ in range(math.prod(tensor.shape)):
            (size,) = struct.unpack_from("<I", data, offset)
            offset += 4 + size
            strings.append(str(data[offset - size : offset], "utf-8"))
        if offset == len(data):
            return strings
    raise _create_error(tensor, "must hold UTF-8 strings, each after its length, to fill its shape")


def _restore_decimals(numbers: NDArray[Any]) -> FloatArray:
    """Replace each FP32 approximation of a number with four decimals by that number.

    Otherwise 38.1 would arrive as 38.099998, which may be outside a range that starts at 38.1.
    """
    restored = np.empty(len(numbers))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in split_rows(restored[:, None]):
            block = numbers[rows]
            restored[rows] = rounded = np.rint(block * np.float64(1e4)) / 1e4
            np.copyto(restored[rows], block, where=rounded.astype(np.float32) != block)
    return restored


def _create_limit_error() -> LimitExceededError:
    return LimitExceededError("the shapes hold too many values; split the request", "too_many")


def _create_error(tensor: InputTensor, problem: str) -> InputValidationError:
    return InputValidationError(f"the input {format_value(tensor.name)} {problem}")
