"""Recognition of subtotal rows, which summarize the rows since the previous subtotal."""

import re
from collections.abc import Sequence

import numpy as np

from logitserve.features.matrix import IndexArray
from logitserve.features.number_formats import split_number
from logitserve.tables.arrays import (
    ArrowArray,
    get_cell_text,
    get_text_bytes,
    match_pattern,
    split_cells,
    to_text_array,
)

_LABEL_COLUMN_COUNT = 3
_SAMPLE_SIZE = 20
_KEYWORDS = (b"tota", b"sum", b"somme", b"ergebnis", b"average", b"mean")
# A spreadsheet's subtotal command puts the name of the group before the word.
_LABEL_PATTERN = (
    r"(?i)^\s*(?:(?:.* )?(?:(?:sub|sous)-? ?)?(?:totals?|totale|totaal|sum|(?:zwischen)?summe"
    r"|somme|ergebnis|average|mean)|(?:sub-?)?total .*):?\s*$"
)
_MEAN_LABEL = re.compile(r"(?:average|mean):?$", re.IGNORECASE)
_EXPLICIT_LABEL = re.compile(r"\b(?:sub-? ?total|sous-total|zwischensumme)\b", re.IGNORECASE)


def find_subtotals(
    columns: Sequence[ArrowArray], decimal_mark: str
) -> tuple[list[int], dict[int, str]]:
    """Return the indices of the subtotal rows, and the labels of doubtful rows by index.

    `Total` may be a level of a category, so most rows with such a label must equal the aggregate
    of their group. The others then include a group that began in the previous batch.
    """
    for label_index, column in enumerate(columns[:_LABEL_COLUMN_COUNT]):
        indices = _find_labels(column)
        if not 0 < len(indices) <= len(column) / 3:
            continue
        labels = [text.strip() for text in to_text_array(column.take(indices)).to_pylist()]
        others = [other for index, other in enumerate(columns) if index != label_index]
        starts = [0, *(indices + 1).tolist()]
        evidence = [
            _confirm_subtotal(others, start, index, label, decimal_mark)
            for start, index, label in zip(
                starts, indices[:_SAMPLE_SIZE].tolist(), labels, strict=False
            )
            if index > start  # a grand total follows the last subtotal
        ]
        candidates = (
            {
                index: label
                for index, label in zip(indices.tolist(), labels, strict=True)
                if _has_only_numbers(others, index, decimal_mark)
            }
            if any(evidence) or len(indices) <= _SAMPLE_SIZE
            else {}
        )
        if sum(evidence) > len(evidence) / 2:
            return list(candidates), {}
        if doubtful := {
            index: label
            for index, label in candidates.items()
            if not all(get_cell_text(other, index) for other in others)
        }:
            return [], doubtful
    return [], {}


def _find_labels(column: ArrowArray) -> IndexArray:
    if (texts := split_cells(column).texts) is not None:
        content = get_text_bytes(texts).lower()  # a search of the bytes is faster than the pattern
        # A single byte is found much faster than a word, and most columns lack one of them.
        if content.islower() and any(
            all(byte in content for byte in word) and word in content for word in _KEYWORDS
        ):
            return np.flatnonzero(match_pattern(texts, _LABEL_PATTERN))
    return np.empty(0, np.intp)


def _parse_amount(text: str | None, decimal_mark: str) -> float:
    numbers, _ = split_number((text or "").strip(), decimal_mark)
    return numbers[0] if numbers else np.nan


def _has_only_numbers(columns: Sequence[ArrowArray], index: int, decimal_mark: str) -> bool:
    texts = [text for column in columns if (text := get_cell_text(column, index))]
    return not any(np.isnan(_parse_amount(text, decimal_mark)) for text in texts)


def _confirm_subtotal(
    columns: Sequence[ArrowArray], start: int, index: int, label: str, decimal_mark: str
) -> bool:
    """Return whether the row at `index` aggregates the rows from `start` to it."""
    if not _has_only_numbers(columns, index, decimal_mark):
        return False
    if _EXPLICIT_LABEL.search(label):
        return True
    is_mean = bool(_MEAN_LABEL.search(label))
    match_count = 0
    for column in columns:
        if not (text := get_cell_text(column, index)):
            continue
        texts = to_text_array(column[start:index]).to_pylist()
        numbers = np.array([_parse_amount(cell, decimal_mark) for cell in texts])
        numbers = numbers[~np.isnan(numbers)]
        if len(numbers) < 2:
            return False
        actual = _parse_amount(text, decimal_mark)
        expected = numbers.mean() if is_mean else numbers.sum()
        decimal_count = len(f"{actual:.10f}".rstrip("0").partition(".")[2])
        if abs(actual - expected) > 0.51 * 10.0**-decimal_count + 1e-9 * abs(expected):
            return False
        # A sum that does not exceed its terms, or the mean of a constant, is no evidence.
        match_count += bool(np.ptp(numbers) if is_mean else abs(actual) > np.abs(numbers).max())
    return match_count > is_mean
