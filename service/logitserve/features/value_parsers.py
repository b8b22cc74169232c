"""The base of the parsers of one value, by which every request, tensor and table is parsed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any

import msgspec

from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.matrix import CellFlag
from logitserve.features.number_formats import parse_number
from logitserve.features.spec import Feature
from logitserve.features.text import format_value

MISSING_TOKENS = frozenset({"", "?", "na", "n/a"})
# These can be levels of a category, so they mean missing only in a numeric feature.
NUMERIC_MISSING_TOKENS = MISSING_TOKENS | {"-", "--", "–", "—", ".", "nd", "n.d.", "n/d"}


class ParsedValue(msgspec.Struct, frozen=True, gc=False):
    """The result of parsing one value.

    Attributes:
        value: A number in the feature's unit, or the index of a level. NaN if there is none.
        flags: `CellFlag` bits.
        error: Why the value is invalid, if it is.
        option: The table option that would resolve the error, if any.
        warning: If set, the value is imputed, and this replaces the error.
    """

    value: float
    flags: int = 0
    error: str = ""
    option: str | None = None
    warning: WarningDetail | None = None


MISSING = ParsedValue(math.nan)


def reject_value(error: str, flags: int = 0, option: str | None = None) -> ParsedValue:
    return ParsedValue(math.nan, CellFlag.INVALID | flags, error, option)


class ParseCache(dict[object, ParsedValue]):
    """Results by raw value, since most features take few distinct values.

    Keys must not be booleans, because `True` and `1` are the same key.
    """

    __slots__ = ("parse",)
    MAX_SIZE = 512
    MAX_KEY_LENGTH = 50

    def __init__(self, parse: Callable[[Any], ParsedValue]) -> None:
        self.parse = parse

    def __missing__(self, raw_value: object) -> ParsedValue:
        parsed = self.parse(raw_value)
        if len(self) >= self.MAX_SIZE:
            self.clear()
        if type(raw_value) is not str or len(raw_value) < self.MAX_KEY_LENGTH:
            self[raw_value] = parsed
        return parsed


class ValueParser(ABC):
    """Parses the values given under one name of a feature.

    Attributes:
        feature: The feature.
        index: The feature's index in the spec.
        expected: A description of the valid values, for messages.
        low, high: A number in this range parses to itself with `range_flags`, so callers may
            skip `parse` for it. The range is empty if there are no such numbers.
        cache: The results of `parse`, for strings and numbers.
    """

    expected: str

    def __init__(self, feature: Feature, index: int) -> None:
        self.feature = feature
        self.index = index
        self.low, self.high, self.range_flags = math.inf, -math.inf, 0
        self.cache = ParseCache(self.parse)
        is_discrete = bool(feature.levels) or feature.boolean
        self.imputes_unknown_levels = is_discrete and feature.unknown_level == "missing"
        self.missing_tokens = MISSING_TOKENS
        self.missing_codes = {
            code for code in map(parse_number, feature.missing) if code is not None
        }

    def parse(self, raw_value: object, decimal_mark: str = "") -> ParsedValue:
        """Parse a value of any type. `decimal_mark` is as in `split_number`."""
        if raw_value is None:
            raw_value = ""
        if isinstance(raw_value, str):
            text = raw_value.strip() or self.feature.blank or ""
            if text in self.feature.missing or text.lower() in self.missing_tokens:
                return MISSING
            return self.parse_text(text, decimal_mark)
        if isinstance(raw_value, bool):
            return self.parse_text(format_value(raw_value), decimal_mark)
        if not isinstance(raw_value, float | int | Real):
            return self.reject(raw_value)
        try:
            number = float(raw_value)
        except OverflowError:
            return self.reject(raw_value)
        return MISSING if math.isnan(number) else self.parse_number(number)

    def reject(self, raw_value: object) -> ParsedValue:
        name, text = self.feature.name, format_value(raw_value)
        warning = None
        if self.imputes_unknown_levels and isinstance(raw_value, str | float):
            message = f"{name} is {text}, which the training data did not have, so it was left out."
            warning = WarningDetail("unknown_level", name, message)
        error = f"{text} is not allowed; send {self.expected}"
        return ParsedValue(math.nan, CellFlag.INVALID, error, warning=warning)

    @abstractmethod
    def parse_number(self, number: float) -> ParsedValue:
        """Parse a number other than NaN."""

    @abstractmethod
    def parse_text(self, text: str, decimal_mark: str) -> ParsedValue:
        """Parse stripped text that is not a missing token."""
