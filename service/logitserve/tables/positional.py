"""Naming of the columns of a table that has no header."""

import math

from logitserve.exceptions import InputValidationError
from logitserve.features.category_parser import get_outcome_parser
from logitserve.features.ignored_names import IgnoredNames
from logitserve.features.name_resolver import NameResolver
from logitserve.features.spec import ModelSpec
from logitserve.features.text import format_list
from logitserve.features.value_parsers import ValueParser
from logitserve.tables.column_parser import is_missing_token
from logitserve.tables.options import ColumnLayout, TableOptions, format_option
from logitserve.tables.table import Table


def name_by_position(
    table: Table,
    samples: list[list[str]],
    spec: ModelSpec,
    resolver: NameResolver,
    options: TableOptions,
    for_training: bool,
) -> list[str] | None:
    """Return a header for `table`, or None if no layout is plausible.

    Args:
        table: The table.
        samples: For each column, the text of its first cells.
        spec: The features, and the layout of the training table.
        resolver: The resolver of `spec`.
        options: Its `layout` restricts the candidates.
        for_training: Whether a headerless training table's layout takes precedence.

    Raises:
        InputValidationError: Two layouts fit, and assign the features to different columns.
    """
    ignored = IgnoredNames(spec)
    parsers = {
        name: parser
        for name in (*spec.table.columns, *spec.feature_names)
        if name not in ignored and (parser := resolver.resolve(name))
    }

    def get_parser(name: str) -> ValueParser | None:
        is_outcome = name in spec.outcome.spellings
        return get_outcome_parser(spec.outcome) if is_outcome else parsers.get(name)

    def count_misfits(names: list[str], row_count: int | None = None) -> int:
        return sum(
            _is_mostly_invalid(parser, cells[:row_count], table, options.get_missing_tokens(name))
            for name, cells in zip(names, samples, strict=False)
            if (parser := get_parser(name))
        )

    def locate_features(names: list[str]) -> dict[int, int]:
        return {index: parsers[name].index for index, name in enumerate(names) if name in parsers}

    min_length = len(samples)
    while min_length and not table.is_in_memory and not "".join(samples[min_length - 1]).strip():
        min_length -= 1
    candidates = [
        (count_misfits(names), names)
        for names in _list_layouts(spec, options.layout)
        if min_length <= len(names) <= len(samples)
    ]
    if not candidates:
        return None
    misfit_count, names = min(candidates, key=lambda candidate: candidate[0])
    if not (for_training and not spec.table.has_header and names == list(spec.table.columns)):
        for other_count, other in candidates:
            if other_count == misfit_count and locate_features(other) != locate_features(names):
                raise _create_ambiguity_error(names, other)

    # In a file, a row of mostly invalid values is a header without any known name.
    if not table.is_in_memory and count_misfits(names, 1) > len(spec.fields) / 2:
        return None
    if names[-1] == spec.outcome.name and count_misfits([""] * (len(names) - 1) + names[-1:], 1):
        return None
    return names + table.header[len(names) :]


def _list_layouts(spec: ModelSpec, layout: ColumnLayout | None) -> list[list[str]]:
    """Return the possible headers, with and without the outcome, in order of precedence."""
    layouts = []
    if spec.table.columns and layout != "fields":
        columns = list(spec.table.columns)
        layouts += [columns, [name for name in columns if name not in spec.outcome.spellings]]
    if not layouts or layout != "training":
        layouts += [[*spec.positional_names, spec.outcome.name], spec.positional_names]
    return layouts


def _is_mostly_invalid(
    parser: ValueParser, cells: list[str], table: Table, missing_tokens: tuple[str, ...]
) -> bool:
    parsed_values = [
        parser.parse(cell, table.decimal_mark)
        for cell in cells
        if not is_missing_token(cell, missing_tokens)
    ]
    invalid_count = sum(bool(parsed.error) for parsed in parsed_values)
    return invalid_count > sum(not math.isnan(parsed.value) for parsed in parsed_values)


def _create_ambiguity_error(training: list[str], fields: list[str]) -> InputValidationError:
    reason = "the table has no header, and its columns fit two layouts"
    return InputValidationError(
        f"{reason}. For that of the training table ({format_list(training, 6)}), give "
        f"{format_option('layout', 'training')}. For the fields in order "
        f"({format_list(fields, 6)}), give {format_option('layout', 'fields')}. Or add a header",
        "ambiguous_layout",
        reason=reason,
        option="layout",
    )
