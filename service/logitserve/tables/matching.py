"""Matching of a table's columns to the features and the outcome of a spec."""

from collections.abc import Callable
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from logitserve.exceptions import InputValidationError
from logitserve.features.booleans import parse_boolean
from logitserve.features.category_parser import get_outcome_parser
from logitserve.features.column_parser import MatrixAssembler
from logitserve.features.consistency import find_unit_dependencies
from logitserve.features.feature_parser import FeatureParser
from logitserve.features.name_resolver import NameResolver
from logitserve.features.spec import ModelSpec
from logitserve.features.text import format_list, format_value, normalize_name
from logitserve.features.value_parsers import ValueParser
from logitserve.tables.column_parser import ColumnParser
from logitserve.tables.options import TableOptions
from logitserve.tables.positional import name_by_position
from logitserve.tables.table import Table
from logitserve.tables.unused_columns import MisnamedColumnFinder

_MAX_CACHED_HEADER_LENGTH = 2**16


class ColumnMatch(NamedTuple):
    """The role of each column.

    Attributes:
        header: The table's header, or the spec's names if `is_positional`.
        columns: The parser of each feature column, in spec order.
        outcome_column: The parser of the outcome column, if there is one.
        unused_names: The names of the columns that are neither parsed nor ignored.
        is_positional: Whether the columns were matched by position instead of by name.
        assembler: Converts the parsed `columns` to features.
        misnamed_finder: Checks the unused columns.
    """

    header: tuple[str, ...]
    columns: list[ColumnParser]
    outcome_column: ColumnParser | None
    unused_names: tuple[str, ...]
    is_positional: bool
    assembler: MatrixAssembler
    misnamed_finder: MisnamedColumnFinder


def match_columns(
    table: Table,
    feature_parser: FeatureParser,
    options: TableOptions,
    get_sample: Callable[[int], list[str]],
    for_training: bool = False,
) -> ColumnMatch:
    """Match columns by name, or by position if `table` has no header.

    `get_sample` returns the first cells of the column at an index, as text.

    Raises:
        InputValidationError: No column matches, or an unused one resembles an absent feature.
    """
    header, spec, resolver = table.header, feature_parser.spec, feature_parser.resolver
    if is_positional := not table.has_header or _has_default_labels(table, resolver):
        samples = list(map(get_sample, range(len(header))))
        header = name_by_position(table, samples, spec, resolver, options, for_training) or []
        if not header:
            raise _create_no_match_error(table, spec)
    is_cacheable = sum(map(len, header)) <= _MAX_CACHED_HEADER_LENGTH
    match = (_get_header_match if is_cacheable else _match_header)(
        feature_parser, tuple(header), options, table.decimal_mark, is_positional, for_training
    )
    if header and not match.columns:
        raise _create_no_match_error(table, spec)
    if errors := list(match.misnamed_finder.find_errors(get_sample)):
        raise InputValidationError.from_details(errors)
    return match


def _match_header(
    feature_parser: FeatureParser,
    header: tuple[str, ...],
    options: TableOptions,
    decimal_mark: str,
    is_positional: bool,
    for_training: bool,
) -> ColumnMatch:
    spec, resolver = feature_parser.spec, feature_parser.resolver
    options.check_missing_columns(header)
    ignored = set(map(normalize_name, options.ignore))
    names = {
        index: name for index, name in enumerate(header) if normalize_name(name) not in ignored
    }
    unknown = {i: name for i, name in names.items() if name not in feature_parser.ignored_names}
    outcome_index = _find_column(names, spec.outcome.spellings)
    features = _match_features(unknown, outcome_index, resolver)
    feature_columns = {index for index, _ in features}
    unknown = {index: name for index, name in unknown.items() if index not in feature_columns}
    if outcome_index is None:
        class_names = tuple(name for name in spec.class_names if parse_boolean(name) is None)
        outcome_index = _find_column(unknown, tuple(filter(str.isidentifier, class_names)))
    used_indices = {outcome_index, *feature_columns}
    unused = {i: name for i, name in names.items() if i not in used_indices and name.strip()}

    def create_column_parser(index: int, parser: ValueParser) -> ColumnParser:
        name, tokens = header[index], options.get_missing_tokens(header[index])
        return ColumnParser(index, name, parser, decimal_mark, tokens, index == outcome_index)

    outcome_column = None
    if outcome_index is not None:
        outcome_parser = get_outcome_parser(spec.outcome, header[outcome_index])
        outcome_column = create_column_parser(outcome_index, outcome_parser)
    parsers = [parser for _, parser in features]
    absent_features = set(range(len(spec.fields))) - {parser.index for parser in parsers}
    suspects = {name: index for index, name in unused.items() if index in unknown}
    return ColumnMatch(
        header,
        list(starmap(create_column_parser, features)),
        outcome_column,
        tuple(unused.values()),
        is_positional,
        MatrixAssembler(
            parsers, resolver.positional_parsers, find_unit_dependencies(spec, for_training)
        ),
        MisnamedColumnFinder(suspects, absent_features, resolver),
    )


# A client sends many tables with one header, and matching takes longer than parsing 100 rows.
_get_header_match = lru_cache(maxsize=16)(_match_header)


def _match_features(
    names: dict[int, str], outcome_index: int | None, resolver: NameResolver
) -> list[tuple[int, ValueParser]]:
    """Return columns in spec order. A short form yields to a declared name of the same feature."""
    parsers = {index: parser for index, name in names.items() if (parser := resolver.resolve(name))}
    declared = {index for index in parsers if resolver.resolve_declared(names[index])}
    declared_features = {parsers[index].index for index in declared}
    features = [
        (index, parser)
        for index, parser in parsers.items()
        if index in declared or (parser.index not in declared_features and index != outcome_index)
    ]
    return sorted(features, key=lambda column: column[1].index)


def _find_column(names: dict[int, str], spellings: tuple[str, ...]) -> int | None:
    indices_by_name = {normalize_name(name): index for index, name in names.items()}
    indices = map(indices_by_name.get, map(normalize_name, spellings))
    return next((index for index in indices if index is not None), None)


def _has_default_labels(table: Table, resolver: NameResolver) -> bool:
    """Whether `table` is a data frame that was created from an array, with labels 0, 1, ..."""
    return (
        table.is_in_memory
        and table.header[:1] == ["0"]
        and table.header == list(map(str, range(len(table.header))))
        and not any(map(resolver.resolve, table.header))
    )


def _create_no_match_error(table: Table, spec: ModelSpec) -> InputValidationError:
    first_row = format_list(map(format_value, table.first_row), 6)
    column_count = len(spec.table.columns)
    return InputValidationError(
        f"no column matches a field. The first row is {first_row}. Give it a header with some of "
        f"{format_list(spec.positional_names)}; or no header, and those columns "
        "in that order" + (f", or the training table's {column_count}" if column_count else ""),
        "no_field",
    )
