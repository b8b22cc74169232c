"""Evaluation of a fitting procedure on records that it was not fitted to."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from os import process_cpu_count

import numpy as np
lazy from threadpoolctl import threadpool_limits

from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.evaluation.metrics import compute_metrics
from logitserve.features.matrix import BoolArray, Dataset, FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import Evaluation, ModelArtifact, ModelParameters
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import BLOCK_ROW_COUNT

# The name of the evaluation that uses all features.
CROSS_VALIDATION = "cross_validation"

_CELL_COUNT_PER_THREAD = 25_000
_MAX_THREAD_COUNT = 2

# Takes the mask of the training records, of shape (records,).
type FitFunction = Callable[[BoolArray], ModelParameters]


@contextmanager
def open_fit_executor(values: FloatArray) -> Iterator[Executor]:
    """Yield the threads for fits to `values`, of shape (records, features)."""
    # Threads help only where numpy releases the interpreter's lock for long, and cost memory.
    thread_count = min(
        values.size // _CELL_COUNT_PER_THREAD, process_cpu_count() or 1, _MAX_THREAD_COUNT
    )
    # The matrices are small, so the threads of BLAS would mostly wait for each other.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(max(thread_count, 1)) as executor:
        yield executor


def cross_val_predict(
    spec: ModelSpec,
    fit: FitFunction,
    values: FloatArray,
    folds: StratifiedGroupFolds,
    executor: Executor,
    progress: Callable[[float], None] | None = None,
) -> dict[str, FloatArray]:
    """Predict each record with parameters that were fitted without its fold.

    Args:
        spec: The features, and the subsets of them to evaluate.
        fit: Called once for each fold, by `executor`.
        values: Shape (records, features), with NaN for missing.
        folds: The division of the records.
        executor: The result of `open_fit_executor`.
        progress: Called with the fraction of the work that each fold adds.

    Returns:
        Log-odds of shape (repeats, records), under `CROSS_VALIDATION` and each subset's name.
    """
    subsets = {CROSS_VALIDATION: tuple(spec.feature_names), **spec.evaluation.short_exams}
    log_odds = {name: np.zeros((folds.repeat_count, len(values))) for name in subsets}

    def predict_fold(fold: tuple[int, BoolArray]) -> None:
        repeat_index, test_mask = fold
        model = LogisticModel(ModelArtifact(spec, fit(~test_mask)))
        test_indices = np.flatnonzero(test_mask)
        for start in range(0, len(test_indices), BLOCK_ROW_COUNT):
            rows = test_indices[start : start + BLOCK_ROW_COUNT]
            test_values = values.take(rows, axis=0)
            for name, feature_names in subsets.items():
                masked_values = mask_features(spec, test_values, feature_names)
                log_odds[name][repeat_index, rows] = model.decision_function(masked_values)

    for _ in executor.map(predict_fold, folds, buffersize=2 * _MAX_THREAD_COUNT):
        if progress:
            progress(1 / len(folds))
    return log_odds


def mask_features(spec: ModelSpec, values: FloatArray, kept_names: Collection[str]) -> FloatArray:
    """Return `values`, of shape (records, features), with NaN outside the features `kept_names`."""
    kept_set = set(kept_names)
    kept_mask = [name in kept_set for name in spec.feature_names]
    return values if all(kept_mask) else np.where(kept_mask, values, np.nan)


def evaluate_predictions(
    spec: ModelSpec,
    log_odds: Mapping[str, FloatArray],
    folds: StratifiedGroupFolds,
    method_prefix: str = "",
) -> dict[str, Evaluation]:
    """Return the metrics of each entry of `log_odds`, which is a result of `cross_val_predict`."""
    method = f"{method_prefix}{folds.fold_count}-fold cross-validation"
    if folds.repeat_count > 1:
        method += f", repeated {folds.repeat_count} times"
    if folds.groups.max() + 1 < len(folds.groups):
        method += f", grouped by {spec.evaluation.group_by or 'identical rows'}"
    method += f", seed {folds.seed}, with everything fitted inside the fold"
    subset_methods = {
        name: f"{method}; test rows cut down to {', '.join(feature_names)}"
        for name, feature_names in spec.evaluation.short_exams.items()
    }
    return {
        name: compute_metrics(
            repeats, folds.outcomes, subset_methods.get(name, method), folds.groups, spec.threshold
        )
        for name, repeats in log_odds.items()
    }


def evaluate_holdout(spec: ModelSpec, fit: FitFunction, dataset: Dataset) -> Evaluation:
    """Fit to the records outside `dataset.holdout_mask`, and evaluate on those inside it."""
    test_mask = dataset.holdout_mask
    model = LogisticModel(ModelArtifact(spec, fit(~test_mask)))
    log_odds = model.decision_function(dataset.values[test_mask])
    method = f"a separate fit to {(~test_mask).sum()} rows, scored on the other {test_mask.sum()}"
    return compute_metrics(
        log_odds, dataset.outcomes[test_mask], method, dataset.groups[test_mask], spec.threshold
    )
