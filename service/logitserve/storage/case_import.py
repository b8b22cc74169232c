"""The import of a table of cases: all of its rows, or none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from logitserve.exceptions import ConflictError
from logitserve.features.matrix import FeatureMatrix
from logitserve.model.explanation import get_explainer
from logitserve.model.fingerprints import find_in_sample_records
from logitserve.model.logistic import LogisticModel
from logitserve.storage.case import Case, ScoredRecord
from logitserve.storage.case_columns import create_column_names, match_case_columns
from logitserve.storage.case_insertion import CaseConflictError
from logitserve.storage.case_repository import CaseRepository
from logitserve.storage.case_rows import CaseRowParser
from logitserve.storage.case_scoring import create_scored_record
from logitserve.storage.import_summary import ImportSummary
from logitserve.tables.options import DateOrder
from logitserve.tables.reader import TableReader
from logitserve.tables.timestamps import load_timezone

# The explanations of a block this small are freed before the garbage collector promotes them.
_BLOCK_CELL_COUNT = 2**12


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """How to read a table of cases.

    Attributes:
        timezone: The IANA name of the zone of times without an offset. None means UTC.
        date_order: The order of day and month, if the table does not show it.
        ignore: The names of the columns to leave out.
    """

    timezone: str | None = None
    date_order: DateOrder | None = None
    ignore: tuple[str, ...] = ()


class CaseTable(NamedTuple):
    """The scored cases of a table, with their row numbers and what the summary reports."""

    cases: list[Case]
    row_numbers: list[int]
    timezone: str
    metadata_columns: list[str]
    notices: list[str]


def read_case_table(
    model: LogisticModel,
    open_reader: Callable[[tuple[str, ...]], TableReader],
    options: ImportOptions,
) -> CaseTable:
    """Validate and score all rows. `open_reader` takes the names of the columns not to parse.

    Raises:
        InputValidationError: A column or a row is invalid.
    """
    timezone = load_timezone(options.timezone or "UTC")
    reader = open_reader((*options.ignore, *create_column_names(model.spec)))
    columns = match_case_columns(reader, model.spec, options.ignore)
    parsed = [(*item, reader.parse_outcomes(item[0])) for item in reader.iter_parsed_batches()]
    batches, matrices, outcome_blocks = zip(*parsed, strict=True)
    parser = CaseRowParser(batches, reader.header, columns, timezone, options.date_order)
    rows, matrix = parser.parse_rows(), FeatureMatrix.concatenate(matrices)

    now = datetime.now(UTC)
    cases = [
        Case(
            **asdict(scored),
            id=row.id,
            subject_id=row.subject_id,
            model=model.name,
            created_at=row.created_at or now,
            observed_at=row.observed_at or now,
            outcome=int(outcome) if outcome == outcome else None,
            metadata=row.metadata,
            is_in_sample=is_in_sample,
        )
        for row, scored, outcome, is_in_sample in zip(
            rows,
            _score_records(model, matrix),
            np.concatenate(outcome_blocks).tolist(),
            find_in_sample_records(model.artifact, matrix.values).tolist(),
            strict=True,
        )
    ]

    notices = reader.table.notices
    if parser.timestamp_parser.has_local_times:
        notices.append(f"Times without an offset were read as {timezone.key}.")
    if rows[0].observed_at is None:
        notices.append("The table has no column observed_at, so new cases have the present time.")
    if "subject_id" not in columns.reserved:
        notices.append("The table has no column subject_id, so each row counts as its own subject.")
    if not reader.has_outcome:
        notices.append(f"The table has no column {model.spec.outcome.name}.")
    if warned_count := sum(bool(case.answer.warnings) for case in cases):
        notices.append(f"Rows with warnings, which are stored with their cases: {warned_count:,}.")
    row_numbers = [row.row_number for row in rows]
    if "created_at" in columns.reserved:  # an export is newest first
        cases.reverse()
        row_numbers.reverse()
    return CaseTable(cases, row_numbers, timezone.key, list(columns.other), notices)


def store_case_table(repository: CaseRepository, table: CaseTable) -> ImportSummary:
    """Store the new cases of `table` in one transaction.

    Raises:
        ConflictError: A row contradicts another row or a stored case.
    """
    cases = table.cases
    try:
        result = repository.add_cases(cases)
    except CaseConflictError as error:
        row_number = table.row_numbers[[case.id for case in cases].index(error.case_id)]
        detail = error.errors[0]
        location = ("body", row_number, detail.location[-1])
        raise ConflictError(f"row {row_number}: {detail.message}", detail.code, location) from None
    return ImportSummary(
        model=cases[0].model,
        version=cases[0].version,
        rows=len(cases),
        subjects=len({case.subject_id for case in cases}),
        imported=len(result.new_case_ids),
        unchanged=len(cases) - len(result.new_case_ids),
        outcomes_added=len(result.labelled_subject_ids),
        in_sample=sum(case.is_in_sample for case in cases if case.id in result.new_case_ids),
        timezone=table.timezone,
        metadata_columns=table.metadata_columns,
        notices=table.notices,
    )


def _score_records(model: LogisticModel, matrix: FeatureMatrix) -> Iterator[ScoredRecord]:
    # `sent` must parse again without the table's options, so it holds what an export would.
    formatted = [feature for feature in model.spec.fields if feature.blank or feature.other_scale]
    for block in matrix.iter_blocks(_BLOCK_CELL_COUNT):
        scores = model.score_matrix(block)
        explanations = get_explainer(model).explain_batch(scores, ranks_missing=False)
        for values, score, explanation in zip(
            block.values.tolist(), model.list_record_scores(scores), explanations, strict=True
        ):
            sent: dict[str, Any] = {}
            record = create_scored_record(model, sent, values, score, explanation)
            sent |= record.features
            for feature in formatted:
                if (value := feature.format_for_export(sent.get(feature.name))) is not None:
                    sent[feature.name] = value
            yield record
