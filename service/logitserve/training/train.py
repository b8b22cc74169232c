"""Training: from a labelled data set to an evaluated model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from logitserve.evaluation.cross_validation import (
    CROSS_VALIDATION,
    cross_val_predict,
    evaluate_holdout,
    evaluate_predictions,
    open_fit_executor,
)
from logitserve.evaluation.duplicates import group_duplicates
from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.exceptions import InputValidationError, LimitExceededError
from logitserve.features.matrix import BoolArray, Dataset, FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact, ModelParameters, TrainingInfo
from logitserve.model.clipping import ValueClipper, find_flat_variants, shift_variants
from logitserve.model.fingerprints import pack_case_checksums
from logitserve.model.terms import BLOCK_ROW_COUNT
from logitserve.training.config import TrainingConfig
from logitserve.training.leakage import find_target_leakage
from logitserve.training.profile import compute_profile
from logitserve.training.records import TrainingRecords
from logitserve.training.sentinels import select_sentinel_terms
from logitserve.training.solver import Covariances, FitResult

MIN_SUBJECTS_PER_CLASS = 3
MAX_TERM_COUNT = 2000
MAX_CELL_COUNT = 500_000_000

_SEARCH_TERM_COUNT = 10
_LEAKAGE_LIMIT = (
    "{} predicts the outcome almost perfectly by itself. If it is known only after the outcome, "
    "this model's error rates are invalid."
)

# Takes the fraction of the work that one step adds.
type ProgressCallback = Callable[[float], None]


def train_model(
    spec: ModelSpec,
    dataset: Dataset,
    config: TrainingConfig,
    progress: ProgressCallback | None = None,
    on_predictions: Callable[[FloatArray], None] | None = None,
    leaking_names: Sequence[str] | None = None,
) -> ModelArtifact:
    """Fit a model to all of `dataset`, and cross-validate the procedure.

    Args:
        spec: The result of `config.adapt_spec`, with which `dataset` was parsed.
        dataset: The training records.
        config: The solver, the encoding and their settings.
        progress: Called once for each fold.
        on_predictions: Called with the cross-validated log-odds, of shape (repeats, records).
        leaking_names: The result of `find_target_leakage`, if the caller has it.

    Raises:
        InputValidationError: A class has fewer than `MIN_SUBJECTS_PER_CLASS` subjects.
        ConvergenceError: The weights are undetermined, or diverged.
        LimitExceededError: The design matrix is too large.
    """
    _check_class_sizes(spec, dataset)
    values, outcomes = dataset.values, dataset.outcomes
    records = TrainingRecords.from_arrays(values, outcomes)
    solver = config.create_solver()
    has_holdout = dataset.holdout_mask.any() and len(np.unique(outcomes[~dataset.holdout_mask])) > 1
    incomplete_mask = _find_incomplete_records(spec, values)

    def fit_subset(mask: BoolArray) -> ModelParameters:
        # A fold gives no intervals, and needs the correction only for incomplete test records.
        needs_correction = spec.evaluation.short_exams or incomplete_mask[~mask].any()
        covariances = Covariances.CONTRIBUTIONS if needs_correction else Covariances.NONE
        problem = _select_terms(spec, records.select_records(mask), config)
        return solver.fit(spec, *problem, covariances).parameters

    def create_folds(parameters: ModelParameters) -> StratifiedGroupFolds:
        # Selecting shapes takes about as long as fitting this many more terms per feature.
        search_count = _SEARCH_TERM_COUNT * len(spec.fields) * spec.terms.automatic
        term_count = len(parameters.terms) + search_count
        return StratifiedGroupFolds.from_dataset(dataset, term_count, config.seed)

    with open_fit_executor(values) as executor:
        selection = executor.submit(_select_terms, spec, records, config)
        dataset = group_duplicates(dataset)
        initial_parameters, clipped_records = selection.result()
        final_fit = executor.submit(
            solver.fit, spec, initial_parameters, clipped_records, Covariances.ALL
        )
        folds = create_folds(initial_parameters)
        if spec.terms.automatic and not folds.is_minimal:  # the selected shapes count too
            folds = create_folds(final_fit.result().parameters)
        try:
            log_odds = cross_val_predict(spec, fit_subset, values, folds, executor, progress)
        finally:
            parameters, settings = final_fit.result()  # its error precedes that of a fold
        checksums = executor.submit(pack_case_checksums, values, outcomes)
        profile = executor.submit(compute_profile, spec, values)
        evaluations = evaluate_predictions(spec, log_odds, folds)
        if has_holdout:
            evaluations["holdout"] = evaluate_holdout(spec, fit_subset, dataset)
    if on_predictions:
        on_predictions(log_odds[CROSS_VALIDATION])
    training = TrainingInfo(
        class_counts=count_classes(outcomes),
        solver=config.solver,
        encoding=config.encoding,
        settings=settings,
        case_checksums=checksums.result(),
    )
    if leaking_names is None:
        leaking_names = find_target_leakage(spec, dataset)
    leakage_limits = [_LEAKAGE_LIMIT.format(name) for name in leaking_names]
    if leakage_limits:
        about = spec.about.model_copy(update={"limits": (*leakage_limits, *spec.about.limits)})
        spec = spec.model_copy(update={"about": about})
    return ModelArtifact(spec, parameters, training, evaluations, profile.result())


def fit_parameters(
    spec: ModelSpec, values: FloatArray, outcomes: FloatArray, config: TrainingConfig
) -> FitResult:
    """Select the terms and fit their weights, without any evaluation.

    Args:
        spec: The result of `config.adapt_spec`.
        values: Shape (records, features), with NaN for missing.
        outcomes: Shape (records,), with both 0 and 1.
        config: The solver, the encoding and their settings.
    """
    problem = _select_terms(spec, TrainingRecords.from_arrays(values, outcomes), config)
    return config.create_solver().fit(spec, *problem, Covariances.ALL)


def _select_terms(
    spec: ModelSpec, records: TrainingRecords, config: TrainingConfig
) -> tuple[ModelParameters, TrainingRecords]:
    """Return the terms and ranges with weights of 0, and `records` with the ranges' clipper."""
    encoding, values, outcomes = config.get_encoding(), records.read_values(), records.outcomes
    is_penalized = config.penalty != 0
    # Without a penalty, the fit is the maximum-likelihood estimate for the values as they are.
    ranges = encoding.compute_ranges(
        spec, shift_variants(find_flat_variants(spec.fields), values), is_robust=is_penalized
    )
    clipper = ValueClipper(
        spec.fields, select_sentinel_terms(spec, values, outcomes, ranges), ranges
    )
    for start in range(0, len(values), BLOCK_ROW_COUNT):  # in place saves memory
        block = values[start : start + BLOCK_ROW_COUNT]
        block[:] = clipper.prepare_values(block)
    terms = encoding.select_terms(spec, values, is_penalized)
    if len(terms) > MAX_TERM_COUNT or len(terms) * len(values) > MAX_CELL_COUNT:
        raise LimitExceededError(
            f"these fields and levels make {len(terms):,} columns of {len(values):,} rows; "
            f"the limits are {MAX_TERM_COUNT:,} columns and {MAX_CELL_COUNT:,} cells",
            "too_large",
        )
    base_log_odds = float(np.log(outcomes.sum() / (1 - outcomes).sum()))
    initial_parameters = ModelParameters(
        terms=terms,
        weights=np.zeros(len(terms)),
        intercept=base_log_odds,
        base_log_odds=base_log_odds,
        ranges=ranges,
    )
    return initial_parameters, replace(records, clipper=clipper)


def count_classes(outcomes: FloatArray) -> tuple[int, int]:
    """Return the numbers of 0 and of 1 in `outcomes`."""
    positive_count = int(np.count_nonzero(outcomes))
    return len(outcomes) - positive_count, positive_count


def _find_incomplete_records(spec: ModelSpec, values: FloatArray) -> BoolArray:
    """Return the mask of the records with a missing value, or a sentinel that may count as one."""
    mask = np.asarray(np.isnan(values).any(axis=1))
    for feature, column in zip(spec.fields, values.T, strict=True):
        if feature.sentinels:
            mask |= np.isin(column, feature.sentinels)
    return mask


def _check_class_sizes(spec: ModelSpec, dataset: Dataset) -> None:
    for outcome, class_name in enumerate(spec.class_names):
        subject_count = np.count_nonzero(np.bincount(dataset.groups[dataset.outcomes == outcome]))
        if subject_count < MIN_SUBJECTS_PER_CLASS:
            raise InputValidationError(
                f"{spec.outcome.name} is {class_name} in {subject_count} cases; "
                f"training needs at least {MIN_SUBJECTS_PER_CLASS} of each class",
                "too_few_cases",
            )
