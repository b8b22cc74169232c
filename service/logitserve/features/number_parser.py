"""The parser of a numeric feature's values, with their units and ranges."""

import math
import re

from logitserve.features.booleans import TICK_MARKS, parse_boolean
from logitserve.features.matrix import CellFlag
from logitserve.features.number_formats import split_number
from logitserve.features.spec import MAX_MAGNITUDE, Feature, Unit
from logitserve.features.text import format_value, normalize_unit
from logitserve.features.value_parsers import (
    MISSING,
    NUMERIC_MISSING_TOKENS,
    ParsedValue,
    ValueParser,
    reject_value,
)

_CENSORING_OPERATOR = re.compile(r"^(?:[<>]=?|[≤≥])\s*")


class NumberParser(ValueParser):
    """Parses a numeric feature. `key_unit` is the unit that the key or header states, if any."""

    def __init__(self, feature: Feature, index: int, key_unit: Unit | None = None) -> None:
        super().__init__(feature, index)
        self.key_unit = key_unit
        self.is_measurement = False
        self.units = feature.get_units()
        self.missing_tokens = NUMERIC_MISSING_TOKENS
        self.expected = self._describe_valid_values()
        if not feature.boolean and (not key_unit or key_unit.name == feature.unit):
            self.range_flags = CellFlag.UNITLESS if feature.doubt and not key_unit else 0
            self.low, self.high = self._find_identity_range()

    def _find_identity_range(self) -> tuple[float, float]:
        """Return a range of numbers that parse to themselves. It excludes every special code."""
        feature = self.feature
        low, high = feature.range
        if feature.supported:
            low, high = max(low, feature.supported[0]), min(high, feature.supported[1])
        if feature.other_scale and not self.key_unit:
            low = max(low, math.nextafter(feature.other_scale.range[1], math.inf))
        for code in self.missing_codes.union(feature.sentinels if self.range_flags else ()):
            if low <= code <= 0:
                low = math.nextafter(code, math.inf)
            elif low <= code <= high:
                high = math.nextafter(code, -math.inf)
        return low, high

    def _describe_valid_values(self) -> str:
        if self.feature.boolean:
            return "0 or 1, yes or no, or true or false"
        low, high = self.feature.range
        if (low, high) == (-MAX_MAGNITUDE, MAX_MAGNITUDE):
            return f"a number in {self.feature.unit}" if self.feature.unit else "a number"
        alternatives = [f"a number from {low:g} to {high:g} {self.feature.unit}".rstrip()]
        for unit in self.feature.other_units:
            interval = f"{unit.from_base_unit(low):g} to {unit.from_base_unit(high):g} {unit.name}"
            alternatives.append(interval if unit.by_size else f"{unit.name} with its unit")
        return ", or ".join(alternatives)

    def parse_number(self, number: float, unit: Unit | None = None) -> ParsedValue:
        feature, unit = self.feature, unit or self.key_unit
        low, high = feature.range
        is_zero_code = number == 0 and not low <= 0 <= high and 0 not in feature.sentinels
        # A measurement's 0 in a finer unit is a rounded value, as in an age of 0 days.
        if is_zero_code and self.is_measurement and unit and unit.factor < 1 and not unit.offset:
            return ParsedValue(low)
        if is_zero_code or number in self.missing_codes:
            return MISSING
        if number in feature.sentinels:
            return ParsedValue(number)
        if feature.boolean and number not in (0, 1):
            return self.reject(number)
        value, flags = number, 0
        if unit is None:
            if feature.doubt:
                flags = CellFlag.UNITLESS
            if feature.other_scale and _is_within(number, feature.other_scale.range):
                flags |= CellFlag.OTHER_SCALE
            if not low <= number <= high:
                for other in feature.other_units:
                    if other.by_size and low <= (converted := other.to_base_unit(number)) <= high:
                        value, flags = converted, CellFlag.CONVERTED
        elif unit.name != feature.unit:
            value, flags = unit.to_base_unit(number), CellFlag.CONVERTED
        if not low <= value <= high:
            quantity = f"{format_value(number)} {unit.name}" if unit else format_value(number)
            # A number that is valid in another unit may yet be imputed under a `UnitAmbiguity`.
            fits_other_unit = any(
                low <= other.to_base_unit(number) <= high for other in feature.other_units
            )
            return reject_value(
                f"{quantity} is out of range; send {self.expected}",
                flags & CellFlag.UNITLESS if fits_other_unit else 0,
            )
        if feature.supported and not _is_within(value, feature.supported):
            return ParsedValue(math.nan, flags | CellFlag.UNSUPPORTED)
        return ParsedValue(value, flags)

    def parse_text(self, text: str, decimal_mark: str) -> ParsedValue:
        if self.feature.boolean:
            if (boolean := parse_boolean(text)) is not None:
                return self.parse_number(float(boolean))
            if text.lower() in TICK_MARKS and parse_boolean(self.feature.blank or "") is False:
                return ParsedValue(1.0)
        if self.feature.accepts_booleans and text.lower() in ("true", "false"):
            return self.parse_number(float(text.lower() == "true"))
        limit = _CENSORING_OPERATOR.sub("", text) if self.feature.censored else text
        # Where the range can resolve the ambiguity, a point may also group digits: 1.500 mL.
        is_bounded = self.feature.range[1] < MAX_MAGNITUDE
        numbers, suffix = split_number(limit, decimal_mark or ("?" if is_bounded else ""))
        suffix = normalize_unit(suffix)
        unit = self.units.get(suffix) if suffix else None
        if not numbers or (suffix and not unit):
            return self.reject(text)
        candidates = [self.parse_number(number, unit) for number in numbers]
        valid_candidates = [candidate for candidate in candidates if not candidate.error]
        if len(valid_candidates) > 1:
            return reject_value(
                f"{format_value(text)} may be {numbers[0]:g} or {numbers[1]:g}; write which",
                option="decimal",
            )
        return (valid_candidates or candidates)[0]


def _is_within(number: float, interval: tuple[float, float]) -> bool:
    return interval[0] <= number <= interval[1]
