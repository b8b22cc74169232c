"""Assembly of a spec from the descriptions of a table's columns."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import pyarrow.compute as pc
from pydantic import ValidationError

from logitserve.exceptions import InputValidationError
from logitserve.features.feature_parser import FeatureParser
from logitserve.features.matrix import Dataset
from logitserve.features.number_formats import parse_number
from logitserve.features.spec import EvaluationPlan, Level, ModelSpec, Outcome, TableLayout
from logitserve.features.text import find_closest_match, format_list, format_value, normalize_name
from logitserve.tables.arrays import to_text_array
from logitserve.tables.inference.classes import infer_classes
from logitserve.tables.inference.column_profile import ColumnProfile
from logitserve.tables.inference.column_types import describe_column
from logitserve.tables.inference.description import ColumnDescription, ColumnType, format_summary
from logitserve.tables.inference.identifiers import is_subject_name
from logitserve.tables.options import DEFAULT_OPTIONS, TableOptions
from logitserve.tables.reader import TableReader
from logitserve.tables.sources.dispatch import TableSource, read_table
from logitserve.tables.table import RowBatch, Table

# Threads help only where pyarrow and numpy release the interpreter's lock for long.
_MIN_THREADED_ROW_COUNT = 25_000
_THREAD_COUNT = 2


@dataclass(frozen=True, slots=True)
class InferenceResult:
    """An inferred spec. It keeps the whole table in memory, so discard it after `read_dataset`.

    Attributes:
        spec: The spec.
        columns: The description of each column, in the table's order.
    """

    spec: ModelSpec
    columns: list[ColumnDescription]
    _table: Table = field(repr=False)
    _batches: list[RowBatch] = field(repr=False)
    _options: TableOptions = field(repr=False)

    @property
    def notes(self) -> list[str]:
        """The lines of a table of the columns, then the notices about skipped rows."""
        return [*format_summary(self.columns), *self._table.notices]

    def read_dataset(self, spec: ModelSpec | None = None) -> tuple[Dataset, int]:
        """Return the result of `TableReader.read_dataset`, under `spec` or the inferred spec."""
        feature_parser = FeatureParser(spec or self.spec)
        return TableReader(
            self._table, self._batches, feature_parser, self._options, for_training=True
        ).read_dataset()


def infer_spec(
    source: TableSource,
    target: str | int,
    options: TableOptions = DEFAULT_OPTIONS,
    *,
    positive: object = None,
    group_by: str | int | None = None,
) -> InferenceResult:
    """Infer a spec from the columns of `source`.

    Args:
        source: Any source that `read_table` accepts.
        target: The name of the outcome column, or without a header its position from 1.
        options: What cannot be detected.
        positive: The value of class 1. By default it is inferred from the class names.
        group_by: The column that identifies subjects, named as `target` is. By default it is an
            id with repeated values, if there is one. The empty string disables grouping.

    Raises:
        InputValidationError: A named column is absent, the target is not binary, or no column
            can be a feature.
    """
    target = str(target)
    target_key = normalize_name(target)

    def is_target_name(cell: str) -> bool:
        # A position must not make a header of any row that contains that number.
        return not target.isdigit() and normalize_name(cell) == target_key

    table = read_table(source, options, is_target_name)
    _check_header(table, target)
    batches = list(table.iter_batches())
    target_index = find_column_index(table, target)
    if not table.has_header and not table.is_in_memory:
        _check_first_row_is_data(table, batches, target_index)
    group_index = find_column_index(table, str(group_by)) if group_by else None
    if group_index == target_index:
        raise InputValidationError("group_by must differ from target", "training_option")
    ignored = {find_column_index(table, name) for name in options.ignore} - {target_index}

    columns: list[ColumnDescription] = []
    repeated_ids: list[tuple[bool, int]] = []
    for index, profile in enumerate(_iter_profiles(table, batches, options)):
        name = profile.name
        if index == target_index:
            classes = infer_classes(profile, None if positive is None else str(positive))
            _check_target_is_not_a_class(table, name, classes)
            evidence = (f"class 0 is {classes[0].name}, class 1 is {classes[1].name}",)
            columns.append(
                ColumnDescription(name, ColumnType.OUTCOME, profile.missing_count, evidence)
            )
            continue
        column = describe_column(profile)
        has_repeats = profile.distinct_count < profile.observed_count
        if column.type is ColumnType.IDENTIFIER and has_repeats and name:
            repeated_ids.append((not is_subject_name(profile), index))
        if index in ignored:
            column = replace(column, feature=None, evidence=("named by --ignore",))
        columns.append(column)
    if group_by is None and repeated_ids:
        group_index = min(repeated_ids)[1]
    if group_index is not None:
        columns[group_index] = _describe_grouping(columns[group_index])

    features = tuple(column.feature for column in columns if column.feature)
    if not features:
        summary = format_summary(columns)
        raise InputValidationError("\n  ".join(["no column can be a field", *summary]))
    try:
        spec = ModelSpec(
            outcome=Outcome(name=columns[target_index].name, classes=classes),
            evaluation=EvaluationPlan(
                group_by="" if group_index is None else columns[group_index].name
            ),
            table=TableLayout(
                columns=tuple(column.name for column in columns),
                has_header=table.has_header,
                left_out=tuple(c.name for c in columns if c.is_left_out and c.name),
            ),
            fields=features,
        )
    except ValidationError as error:
        raise InputValidationError.from_validation_error(error, "the table's columns") from None
    table.has_header = True  # the spec uses the generated column names, if there are no others
    options = replace(options, ignore=tuple(table.header[index] for index in ignored))
    return InferenceResult(spec, columns, table, batches, options)


def find_column_index(table: Table, name: str) -> int:
    """Return the index of the column `name`. Without a header, it may be a position from 1.

    Raises:
        InputValidationError: There is no such column.
    """
    keys = list(map(normalize_name, table.header))
    if normalize_name(name) in keys:
        return keys.index(normalize_name(name))
    if table.has_header:
        raise _create_unknown_column_error(table, name)
    if name.isdecimal() and 1 <= int(name) <= len(keys):
        return int(name) - 1
    raise InputValidationError(
        f"the table has no header; give a position from 1 to {len(keys)} for {format_value(name)}"
    )


def _iter_profiles(
    table: Table, batches: list[RowBatch], options: TableOptions
) -> Iterator[ColumnProfile]:
    def create_profile(index: int) -> ColumnProfile:
        name = table.header[index].strip()
        missing_tokens = options.get_missing_tokens(name)
        return ColumnProfile(name, batches, index, table.decimal_mark, missing_tokens)

    indices = range(len(table.header))
    if sum(map(len, batches)) < _MIN_THREADED_ROW_COUNT:
        yield from map(create_profile, indices)
        return
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        yield from executor.map(create_profile, indices, buffersize=_THREAD_COUNT)


def _describe_grouping(column: ColumnDescription) -> ColumnDescription:
    evidence = () if column.feature else column.evidence
    evidence += ("rows that share a value stay in one fold",)
    return replace(column, type=ColumnType.IDENTIFIER, feature=None, evidence=evidence)


def _has_numeric_first_row(table: Table) -> bool:
    return any(parse_number(cell) is not None for cell in table.first_row)


def _check_header(table: Table, target: str) -> None:
    """In a file, a first row without numbers may be a header that lacks the target."""
    is_position = target.removeprefix("column_").isdecimal()
    if not (table.has_header or table.is_in_memory or is_position or _has_numeric_first_row(table)):
        raise _create_unknown_column_error(table, target)


def _check_first_row_is_data(table: Table, batches: list[RowBatch], target_index: int) -> None:
    """A first row of words is data only if its outcome occurs in another row too."""
    cells = [to_text_array(batch.columns[target_index]) for batch in batches]
    first_cell = cells[0][0].as_py()
    if first_cell is None or _has_numeric_first_row(table):
        return
    if sum(pc.sum(pc.equal(chunk, first_cell)).as_py() or 0 for chunk in cells) == 1:
        raise InputValidationError(
            f"the first row is a header, so give the target's name: {format_value(first_cell)}"
        )


def _create_unknown_column_error(table: Table, name: str) -> InputValidationError:
    closest = find_closest_match(name, table.first_row)
    advice = f"did you mean {closest}?" if closest else f"there is {format_list(table.first_row)}"
    return InputValidationError(f"there is no column {format_value(name)}; {advice}")


def _check_target_is_not_a_class(table: Table, name: str, classes: Sequence[Level]) -> None:
    """A target that is one of its own classes, beside numbers, has made a header of a data row."""
    is_class = normalize_name(name) in (normalize_name(level.name) for level in classes)
    has_numbers = any(parse_number(cell) is not None for cell in table.first_row)
    if is_class and has_numbers and table.has_header and not table.is_in_memory:
        raise InputValidationError(
            f"{name!r} is a class and the table has no header; give the target's position, "
            f"1 to {len(table.header)}",
            "training_option",
        )
