"""Updating a model with a site's own cases, if that improves its cross-validated log-loss."""

from concurrent.futures import Executor
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from logitserve.evaluation.cross_validation import (
    CROSS_VALIDATION,
    cross_val_predict,
    evaluate_predictions,
    mask_features,
    open_fit_executor,
)
from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.evaluation.metrics import compute_log_losses
from logitserve.exceptions import InputValidationError
from logitserve.features.matrix import BoolArray, Dataset, FloatArray
from logitserve.model.artifact import (
    CASE_LOG,
    Evaluation,
    ModelParameters,
    TrainingInfo,
    UpdateInfo,
)
from logitserve.model.fingerprints import compute_case_checksums
from logitserve.model.logistic import LogisticModel
from logitserve.training.new_features import add_features
from logitserve.training.posterior import PosteriorFitter
from logitserve.training.profile import compute_profile
from logitserve.training.train import ProgressCallback, count_classes
from logitserve.training.update_baseline import Baseline, CaseSource, select_baseline

MIN_CASE_COUNT = 10


class UpdateResult(NamedTuple):
    """The model to serve from now on, and the reason for that choice in sentences."""

    model: LogisticModel
    reason: str


def update_model(
    base: LogisticModel,
    current: LogisticModel,
    dataset: Dataset,
    source: CaseSource,
    progress: ProgressCallback | None = None,
    prior: LogisticModel | None = None,
) -> UpdateResult:
    """Fit `base` to all of `dataset`, and choose the result if it outperforms `current`.

    Args:
        base: The trained model. It must not be an update itself.
        current: The model in service: `base`, or another version of it.
        dataset: One case for each subject, including those of earlier updates.
        source: Where `dataset` comes from.
        progress: Called once for each fit to a fold.
        prior: `base` with added features, for which `dataset` was parsed. By default, `base`.

    Raises:
        InputValidationError: The cases have one class, or lack those of `current`.
    """
    prior = prior or base
    baseline = select_baseline(base, current, dataset, source)
    case_count = len(dataset.outcomes)
    has_one_class = len(np.unique(dataset.outcomes)) == 1
    if case_count < MIN_CASE_COUNT or has_one_class:
        if case_count < MIN_CASE_COUNT:
            reason = f"An update needs {MIN_CASE_COUNT} outcomes; there are {case_count}."
        else:
            name = base.class_names[int(dataset.outcomes[0])]
            reason = f"All {case_count:,} outcomes are {name}; an update needs both classes."
        if baseline.has_withdrawn_cases:
            return _keep_model(base, prior, baseline.model, baseline.notice + reason)
        if case_count >= MIN_CASE_COUNT:
            raise InputValidationError(reason, "one_class")
        return _keep_model(base, prior, current, reason)
    if baseline.seen_mask.all() and _list_fitted_features(current) == prior.feature_names:
        return UpdateResult(current, "It has learned from all of these cases already.")

    values, outcomes = dataset.values, dataset.outcomes
    folds = StratifiedGroupFolds.from_dataset(dataset, len(prior.parameters.terms))
    with open_fit_executor(values) as executor:
        baseline_log_odds = _predict_baseline(prior, baseline, dataset, folds, executor)
        fitter = PosteriorFitter(prior, values, outcomes)
        final_fit = executor.submit(fitter.fit_cases)
        log_odds = cross_val_predict(
            prior.spec, fitter.fit_cases, values, folds, executor, progress
        )
    del fitter  # it holds the design matrix
    candidate_losses, baseline_losses = (
        compute_log_losses(predicted, outcomes).mean(axis=0)
        for predicted in (log_odds[CROSS_VALIDATION], baseline_log_odds)
    )
    improvements = baseline_losses - candidate_losses
    # More cases from the same site need only help. Otherwise one standard error is required.
    has_more_cases = baseline.seen_mask.any() and not baseline.seen_mask.all()
    min_improvement = 0 if has_more_cases else improvements.std() / np.sqrt(case_count)
    reason = (
        f"{baseline.notice}Log-loss on {case_count} cases, each held out in turn: "
        f"{baseline_losses.mean():.4f} for the old model and {candidate_losses.mean():.4f} for the "
        "new one."
    )
    if improvements.mean() <= min_improvement:
        reason += " The new one is not clearly better."
        return _keep_model(base, prior, baseline.model, reason)

    method_prefix = f"the update, on {case_count} cases from {source.name}: "
    evaluations = evaluate_predictions(prior.spec, log_odds, folds, method_prefix)
    update = _create_update_info(base, source, compute_case_checksums(values, outcomes))
    model = _build_updated_model(prior, final_fit.result(), dataset, update, evaluations)
    if learned_names := _list_learned_features(prior, model):
        reason += f" It has learned {', '.join(learned_names)}."
    return UpdateResult(model, reason)


def _predict_baseline(
    prior: LogisticModel,
    baseline: Baseline,
    dataset: Dataset,
    folds: StratifiedGroupFolds,
    executor: Executor,
) -> FloatArray:
    """Return log-odds of shape (repeats, cases). An update is refitted without the tested cases."""
    if not baseline.seen_mask.any():
        return prior.decision_function(dataset.values)[None]
    values = mask_features(prior.spec, dataset.values, _list_fitted_features(baseline.model))
    fitter = PosteriorFitter(prior, values, dataset.outcomes)

    def fit_baseline(mask: BoolArray) -> ModelParameters:
        return fitter.fit_cases(mask & baseline.seen_mask)

    return cross_val_predict(prior.spec, fit_baseline, values, folds, executor)[CROSS_VALIDATION]


def _keep_model(
    base: LogisticModel, prior: LogisticModel, model: LogisticModel, reason: str
) -> UpdateResult:
    """Keep the weights of `model`. It accepts the added features, so that cases can record them."""
    added_features = prior.spec.fields[len(base.feature_names) :]
    extended = add_features(model, added_features)
    if extended is model:
        return UpdateResult(model, reason)
    update = model.artifact.update or _create_update_info(base, CaseSource(CASE_LOG), [])
    update = update.model_copy(update={"feature_count": len(_list_fitted_features(model))})
    training = _get_training_info(model, np.empty(0)).model_copy(update={"update": update})
    names = ", ".join(extended.feature_names[len(model.feature_names) :])
    return UpdateResult(
        LogisticModel(replace(extended.artifact, training=training), model.name),
        f"{reason} It now accepts {names}, without a weight.",
    )


def _create_update_info(
    base: LogisticModel, source: CaseSource, checksums: list[int]
) -> UpdateInfo:
    return UpdateInfo(
        base_version=base.version,
        source=source.name,
        store_id=source.store_id,
        date=datetime.now(UTC).date().isoformat(),
        case_checksums=np.sort(checksums).tolist(),
    )


def _get_training_info(model: LogisticModel, outcomes: FloatArray) -> TrainingInfo:
    """If the training of `model` is unknown, the update is the only fit that can be described."""
    return model.artifact.training or TrainingInfo(
        class_counts=count_classes(outcomes),
        solver="newton",
        encoding="centred" if model.covariance else "raw",
        settings={},
    )


def _list_fitted_features(model: LogisticModel) -> list[str]:
    """Return the names of the features that existed when the weights of `model` were fitted."""
    update = model.artifact.update
    return model.feature_names[: update.feature_count if update else None]


def _list_learned_features(prior: LogisticModel, model: LogisticModel) -> list[str]:
    new_terms = model.parameters.terms[len(prior.parameters.terms) :]
    indices = sorted({term.feature for term in new_terms if model.weighted_mask[term.feature]})
    return [model.feature_names[index] for index in indices]


def _build_updated_model(
    prior: LogisticModel,
    parameters: ModelParameters,
    dataset: Dataset,
    update: UpdateInfo,
    evaluations: dict[str, Evaluation],
) -> LogisticModel:
    artifact = replace(prior.artifact, parameters=parameters, stored_version=None)
    limit = (
        f"It was updated on {update.date} with {len(dataset.outcomes)} cases from {update.source}, "
        "and its figures are measured on those."
    )
    profile = artifact.profile
    if learned_names := _list_learned_features(prior, LogisticModel(artifact)):
        limit += f" It learned {', '.join(learned_names)} from those alone."
        local_profile = compute_profile(prior.spec, dataset.values)
        profile = tuple(
            local if name in learned_names else trained
            for name, trained, local in zip(
                prior.feature_names, profile, local_profile, strict=False
            )
        )
    about = prior.spec.about.model_copy(update={"limits": (limit, *prior.spec.about.limits)})
    artifact = replace(
        artifact,
        spec=prior.spec.model_copy(update={"about": about}),
        training=_get_training_info(prior, dataset.outcomes).model_copy(update={"update": update}),
        evaluations=evaluations,
        profile=profile,
    )
    return LogisticModel(artifact, prior.name)
