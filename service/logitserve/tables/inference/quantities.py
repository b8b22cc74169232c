"""Inference of a numeric field: its unit, its detection limits and its unreadable cells."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from logitserve.features.number_formats import is_currency_symbol, split_number
from logitserve.features.number_parser import NumberParser
from logitserve.features.spec import Feature
from logitserve.features.text import format_list, format_value
from logitserve.features.value_parsers import ParsedValue
from logitserve.tables.inference.column_profile import ColumnProfile
from logitserve.tables.inference.description import ColumnDescription, ColumnType
from logitserve.tables.inference.sentinels import find_sentinels

_LIMIT_OPERATORS = "<>≤≥= "
# Masked digits, as in the ZIP code 254xx, and the suffixes of ordinals and ranges are no units.
_UNIT = re.compile(r"(?![xX*]{2,}$|(?:st|nd|rd|th|\+)$)[^\d,.:_-]\D{0,15}[23]?")
_SPREADSHEET_ERROR = re.compile(r"#.*|\W+")
_SAMPLE_SIZE = 1000
_MIN_CONTINUOUS_VALUE_COUNT = 11
_MAX_PLACEHOLDER_COUNT = 3
_MAX_INVALID_TEXT_COUNT = 100
_MAX_INVALID_FRACTION = 0.05
_MAX_CODE_COUNT = 10


def describe_number(profile: ColumnProfile) -> ColumnDescription | None:
    """Describe the column as a number, or return None if it holds something else.

    The parser that scoring uses decides which cells are invalid. They become missing tokens.
    """
    unit = _infer_unit(profile)
    invalid: Counter[str] = Counter()
    value_count, censored_count, missing_count = len(profile.numbers), 0, 0
    for text, count, parsed in _parse_texts(profile, unit):
        if parsed.error and parsed.option != "decimal":
            invalid[text] = count
            if len(invalid) > _MAX_INVALID_TEXT_COUNT:
                return None
        elif math.isnan(parsed.value) and not parsed.error:
            missing_count += count
        elif text[0] in _LIMIT_OPERATORS:
            censored_count += count
        else:
            value_count += 1
    is_continuous = value_count >= _MIN_CONTINUOUS_VALUE_COUNT or not profile.has_only_integers
    is_measured = is_continuous or unit == "%" or is_currency_symbol(unit)
    if value_count < 2 or ((unit or censored_count) and not is_measured):
        return None  # bands such as `<5`, `5` and `>5` are levels
    if invalid and not _are_stray_cells(invalid, profile, value_count):
        return None

    evidence = [f"in {unit}"] if unit else []
    if censored_count:
        evidence.append(f"{censored_count:,} censored values are read at their limit")
    if invalid:
        evidence.append(f"not a number, so read as missing: {_locate_cells(invalid, profile)}")
    sentinels = find_sentinels(profile.numbers, profile.number_counts)
    evidence += (
        f"{number:.15g} (in {count:,} of the rows) is a sentinel, not a quantity"
        for number, count in sentinels.items()
    )
    if not unit and profile.has_only_integers and 2 < value_count <= _MAX_CODE_COUNT:
        evidence.append(f"{value_count} whole values; if they are codes, give it levels")
    is_boolean = not unit and value_count == 2 and profile.numbers.tolist() == [0, 1]
    feature = Feature(
        name=profile.name or "value",
        unit=unit,
        boolean=is_boolean,
        # A count may be only 0 or 1 in the training data, and 2 may also be a code for no.
        unknown_level="missing" if is_boolean else "error",
        censored=not is_boolean,
        sentinels=tuple(sentinels),
        missing=(*profile.missing_tokens, *sorted(invalid)),
    )
    column_type = ColumnType.BOOLEAN if is_boolean else ColumnType.NUMBER
    missing_count += profile.missing_count + invalid.total()
    return ColumnDescription(profile.name, column_type, missing_count, tuple(evidence), feature)


def _parse_texts(profile: ColumnProfile, unit: str) -> Iterator[tuple[str, int, ParsedValue]]:
    """Yield each value that is not a bare number, with its row count and its parsed form."""
    if profile.text_counts:
        parser = NumberParser(Feature(name="value", unit=unit, censored=True), 0)
        for text, count in profile.text_counts.items():
            yield text, count, parser.parse(text, profile.decimal_mark)


def _infer_unit(profile: ColumnProfile) -> str:
    """Return the suffix that most cells have, or a currency symbol that any has."""
    suffix_counts: Counter[str] = Counter()
    sample = dict(islice(profile.text_counts.items(), _SAMPLE_SIZE))
    for text, count in sample.items():
        numbers, suffix = split_number(text.lstrip(_LIMIT_OPERATORS), profile.decimal_mark)
        if numbers and _UNIT.fullmatch(suffix):
            suffix_counts[suffix] += count
    for unit, count in suffix_counts.most_common(1):
        row_count = count / sum(sample.values()) * profile.text_counts.total()
        if row_count > profile.observed_count / 2 or is_currency_symbol(unit):
            return unit
        if count > 1 and len(suffix_counts) == 1 and len(sample) > _MAX_PLACEHOLDER_COUNT:
            return "" if unit == "%" else unit  # beside 94%, a bare 0.94 may be a fraction
    return ""


def _are_stray_cells(invalid: Counter[str], profile: ColumnProfile, value_count: int) -> bool:
    """Whether the `invalid` texts are errors or placeholders, rather than levels or codes."""
    fraction = invalid.total() / profile.observed_count
    if value_count >= _MIN_CONTINUOUS_VALUE_COUNT:
        return len(invalid) <= _MAX_PLACEHOLDER_COUNT or fraction <= _MAX_INVALID_FRACTION
    if fraction >= 0.5:
        return False
    if all(map(_SPREADSHEET_ERROR.fullmatch, invalid)):
        return True
    is_rare = invalid.total() == 1 or not profile.has_only_integers or max(invalid.values()) == 1
    return is_rare and fraction <= 2 * _MAX_INVALID_FRACTION


def _locate_cells(invalid: Counter[str], profile: ColumnProfile) -> str:
    def locate_cell(text: str, count: int) -> str:
        others = f" and {count - 1:,} more" if count > 1 else ""
        return f"{format_value(text)} (row {profile.find_row_number(text)}{others})"

    return format_list((locate_cell(text, count) for text, count in invalid.items()), 5)
