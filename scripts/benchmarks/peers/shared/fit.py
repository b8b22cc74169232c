"""Fit a ridge logistic regression, write its weights, and print the seconds of the fit alone.

Each loader imports its library and returns a function from rows to weights, intercept first.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Fit = Callable[[np.ndarray, np.ndarray], list[float]]


def load_logitserve(penalty: float) -> Fit:
    from logitserve.optimization.loss import LogisticLoss
    from logitserve.optimization.newton import minimize_loss
    from logitserve.optimization.prior import GaussianPrior

    def fit_weights(columns: np.ndarray, outcomes: np.ndarray) -> list[float]:
        zeros = np.zeros(columns.shape[1] + 1)
        prior = GaussianPrior.from_ridge_penalty(penalty, zeros, zeros)
        return list(minimize_loss(LogisticLoss(columns, outcomes), prior).weights)

    return fit_weights


def load_glum(penalty: float) -> Fit:
    from glum import GeneralizedLinearRegressor

    def fit_weights(columns: np.ndarray, outcomes: np.ndarray) -> list[float]:
        alpha = penalty / len(outcomes)  # glum penalises the mean loss, not the sum.
        model = GeneralizedLinearRegressor(family="binomial", alpha=alpha, l1_ratio=0)
        model.fit(columns, outcomes)
        return [model.intercept_, *model.coef_]

    return fit_weights


penalty, input_path, output_path, name = sys.argv[1:]
fit = {"logitserve": load_logitserve, "glum": load_glum}[name](float(penalty))
with np.load(input_path) as arrays:
    columns, outcomes = arrays["columns"], arrays["outcomes"]
# Late imports and thread pools are not part of a fit.
fit(np.asfortranarray(columns[:1000]), outcomes[:1000])
start_time = time.perf_counter()
weights = fit(columns, outcomes)
print(time.perf_counter() - start_time)
Path(output_path).write_text(json.dumps(weights))
