"""The arguments that every function with `data` shares, and the reading of that data."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypedDict

from logitserve.exceptions import (
    InputValidationError,
)
from logitserve.features.matrix import Dataset
from logitserve.features.spec import ModelSpec
from logitserve.features.text import normalize_name
from logitserve.model.logistic import LogisticModel
from logitserve.tables.options import ColumnLayout, TableOptions
lazy from logitserve.tables.reader import TableReader, TableSource, open_table

type FilePath = str | os.PathLike[str]
# Takes a message about the input, such as the list of its unused columns.
type NoticeCallback = Callable[[str], None]
# Takes the fraction of the work that was done since the previous call.
type ProgressCallback = Callable[[float], None]


class TableArguments(TypedDict, total=False):
    """The keyword arguments that say how to read `data`.

    Attributes:
        charset: The encoding of a text file.
        decimal: The decimal mark, `.` or `,`, of numbers that are written as text.
        sheet: The name of a workbook's sheet.
        missing: One or more additional values that mean missing. `COLUMN=VALUE` names a column.
        invalid: `missing` imputes each unreadable cell of a feature, with a warning.
        layout: The column order of a table without a header: `training` or `fields`.
        ignore: One or more columns that are not to be read.
    """

    charset: str | None
    decimal: str | None
    sheet: str | None
    missing: str | float | Iterable[str | float]
    ignore: str | Iterable[str]
    invalid: Literal["error", "missing"]
    layout: ColumnLayout | None


def create_table_options(arguments: TableArguments) -> TableOptions:
    values: dict[str, Any] = dict(arguments)
    if unknown_keys := values.keys() - TableArguments.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown_keys)!r}")
    if (decimal := values.get("decimal")) not in (None, ".", ","):
        raise InputValidationError(f"decimal must be '.' or ','; got {decimal!r}", option="decimal")
    for key, choices in ("invalid", ("error", "missing")), ("layout", ("training", "fields")):
        if values.get(key) is None:
            values.pop(key, None)
        elif values[key] not in choices:
            message = f"{key} must be {choices[0]!r} or {choices[1]!r}; got {values[key]!r}"
            raise InputValidationError(message, option=key)
    for key in "missing", "ignore":
        items = () if values.get(key) is None else values[key]
        is_single = isinstance(items, str) or not isinstance(items, Iterable)
        values[key] = tuple(map(str, [items] if is_single else items))
    return TableOptions(**values)


def open_for_model(
    model: LogisticModel,
    data: TableSource,
    arguments: TableArguments,
    on_progress: ProgressCallback | None = None,
) -> TableReader:
    options, parser = create_table_options(arguments), model.feature_parser
    return open_table(data, model.spec, options, feature_parser=parser, on_progress=on_progress)


def read_dataset(
    data: TableSource,
    spec: ModelSpec,
    options: TableOptions,
    on_notice: NoticeCallback | None,
    *,
    by_time: bool = False,
) -> Dataset:
    reader = open_table(data, spec, options, for_training=True)
    dataset, unlabelled_count = reader.read_dataset(by_time=by_time)
    # An update reads these columns to choose one row for each subject.
    subject_columns = {normalize_name("subject_id"), normalize_name("observed_at")}
    unused_columns = [
        name
        for name in reader.unused_columns
        if not (by_time and normalize_name(name) in subject_columns)
    ]
    report_unread_data(on_notice, unused_columns, unlabelled_count)
    report_table_notices(on_notice, reader)
    return dataset


def report_table_notices(on_notice: NoticeCallback | None, reader: TableReader) -> None:
    """Report the rows that `reader` skipped and the cells that it imputed, after its last batch."""
    if on_notice:
        for notice in reader.table.notices:
            on_notice(notice)
    if on_notice and reader.imputed_counts:
        counts = ", ".join(f"{name} ({count:,})" for name, count in reader.imputed_counts.items())
        on_notice(f"Imputed cells with an invalid value or an unknown level: {counts}")


def report_unread_data(
    on_notice: NoticeCallback | None, unused_columns: list[str], unlabelled_count: int = 0
) -> None:
    if on_notice and unused_columns:
        on_notice(f"Unused columns: {', '.join(unused_columns)}")
    if on_notice and unlabelled_count:
        on_notice(f"Dropped {format_row_count(unlabelled_count)} without an outcome.")


def format_row_count(count: int) -> str:
    return f"{count} {'row' if count == 1 else 'rows'}"


def get_data_name(data: TableSource) -> str:
    return Path(data).name if isinstance(data, str | os.PathLike) else "a table in memory"
