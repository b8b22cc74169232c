"""Validation of the ids, times and metadata that clients give to cases."""

import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from logitserve.exceptions import InputValidationError
from logitserve.features.text import format_value

MAX_ID_LENGTH = 200
MAX_METADATA_BYTES = 4096

# A device's clock may be this far ahead of the server's.
_MAX_CLOCK_SKEW = timedelta(days=1)
_MIN_TIME = datetime(1900, 1, 1, tzinfo=UTC)


def validate_id(value: object, key: str = "id") -> str:
    """Return `value` as text, if it passes unchanged through a URL, a proxy and a spreadsheet."""
    text = str(value) if type(value) is int else value
    if type(text) is not str or not 0 < len(text) <= MAX_ID_LENGTH:
        reason = f"it must be an integer, or a string of 1 to {MAX_ID_LENGTH} characters"
    elif text == "metrics":
        reason = "/cases/metrics is another route"
    elif text[0] in "=+-@":
        reason = f"a spreadsheet evaluates a cell that starts with {text[0]} as a formula"
    elif text != text.strip() or (
        not text.isprintable() and "Cc" in map(unicodedata.category, text)
    ):
        reason = "it must have no control character, and no space at either end"
    elif not {"", ".", ".."}.isdisjoint(text.split("/")):
        reason = "URL normalization removes a path segment that is empty, . or .."
    else:
        return text
    message = f"the {key} {format_value(value)} cannot be used: {reason}"
    raise InputValidationError(message, "case_id", ("body", key), reason=reason)


def parse_observation_time(value: object) -> datetime:
    """Convert a datetime or ISO 8601 text, which must have an offset, to whole seconds in UTC."""
    try:
        time = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        time = None
    if not isinstance(time, datetime) or time.tzinfo is None:
        reason = "it must be ISO 8601 with an offset, such as 2027-01-08T03:15:00+01:00"
    elif not _MIN_TIME <= time <= datetime.now(UTC) + _MAX_CLOCK_SKEW:
        reason = "it is in the future, or before 1900"
    else:
        return time.astimezone(UTC).replace(microsecond=0)
    message = f"observed_at {format_value(str(value))} cannot be used: {reason}"
    raise InputValidationError(message, "observed_at", ("body", "observed_at"), reason=reason)


def validate_metadata(value: object) -> dict[str, Any]:
    """Return `value` if it is a JSON object of at most `MAX_METADATA_BYTES`."""
    if type(value) is dict and len(msgspec.json.encode(value)) <= MAX_METADATA_BYTES:
        return value
    message = f"metadata must be an object of at most {MAX_METADATA_BYTES:,} bytes"
    raise InputValidationError(message, "metadata", ("body", "metadata"))
