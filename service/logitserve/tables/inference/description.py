"""The typed description of a column, and the table in which training reports them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from logitserve.features.spec import Feature

_MAX_PADDED_WIDTH = 40


class ColumnType(StrEnum):
    """What a column holds."""

    OUTCOME = "outcome"
    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    CODE = "code"
    DATE = "date"
    IDENTIFIER = "identifier"
    TEXT = "text"
    CONSTANT = "constant"
    EMPTY = "empty"
    PREDICTION = "prediction"


@dataclass(frozen=True, slots=True)
class ColumnDescription:
    """What was inferred about one column.

    Attributes:
        name: The column's name, which may be empty.
        type: What it holds.
        missing_count: The number of cells that are read as missing.
        evidence: The observations that decided its type, and how unusual cells are read.
        feature: Its field in the spec. None for the outcome and for a column that is left out.
    """

    name: str
    type: ColumnType
    missing_count: int
    evidence: tuple[str, ...] = ()
    feature: Feature | None = None

    @property
    def is_left_out(self) -> bool:
        """Whether the column is neither a feature nor the outcome."""
        return self.feature is None and self.type is not ColumnType.OUTCOME


def format_summary(columns: Sequence[ColumnDescription]) -> list[str]:
    """Return the lines of an aligned table: a header, then one row per column."""
    rows = [("column", "type", "missing", "notes")]
    for index, column in enumerate(columns):
        if column.name or column.type is not ColumnType.EMPTY:
            name = " ".join(column.name.split()) or f"(column {index + 1})"
            notes = "left out: " * column.is_left_out + "; ".join(column.evidence)
            rows.append((name, column.type, f"{column.missing_count:,}", notes))
    name_width, type_width, count_width = (
        min(max(len(row[index]) for row in rows), _MAX_PADDED_WIDTH) for index in range(3)
    )
    return [
        f"{name:{name_width}}  {kind:{type_width}}  {count:>{count_width}}  {notes}".rstrip()
        for name, kind, count, notes in rows
    ]
