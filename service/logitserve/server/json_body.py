"""Decoding of JSON request bodies."""

import codecs
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import count, islice
from typing import Any

import msgspec

from logitserve.exceptions import (
    MAX_ERROR_COUNT,
    ErrorDetail,
    InputValidationError,
    LimitExceededError,
)
from logitserve.features.text import find_closest_match, format_list, format_value
from logitserve.server.body import LARGE_BODY_BYTES, count_bytes
from logitserve.server.context import AppContext

_STRING_AND_COLON = re.compile(rb'"((?:[^"\\]++|\\.)*+)"(\s*:)?')
_NON_FINITE_NUMBER = re.compile(rb"[:,\[]\s*-?(NaN|Infinity)")


def decode_json_object(body: bytes, context: AppContext) -> dict[str, Any]:
    """Decode a body that must be a JSON object. Of duplicate keys, the last is kept."""
    check_value_count(body, context)
    payload = _decode_json(body)
    if type(payload) is not dict:
        raise InputValidationError(
            f"the body must be a JSON object, not {format_value(payload)}", "type", ("body",)
        )
    return payload


def decode_batch_envelope(body: bytes, context: AppContext) -> dict[str, Any] | None:
    """Decode an object, but leave the array under `instances` an unchecked memoryview.

    The model, which the other keys name, determines the type to which that array is decoded. The
    view ends at the body's last `]`, so the result is valid only if the view decodes as one array.
    Returns None if the body has another form.
    """
    start = body.find(b"[")
    if start > 0 and body[:start].rstrip(b" \t\r\n:").endswith(b'"instances"'):
        check_value_count(body, context)
        end = max(body.rfind(b"]") + 1, start)
        with suppress(InputValidationError):
            payload = decode_json_object(b"%b[]%b" % (body[:start], body[end:]), context)
            if payload.get("instances") == []:
                return payload | {"instances": memoryview(body)[start:end]}
    return None


def check_value_count(body: bytes, context: AppContext) -> None:
    """Raise `LimitExceededError` for too many values, each of which would take up to 100 bytes."""
    if len(body) > LARGE_BODY_BYTES:
        max_value_count = 2 * context.get_max_cell_count()
        if len(body) > max_value_count and count_bytes(body, b",[{") > max_value_count:
            raise LimitExceededError(
                "the body holds too many values; split it", "too_many", ("body",)
            )


def check_duplicate_keys(body: bytes, decoded_key_count: int = 0) -> None:
    """Reject a key that one object has twice with different values.

    Args:
        body: Valid JSON.
        decoded_key_count: The number of keys that decoding found. A body with no more colons than
            that has no duplicates, and is not decoded again.
    """
    if count_bytes(body, b":") <= decoded_key_count:
        return
    serial_numbers = count()

    def make_key_unique(match: re.Match[bytes]) -> bytes:
        return b'"%d %b":' % (next(serial_numbers), match[1]) if match[2] else match[0]

    try:
        _merge_unique_keys(_decode_json(_STRING_AND_COLON.sub(make_key_unique, body)))
    except RecursionError:
        raise _create_syntax_error("it is nested too deeply") from None


def describe_unknown_keys(
    keys: Iterable[str], known_keys: Collection[str], source: str
) -> list[ErrorDetail]:
    """Return an error for each of `keys` that is not known. `source` is `body` or `query`."""
    errors = []
    for key in islice((key for key in keys if key not in known_keys), MAX_ERROR_COUNT):
        if closest := find_closest_match(key, list(known_keys)):
            advice = f"did you mean {closest}?"
        else:
            advice = f"it takes {format_list(sorted(known_keys)) or 'none'}"
        message = f"the {source} has no key {format_value(key)}; {advice}"
        errors.append(ErrorDetail(message, "unknown_key", (source, key[:100])))
    return errors


def _decode_json(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ") if body.strip() else "it is empty"
        if _NON_FINITE_NUMBER.search(body):
            cause += "; NaN and Infinity are not JSON, so send null for a missing value"
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    raise _create_syntax_error(cause)


def _merge_unique_keys(value: Any) -> Any:
    """Remove the serial numbers from all keys, and raise if two values of one key differ."""
    if type(value) is list:
        return [_merge_unique_keys(item) for item in value]
    if type(value) is not dict:
        return value
    members: dict[str, Any] = {}
    for unique_key, item in value.items():
        key, item = unique_key.partition(" ")[2], _merge_unique_keys(item)
        if members.setdefault(key, item) != item:
            raise InputValidationError(
                f"{format_value(key)} is given twice, with different values; send one",
                "duplicate_key",
                ("body", key[:100]),
            )
    return members


def _create_syntax_error(cause: str) -> InputValidationError:
    return InputValidationError(f"the body is not valid JSON: {cause}", "json_invalid", ("body",))
