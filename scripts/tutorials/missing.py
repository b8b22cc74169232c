"""The colic tutorial's imputation methods, and their cross-validated error rates."""

from collections.abc import Callable

import numpy as np

from logitserve.evaluation.folds import StratifiedGroupFolds
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact
from logitserve.model.logistic import LogisticModel
from logitserve.training.config import TrainingConfig
from logitserve.training.train import fit_parameters

# Takes the training rows and the rows to impute, and returns an estimate for each of their cells.
type Imputer = Callable[[FloatArray, FloatArray], FloatArray]

NEIGHBOR_COUNT = 5
RIDGE_PENALTY = 30.0


def impute_zero(train: FloatArray, rows: FloatArray) -> FloatArray:
    return np.zeros_like(rows)


def impute_sentinel(train: FloatArray, rows: FloatArray) -> FloatArray:
    return np.full_like(rows, -1)


def impute_mean(train: FloatArray, rows: FloatArray) -> FloatArray:
    return np.broadcast_to(np.nanmean(train, axis=0), rows.shape)


def _standardize_rows(train: FloatArray, rows: FloatArray) -> FloatArray:
    scales: FloatArray = np.nanstd(train, axis=0)
    return np.nan_to_num((rows - impute_mean(train, rows)) / scales)


def impute_from_neighbors(train: FloatArray, rows: FloatArray) -> FloatArray:
    """Use the mean of the nearest training rows in which the value is observed."""
    differences = _standardize_rows(train, rows)[:, None] - _standardize_rows(train, train)
    distances = (differences**2 * ~np.isnan(rows)[:, None]).sum(axis=2)
    estimates = np.empty_like(rows)
    for index, column in enumerate(train.T):
        observed_mask = ~np.isnan(column)
        neighbors = np.argsort(distances[:, observed_mask], kind="stable")[:, :NEIGHBOR_COUNT]
        estimates[:, index] = column[observed_mask][neighbors].mean(axis=1)
    return estimates


def impute_by_regression(train: FloatArray, rows: FloatArray) -> FloatArray:
    """Use a ridge regression of each column on the others."""
    train_inputs, inputs = _standardize_rows(train, train), _standardize_rows(train, rows)
    estimates = impute_mean(train, rows).copy()
    for index, column in enumerate(train.T):
        observed_mask, other_columns = ~np.isnan(column), np.arange(train.shape[1]) != index
        x = train_inputs[observed_mask][:, other_columns]
        y = column[observed_mask] - column[observed_mask].mean()
        weights = np.linalg.solve(x.T @ x + RIDGE_PENALTY * np.eye(x.shape[1]), x.T @ y)
        estimates[:, index] += inputs[:, other_columns] @ weights
    return estimates


# None drops the incomplete training rows.
IMPUTERS: dict[str, Imputer | None] = {
    "0, the tutorial's choice": impute_zero,
    "The column's mean": impute_mean,
    "A marker, -1": impute_sentinel,
    "Dropping the row": None,
    "The mean of similar rows": impute_from_neighbors,
    "Predicting the value": impute_by_regression,
}


def compute_error_rates(
    imputer: Imputer | None, columns: FloatArray, folds: StratifiedGroupFolds, passes: int
) -> list[float]:
    """Return the error rates of the tutorial's solver and of Newton's method.

    Newton's method converges, so its rate shows the effect of `imputer` alone.
    """
    configs = (
        TrainingConfig("annealed-sgd", "raw", passes=passes, intercept=False),
        TrainingConfig("newton", "raw"),
    )
    # An imputed code can be 2.4 or -1, so every feature is a number here.
    outcome = {"name": "class", "classes": [{"name": "0"}, {"name": "1"}]}
    features = [{"name": f"x{index}"} for index in range(columns.shape[1])]
    spec = ModelSpec.model_validate({"outcome": outcome, "fields": features})
    missing_mask, outcomes = np.isnan(columns), folds.outcomes
    error_counts = np.zeros(len(configs))
    for _, test_mask in folds:
        # A test row needs a prediction, so it gets the means where training rows are dropped.
        estimates = (imputer or impute_mean)(columns[~test_mask], columns)
        imputed = np.where(missing_mask, estimates, columns)
        train_mask = ~test_mask if imputer else ~test_mask & ~missing_mask.any(axis=1)
        for index, config in enumerate(configs):
            result = fit_parameters(spec, imputed[train_mask], outcomes[train_mask], config)
            model = LogisticModel(ModelArtifact(spec, result.parameters))
            predicted = model.decision_function(imputed[test_mask]) > 0
            error_counts[index] += np.count_nonzero(predicted != outcomes[test_mask])
    return [float(count) / (len(columns) * folds.repeat_count) for count in error_counts]
