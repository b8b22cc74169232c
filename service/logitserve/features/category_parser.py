"""The parsers of a category's values, and of an outcome."""

import math
import re
from collections import Counter
from functools import lru_cache
from typing import Literal

from logitserve.features.booleans import BOOLEAN_WORDS, TICK_MARKS, find_true_level, parse_boolean
from logitserve.features.level_matching import LevelMatcher
from logitserve.features.number_formats import parse_number, split_number
from logitserve.features.number_parser import NumberParser
from logitserve.features.spec import Feature, Outcome, Unit
from logitserve.features.text import format_list, format_value, normalize_name
from logitserve.features.value_parsers import (
    MISSING,
    MISSING_TOKENS,
    ParsedValue,
    ValueParser,
    reject_value,
)

_INTERVAL = re.compile(r"(?:([<>]=?|[≤≥])|([\d.,]+) ?(?:[-–]|to)) ?([\d.,]+)(.*)")
_MAX_INTERVAL_LENGTH = 40

# What a number without a unit means under one of a category's names.
type NumberMeaning = Literal["code", "measurement", "either", "invalid"]


class CategoryParser(ValueParser):
    """Parses a categorical feature from a level's name, its code or a measurement."""

    def __init__(
        self,
        feature: Feature,
        index: int,
        number_meaning: NumberMeaning = "code",
        key_unit: Unit | None = None,
    ) -> None:
        super().__init__(feature, index)
        self.number_meaning = number_meaning
        self.words: dict[str, ParsedValue] = {}
        self.literals: dict[str, ParsedValue] = {}
        self.codes: dict[float, ParsedValue] = {} if feature.exact_levels else {0: MISSING}
        self._index_levels()
        if (true_index := find_true_level(feature.levels)) is not None:
            self.add_boolean_spellings(true_index)
        self.missing_tokens = MISSING_TOKENS.difference(self.words)
        self._exact_names: dict[str, ParsedValue] = {}
        if feature.exact_levels:
            self._index_exact_names()
        self.measurement_parser = None
        if feature.measurement:
            quantity = Feature.model_construct(**dict(feature.measurement))
            self.measurement_parser = NumberParser(quantity, index, key_unit)
            self.measurement_parser.is_measurement = True
        self._level_matcher = LevelMatcher(feature)
        shows_codes = number_meaning == "code"
        self.expected = "one of " + format_list(
            f"{level.name} ({level.codes[0]})" if level.codes and shows_codes else level.name
            for level in feature.levels
        )
        if self.measurement_parser and not shows_codes:
            self.expected += f", or {self.measurement_parser.expected}"

    def _index_levels(self) -> None:
        levels = [(level, ParsedValue(float(i))) for i, level in enumerate(self.feature.levels)]
        for level, parsed in levels:
            self.codes.update(dict.fromkeys(level.codes, parsed))
            for spelling in level.spellings:
                if (code := parse_number(spelling)) is None:
                    self.words[normalize_name(spelling)] = parsed
                else:
                    self.codes[code] = parsed
        # A label never takes precedence over another level's name or alias.
        for level, parsed in levels:
            if level.label:
                self.words.setdefault(normalize_name(level.label), parsed)
            self.literals |= dict.fromkeys(level.literals, parsed)
        self.codes |= dict.fromkeys(self.missing_codes, MISSING)

    def _index_exact_names(self) -> None:
        """Give names precedence over missing tokens, and drop the spellings that levels share."""
        names = [level.name for level in self.feature.levels]
        self._exact_names = {name: ParsedValue(float(i)) for i, name in enumerate(names)}
        self.missing_tokens = MISSING_TOKENS.difference(map(str.lower, names))
        for word, count in Counter(map(normalize_name, names)).items():
            if count > 1 or self.feature.other_level:
                self.words.pop(word, None)
        for code in self.codes.keys() - self.missing_codes:
            self.codes[code] = self._exact_names.get(format_value(code), self.codes[code])

    def reject(self, raw_value: object) -> ParsedValue:
        if self.feature.other_level and isinstance(raw_value, str | float):
            return ParsedValue(float(self.feature.get_level_index(self.feature.other_level)))
        return super().reject(raw_value)

    def add_boolean_spellings(self, true_index: int) -> None:
        """Read booleans as the two levels. Declared words and codes keep their meaning."""
        levels = {True: ParsedValue(float(true_index)), False: ParsedValue(1.0 - true_index)}
        if all(self.words.get(word, levels[v]) == levels[v] for word, v in BOOLEAN_WORDS.items()):
            self.words |= {word: levels[value] for word, value in BOOLEAN_WORDS.items()}
        if parse_boolean(self.feature.blank or "") is False:
            self.words = dict.fromkeys(TICK_MARKS, levels[True]) | self.words
        codes: dict[float, ParsedValue] = {0: levels[False], 1: levels[True]}
        # On another scale, such as 1 for yes and 2 for no, 0 does not mean false.
        if all(parsed in (MISSING, codes.get(code)) for code, parsed in self.codes.items()):
            self.codes |= codes | dict.fromkeys(self.missing_codes, MISSING)

    def parse_number(self, number: float) -> ParsedValue:
        as_code = self.codes.get(number)
        if self.number_meaning == "code":
            return as_code or self.reject(number)
        if self.number_meaning == "invalid" or not self.measurement_parser:
            return reject_value(
                f"numeric scales differ between sources, so this name takes words only; send "
                f"{self.expected}, or the data's code under {self.feature.name}"
            )
        as_measurement = self._find_band(self.measurement_parser.parse_number(number))
        if self.number_meaning == "either" and as_code:
            code_meaning = self._describe_value(as_code)
            if code_meaning != self._describe_value(as_measurement):
                return reject_value(
                    f"{format_value(number)} may be a code ({code_meaning}) or a measurement; use "
                    f"the name {self.feature.name} for a code, or "
                    f"{self.measurement_parser.feature.name} for a measurement"
                )
        return as_measurement

    def parse_text(self, text: str, decimal_mark: str) -> ParsedValue:
        if parsed := self._exact_names.get(text):
            return parsed
        if parsed := self.words.get(normalize_name(text)) or self.literals.get(text.lower()):
            return parsed
        parser = self.measurement_parser
        if parser and len(text) < _MAX_INTERVAL_LENGTH and (match := _INTERVAL.fullmatch(text)):
            return self._parse_interval(parser, match, decimal_mark) or self.reject(text)
        numbers, suffix = split_number(text, decimal_mark)
        if len(numbers) == 1 and not suffix:
            return self.parse_number(numbers[0])
        if numbers and parser and (suffix or self.number_meaning != "code"):
            return self._find_band(parser.parse_text(text, decimal_mark))
        return self._parse_variant(text)

    def _parse_variant(self, text: str) -> ParsedValue:
        """Parse text that is not a declared spelling of a level."""
        stem = normalize_name(text).removesuffix(".")
        if stem and (parsed := self.words.get(stem) or self.words.get(f"{stem}.")):
            return parsed
        indices, is_certain = self._level_matcher.find_levels(text)
        if not indices:
            return self.reject(text)
        if is_certain:
            return ParsedValue(float(indices[0]))
        candidates = " or ".join(self.feature.levels[index].name for index in indices)
        return reject_value(f"{format_value(text)} is ambiguous; send {candidates}")

    def _parse_interval(
        self, parser: NumberParser, match: re.Match[str], decimal_mark: str
    ) -> ParsedValue | None:
        """Return the level that contains all of an interval such as `<2 s` or `1-2`, if any."""
        operator, start, end, unit = match.groups("")
        value = parser.parse_text(end + unit, decimal_mark).value
        if start:
            bounds = parser.parse_text(start + unit, decimal_mark).value, value
        else:
            limit = parser.feature.range[operator[0] in ">≥"]
            bounds = limit, math.nextafter(value, limit) if operator in "<>" else value
        may_be_codes = start and not unit and self.number_meaning in ("code", "invalid")
        if math.isnan(sum(bounds)) or may_be_codes:
            return None
        first, second = (self._find_band(ParsedValue(bound)) for bound in bounds)
        return first if first == second else None

    def _find_band(self, measured: ParsedValue) -> ParsedValue:
        if math.isnan(measured.value) or not self.feature.measurement:
            return measured
        band = next(band for band in self.feature.measurement.bands if measured.value in band)
        return self.words.get(normalize_name(band.level)) or self.codes[float(band.level)]

    def _describe_value(self, parsed: ParsedValue) -> str:
        if math.isnan(parsed.value):
            return parsed.error or "not recorded"
        return self.feature.levels[int(parsed.value)].name


@lru_cache(maxsize=16)
def get_outcome_parser(outcome: Outcome, column_name: str = "") -> CategoryParser:
    """Return the parser of an outcome, in which 0 never means missing.

    If `column_name`, by default the outcome's name, is that of a class, true means that class.
    """
    parser = CategoryParser(outcome.to_feature(), 0)
    named_class = parser.words.get(normalize_name(column_name or outcome.name))
    if named_class and find_true_level(outcome.classes) is None:
        parser.add_boolean_spellings(int(named_class.value))
        is_declared = normalize_name(column_name) in map(normalize_name, ("", *outcome.spellings))
        if not is_declared and parser.codes.get(1) != named_class:
            # Under `died`, 1 would contradict a spec in which it is the code of `survived`.
            parser.codes = {0: MISSING}
            parser.expected = f"yes, no, or one of {format_list(c.name for c in outcome.classes)}"
    if parser.codes[0] is MISSING:
        del parser.codes[0]
    return parser
