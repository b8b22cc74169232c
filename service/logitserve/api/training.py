"""Training a model."""

import shlex
import warnings
from pathlib import Path
from typing import Unpack

import numpy as np
lazy import pyarrow as pa

from logitserve.api.model import PACKAGE_PREFIXES, Model, check_threshold
from logitserve.api.table_arguments import (
    FilePath,
    NoticeCallback,
    ProgressCallback,
    TableArguments,
    create_table_options,
    get_data_name,
    report_unread_data,
)
from logitserve.exceptions import (
    InputValidationError,
    TrainingWarning,
)
from logitserve.features.matrix import Dataset, FloatArray
from logitserve.features.spec import ModelSpec, TermPlan, read_spec
from logitserve.features.text import format_list, format_value, normalize_name
from logitserve.model.atomic_write import write_atomically
from logitserve.model.logistic import LogisticModel
from logitserve.tables.options import TableOptions
lazy from logitserve.evaluation.assessment import Assessment
lazy from logitserve.evaluation.cross_validation import CROSS_VALIDATION
lazy from logitserve.evaluation.report import render_report
lazy from logitserve.tables.inference import infer_spec
lazy from logitserve.tables.reader import TableSource, open_table
lazy from logitserve.training.config import TrainingConfig
lazy from logitserve.training.leakage import find_informative_missingness, find_target_leakage
lazy from logitserve.training.train import train_model as train_artifact


def train_model(
    data: TableSource,
    *,
    target: str | int | None = None,
    spec: FilePath | ModelSpec | None = None,
    positive: object = None,
    group_by: str | int | None = None,
    name: str = "model",
    threshold: float | None = None,
    linear: bool = False,
    penalty: float | None = None,
    solver: str = "newton",
    encoding: str = "centred",
    step: float | None = None,
    passes: int | None = None,
    intercept: bool = True,
    seed: int = 0,
    report: FilePath | None = None,
    data_name: str | None = None,
    on_notice: NoticeCallback | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Unpack[TableArguments],
) -> Model:
    """Fit and cross-validate a model.

    Args:
        data: The records, with an outcome of two classes. Rows without one are dropped.
        target: The outcome column, or without a header its position from 1. The spec is inferred.
        spec: Instead of `target`, a spec or the path of its TOML file.
        positive: With `target`, the positive class. By default it is inferred.
        group_by: The column that identifies subjects, whose rows share a fold. By default it is
            the spec's, or an inferred id with repeated values. The empty string disables it.
        name: The name of the model. A saved model is named after its file.
        threshold: A probability above this predicts the positive class. By default it is the
            spec's, or 0.5. The model stores it.
        linear: Whether to fit no splines and interactions other than those of the spec.
        penalty: The ridge penalty. By default it maximizes the marginal likelihood.
        solver: `newton`, or a textbook solver: `gradient`, `sgd` or `annealed-sgd`.
        encoding: `centred` or `raw`.
        step: The learning rate of a textbook solver.
        passes: The number of passes of a textbook solver.
        intercept: Whether a textbook solver fits an intercept.
        seed: The seed of the folds and of the record order.
        report: The path of an HTML report to write, with the cross-validated metrics.
        data_name: What the report calls `data`. By default, its file name.
        on_notice: Called with each of the model's `notes`. It replaces `TrainingWarning`.
        on_progress: Called with the fraction of the cross-validation that each fold adds.
        **options: See `TableArguments`.

    Raises:
        InputValidationError: An argument or the data is invalid.
        ConvergenceError: The data do not determine the weights.
    """
    if (spec is None) == (target is None) or (spec is not None and positive is not None):
        raise InputValidationError(
            "pass either spec, or target with an optional positive", "training_option"
        )
    check_threshold(threshold)
    overrides = {} if threshold is None else {"threshold": float(threshold)}
    config = TrainingConfig(solver, encoding, penalty, step, passes, seed, intercept, linear)
    table_options = create_table_options(options)
    notes: list[str] = []

    def add_note(note: str) -> None:
        notes.append(note)
        if on_notice:
            on_notice(note)

    inferred_spec = None
    if spec is None:
        inference = infer_spec(
            data, str(target), table_options, positive=positive, group_by=group_by
        )
        add_note("\n  ".join(["Inferred:", *inference.notes]))
        terms = TermPlan(automatic=config.selects_shapes)
        inferred_spec = inference.spec.model_copy(update={"terms": terms, **overrides})
        model_spec = config.adapt_spec(inferred_spec)
        dataset, unlabelled_count = inference.read_dataset(model_spec)
        del inference  # it holds the whole table
        report_unread_data(add_note, [], unlabelled_count)
    else:
        declared_spec = spec if isinstance(spec, ModelSpec) else read_spec(Path(spec))
        if group_by is not None:
            plan = declared_spec.evaluation.model_copy(update={"group_by": str(group_by)})
            declared_spec = declared_spec.model_copy(update={"evaluation": plan})
        model_spec = config.adapt_spec(declared_spec.model_copy(update=overrides))
        dataset = _read_declared_dataset(data, model_spec, table_options, bool(group_by), add_note)

    pa.default_memory_pool().release_unused()  # or the memory of the table's text is retained
    leaking_names = find_target_leakage(model_spec, dataset)
    for feature_name in leaking_names:
        option = shlex.quote(feature_name)
        message = (
            f"{feature_name} predicts the outcome almost perfectly by itself. If it is known only "
            f"after the outcome, the metrics are invalid: exclude it with --ignore "
            f"{option} (in Python, ignore={feature_name!r})."
        )
        add_note(f"Warning: {message}")
        if not on_notice:
            warnings.warn(message, TrainingWarning, skip_file_prefixes=PACKAGE_PREFIXES)
    if names := find_informative_missingness(model_spec, dataset):
        add_note(
            f"Being missing predicts the outcome in {format_list(names)}. If values will be "
            "missing for the same reasons when you score, set missing_indicator in the spec."
        )
    predictions: list[FloatArray] = []
    artifact = train_artifact(
        model_spec, dataset, config, on_progress, predictions.append, leaking_names
    )
    model = LogisticModel(artifact, name)
    if report is not None:
        [log_odds] = predictions
        outcomes = np.tile(dataset.outcomes, len(log_odds))
        evaluation = artifact.evaluations[CROSS_VALIDATION]
        assessment = Assessment(model, evaluation, log_odds.ravel(), outcomes, 0)
        with write_atomically(Path(report)) as file:
            file.write(render_report(assessment, data_name or get_data_name(data)).encode())
    return Model(model, notes, inferred_spec)


def _read_declared_dataset(
    data: TableSource,
    spec: ModelSpec,
    options: TableOptions,
    requires_groups: bool,
    on_notice: NoticeCallback,
) -> Dataset:
    """Read `data` under `spec`, and report what either has that the other lacks."""
    reader = open_table(data, spec, options, for_training=True)
    group_by = spec.evaluation.group_by
    group_key = normalize_name(group_by)
    if group_by and group_key not in map(normalize_name, reader.header):
        message = f"there is no column {format_value(group_by)} to group the folds by"
        if requires_groups:
            raise InputValidationError(message, "training_option")
        on_notice(f"Each row counts as one subject: {message}.")
    dataset, unlabelled_count = reader.read_dataset()
    unused_columns = [name for name in reader.unused_columns if normalize_name(name) != group_key]
    report_unread_data(on_notice, unused_columns, unlabelled_count)
    is_absent = np.isnan(dataset.values).all(axis=0)
    absent_features = (spec.fields[index] for index in np.flatnonzero(is_absent).tolist())
    if names := [feature.name for feature in absent_features if not feature.unused]:
        on_notice(f"Fields without a value in the data, which have no effect: {format_list(names)}")
    return dataset
