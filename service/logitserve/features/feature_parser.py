"""Parsing of records: objects of named values, or lists of values in spec order."""

import math
import re
from collections.abc import Buffer, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from logitserve.exceptions import MAX_ERROR_COUNT, ErrorDetail, InputValidationError, Location
from logitserve.features.cell_warnings import WarningDetail
from logitserve.features.column_parser import (
    MatrixAssembler,
    NumericColumnParser,
    impute_invalid_cells,
)
from logitserve.features.consistency import (
    describe_conflict,
    find_unit_dependencies,
    has_ambiguous_unit,
    has_conflict,
)
from logitserve.features.ignored_names import IgnoredNames
from logitserve.features.matrix import CellFlag, FeatureMatrix, FloatArray, ParsedRecord
from logitserve.features.name_resolver import NameResolver
from logitserve.features.numeric_records import NumericRecordConverter
from logitserve.features.required import check_required_features, describe_missing_field
from logitserve.features.spec import ModelSpec
from logitserve.features.text import format_list, format_value
from logitserve.features.value_parsers import ValueParser

_ERROR_FLAGS = CellFlag.INVALID | CellFlag.OTHER_SCALE
_MAX_LOCATION_KEY_LENGTH = 100
_FIRST_RECORD = re.compile(rb"\[\s*([{[])")


class _ColumnPlan(NamedTuple):
    """How to parse arrays whose columns have certain names."""

    names: Sequence[str]
    read_mask: list[bool] | None  # None if no column is ignored
    numeric_parser: NumericColumnParser
    assembler: MatrixAssembler
    scaled_columns: list[int]  # those in which a value on the feature's other scale is invalid
    lenient_columns: list[int]  # those in which an unknown level is imputed, in spec order


class FeatureParser:
    """Parses the records of one spec.

    Every method raises `InputValidationError` with all causes, each located under `location`.
    """

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.resolver = NameResolver(spec.fields)
        self.feature_names = spec.feature_names
        self.positional_names = spec.positional_names
        self.unit_dependencies = find_unit_dependencies(spec)
        self.ignored_names = IgnoredNames(spec)
        self._has_blank_values = any(feature.blank for feature in spec.fields)
        self._required_indices = [i for i, feature in enumerate(spec.fields) if feature.required]
        self._missing_values = [math.nan] * len(spec.fields)
        self._get_column_plan = lru_cache(maxsize=16)(self._create_column_plan)

    def parse_record(self, record: object, location: Location = ()) -> ParsedRecord:
        """Parse one record."""
        raw_values = record if type(record) is dict else self._name_values(record, location)
        values = self._missing_values.copy()
        flags: dict[int, int] = {}
        errors: list[ErrorDetail] = []
        warnings: tuple[WarningDetail, ...] = ()
        declared_parsers = self.resolver.parsers
        for key, raw_value in raw_values.items():
            parser = declared_parsers.get(key) or self._resolve_key(key)
            if parser is None:
                if key in self.ignored_names:
                    continue
                errors.append(self._describe_unknown_key(key, location))
                if len(errors) >= MAX_ERROR_COUNT:
                    break
                continue
            value_type = type(raw_value)
            is_number = value_type is float or value_type is int
            if is_number and parser.low <= raw_value <= parser.high:
                value, value_flags = float(raw_value), parser.range_flags
            else:
                is_cacheable = is_number or value_type is str
                parsed = parser.cache[raw_value] if is_cacheable else parser.parse(raw_value)
                value, value_flags = parsed.value, parsed.flags
                if value_flags and parsed.warning:
                    warnings += (parsed.warning,)
                    continue

            index = parser.index
            previous = values[index]
            if previous == previous or index in flags:  # another key named the same feature
                if has_conflict(previous, flags.get(index, 0), value, value_flags):
                    errors.append(_describe_conflicting_key(parser, key, location))
                value = value if math.isnan(previous) else previous
            values[index] = value
            if value_flags:
                flags[index] = flags.get(index, 0) | value_flags

        if flags:
            for index, related_index in self.unit_dependencies:
                related_flags = flags.get(related_index)
                if related_flags and has_ambiguous_unit(flags.get(index, 0), related_flags):
                    values[index], flags[index] = math.nan, CellFlag.AMBIGUOUS_UNIT
            for value_flags in flags.values():
                if value_flags & _ERROR_FLAGS:
                    is_named = raw_values is record
                    errors[:0] = self._find_value_errors(raw_values, flags, is_named, location)
                    break
        if self._required_indices and not errors and math.isnan(sum(values)):
            errors = [
                describe_missing_field(self.feature_names[index], location)
                for index in self._required_indices
                if math.isnan(values[index])
            ]
        if errors:
            raise InputValidationError.from_details(errors)
        if warnings:  # in spec order, as in a batch
            warnings = tuple(sorted(warnings, key=self._get_feature_index))
        return ParsedRecord(values, flags, warnings)

    def parse_records(self, records: Sequence[object], location: Location = ()) -> FeatureMatrix:
        """Parse one or more records, with the results and errors of `parse_record`."""
        # A batch of numbers is vectorized. The loop below reports errors in the order of the keys.
        numbers = self._numeric_converter.convert(records)
        if (matrix := self._parse_numbers(numbers, type(records[0]) is dict)) is not None:
            return matrix
        parsed_records: list[ParsedRecord] = []
        errors: list[ErrorDetail] = []
        for row, record in enumerate(records):
            try:
                parsed_records.append(self.parse_record(record, (*location, row)))
            except InputValidationError as error:
                errors += (_prefix_row(detail, row) for detail in error.errors)
                if len(errors) >= MAX_ERROR_COUNT:
                    break
        if errors:
            raise InputValidationError.from_details(errors)
        return FeatureMatrix.from_records(parsed_records)

    def parse_json_records(self, json_array: Buffer) -> tuple[FeatureMatrix, int] | None:
        """Parse valid records of numbers, and count their non-null keys, or else return None."""
        if not (first := _FIRST_RECORD.match(json_array)):
            return None
        is_named = first[1] == b"{"
        numbers = self._numeric_converter.decode(json_array, is_named)
        if numbers is None or (matrix := self._parse_numbers(numbers, is_named)) is None:
            return None
        return matrix, int(np.count_nonzero(numbers == numbers)) if is_named else 0

    def _parse_numbers(self, numbers: FloatArray | None, is_named: bool) -> FeatureMatrix | None:
        # The array does not distinguish an absent key from a null, which `blank` gives a value.
        if numbers is not None and not self._has_blank_values:
            plan = self._named_plan if is_named else self._get_column_plan(())
            with suppress(InputValidationError):
                return self._parse_columns(numbers, plan, is_named, ())
        return None

    def parse_matrix(
        self, numbers: FloatArray, keys: Sequence[str] | None = None, location: Location = ()
    ) -> FeatureMatrix:
        """Parse a numeric array with one column for each of `keys`, or else for each feature."""
        if errors := [
            self._describe_unknown_key(key, location)
            for key in keys or ()
            if key not in self.ignored_names and not self.resolver.resolve(key)
        ]:
            raise InputValidationError.from_details(errors)
        plan = self._get_column_plan(tuple(keys or ()))
        if not plan.names:
            return FeatureMatrix.from_records([self.parse_record({})] * len(numbers))
        return self._parse_columns(numbers, plan, bool(keys), location)

    def _parse_columns(
        self, numbers: FloatArray, plan: _ColumnPlan, is_named: bool, location: Location
    ) -> FeatureMatrix:
        parsers = plan.assembler.parsers
        if plan.read_mask:
            numbers = numbers[:, plan.read_mask]
        columns = plan.numeric_parser.parse(numbers)
        for column in plan.scaled_columns:
            flags = columns.flags[:, column]
            np.putmask(flags, flags & CellFlag.OTHER_SCALE != 0, CellFlag.INVALID)
        columns = impute_invalid_cells(
            columns,
            plan.lenient_columns,
            lambda i, rows: (parsers[i].cache[x].warning for x in numbers[rows, i].tolist()),
        )

        def create_error(row: int, column: int, reason: str) -> ErrorDetail:
            parser, key = parsers[column], plan.names[column]
            reason = reason or _get_error_reason(parser, float(numbers[row, column]), is_named)
            return _prefix_row(_describe_invalid_value(parser, key, reason, (*location, row)), row)

        matrix = plan.assembler.assemble(columns, create_error)
        if self._required_indices:
            check_required_features(self.spec.fields, matrix.values, lambda row: (*location, row))
        return matrix

    @cached_property
    def _named_plan(self) -> _ColumnPlan:
        return self._create_column_plan(tuple(self.feature_names))

    def _create_column_plan(self, keys: tuple[str, ...]) -> _ColumnPlan:
        """Return the plan for known or ignored `keys`, or for positional rows if there are none."""
        read_mask = [key not in self.ignored_names for key in keys]
        names = list(compress(keys, read_mask)) if keys else self.positional_names
        parsers = list(filter(None, map(self.resolver.resolve, names)))
        assembler = MatrixAssembler(
            parsers, self.resolver.positional_parsers, self.unit_dependencies
        )
        lenient_columns = [i for i, parser in enumerate(parsers) if parser.imputes_unknown_levels]
        return _ColumnPlan(
            names,
            None if all(read_mask) else read_mask,
            NumericColumnParser(assembler.parsers),
            assembler,
            [i for i, parser in enumerate(parsers) if keys and parser.feature.other_scale],
            sorted(lenient_columns, key=lambda column: parsers[column].index),
        )

    def _resolve_key(self, key: str) -> ValueParser | None:
        return None if key in self.ignored_names else self.resolver.resolve(key)

    def _get_feature_index(self, warning: WarningDetail) -> int:
        return self.resolver.parsers[warning.field or ""].index

    def _name_values(self, record: object, location: Location) -> dict[str, Any]:
        names = self.positional_names
        if type(record) is list and len(record) == len(names):
            return dict(zip(names, record, strict=True))
        received = f"{len(record)} values" if type(record) is list else format_value(record)
        expected = f"an object, or a list of {len(names)} values ({format_list(names)})"
        raise InputValidationError(
            f"a row must be {expected}; got {received}", "row_shape", location
        )

    @cached_property
    def _numeric_converter(self) -> NumericRecordConverter:
        return NumericRecordConverter(self.feature_names, len(self.positional_names))

    def _describe_unknown_key(self, key: str, location: Location) -> ErrorDetail:
        if len(candidates := self.resolver.list_candidates(key)) > 1:
            advice = f"did you mean {' or '.join(candidates[:5])}?"
        elif suggestion := self.resolver.suggest_name(key):
            advice = f"did you mean {suggestion[1]}?"
        elif candidates:
            advice = f"did you mean {candidates[0]}?"
        else:
            advice = f"send {format_list(self.feature_names)}"
        return ErrorDetail(
            f"there is no field {format_value(key)}; {advice}",
            "unknown_field",
            (*location, key[:_MAX_LOCATION_KEY_LENGTH]),
        )

    def _find_value_errors(
        self,
        raw_values: Mapping[str, object],
        flags: Mapping[int, int],
        is_named: bool,
        location: Location,
    ) -> Iterator[ErrorDetail]:
        for key, raw_value in raw_values.items():
            parser = self.resolver.parsers.get(key) or self._resolve_key(key)
            if parser is None or not flags.get(parser.index, 0) & _ERROR_FLAGS:
                continue
            if reason := _get_error_reason(parser, raw_value, is_named):
                yield _describe_invalid_value(parser, key, reason, location)


def _get_error_reason(parser: ValueParser, raw_value: object, is_named: bool) -> str:
    parsed = parser.cache[raw_value] if type(raw_value) is str else parser.parse(raw_value)
    # A positional record follows the training data's conventions, so it only gets a warning.
    if parsed.flags & CellFlag.OTHER_SCALE and is_named and parser.feature.other_scale:
        return parser.feature.other_scale.note
    return "" if parsed.warning else parsed.error


def _describe_invalid_value(
    parser: ValueParser, key: str, reason: str, location: Location
) -> ErrorDetail:
    return ErrorDetail(
        f"{key}: {reason}", location=(*location, key), field=parser.feature.name, reason=reason
    )


def _describe_conflicting_key(parser: ValueParser, key: str, location: Location) -> ErrorDetail:
    return _describe_invalid_value(parser, key, describe_conflict(parser.feature), location)


def _prefix_row(detail: ErrorDetail, row: int) -> ErrorDetail:
    return replace(detail, message=f"row {row}: {detail.message}")
