"""Fitting to new cases, with a trained model as the prior."""

from dataclasses import replace
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from logitserve.features.matrix import BoolArray, FloatArray, IndexArray
from logitserve.model.artifact import ModelArtifact, ModelParameters
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import build_design_matrix
from logitserve.optimization.evidence import PENALTY_GRID, maximize_evidence
from logitserve.optimization.loss import DesignMatrix, LogisticLoss
from logitserve.optimization.prior import GaussianPrior
from logitserve.training.new_features import add_learnable_terms
from logitserve.training.records import TrainingRecords
from logitserve.training.term_selection import get_sign_constraints
from logitserve.training.textbook_solvers import TEXTBOOK_SOLVERS

# Prior standard deviations, in log-odds, of a site's difference from the training population.
_INTERCEPT_DRIFT = 0.4
_WEIGHT_DRIFT = 0.12
_CASE_COUNT_FOR_FULL_DRIFT = 100
_MAX_SAMPLE_SIZE = 20_000
# In log-odds per standard deviation of a term, for a model without a weight covariance.
_DEFAULT_STANDARD_ERROR = 0.15


class PosteriorFitter:
    """Computes the parameters of `base` after learning from new cases, from any number of threads.

    The terms stay, and a feature without any gets them once enough cases have it. A textbook
    solver's model has no weight covariance, so its solver continues instead. An imported
    model without one gets a default covariance.

    The terms and the scaling of `base` depend on no case, so its design matrix is built once.

    Args:
        base: The trained model.
        values: Shape (cases, features), with NaN for missing.
        outcomes: Shape (cases,), with 0 or 1.
    """

    def __init__(self, base: LogisticModel, values: FloatArray, outcomes: FloatArray) -> None:
        self._base = base
        self._records = TrainingRecords.from_arrays(values, outcomes)
        self._design: _ScaledDesign | None = None
        self._design_lock = Lock()

    def fit_cases(self, mask: BoolArray | None = None) -> ModelParameters:
        """Return the parameters after learning from the cases of `mask`, or from all."""
        base = self._base
        records = self._records if mask is None else self._records.select_records(mask)
        parameters, training = base.parameters, base.artifact.training
        if not len(records):
            return parameters
        if parameters.weight_covariance is None:
            clipped = replace(records, clipper=base.clipper)
            if training and (solver_type := TEXTBOOK_SOLVERS.get(training.solver)):
                settings: dict[str, Any] = training.settings
                return solver_type(**settings).resume_fit(parameters, clipped)
            covariance = _create_default_covariance(clipped.build_design_matrix(parameters.terms))
            base = LogisticModel(
                ModelArtifact(base.spec, replace(parameters, weight_covariance=covariance))
            )
        if (prior := add_learnable_terms(base, records)) is not base:
            design = _build_scaled_design(prior, records)
            return _compute_posterior(prior, design, np.arange(len(records)), records.outcomes)
        with self._design_lock:
            design = self._design = self._design or _build_scaled_design(base, self._records)
        return _compute_posterior(base, design, records.row_indices, records.outcomes)


class _ScaledDesign(NamedTuple):
    """A row-major design matrix as scoring scales it, with each row's factor and intercept."""

    matrix: DesignMatrix
    scale_factors: FloatArray
    intercepts: FloatArray


def _build_scaled_design(model: LogisticModel, records: TrainingRecords) -> _ScaledDesign:
    terms = model.parameters.terms
    # Centered terms have a scale near 1, so float32 rounds a log-odds by about 1e-7.
    matrix = np.empty((len(records), len(terms)), np.float32 if model.covariance else np.float64)
    design = _ScaledDesign(matrix, *np.empty((2, len(records))))
    for block, values in replace(records, clipper=model.clipper).iter_blocks():
        adjustment = model.compute_adjustment(np.isfinite(values).astype(np.float64))
        design.scale_factors[block] = adjustment.scale_factor
        design.intercepts[block] = adjustment.intercept
        columns = build_design_matrix(terms, values)
        model.scale_design_matrix(columns, adjustment.scale_factor[:, None], out=columns)
        matrix[block] = columns
    return design


def _create_default_covariance(design_matrix: FloatArray) -> FloatArray:
    """Return the covariance of a fit to a few hundred records like those of `design_matrix`.

    Weights are independent of each other, and of the log-odds at the mean of the records.
    """
    deviations = design_matrix.std(axis=0)
    scales = np.append(1, np.where(np.ptp(design_matrix, axis=0) > 0, deviations, 1))
    transform = np.eye(len(scales))
    transform[0, 1:] = -design_matrix.mean(axis=0)
    transform *= _DEFAULT_STANDARD_ERROR / scales
    return transform @ transform.T


def _compute_posterior(
    base: LogisticModel, design: _ScaledDesign, row_indices: IndexArray, outcomes: FloatArray
) -> ModelParameters:
    """`row_indices` and `outcomes` have shape (cases,), with each case's row of `design`."""
    parameters = base.parameters
    weight_covariance = np.asarray(parameters.weight_covariance)
    sample_indices = row_indices[:: len(row_indices) // _MAX_SAMPLE_SIZE + 1]
    sample = design.matrix[sample_indices].astype(np.float64)
    base.scale_design_matrix(sample, 1 / design.scale_factors[sample_indices, None], out=sample)
    drift = np.append(_INTERCEPT_DRIFT, _WEIGHT_DRIFT / np.maximum(sample.std(axis=0), 1))
    mean = np.append(0, parameters.weights)
    signs = get_sign_constraints(base.spec, parameters.terms)

    @cache
    def create_prior(penalty: float) -> GaussianPrior:
        precision = np.linalg.inv(weight_covariance + np.diag(drift**2) / penalty)
        return GaussianPrior(mean, precision.astype(np.float64), signs)

    loss = LogisticLoss(
        design.matrix, outcomes, offset=design.intercepts[row_indices], row_indices=row_indices
    )
    # The evidence selects the drift's variance. Its upper limit increases with the case count.
    min_penalty = _CASE_COUNT_FOR_FULL_DRIFT / len(outcomes)
    penalties = sorted({max(penalty, min_penalty) for penalty in PENALTY_GRID})
    _, solution = maximize_evidence(loss, create_prior, penalties)
    shift = float(solution.weights[0])
    return replace(
        parameters,
        intercept=parameters.intercept + shift,
        base_log_odds=parameters.base_log_odds + shift,
        weights=solution.weights[1:],
        weight_covariance=solution.covariance,
    )
