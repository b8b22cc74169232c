"""Importing a model that was fitted elsewhere."""

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

import numpy as np

from logitserve.api.model import Model, check_threshold
from logitserve.api.table_arguments import (
    NoticeCallback,
    TableArguments,
    create_table_options,
    get_data_name,
    report_table_notices,
    report_unread_data,
)
from logitserve.evaluation.assessment import assess_model
from logitserve.exceptions import InputValidationError
from logitserve.features.category_parser import get_outcome_parser
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.features.text import format_list, normalize_name
from logitserve.importers.artifact_builder import build_parameters, build_spec
from logitserve.importers.dispatch import convert_source
from logitserve.importers.source_model import SourceModel
from logitserve.importers.verification import verify_predictions
from logitserve.model.artifact import IMPORT_EVALUATION, ModelArtifact
from logitserve.model.logistic import LogisticModel
from logitserve.tables.arrays import to_text_array
from logitserve.tables.options import TableOptions
from logitserve.tables.reader import TableSource, open_table
from logitserve.tables.sources.dispatch import read_table
from logitserve.training.profile import compute_profile

_DEFAULT_OUTCOME_NAME = "outcome"


def import_model(
    source: object,
    *,
    data: TableSource | None = None,
    target: str | None = None,
    classes: tuple[str, str] | None = None,
    threshold: float | None = None,
    name: str = "model",
    on_notice: NoticeCallback | None = None,
    **options: Unpack[TableArguments],
) -> Model:
    """Convert a fitted model, and check it against the source's own predictions.

    Args:
        source: A scikit-learn classifier or pipeline, a statsmodels result, or a coefficient
            table. docs/importing.md lists what is supported.
        data: Records that supply the means of missing fields and the profile, and, if they have
            outcomes, an evaluation.
        target: The name of the outcome. By default the source's, or else that of the only other
            column of `data` that holds the classes.
        classes: The names of class 0 and class 1, which replace the source's.
        threshold: A probability above this predicts class 1. By default it is 0.5.
        name: The name of the model.
        on_notice: Called with each message about unused columns and required fields.
        **options: See `TableArguments`. They apply to `data`, or without it to a coefficient table.

    Raises:
        InputValidationError: The source is unsupported, or `data` does not fit it.
    """
    check_threshold(threshold)
    table_options = create_table_options(options)
    converted = convert_source(source, table_options if data is None else TableOptions())
    if classes is not None:
        if isinstance(classes, str) or len(classes) != 2:
            message = f"classes must be the names of class 0 and class 1; got {classes!r}"
            raise InputValidationError(message, location=("classes",))
        converted = replace(converted, classes=tuple(classes))
    outcome_name = target or converted.outcome_name
    values = outcomes = None
    if data is not None:
        outcome_name = outcome_name or _find_outcome_column(converted, data, table_options)
    outcome_name = outcome_name or _get_default_outcome_name(converted)
    if data is not None:
        spec = _build_lenient_spec(converted, outcome_name)
        try:
            values, outcomes = _read_data(data, spec, table_options, bool(target), on_notice)
        except InputValidationError as error:
            if any(detail.field == outcome_name for detail in error.errors):
                _check_class_names(data, spec, table_options)
            raise

    spec = build_spec(converted, outcome_name, values)
    if threshold is not None:
        spec = spec.model_copy(update={"threshold": float(threshold)})
    profile = () if values is None else compute_profile(spec, values)
    parameters = build_parameters(converted, spec, values)
    artifact = ModelArtifact(spec, parameters, converted.training, profile=profile)
    model = LogisticModel(artifact, name)
    verify_predictions(converted, model)
    if data is not None and values is not None and outcomes is not None:
        method = (
            f"the imported model, measured on {get_data_name(data)}; optimistic if it was fitted "
            "to these rows"
        )
        evaluation = assess_model(model, [(values, outcomes)]).evaluation
        evaluations = {IMPORT_EVALUATION: evaluation.model_copy(update={"method": method})}
        model = LogisticModel(replace(artifact, evaluations=evaluations), name)
    if on_notice and (names := [feature.name for feature in spec.fields if feature.required]):
        on_notice(f"Required fields, which have no mean to impute: {format_list(names)}")
    return Model(model)


def _get_default_outcome_name(source: SourceModel) -> str:
    is_taken = any(normalize_name(field.name) == _DEFAULT_OUTCOME_NAME for field in source.fields)
    return "predicted_outcome" if is_taken else _DEFAULT_OUTCOME_NAME


def _build_lenient_spec(source: SourceModel, outcome_name: str) -> ModelSpec:
    """Return a spec without required fields, to read the data that supply their means."""
    return build_spec(source, outcome_name, np.zeros((1, len(source.fields))))


def _find_outcome_column(
    source: SourceModel, data: TableSource, options: TableOptions
) -> str | None:
    """Return the only column that is no input and holds both classes and nothing else, if any."""
    spec = _build_lenient_spec(source, _get_default_outcome_name(source))
    input_keys = set(map(normalize_name, (*spec.feature_names, *source.dropped_names)))
    candidates = _read_distinct_texts(data, options, input_keys, lambda key: key not in input_keys)
    parser = get_outcome_parser(spec.outcome)
    names = []
    for name, texts in candidates:
        parsed = list(map(parser.parse, texts))
        if not any(item.error for item in parsed) and {0, 1} <= {item.value for item in parsed}:
            names.append(name)
    return names[0] if len(names) == 1 else None


def _check_class_names(data: TableSource, spec: ModelSpec, options: TableOptions) -> None:
    """Raise an error that names `classes` if the outcome column has two other class names."""
    outcome_key, parser = normalize_name(spec.outcome.name), get_outcome_parser(spec.outcome)
    input_keys = set(map(normalize_name, spec.feature_names))
    for name, texts in _read_distinct_texts(
        data, options, input_keys, lambda key: key == outcome_key
    ):
        parsed = {text.strip().lower(): (text, parser.parse(text)) for text in texts if text}
        found = sorted(text for text, item in parsed.values() if item.error or item.value in (0, 1))
        if len(found) == 2 and any(item.error for _, item in parsed.values()):
            raise InputValidationError(
                f"the column {name!r} holds {found[0]!r} and {found[1]!r}, but the model's classes "
                f"are {' and '.join(map(repr, spec.class_names))}; name class 0 and then class 1 "
                "with --classes (in Python, classes=)",
                "class_mismatch",
                ("classes",),
            ) from None


def _read_distinct_texts(
    data: TableSource,
    options: TableOptions,
    input_keys: set[str],
    is_selected: Callable[[str], bool],
) -> list[tuple[str, set[str | None]]]:
    """Return the name and the distinct cells of each column whose normalized name is selected."""
    table = read_table(data, options, lambda name: normalize_name(name) in input_keys)
    columns = {
        index: (name, set[str | None]())
        for index, name in enumerate(table.header)
        if table.has_header and name.strip() and is_selected(normalize_name(name))
    }
    for batch in table.iter_batches():
        for index, (_, texts) in columns.items():
            texts.update(to_text_array(batch.columns[index]).unique().to_pylist())
    return list(columns.values())


def _read_data(
    data: TableSource,
    spec: ModelSpec,
    options: TableOptions,
    requires_outcomes: bool,
    on_notice: NoticeCallback | None,
) -> tuple[FloatArray, FloatArray | None]:
    """Return values of shape (records, features), and the outcomes if `data` has that column."""
    reader, outcomes = open_table(data, spec, options), None
    if requires_outcomes or normalize_name(spec.outcome.name) in map(normalize_name, reader.header):
        values, outcomes = map(np.concatenate, zip(*reader.iter_labelled_blocks(), strict=True))
    else:
        values = reader.read_matrix().values
    report_unread_data(on_notice, reader.unused_columns)
    report_table_notices(on_notice, reader)
    return values, outcomes
