"""Reading of a table as the features and outcomes of a spec."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitserve.exceptions import MAX_ERROR_COUNT, InputValidationError, LimitExceededError
from logitserve.features.column_parser import impute_invalid_cells
from logitserve.features.feature_parser import FeatureParser
from logitserve.features.matrix import CellFlag, Dataset, FeatureMatrix, FloatArray, IndexArray
from logitserve.features.required import check_required_features
from logitserve.features.spec import ModelSpec
from logitserve.features.text import format_value, normalize_name
from logitserve.tables.arrays import ArrowArray, encode_distinct, to_numpy, to_text_array
from logitserve.tables.batch_parser import BatchParser
from logitserve.tables.matching import match_columns
from logitserve.tables.options import DEFAULT_MAX_UNPACKED_BYTES, DEFAULT_OPTIONS, TableOptions
from logitserve.tables.prefetch import prefetch_batches
from logitserve.tables.sources.dispatch import TableSource, read_table
from logitserve.tables.table import ProgressCallback, RowBatch, Table
from logitserve.tables.timestamps import argsort_timestamps

__all__ = ["TableReader", "TableSource", "open_table"]

_SAMPLE_ROW_COUNT = 50


def open_table(
    source: TableSource,
    spec: ModelSpec,
    options: TableOptions = DEFAULT_OPTIONS,
    *,
    feature_parser: FeatureParser | None = None,
    for_training: bool = False,
    max_unpacked_bytes: int = DEFAULT_MAX_UNPACKED_BYTES,
    max_row_count: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> TableReader:
    """Open `source` and match its columns to `spec`. The rows are read on demand.

    Args:
        source: Any source that `read_table` accepts.
        spec: The features and the outcome.
        options: What cannot be detected.
        feature_parser: That of a model with this spec, to reuse its caches.
        for_training: Whether to apply the spec's `training_only` rules.
        max_unpacked_bytes: The limit on a workbook's uncompressed size.
        max_row_count: Reading more rows raises `LimitExceededError` with the code `too_many`.
        on_progress: Called after each batch with the fraction of the table that it held.

    Raises:
        InputValidationError: The source is not a table, or its columns do not match `spec`.
        LimitExceededError: It has too many columns, or exceeds `max_unpacked_bytes`.
    """
    feature_parser = feature_parser or FeatureParser(spec)
    resolver = feature_parser.resolver
    table = read_table(
        source, options, lambda name: resolver.resolve(name) is not None, max_unpacked_bytes
    )
    batches = table.iter_batches(on_progress)
    if max_row_count is not None:
        batches = _limit_rows(batches, max_row_count)
    return TableReader(table, batches, feature_parser, options, for_training)


class TableReader:
    """Parses the rows of a table, once. Create it with `open_table`.

    Each method raises `InputValidationError` at the first batch with an invalid cell. An error of
    a whole column is raised after the last batch, so results are final only when iteration ends.

    Attributes:
        table: The table.
        header: Its column names, which are the spec's if it has no header.
        unused_columns: The names of the columns that are neither parsed nor ignored.
        has_outcome: Whether a column holds the outcome.
        imputed_counts: By feature, the number of unreadable cells that were imputed so far.
    """

    def __init__(
        self,
        table: Table,
        batches: Iterable[RowBatch],
        feature_parser: FeatureParser,
        options: TableOptions,
        for_training: bool,
    ) -> None:
        self._batches = iter(batches)
        self._first_batches: list[RowBatch] = []
        match = match_columns(table, feature_parser, options, self._get_sample, for_training)
        self.imputed_counts = Counter[str | None]()
        self.table = table
        self.header = list(match.header)
        self.unused_columns = list(match.unused_names)
        self.has_outcome = match.outcome_column is not None
        self._spec = feature_parser.spec
        self._imputes_invalid = options.invalid == "missing"
        self._columns, self._outcome_column = match.columns, match.outcome_column
        self._assembler = match.assembler
        self._batch_parser = BatchParser(match.columns, len(match.assembler.parsers))
        # The rows of an array get a warning instead, as positional JSON records do.
        self._checks_scales = not (table.is_in_memory and match.is_positional)

    @property
    def parsed_indices(self) -> set[int]:
        """The indices of the columns of the features and of the outcome."""
        return {column.column_index for column in (*self._columns, self._outcome_column) if column}

    def iter_matrices(self) -> Iterator[FeatureMatrix]:
        """Yield the features in blocks of the size that `LogisticModel.score_matrix` expects."""
        for _, matrix in self.iter_parsed_batches():
            yield from matrix.iter_blocks()

    def read_matrix(self) -> FeatureMatrix:
        """Return the features of all rows."""
        return FeatureMatrix.concatenate(matrix for _, matrix in self.iter_parsed_batches())

    def iter_labelled_blocks(self) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield values of shape (records, features), and outcomes: 0, 1, or NaN if missing."""
        for _, values, outcomes in self._iter_labelled_batches():
            yield values, outcomes

    def read_dataset(self, *, by_time: bool = False) -> tuple[Dataset, int]:
        """Return the rows that have an outcome, and the number of rows that have none.

        With `by_time`, the rows of a repeated subject are sorted by a column `observed_at`.
        """
        plan = self._spec.evaluation
        holdout_column = plan.holdout.column if plan.holdout else ""
        names = set(map(normalize_name, self.header))
        # An export of the case log has its subjects under this name, whatever the spec's is.
        group_by = plan.group_by if normalize_name(plan.group_by) in names - {""} else "subject_id"
        if by_time and normalize_name("subject_id") in names:
            group_by = "subject_id"
        blocks, unlabelled_count = [], 0
        for batch, values, outcomes in self._iter_labelled_batches():
            is_labelled = ~np.isnan(outcomes)
            unlabelled_count += int((~is_labelled).sum())
            subjects = self._get_texts(batch, group_by).filter(is_labelled)
            splits = self._get_texts(batch, holdout_column).filter(is_labelled)
            times = self._get_texts(batch, "observed_at" if by_time else "").filter(is_labelled)
            blocks.append((values[is_labelled], outcomes[is_labelled], subjects, splits, times))
        value_blocks, outcome_blocks, subject_blocks, split_blocks, time_blocks = zip(
            *blocks, strict=True
        )

        groups = _encode_groups(pa.concat_arrays(subject_blocks))
        holdout_mask = np.zeros(len(groups), np.bool_)
        if plan.holdout:
            texts, indices = encode_distinct(pa.concat_arrays(split_blocks))
            expected = normalize_name(plan.holdout.value)
            matches = [normalize_name(text or "") == expected for text in texts.to_pylist()]
            holdout_mask = np.array(matches)[indices]
        values, outcomes = np.concatenate(value_blocks), np.concatenate(outcome_blocks)
        dataset = Dataset(values, outcomes, groups, holdout_mask)
        times = pa.concat_arrays(time_blocks)
        if times.null_count < len(times) and groups.max() + 1 < len(groups):
            dataset = dataset.select_records(argsort_timestamps(times.to_pylist()))
        return dataset, unlabelled_count

    def iter_parsed_batches(self) -> Iterator[tuple[RowBatch, FeatureMatrix]]:
        """Yield each batch with its features.

        A column with values on a feature's `other_scale` is valid only if another of its values
        is above that scale.
        """
        batches = self._parse_batches()
        return prefetch_batches(batches) if self.table.uses_prefetch else batches

    def _parse_batches(self) -> Iterator[tuple[RowBatch, FeatureMatrix]]:
        scales = {
            index: feature.other_scale
            for index, feature in enumerate(self._spec.fields)
            if feature.other_scale and self._checks_scales
        }
        inside_scale, above_scale = set[int](), set[int]()
        first_batches = (self._first_batches.pop() for _ in range(len(self._first_batches)))
        for batch in chain(first_batches, self._batches):
            matrix = self._parse_batch(batch)
            for index, scale in scales.items():
                if np.count_nonzero(matrix.flags[:, index] & CellFlag.OTHER_SCALE):
                    inside_scale.add(index)
                if np.count_nonzero(matrix.values[:, index] > scale.range[1]):
                    above_scale.add(index)
                matrix.flags[:, index] &= ~np.uint8(CellFlag.OTHER_SCALE)
            yield batch, matrix
        for index in sorted(inside_scale - above_scale):
            name, scale = self._spec.fields[index].name, scales[index]
            message = f"column {name} never exceeds {scale.range[1]:g}: {scale.note}"
            raise InputValidationError(message, field=name, reason=scale.note)

    def parse_outcomes(self, batch: RowBatch) -> FloatArray:
        """Return each row's outcome: 0, 1, or NaN if the cell is empty or the column absent."""
        if (column := self._outcome_column) is None:
            return np.full(len(batch), np.nan)
        outcomes, flags = column.parse(batch)
        if invalid_rows := np.flatnonzero(flags)[:MAX_ERROR_COUNT].tolist():
            raise InputValidationError.from_details(
                column.describe_error(batch, row) for row in invalid_rows
            )
        return outcomes

    def _parse_batch(self, batch: RowBatch) -> FeatureMatrix:
        imputes = self._imputes_invalid
        columns = impute_invalid_cells(
            self._batch_parser.parse_batch(batch),
            [
                index
                for index, column in enumerate(self._columns)
                if imputes or column.value_parser.imputes_unknown_levels
            ],
            lambda index, rows: self._columns[index].create_warnings(batch, rows, imputes),
        )
        if columns.warnings is not None:
            self.imputed_counts.update(item.field for item in chain.from_iterable(columns.warnings))
        matrix = self._assembler.assemble(
            columns,
            lambda row, index, reason: self._columns[index].describe_error(batch, row, reason),
        )
        check_required_features(
            self._spec.fields, matrix.values, lambda row: ("body", int(batch.row_numbers[row]))
        )
        return matrix

    def _iter_labelled_batches(self) -> Iterator[tuple[RowBatch, FloatArray, FloatArray]]:
        outcome = self._spec.outcome
        if (column := self._outcome_column) is None:
            raise InputValidationError(f"the table has no column {outcome.name} with the outcomes")
        has_outcome = False
        for batch, matrix in self.iter_parsed_batches():
            outcomes = self.parse_outcomes(batch)
            has_outcome |= not np.isnan(outcomes).all()
            yield batch, matrix.values, outcomes
        if not has_outcome:
            name = format_value(column.name)
            raise InputValidationError(f"no row has an outcome in column {name}")

    def _get_sample(self, index: int) -> list[str]:
        """Return the first cells of a column as text. The first call reads a batch ahead."""
        if not self._first_batches:
            self._first_batches.append(next(self._batches))
        cells = to_text_array(self._first_batches[0].columns[index][:_SAMPLE_ROW_COUNT])
        return [cell or "" for cell in cells.to_pylist()]

    def _get_texts(self, batch: RowBatch, column_name: str) -> ArrowArray:
        """Return the named column as text, or nulls if the table has no such column."""
        for name, column in zip(self.header, batch.columns, strict=True) if column_name else ():
            if normalize_name(name) == normalize_name(column_name):
                return to_text_array(column)
        return pa.nulls(len(batch), pa.string())


def _limit_rows(batches: Iterable[RowBatch], max_row_count: int) -> Iterator[RowBatch]:
    row_count = 0
    for batch in batches:
        row_count += len(batch)
        if row_count > max_row_count:
            message = f"a request may hold {max_row_count:,} rows; split this one"
            raise LimitExceededError(message, "too_many", ("body",))
        yield batch


def _encode_groups(subjects: ArrowArray) -> IndexArray:
    """Number the subjects from 0. A row with a null or empty subject is a group of its own."""
    encoded = pc.dictionary_encode(pc.if_else(pc.equal(subjects, ""), None, subjects))
    groups = to_numpy(encoded.indices.fill_null(-1)).astype(np.intp)
    is_ungrouped = groups < 0
    groups[is_ungrouped] = len(encoded.dictionary) + np.arange(is_ungrouped.sum())
    return groups
