"""Evaluating a model on data with outcomes."""

from pathlib import Path
from typing import Any, Unpack

from logitserve.api.model import Model, check_threshold, convert_to_json_types
from logitserve.api.table_arguments import (
    FilePath,
    NoticeCallback,
    ProgressCallback,
    TableArguments,
    get_data_name,
    open_for_model,
    report_table_notices,
    report_unread_data,
)
from logitserve.model.atomic_write import write_atomically
lazy from logitserve.evaluation.assessment import assess_model
lazy from logitserve.evaluation.report import render_report
lazy from logitserve.tables.reader import TableSource


def evaluate_model(
    model: Model,
    data: TableSource,
    *,
    threshold: float | None = None,
    report: FilePath | None = None,
    data_name: str | None = None,
    on_notice: NoticeCallback | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Unpack[TableArguments],
) -> dict[str, Any]:
    """Compare the model's predictions with the outcomes in `data`.

    Args:
        model: The model.
        data: The records, with the outcome column. Rows without an outcome are skipped.
        threshold: A probability above this predicts the positive class. None is the model's.
        report: The path of an HTML report with charts to write.
        data_name: What the report calls `data`. By default, its file name.
        on_notice: Called with each message about unused columns and skipped rows.
        on_progress: Called with the fraction of `data` in each batch.
        **options: See `TableArguments`.

    Returns:
        The metrics, equal to the response of `/models/{name}/evaluate`.
    """
    check_threshold(threshold)
    reader = open_for_model(model.logistic_model, data, options, on_progress)
    assessment = assess_model(model.logistic_model, reader.iter_labelled_blocks(), threshold)
    report_unread_data(on_notice, reader.unused_columns, assessment.unlabelled_count)
    report_table_notices(on_notice, reader)
    if report is not None:
        with write_atomically(Path(report)) as file:
            file.write(render_report(assessment, data_name or get_data_name(data)).encode())
    metrics: dict[str, Any] = convert_to_json_types(assessment.to_dict())
    return metrics | {"unused_columns": reader.unused_columns}
