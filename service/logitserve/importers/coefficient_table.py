"""Import of a table with the columns `field`, `level`, and `coefficient` or `odds_ratio`."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from logitserve.exceptions import InputValidationError
from logitserve.features.number_formats import split_number
from logitserve.features.text import format_value, normalize_name
from logitserve.importers.source_model import SourceField, SourceModel
from logitserve.tables.arrays import split_cells, to_text_array
from logitserve.tables.options import TableOptions
from logitserve.tables.sources.dispatch import TableSource, read_table

_COLUMN_NAMES = {"field", "level", "coefficient", "oddsratio"}
_INTERCEPT_NAMES = {"intercept", "(intercept)", "constant", "(constant)", "const", "cons"}
# An empty cell, a dash, `ref`, `Reference` or `1.00 (ref.)`.
_REFERENCE = re.compile(r"[-–—]?|(?:[01](?:[.,]0+)?\s*)?\(?ref(?:\.|erence|erent)?\)?", re.I)


class _Row(NamedTuple):
    number: int
    field: str
    level: str
    coefficient: float


def read_coefficient_table(source: TableSource, options: TableOptions) -> SourceModel:
    """Read a published model. A category lists every level, including its reference."""
    intercepts: list[float] = []
    groups: dict[str, list[_Row]] = {}
    for row in _read_rows(source, options):
        if (key := normalize_name(row.field)) in _INTERCEPT_NAMES:
            intercepts.append(row.coefficient)
        else:
            groups.setdefault(key, []).append(row)
    if len(intercepts) != 1:
        raise _create_error(
            f"the table must have one row whose field is intercept; it has {len(intercepts)}"
        )
    return SourceModel(
        description="a coefficient table",
        parameters=np.ones(1),
        intercept_loadings=np.array(intercepts),
        fields=tuple(map(_create_field, groups.values())),
    )


def _read_rows(source: TableSource, options: TableOptions) -> Iterator[_Row]:
    table = read_table(source, options, lambda name: normalize_name(name) in _COLUMN_NAMES)
    keys = list(map(normalize_name, table.header))
    value_keys = [key for key in ("coefficient", "oddsratio") if key in keys]
    if "field" not in keys or not value_keys:
        raise _create_error(
            "a coefficient table has the columns field, level, and coefficient or odds_ratio; "
            f"got {', '.join(table.first_row)}"
        )
    field = ""
    for batch in table.iter_batches():
        columns = dict(zip(keys, batch.columns, strict=True))
        texts = {key: to_text_array(column).to_pylist() for key, column in columns.items()}
        numbers = {key: split_cells(columns[key])[0] for key in value_keys}
        for index, row_number in enumerate(batch.row_numbers.tolist()):
            cells = {key: (column[index] or "").strip() for key, column in texts.items()}
            key = next((key for key in value_keys if cells[key]), value_keys[0])
            level, text = cells.get("level", ""), cells[key]
            # A category's name is often written once, above or beside its first level.
            field = cells["field"] or (field if level else "")
            if not field:
                raise _create_error(f"row {row_number} has no field")
            if level and _REFERENCE.fullmatch(text):
                yield _Row(row_number, field, level, 0.0)
                continue
            value = math.nan if (column := numbers[key]) is None else float(column[index])
            if math.isnan(value) and text:
                value = _parse_value(text, table.decimal_mark, row_number)
            if key == "oddsratio" and text:
                if value <= 0:
                    raise _create_error(f"row {row_number}: odds_ratio must be above 0; got {text}")
                value = math.log(value)
            yield _Row(row_number, field, level, value)


def _parse_value(text: str, decimal_mark: str, row_number: int) -> float:
    """Parse a number, which significance stars or an interval in brackets may follow."""
    number_text = re.sub(r"[\s*]*(?:[(\[].*[)\]])?[\s*]*$", "", text).replace("−", "-")
    numbers, suffix = split_number(number_text.replace("–", "-"), decimal_mark)
    if len(numbers) != 1 or suffix:
        raise _create_error(f"row {row_number}: {format_value(text)} is not one number")
    return numbers[0]


def _create_field(rows: list[_Row]) -> SourceField:
    name = rows[0].field
    if len(rows) > 1 and not rows[0].level and math.isnan(rows[0].coefficient):
        rows = rows[1:]  # a heading above the levels
    for row in rows:
        if math.isnan(row.coefficient):
            raise _create_error(f"row {row.number}: {name} has no coefficient", name)
    levels = tuple(row.level for row in rows if row.level)
    if (len(rows) > 1 or levels) and len(set(levels)) != len(rows):
        raise _create_error(f"each row of {name} must have a different level", name)
    if levels and (len(levels) == 1 or all(row.coefficient for row in rows)):
        raise _create_error(
            f"{name} has no reference level; add its row, with the coefficient 0 or odds_ratio 1",
            name,
        )
    return SourceField(name, np.array([[row.coefficient] for row in rows]), levels)


def _create_error(message: str, field: str | None = None) -> InputValidationError:
    return InputValidationError(message, "coefficient_table", field=field)
