"""The counts of one column's values, from which its type is inferred."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitserve.features.matrix import FloatArray
from logitserve.features.number_formats import split_number
from logitserve.features.spec import MAX_MAGNITUDE
from logitserve.features.text import normalize_name
from logitserve.features.value_parsers import MISSING_TOKENS
from logitserve.tables.arrays import (
    ArrowArray,
    encode_distinct,
    format_cell,
    get_first_bytes,
    get_text_bytes,
    match_pattern,
    split_cells,
    to_numpy,
    to_text_array,
)
from logitserve.tables.column_parser import (
    is_missing_token,
    parse_missing_codes,
    parse_plain_numbers,
    unescape_formula,
)
from logitserve.tables.table import RowBatch

_BARE_NUMBER_CHARACTERS = re.compile(r"[\d\s.,'’+\-−eE]+")
_CAST_SAMPLE_SIZE = 1000
_INFINITY = "1e999"  # `Feature.missing` takes numbers in decimal notation only
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")


class ColumnProfile:
    """The values of the column at `column_index` of `batches`.

    Attributes:
        name: The column's name.
        name_words: The words of that name, in lower case.
        decimal_mark: That of the table, as in `split_number`.
        missing_tokens: The additional tokens that mean missing in this column. They include
            its numbers whose magnitude exceeds `MAX_MAGNITUDE`.
        numbers: The distinct numbers without a unit, in ascending order.
        number_counts: The number of rows with each of them.
        text_counts: The number of rows with each other value.
        missing_counts: The number of rows with each missing token other than the empty string.
        has_leading_zeros: Whether any cell is an integer with a leading zero.
        has_only_integers: Whether all of `numbers` are whole.
        is_sorted: Whether the rows are in ascending or descending order of their numbers.
        observed_count: The number of cells that are not missing.
        missing_count: The number of cells that are missing.
        distinct_count: The number of distinct observed values.
    """

    def __init__(
        self,
        name: str,
        batches: Sequence[RowBatch],
        column_index: int,
        decimal_mark: str,
        missing_tokens: tuple[str, ...],
    ) -> None:
        self.name = name
        self.name_words = [word.lower() for word in _WORD.findall(name)]
        self.decimal_mark = decimal_mark
        self.missing_tokens = missing_tokens
        self.text_counts: Counter[str] = Counter()
        self.missing_counts: Counter[str] = Counter()
        self.has_leading_zeros = False
        self._batches, self._column_index = batches, column_index
        parts = [split_cells(batch.columns[column_index]) for batch in batches]
        number_chunks = [part.numbers for part in parts if part.numbers is not None]
        if text_chunks := [part.texts for part in parts if part.texts is not None]:
            number_chunks.append(self._parse_texts(pa.concat_arrays(text_chunks)))
        numbers = np.concatenate(number_chunks)
        if missing_tokens:
            numbers = numbers[~np.isin(numbers, parse_missing_codes(missing_tokens))]
        magnitudes = np.abs(numbers)
        overflows = sorted(set(numbers[magnitudes > MAX_MAGNITUDE].tolist()))
        self.missing_tokens += tuple(repr(number).replace("inf", _INFINITY) for number in overflows)
        numbers = numbers.compress(magnitudes <= MAX_MAGNITUDE)
        numbers += 0.0  # turns -0.0 into 0.0
        self.numbers, self.number_counts = np.unique(numbers, return_counts=True)
        self.has_only_integers = bool((self.numbers == np.floor(self.numbers)).all())
        earlier, later = numbers[:-1], numbers[1:]
        self.is_sorted = bool((earlier <= later).all() or (earlier >= later).all())
        self.observed_count = len(numbers) + self.text_counts.total()
        self.missing_count = sum(map(len, batches)) - self.observed_count
        self.distinct_count = len(self.numbers) + len(self.text_counts)

    @property
    def is_mostly_distinct(self) -> bool:
        """Whether there are too few rows per value to fit a weight to each."""
        return self.distinct_count > max(self.observed_count / 2, 10)

    def list_levels(self) -> list[str]:
        """Return the distinct values. Equivalent spellings are listed under the most common."""
        texts = {normalize_name(text): text for text, _ in reversed(self.text_counts.most_common())}
        numbers = [str(format_cell(number)) for number in self.numbers.tolist()]
        for number in numbers:
            texts.pop(normalize_name(number), None)
        return numbers + sorted(texts.values(), key=normalize_name)

    def list_number_homonyms(self) -> list[str]:
        """Return the texts, such as `1_`, whose normalized form is one of `numbers`."""
        names = {normalize_name(str(format_cell(number))) for number in self.numbers.tolist()}
        return [text for text in self.text_counts if normalize_name(text) in names]

    def find_row_number(self, text: str) -> int | None:
        """Return the number of the first row whose cell is `text`."""
        for batch in self._batches:
            cells = pc.utf8_trim_whitespace(to_text_array(batch.columns[self._column_index]))
            if (index := pc.index(cells, text).as_py()) >= 0:
                return int(batch.row_numbers[index])
        return None

    def _parse_texts(self, texts: ArrowArray) -> FloatArray:
        """Count the cells that are not bare numbers, and return each row's number or NaN."""
        if (integers := _cast_integers(texts)) is not None:
            is_long = to_numpy(pc.binary_length(texts)) > 1
            self.has_leading_zeros = bool((is_long & (get_first_bytes(texts) == ord("0"))).any())
            return integers
        if (fractions := self._cast_fractions(texts)) is not None:
            return fractions
        distinct_texts, indices = encode_distinct(texts)
        self.has_leading_zeros = bool(match_pattern(distinct_texts, r"^0\d+$").any())
        numbers = parse_plain_numbers(distinct_texts, self.decimal_mark).copy()
        remaining = np.flatnonzero(np.isnan(numbers))
        cells = distinct_texts.take(remaining).to_pylist()
        row_counts = np.bincount(indices)[remaining].tolist()
        for index, cell, row_count in zip(remaining.tolist(), cells, row_counts, strict=True):
            text = unescape_formula(cell or "").strip()
            if not text:
                continue
            if text.lower() in MISSING_TOKENS or is_missing_token(text, self.missing_tokens):
                self.missing_counts[text] += row_count
                continue
            if _BARE_NUMBER_CHARACTERS.fullmatch(text):
                candidates, unit = split_number(text, self.decimal_mark)
                if len(candidates) == 1 and not unit:
                    numbers[index] = candidates[0]
                    continue
            self.text_counts[text] += row_count
        numbers_by_row: FloatArray = numbers[indices]
        return numbers_by_row

    def _cast_fractions(self, texts: ArrowArray) -> FloatArray | None:
        """Convert a column of decimal fractions in bulk, which is faster than encoding it."""
        if self.decimal_mark in ("", "."):
            with suppress(pa.ArrowInvalid):
                sample = to_numpy(texts[:_CAST_SAMPLE_SIZE].cast(pa.float64()))
                if (sample > np.floor(sample)).any():
                    is_complete = len(sample) == len(texts)
                    return sample if is_complete else to_numpy(texts.cast(pa.float64()))
        return None


def _cast_integers(texts: ArrowArray) -> FloatArray | None:
    """Convert a column in bulk if each of its cells is digits with an optional minus sign."""
    content = get_text_bytes(texts)
    if content and not content.lstrip(b"-0123456789"):
        with suppress(pa.ArrowInvalid):
            return to_numpy(texts.cast(pa.float64()))
    return None
