"""Loading a model, and scoring data with it."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Unpack

import msgspec
import numpy as np
from numpy.typing import NDArray
lazy from threadpoolctl import threadpool_limits

from logitserve.api.table_arguments import (
    FilePath,
    NoticeCallback,
    ProgressCallback,
    TableArguments,
    format_row_count,
    open_for_model,
    report_table_notices,
    report_unread_data,
)
from logitserve.exceptions import (
    InputValidationError,
    NotFoundError,
    PredictionWarning,
    StorageUnavailableError,
)
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact
from logitserve.model.atomic_write import write_atomically
from logitserve.model.logistic import LogisticModel
from logitserve.model.responses import EXPLANATION
from logitserve.model.scores import BatchScores
from logitserve.model.serialization import MODEL_FILE_SUFFIX, load_model_file, save_artifact
from logitserve.model.summary import ModelSummary, summarize_model
lazy from logitserve.settings import load_settings
lazy from logitserve.storage.model_store import ModelStore
lazy from logitserve.storage.registry import find_model_files
lazy from logitserve.tables.reader import TableSource
lazy from logitserve.tables.scoring import write_scored_table
lazy from logitserve.tables.writers import get_output_format

# A warning is attributed to the first caller outside the `logitserve` package.
PACKAGE_PREFIXES = (f"{Path(__file__).parents[1]}{os.sep}",)
_MAX_LISTED_WARNINGS = 10


class Model:
    """A fitted model, as `load_model` and `train_model` return it.

    The scoring methods return one result per row of `data`, in order. They raise
    `InputValidationError` for an invalid value, and issue at most one `PredictionWarning`.

    Attributes:
        name: The name of the model.
        version: A hash of everything that determines the predictions.
        classes_: Shape (2,), with the positive class last. The labels are booleans or numbers if
            both class names spell such values, and otherwise strings.
        threshold: A probability above this predicts the positive class by default.
        feature_names: The features. A 2-D array has them in this order, without named-only ones.
        notes: What `train_model` reported about its data. A loaded model has none.
        inferred_spec: The spec that `train_model` inferred, or None.
        logistic_model: The underlying model, whose interface is not public.
    """

    def __init__(
        self,
        logistic_model: LogisticModel,
        notes: Sequence[str] = (),
        inferred_spec: ModelSpec | None = None,
    ) -> None:
        self.logistic_model = logistic_model
        self.name = logistic_model.name
        self.version = logistic_model.version
        self.classes_ = _convert_class_names(logistic_model.class_names)
        self.threshold = logistic_model.threshold
        self.feature_names = list(logistic_model.feature_names)
        self.notes = list(notes)
        self.inferred_spec = inferred_spec

    def __repr__(self) -> str:
        return (
            f"Model(name={self.name!r}, version={self.version!r}, "
            f"target={self.logistic_model.spec.outcome.name!r}, "
            f"classes={self.classes_.tolist()}, feature_count={len(self.feature_names)})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # The caches of `logistic_model` cannot be pickled, so it is rebuilt from its artifact.
        artifact = self.logistic_model.artifact
        return _restore_model, (artifact, self.name, self.notes, self.inferred_spec)

    @property
    def evaluations(self) -> dict[str, dict[str, Any]]:
        """The metrics that were measured in training, by name, such as `cross_validation`."""
        evaluations = self.logistic_model.artifact.evaluations
        return {name: item.model_dump(mode="json") for name, item in evaluations.items()}

    def predict_proba(self, data: TableSource, **options: Unpack[TableArguments]) -> FloatArray:
        """Return the probability of each class.

        Args:
            data: The records.
            **options: See `TableArguments`.

        Returns:
            Shape (records, 2), with the columns in the order of `classes_`.
        """
        blocks = self._score_blocks(data, options, lambda scores: scores.probabilities)
        result = np.empty((sum(map(len, blocks)), 2))
        np.subtract(1, np.concatenate(blocks, out=result[:, 1]), out=result[:, 0])
        return result

    def predict(
        self,
        data: TableSource,
        *,
        threshold: float | None = None,
        **options: Unpack[TableArguments],
    ) -> NDArray[Any]:
        """Return the predicted class of each record.

        Args:
            data: The records.
            threshold: A probability above this predicts the positive class. None is the model's.
            **options: See `TableArguments`.

        Returns:
            Shape (records,), with values from `classes_`.
        """
        check_threshold(threshold)
        threshold = self.logistic_model.resolve_threshold(threshold)
        return self.classes_.take(self.predict_proba(data, **options)[:, 1] > threshold)

    def explain(
        self,
        data: TableSource,
        *,
        threshold: float | None = None,
        **options: Unpack[TableArguments],
    ) -> list[dict[str, Any]]:
        """Return each record's prediction with its interval and each feature's contribution.

        Args:
            data: The records.
            threshold: A probability above this predicts the positive class. None is the model's.
            **options: See `TableArguments`.

        Returns:
            One dict per record, equal to the record's result from `/explain`.
        """
        check_threshold(threshold)
        threshold = self.logistic_model.resolve_threshold(threshold)

        def explain_block(scores: BatchScores) -> Any:
            results = EXPLANATION.create_for_batch(self.logistic_model, scores, threshold)
            return convert_to_json_types(results)

        blocks = self._score_blocks(data, options, explain_block)
        return [result for block in blocks for result in block]

    def summary(self) -> ModelSummary:
        """Return the coefficients and odds ratios, as a table that a notebook renders."""
        return summarize_model(self.logistic_model)

    def save(self, path: FilePath) -> None:
        """Write the model to `path` atomically. The service loads files named `NAME.joblib`."""
        save_artifact(
            replace(self.logistic_model.artifact, stored_version=self.version), Path(path)
        )

    def _score_blocks[T](
        self, data: TableSource, options: TableArguments, convert: Callable[[BatchScores], T]
    ) -> list[T]:
        model = self.logistic_model
        results, row_count = [], 0
        row_counts, first_rows = Counter[str](), dict[str, int]()
        reader = open_for_model(model, data, options)
        # The threads of BLAS would compete with the one that parses the next batch.
        with threadpool_limits(1, "blas") if reader.table.uses_prefetch else nullcontext():
            for matrix in reader.iter_matrices():
                scores = model.score_matrix(matrix)
                results.append(convert(scores))
                for warning, count, row in model.warning_lister.count_warnings(scores):
                    row_counts[warning.message] += count
                    first_rows.setdefault(warning.message, row_count + row)
                row_count += len(scores)
        for notice in reader.table.notices:
            warnings.warn(notice, PredictionWarning, skip_file_prefixes=PACKAGE_PREFIXES)
        if message := _summarize_row_warnings(row_counts, first_rows):
            warnings.warn(message, PredictionWarning, skip_file_prefixes=PACKAGE_PREFIXES)
        return results


def load_model(name: FilePath, *, version: str | None = None) -> Model:
    """Load a model file, or the version of a named model that the service would serve.

    Args:
        name: A path, or the name of a model in `LOGITSERVE_MODELS`, by default a shipped one.
        version: A stored version. By default, the active one, or that of the file.

    Raises:
        NotFoundError: There is no model with this name.
        ModelFileError: The file is corrupt, or was not written by logitserve.
    """
    base = load_base_model(name)
    if _is_model_path(name) and version is None:
        return Model(base)
    store = open_model_store()
    return Model(store.load_version(base, version) if version else store.load_active_model(base))


def write_predictions(
    model: Model,
    data: TableSource,
    output: FilePath | IO[bytes],
    *,
    threshold: float | None = None,
    on_notice: NoticeCallback | None = None,
    on_progress: ProgressCallback | None = None,
    **options: Unpack[TableArguments],
) -> None:
    """Write each row of `data` with its label, probability, imputed features and warnings.

    Args:
        model: The model.
        data: The records. A text file is processed in constant memory.
        output: A path, which is replaced only on success, or a binary file. The format is CSV
            unless the path ends in `.tsv`, `.xlsx` or `.parquet`. An unknown suffix is an error.
        threshold: A probability above this predicts the positive class. None is the model's.
        on_notice: Called with each message about unused columns and skipped rows.
        on_progress: Called with the fraction of `data` in each batch.
        **options: See `TableArguments`.
    """
    check_threshold(threshold)
    reader = open_for_model(model.logistic_model, data, options, on_progress)
    report_unread_data(on_notice, reader.unused_columns)
    if not isinstance(output, str | os.PathLike):
        write_scored_table(output, "csv", model.logistic_model, reader, threshold)
    else:
        path = Path(output)
        table_format = get_output_format(path)
        with write_atomically(path) as file:
            write_scored_table(file, table_format, model.logistic_model, reader, threshold)
    report_table_notices(on_notice, reader)


def load_base_model(name: FilePath) -> LogisticModel:
    return load_model_file(find_base_path(name))


def find_base_path(name: FilePath) -> Path:
    if _is_model_path(name):
        return Path(name)
    paths = find_model_files(load_settings().models)
    if name not in paths:
        raise NotFoundError(
            f"there is no model {name!r}; give a file, or one of {', '.join(paths)}",
            "unknown_model",
        )
    return paths[name]


def open_model_store(*, is_database_required: bool = False) -> ModelStore:
    """Return the configured store. While its database is down, a local copy may serve reads."""
    store = ModelStore(load_settings())
    try:
        store.synchronize()
    except StorageUnavailableError:
        if is_database_required or not store.has_local_copy():
            raise
    return store


def convert_to_json_types(value: object) -> Any:
    """Return `value` as an HTTP client decodes it: new dicts and lists, and no tuples."""
    return msgspec.json.decode(msgspec.json.encode(value))


def _restore_model(
    artifact: ModelArtifact, name: str, notes: list[str], inferred_spec: ModelSpec | None
) -> Model:
    return Model(LogisticModel(artifact, name), notes, inferred_spec)


def _is_model_path(name: FilePath) -> bool:
    return not isinstance(name, str) or name.endswith(MODEL_FILE_SUFFIX) or Path(name).is_file()


def _summarize_row_warnings(row_counts: Counter[str], first_rows: dict[str, int]) -> str:
    """Return each distinct warning with its row count and first row, or an empty string."""
    lines = [
        f"{format_row_count(count)}, first at index {first_rows[message]}: {message}"
        for message, count in row_counts.most_common(_MAX_LISTED_WARNINGS)
    ]
    if len(row_counts) > len(lines):
        lines.append(f"and {len(row_counts) - len(lines)} other warnings, which explain() lists")
    return "\n".join(lines)


def check_threshold(threshold: float | None) -> None:
    """Raise `InputValidationError` unless `threshold` is None or from 0 to 1."""
    if threshold is not None and not 0 <= threshold <= 1:
        message = f"threshold must be from 0 to 1; got {threshold!r}"
        raise InputValidationError(message, location=("threshold",))


def _convert_class_names(names: list[str]) -> NDArray[Any]:
    """Reverse the formatting of a boolean or numeric column's values as class names."""
    if {name.lower() for name in names} == {"false", "true"}:
        return np.array([name.lower() == "true" for name in names])
    try:
        numbers = list(map(float, names))
    except ValueError:
        return np.array(names, object)
    # A name such as "01" or "inf" did not come from a number.
    if [f"{number:.15g}" for number in numbers if math.isfinite(number)] != names:
        return np.array(names, object)
    return np.array(numbers, np.int64 if all(n.lstrip("-").isdigit() for n in names) else float)
