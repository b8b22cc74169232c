"""Recognition of annotation rows: units, repeated headers, summaries and footers."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitserve.features.matrix import FloatArray
from logitserve.features.number_formats import parse_number
from logitserve.tables.arrays import (
    ArrowArray,
    get_cell_text,
    get_text_bytes,
    split_cells,
    to_numpy,
    to_text_array,
)

_MAX_TRAILING_ROW_COUNT = 20
_MIN_NOTE_WORD_COUNT = 3
_SAMPLE_ROW_COUNT = 50

_SUMMARY_LABEL = re.compile(
    r"(?:(?:grand|overall|column) |sub-?)?"
    r"(?:(?P<sum>totals?|totale?|totaal|sum|summe|somme|suma|gesamt|gesamtergebnis)"
    r"|(?P<mean>averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde)"
    r"|(?P<count>count|anzahl)|(?P<median>median)"
    r"|(?P<other>min|max|minimum|maximum|sd|std|stdev|std\.? dev|standard deviation))"
    r"\.?(?: ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_NOTE_PREFIX = re.compile(
    r"(?:sources?|notes?|totals?|sum|count)\b[^:]*: *\S|(?:exported|generated|printed|created) \w"
    r"|page \d|end of \w|\(?\d+ (?:rows?|records?)\b|(?:[#*]+ |©) *\w",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[(\[][^\d].*[)\]]|-|[%$€£]|°\w?|(?!n/[ad]$)[a-zµμ]*/[a-zµμ]+[\d²]?|[kmµμ]?[gl]|[kcm]?m|lbs?"
    r"|bpm|mmhg|years?|months?|days?|hours?|min|usd|eur|gbp",
    re.IGNORECASE,
)
_NUMERIC_CELL = re.compile(r"\W*\d[\d\s.,']*(?:e[+-]?\d+)?\W*|#[A-Z/0]+[!?]?|-+", re.IGNORECASE)


class AnnotationKind(StrEnum):
    """What a row is, as a notice names it."""

    UNITS = "a row of units"
    HEADER = "a repeated header"
    SUMMARY = "a summary row"
    FOOTER = "a footer line"


class TrailingRow(NamedTuple):
    """A row at the end of a table that has the form of an annotation.

    Attributes:
        kind: The annotation that it resembles.
        cells: Its cells as stripped text.
        label_index: The index of its first non-empty cell.
    """

    kind: AnnotationKind
    cells: list[str]
    label_index: int

    @property
    def label(self) -> str:
        """The first non-empty cell."""
        return self.cells[self.label_index]


def is_note(text: str) -> bool:
    """Return whether `text` is a phrase, such as a title or a footer, rather than one value."""
    word_count = len(re.findall(r"[^\W\d]\S*", text))
    is_phrase = word_count >= _MIN_NOTE_WORD_COUNT or (word_count > 0 and ": " in text)
    return is_phrase or bool(_NOTE_PREFIX.match(text))


def classify_row(cells: list[str]) -> TrailingRow | None:
    """Return the annotation that `cells` resemble: a label with numbers, or a single note."""
    cells = [cell.strip() for cell in cells]
    filled = [cell for cell in cells if cell]
    if not filled:
        return None
    label, *values = filled
    if _SUMMARY_LABEL.fullmatch(label) and all(map(_NUMERIC_CELL.fullmatch, values)):
        return TrailingRow(AnnotationKind.SUMMARY, cells, cells.index(label))
    if not values and is_note(label):
        return TrailingRow(AnnotationKind.FOOTER, cells, cells.index(label))
    return None


def find_repeated_headers(columns: Sequence[ArrowArray], header: Sequence[str]) -> list[int]:
    """Return the indices of the rows that repeat every name in `header`."""
    named = [(column, name) for column, name in zip(columns, header, strict=False) if name.strip()]
    if len(named) < 2:
        return []
    # The last column is searched, because concatenated files repeat a BOM in the first.
    texts = split_cells(named[-1][0]).texts
    if texts is None or named[-1][1].encode() not in get_text_bytes(texts):
        return []
    matches = pc.equal(texts, pa.scalar(named[-1][1], pa.string()))
    if not matches.true_count:
        return []
    indices = np.flatnonzero(to_numpy(matches.fill_null(False)))
    for column, name in named[:-1]:
        cells = to_text_array(column.take(indices)).to_pylist()
        is_equal = [(cell or "").strip('\ufeff" ') == name.strip('" ') for cell in cells]
        indices = indices[np.array(is_equal, np.bool_)]
    return list(map(int, indices))


def starts_with_units(columns: Sequence[ArrowArray]) -> bool:
    """Return whether the first row holds only units, each above a column of numbers."""
    if not _UNIT.fullmatch(_get_first_text(columns, 0)):
        return False
    cells = [get_cell_text(column, 0) for column in columns]
    units = list(filter(None, cells))
    if not all(map(_UNIT.fullmatch, units)):
        return False
    lacks_text = False
    for cell, column in zip(cells, columns, strict=True):
        texts = to_text_array(column[1:_SAMPLE_ROW_COUNT]).drop_null().to_pylist()
        is_numeric = np.isfinite(_parse_numbers(texts)).sum() > len(texts) / 2
        if cell not in ("", "-") and not is_numeric:
            return False
        lacks_text |= not cell and bool(texts) and not is_numeric
    # A dash is also a missing value, in a record that still has its name or its outcome.
    return lacks_text or set(units) != {"-"}


def find_trailing_rows(columns: Sequence[ArrowArray]) -> list[TrailingRow]:
    """Return the last rows of `columns`, as long as each has the form of an annotation."""
    rows: list[TrailingRow] = []
    row_count = len(columns[0]) if len(columns) > 1 else 0
    for index in reversed(range(row_count)[-_MAX_TRAILING_ROW_COUNT:]):
        label = _get_first_text(columns, index)
        if not _SUMMARY_LABEL.fullmatch(label) and not is_note(label):
            break
        if (row := classify_row([get_cell_text(column, index) for column in columns])) is None:
            break
        rows.insert(0, row)
    return rows


def starts_summary_block(rows: Sequence[TrailingRow]) -> bool:
    """Return whether `rows` start with a minimum and a maximum, which no two names would be."""
    return [row.label[:3].lower() for row in rows[:2]] == ["min", "max"]


def confirm_annotation(
    row: TrailingRow,
    is_separated: bool,
    read_data: Callable[[], Iterable[Sequence[ArrowArray]]],
) -> bool | None:
    """Decide whether `row` is an annotation, since `Max` may be a name and `average` a level.

    Args:
        row: The row.
        is_separated: Whether an empty row or an annotation lies between it and the data.
        read_data: Returns the columns of each batch of the data above it.

    Returns:
        True for an annotation, False for data, and None if the evidence is insufficient.
    """
    match = _SUMMARY_LABEL.fullmatch(row.label)
    if match and match.lastgroup == "other" and not is_separated:
        return False
    # Per column: the number of non-empty cells, the number of numeric cells, and their sum.
    statistics, row_count = np.zeros((3, len(row.cells))), 0
    for columns in read_data():
        row_count += len(columns[0])
        for index, column in enumerate(columns):
            distinct = pc.value_counts(pc.utf8_trim_whitespace(to_text_array(column)))
            texts = [text or "" for text in distinct.field("values").to_pylist()]
            if index == row.label_index and row.label.lower() in map(str.lower, texts):
                return False
            counts, numbers = to_numpy(distinct.field("counts")), _parse_numbers(texts)
            statistics[:, index] += (
                counts @ list(map(bool, texts)),
                counts @ ~np.isnan(numbers),
                np.nansum(counts * numbers),
            )
    if not row_count:
        return False
    filled_counts, numeric_counts, sums = statistics
    is_numeric = numeric_counts > filled_counts / 2
    if match is None:
        is_certain = is_separated or is_numeric[row.label_index] or _NOTE_PREFIX.match(row.label)
        return bool(is_certain) or None
    if is_numeric[row.label_index]:
        return True
    if match.lastgroup == "other":
        return None
    aggregates = {"sum": sums, "mean": sums / np.maximum(numeric_counts, 1), "count": filled_counts}
    match_count = 0
    if (expected := aggregates.get(match.lastgroup or "")) is not None and row_count > 1:
        match_count = sum(map(_is_rounded_value, row.cells, expected, strict=True))
    lacks_text = (~is_numeric & (filled_counts == row_count) & np.equal(row.cells, "")).any()
    evidence = match_count + is_separated + int(lacks_text) + (match.lastgroup == "sum")
    return evidence >= 2 or None


def _get_first_text(columns: Sequence[ArrowArray], index: int) -> str:
    """Return the first non-empty cell of the row at `index`."""
    return next(filter(None, (get_cell_text(column, index) for column in columns)), "")


def _parse_numbers(texts: Sequence[str]) -> FloatArray:
    numbers = [parse_number(text.replace(",", ".")) for text in texts]
    return np.array(numbers, np.float64)


def _is_rounded_value(text: str, expected: float) -> bool:
    decimal_count = len(text.replace(",", ".").partition(".")[2])
    tolerance = 10.0**-decimal_count + 1e-9 * abs(expected)
    return bool(abs(_parse_numbers([text])[0] - expected) < tolerance)
