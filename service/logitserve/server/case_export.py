"""The export of cases as a table that `cases import`, `train`, `evaluate` and `update` read."""

import io
from collections.abc import Iterable

import msgspec

from logitserve.model.logistic import LogisticModel
from logitserve.storage.case import Case, format_timestamp
from logitserve.storage.case_columns import create_column_names
from logitserve.storage.case_scoring import export_features
from logitserve.tables.options import TableFormat
lazy from logitserve.tables.writers import write_rows


def export_cases(cases: Iterable[Case], model: LogisticModel, table_format: TableFormat) -> bytes:
    """Return a file with one row per case, and a column for each feature of `model`."""
    id_column, *other_columns = create_column_names(model.spec)
    header = [id_column, *model.feature_names, model.spec.outcome.name, *other_columns]
    file = io.BytesIO()
    write_rows(file, table_format, header, (_create_row(case, model) for case in cases))
    return file.getvalue()


def _create_row(case: Case, model: LogisticModel) -> list[object]:
    values = export_features(case.features, model)
    return [
        case.id,
        *(values.get(field.name, field.format_for_export(None)) for field in model.spec.fields),
        case.outcome_name,
        format_timestamp(case.created_at),
        case.version,
        case.probabilities.get(model.class_names[1]),
        case.subject_id,
        format_timestamp(case.observed_at),
        # JSON keeps types and nesting, and no key can be mistaken for a field.
        msgspec.json.encode(case.metadata).decode() if case.metadata else None,
    ]
