"""Parsing of a column of dates and times, as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import IndexArray
from logitserve.features.text import format_value
from logitserve.tables.options import DateOrder, format_option

_NUMERIC_DATE = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST_DATE = re.compile(r"(\d{4})[./-](\d{1,2})[./-](\d{1,2})(?!\d)")
_WORDED_DATE = re.compile(r"(.+?[^\d:]\d{4})(?!\d)")
_WORDED_DATE_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_DATE_PUNCTUATION = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th)|[\s,./-])+")
_TIME = re.compile(
    r"(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([AP])\.?M\.?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_MONTH_COUNT = 12


def load_timezone(name: str) -> ZoneInfo:
    """Return the IANA time zone `name`."""
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        message = f"timezone {format_value(name)} is not an IANA name, such as Europe/Berlin"
        raise InputValidationError(message, "timezone", option="timezone") from None


def argsort_timestamps(texts: Sequence[str | None]) -> IndexArray:
    """Return the indices that sort a column by time. Empty cells are last."""
    cells = [(text or "").strip() for text in texts]
    parser = TimestampParser(cells, ZoneInfo("UTC"))
    seconds = [parser.parse(cell).timestamp() if cell else np.inf for cell in cells]
    return np.argsort(seconds, kind="stable")


class TimestampParser:
    """Parses the cells of one column.

    Args:
        texts: All cells. If those that have only one valid order of day and month agree on it,
            that order applies to the others.
        timezone: The zone of the times without an offset.
        date_order: The order of day and month, if it is known.

    Attributes:
        has_local_times: Whether any cell so far was read in `timezone`.
    """

    def __init__(
        self, texts: Iterable[str], timezone: ZoneInfo, date_order: DateOrder | None = None
    ) -> None:
        self._timezone = timezone
        self._is_order_explicit = date_order is not None
        self._date_order = date_order or _infer_date_order(texts)
        self.has_local_times = False

    def parse(self, text: str) -> datetime:
        """Return a time with an offset. A date without a time means midnight.

        Raises:
            InputValidationError: `text` is no time, or may mean several.
        """
        try:
            parsed = datetime.fromisoformat(text)
        except ValueError:
            parsed = self._parse_written_form(" ".join(text.split()))
        return parsed if parsed.tzinfo else self._localize_time(parsed, text)

    def _parse_written_form(self, text: str) -> datetime:
        try:
            day, end = self._parse_date(text)
            return datetime.combine(day, _parse_time(text[end:].lstrip(" ,T").upper()))
        except InputValidationError:
            raise
        except ValueError:
            message = f"{format_value(text)} is not a valid time; write it as 2027-01-08 03:15"
            raise InputValidationError(message, "observed_at") from None

    def _parse_date(self, text: str) -> tuple[date, int]:
        """Return the date at the start of `text`, and the index of its end."""
        if match := _YEAR_FIRST_DATE.match(text):
            return date(*map(int, match.groups())), match.end()
        if match := _NUMERIC_DATE.match(text):
            return self._parse_numeric_date(match), match.end()
        if match := _WORDED_DATE.match(text):
            for date_format in _WORDED_DATE_FORMATS:
                with suppress(ValueError):
                    words = _DATE_PUNCTUATION.sub(" ", match[1])
                    return date.strptime(words, date_format), match.end()
        raise ValueError(text)

    def _parse_numeric_date(self, match: re.Match[str]) -> date:
        first, second, year = match.groups()
        has_short_year = len(year) == 2  # so the first number may be the year too
        is_order_unknown = self._date_order is None and int(first) != int(second)
        if is_order_unknown or (has_short_year and not self._is_order_explicit):
            raise InputValidationError(
                f"the order of the numbers in {format_value(match[0])} is ambiguous; write dates "
                f"as 2027-01-08, or give dmy or mdy with {format_option('date_order', 'dmy')}",
                "ambiguous_date",
                option="date_order",
            )
        day, month = (second, first) if self._date_order == "mdy" else (first, second)
        full_year = date.strptime(year, "%y").year if has_short_year else int(year)
        return date(full_year, int(month), int(day))

    def _localize_time(self, naive: datetime, text: str) -> datetime:
        self.has_local_times = True
        before = naive.replace(tzinfo=self._timezone)
        after = before.replace(fold=1)
        if before.utcoffset() == after.utcoffset():
            return before
        if before.astimezone(UTC) < after.astimezone(UTC):
            code, cause = "ambiguous_time", "occurs twice"
        else:
            code, cause = "nonexistent_time", "does not exist"
        raise InputValidationError(
            f"{format_value(text)} {cause} in {self._timezone.key}, because the clocks changed; "
            f"write {before.isoformat()} or {after.isoformat()}",
            code,
        )


def _infer_date_order(texts: Iterable[str]) -> DateOrder | None:
    orders: set[DateOrder] = set()
    for match in filter(None, map(_NUMERIC_DATE.match, texts)):
        if int(match[1]) > _MONTH_COUNT:
            orders.add("dmy")
        if int(match[2]) > _MONTH_COUNT:
            orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def _parse_time(text: str) -> time:
    if not text:
        return time()
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(text)
    hour, meridiem, offset = int(match[1]), match[3], (match[4] or "").replace("UTC", "Z")
    if meridiem:
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * (meridiem == "P")
    return time.fromisoformat(f"{hour:02}{match[2]}{offset}")
