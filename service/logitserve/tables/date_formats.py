"""Conversion of dates to the text that a spreadsheet shows."""

import re
from datetime import date, datetime, time
from functools import lru_cache

import pyarrow as pa

from logitserve.tables.arrays import ArrowArray, encode_distinct

# Excel shows these built-in formats in the system's locale, which the file does not record.
_LOCALE_FORMATS = frozenset({"", "mm-dd-yy", "m/d/yy h:mm"})
_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^]]*\]|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE)
_FIELDS = {
    "yyyy": "{0.year}",
    "yy": "{0:%y}",
    "mmmm": "{0:%B}",
    "mmm": "{0:%b}",
    "mm": "{0:%m}",
    "m": "{0.month}",
    "dddd": "{0:%A}",
    "ddd": "{0:%a}",
    "dd": "{0:%d}",
    "d": "{0.day}",
    "hh": "{1:02}",
    "h": "{1}",
    "ss": "{0:%S}",
    "s": "{0.second}",
    "am/pm": "{0:%p}",
}
_MINUTE_FIELDS = {"mm": "{0:%M}", "m": "{0.minute}"}


def format_dates(column: ArrowArray, date_format: str) -> ArrowArray:
    """Return a column of dates as text in Excel's `date_format`.

    The column is unchanged if it holds no dates, or if the format is not supported.
    """
    is_date = pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)
    if not is_date or (template := _create_template(date_format)) is None:
        return column
    values, indices = encode_distinct(column)
    texts = [value and _format_date(value, template) for value in values.to_pylist()]
    return pa.array(texts, pa.string()).take(indices)


def _format_date(value: date, template: str) -> str:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return template.format(moment, (moment.hour % 12 or 12) if "%p" in template else moment.hour)


@lru_cache(maxsize=64)
def _create_template(date_format: str) -> str | None:
    if date_format in _LOCALE_FORMATS or "[$" in date_format:
        return None
    tokens = _TOKEN.findall(date_format.removesuffix(";@"))
    fields = ["", *(token.lower() for token in tokens if token.lower() in _FIELDS), ""]
    parts, index = [], 0
    for token in tokens:
        if token.lower() in _FIELDS:
            index += 1
            is_minute = fields[index - 1].startswith("h") or fields[index + 1].startswith("s")
            parts.append(((_FIELDS | _MINUTE_FIELDS) if is_minute else _FIELDS)[token.lower()])
        elif token[0] in '"\\ -/.,:':
            parts.append(token.strip('"\\').replace("{", "{{").replace("}", "}}"))
        else:
            return None
    return "".join(parts)
