"""Parsing of one Arrow column as one feature, by the rules of its `ValueParser`."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitserve.exceptions import ErrorDetail, InputValidationError
from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.column_parser import get_numeric_parser, to_arrays
from logitserve.features.matrix import FlagArray, FloatArray, IndexArray
from logitserve.features.number_formats import parse_number
from logitserve.features.spec import MAX_MAGNITUDE
from logitserve.features.text import format_value, normalize_name
from logitserve.features.value_parsers import MISSING, ParseCache, ParsedValue, ValueParser
from logitserve.tables.arrays import ArrowArray, encode_distinct, split_cells, to_numpy
from logitserve.tables.options import format_option
from logitserve.tables.table import RowBatch

# What spreadsheets, databases and data frames write for a missing value.
_EXPORTED_MISSING_TOKENS = frozenset({"nan", "#n/a", "null", "<na>"})
# The CSV writer puts an apostrophe before text that a spreadsheet would evaluate.
_ESCAPED_FORMULA_PREFIXES = ("'=", "'+", "'-", "'@")
_PLAIN_NUMBER_PATTERNS = {",": r"^-?\d+(,\d+)?$", "?": r"^-?\d+$"}
_MIN_VECTORIZED_ROWS = 200  # below this, a call of pyarrow costs more than it saves
_MAX_MISSING_TOKEN_LENGTH = 11


def is_missing_token(text: str, missing_tokens: tuple[str, ...]) -> bool:
    """Whether `text` is in `missing_tokens`, or is what other programs export as missing."""
    return text.strip() in missing_tokens or text.strip().lower() in _EXPORTED_MISSING_TOKENS


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from evaluating `text`."""
    return text[1:] if text.startswith(_ESCAPED_FORMULA_PREFIXES) else text


def parse_missing_codes(missing_tokens: tuple[str, ...]) -> list[float]:
    """Return the numbers among `missing_tokens`."""
    return [code for code in map(parse_number, missing_tokens) if code is not None]


def parse_plain_numbers(texts: ArrowArray, decimal_mark: str) -> FloatArray:
    """Convert the cells that are only digits and `decimal_mark`. The others become NaN."""
    pattern = _PLAIN_NUMBER_PATTERNS.get(decimal_mark, r"^-?\d+(\.\d+)?$")
    plain_texts = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    return to_numpy(pc.replace_substring(plain_texts, ",", ".").cast(pa.float64()))


@lru_cache(maxsize=4096)
def _get_text_cache(
    parser: ValueParser, decimal_mark: str, missing_tokens: tuple[str, ...]
) -> ParseCache:
    def parse_text(text: str | None) -> ParsedValue:
        if not text or text.strip() in missing_tokens:
            return MISSING
        parsed = parser.parse(unescape_formula(text), decimal_mark)
        other_level = parser.feature.other_level
        is_other = other_level and parsed.value == parser.feature.get_level_index(other_level)
        is_unknown = parsed.error or is_other
        return MISSING if is_unknown and is_missing_token(text, missing_tokens) else parsed

    return ParseCache(parse_text)


class ColumnParser:
    """Parses the column at `column_index` of a batch. It may have any Arrow type.

    Attributes:
        text_cache: The result for each text.
        has_special_cells: Whether a blank cell or a number has a meaning that only `parse` knows.
        can_cast: Whether text that pyarrow converts to a number means that number.
    """

    def __init__(
        self,
        column_index: int,
        name: str,
        value_parser: ValueParser,
        decimal_mark: str,
        missing_tokens: tuple[str, ...],
        is_outcome: bool = False,
    ) -> None:
        self._is_outcome = is_outcome
        self.column_index = column_index
        self.name = name.strip()
        self.value_parser = value_parser
        feature = value_parser.feature
        self._missing_tokens = missing_tokens
        self._missing_codes = parse_missing_codes(missing_tokens)
        self.text_cache = _get_text_cache(value_parser, decimal_mark, missing_tokens)
        # As in `NumberParser.parse_text`, a point may group the digits of a bounded feature.
        self._decimal_mark = decimal_mark or ("?" if feature.range[1] < MAX_MAGNITUDE else ".")
        # A token such as -999 is compared as text, which rules out converting text in bulk.
        self._is_numeric = not feature.levels and not self._missing_codes
        self.can_cast = self._is_numeric and self._decimal_mark == "."
        self.has_special_cells = bool(feature.blank or self._missing_codes)

    def parse(self, batch: RowBatch) -> tuple[FloatArray, FlagArray]:
        """Return the value and the flags of each row. Invalid cells are only flagged."""
        array = batch.columns[self.column_index]
        if not pa.types.is_dictionary(array.type):
            return self._parse_array(array)
        levels = array.dictionary
        if len(levels) > len(array):  # a slice keeps the dictionary of the whole column
            return self._parse_array(array)
        values, flags = self._parse_array(pa.concat_arrays([levels, pa.nulls(1, levels.type)]))
        indices = to_numpy(array.indices.cast(pa.int64()).fill_null(len(levels)))
        return values.take(indices), flags.take(indices)

    def _parse_array(self, array: ArrowArray) -> tuple[FloatArray, FlagArray]:
        numbers, texts = split_cells(array)
        values, flags = self._parse_cells(numbers, texts)
        if self.value_parser.feature.blank:
            is_empty = np.ones(len(values), np.bool_) if numbers is None else np.isnan(numbers)
            if texts is not None:
                is_empty &= to_numpy(pc.utf8_length(texts).fill_null(0)) == 0
            blank = self.value_parser.parse(None)
            values[is_empty], flags[is_empty] = blank.value, blank.flags
        return values, flags

    def _parse_cells(
        self, numbers: FloatArray | None, texts: ArrowArray | None
    ) -> tuple[FloatArray, FlagArray]:
        if numbers is None:
            return self._parse_texts(texts)
        values, flags = self._parse_numbers(self._mask_missing_codes(numbers))
        if texts is None:
            return values, flags
        text_values, text_flags = self._parse_texts(texts)
        return np.fmax(values, text_values), flags | text_flags

    def _mask_missing_codes(self, numbers: FloatArray) -> FloatArray:
        if not self._missing_codes:
            return numbers
        return np.where(np.isin(numbers, self._missing_codes), np.nan, numbers)

    def _parse_numbers(self, numbers: FloatArray) -> tuple[FloatArray, FlagArray]:
        matrix = get_numeric_parser(self.value_parser).parse(numbers[:, None])
        return matrix.values[:, 0], matrix.flags[:, 0]

    def _parse_texts(self, texts: ArrowArray) -> tuple[FloatArray, FlagArray]:
        if len(texts) < _MIN_VECTORIZED_ROWS and not self._is_numeric:
            return self._parse_each_text(texts)
        distinct_texts, indices = encode_distinct(texts)
        if len(distinct_texts) < _MIN_VECTORIZED_ROWS or not self._is_numeric:
            values, flags = self._parse_each_text(distinct_texts)
        else:
            numbers = parse_plain_numbers(distinct_texts, self._decimal_mark)
            values, flags = self._parse_numbers(numbers)
            remaining = np.flatnonzero(np.isnan(numbers))
            values[remaining], flags[remaining] = self._parse_each_text(
                distinct_texts.take(remaining)
            )
        return values.take(indices), flags.take(indices)

    def _parse_each_text(self, texts: ArrowArray) -> tuple[FloatArray, FlagArray]:
        return to_arrays(map(self.text_cache.__getitem__, texts.to_pylist()))

    def check_none_spellings(self, spellings: set[str]) -> None:
        """Raise `InputValidationError` unless the column's `spellings` of none are unambiguous."""
        missing_tokens = *self._missing_tokens, *self.value_parser.feature.missing
        if len(spellings.difference(missing_tokens)) > 1:
            reason = "has both None, which pandas writes for a missing value, and none"
            raise InputValidationError(
                f"column {format_value(self.name)} {reason}. If None means missing, say so with "
                f"{format_option('missing', f'{self.name}=None')}; None alone applies to "
                "every column",
                field=self.value_parser.feature.name,
                reason=f"the column {reason}",
                option="missing",
            )

    def create_warnings(
        self, batch: RowBatch, rows: IndexArray, imputes_invalid: bool
    ) -> list[WarningDetail | None]:
        """Return a warning for each invalid cell in `rows`, or None if it remains an error."""
        name = self.value_parser.feature.name

        def create_warning(cell: str | float | None) -> WarningDetail | None:
            parsed = self._parse_cell(cell)
            # A cell that an option would resolve holds data, which imputing would discard.
            if parsed.warning or parsed.option or not imputes_invalid:
                return parsed.warning
            reason = parsed.error or f"{format_value(cell)} is out of range"
            return WarningDetail("invalid_value", name, f"{name} was left out: {reason}.")

        cells = self._get_cells(batch, rows)
        warnings = {cell: create_warning(cell) for cell in set(cells)}
        return [warnings[cell] for cell in cells]

    def _get_cells(self, batch: RowBatch, rows: IndexArray) -> list[str | float | None]:
        numbers, texts = split_cells(batch.columns[self.column_index].take(rows))
        cells = [None] * len(rows) if texts is None else texts.to_pylist()
        if numbers is None:
            return list(cells)
        pairs = zip(cells, numbers.tolist(), strict=True)
        return [number if text is None else text for text, number in pairs]

    def _parse_cell(self, cell: str | float | None) -> ParsedValue:
        return self.value_parser.parse(cell) if isinstance(cell, float) else self.text_cache[cell]

    def describe_error(self, batch: RowBatch, row: int, reason: str = "") -> ErrorDetail:
        """Describe the cell at index `row`. Without a `reason`, the cell itself is invalid."""
        option, advice = None, ""
        if not reason:
            (text,) = self._get_cells(batch, np.array([row]))
            parsed = self._parse_cell(text)
            reason = parsed.error or f"{format_value(text)} is out of range"
            if parsed.option == "decimal":
                option = "decimal"
                advice = f", or give the decimal mark with {format_option(option, ',')}"
            elif isinstance(text, str) and self._may_mean_missing(text):
                option, token = "missing", f"{self.name}={text.strip()}"
                advice = f". If it means missing, say so with {format_option(option, token)}"
            if option != "decimal" and not self._is_outcome:
                advice += (
                    f". To impute unreadable cells, give {format_option('invalid', 'missing')}"
                )
        row_number = int(batch.row_numbers[row])
        return ErrorDetail(
            f"row {row_number}, column {format_value(self.name)}: {reason}{advice}",
            location=("body", row_number, self.name),
            field=self.value_parser.feature.name,
            reason=reason,
            option=option,
        )

    def _may_mean_missing(self, text: str) -> bool:
        """Part of a level's name, such as `severe` in `continuous_severe`, is an observation."""
        if len(text) > _MAX_MISSING_TOKEN_LENGTH or any(map(str.isdigit, text)):
            return False
        levels = self.value_parser.feature.levels
        names = (
            normalize_name(name) for level in levels for name in level.spellings + level.ambiguous
        )
        return not any(normalize_name(text) in name for name in names)
