"""Ridge regression by Newton's method. docs/method.md gives the reasons for each step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, override

import numpy as np
from numpy.typing import NDArray

from logitserve.exceptions import ConvergenceError
from logitserve.features.matrix import BLOCK_CELL_COUNT, FloatArray
from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelArtifact, ModelParameters
from logitserve.model.covariance import ContributionCovariance
from logitserve.model.logistic import LogisticModel
from logitserve.model.terms import Term, build_design_matrix, find_indicated_features
from logitserve.optimization.evidence import maximize_evidence
from logitserve.optimization.loss import DesignMatrix, LogisticLoss
from logitserve.optimization.newton import (
    UndeterminedWeightError,
    estimate_initial_weights,
    minimize_loss,
)
from logitserve.optimization.prior import GaussianPrior
from logitserve.optimization.row_space import RowSpace
from logitserve.training.contribution_covariance import TermCovariance
from logitserve.training.records import TrainingRecords
from logitserve.training.shape_selection import select_shapes
from logitserve.training.solver import Covariances, FitResult, Solver
from logitserve.training.term_selection import get_sign_constraints

# The magnitude of the prior mean of a weight whose sign is constrained.
SIGNED_PRIOR_MEAN = 0.1

_MAX_SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class NewtonSolver(Solver):
    """The base class of the solvers that minimize the ridge-penalized loss.

    Attributes:
        penalty: The ridge penalty, or None to select it by the evidence.
    """

    penalty: float | None = None


class CenteredNewtonSolver(NewtonSolver):
    """Fits centered terms, together with the correction for missing features."""

    @override
    def fit(
        self,
        spec: ModelSpec,
        initial_parameters: ModelParameters,
        records: TrainingRecords,
        covariances: Covariances,
    ) -> FitResult:
        terms, base_log_odds = initial_parameters.terms, initial_parameters.base_log_odds
        is_automatic = spec.terms.automatic and self.penalty is None and len(terms) < len(records)
        shapes = (
            select_shapes(spec, terms, records, covariances) if is_automatic and terms else None
        )
        # The weights of the shapes are fixed, and those of the other terms are fitted beside them.
        all_terms, shape_weights, shape_model = terms, np.empty(0), None
        shape_log_odds = np.zeros(len(records) if shapes else 1)
        if shapes:
            all_terms, shape_weights = (*terms, *shapes.terms), shapes.weights
            weights = np.append(np.zeros(len(terms)), shape_weights)
            parameters = replace(
                initial_parameters, terms=all_terms, weights=weights, intercept=0, base_log_odds=0
            )
            shape_model = LogisticModel(ModelArtifact(spec, parameters))

        design_matrix = np.empty((len(records), len(terms)), order="F")
        # One bit for each value. The blocks start at multiples of 8.
        missing_bits = np.empty((len(spec.fields), math.ceil(len(records) / 8)), np.uint8)
        for block, values in records.iter_blocks():
            build_design_matrix(terms, values, out=design_matrix[block])
            missing_bits[:, block.start // 8 : block.stop // 8] = np.packbits(np.isnan(values.T), 1)
            if shape_model:
                shape_log_odds[block] = shape_model.decision_function(values)
        missing_bits[find_indicated_features(terms, len(spec.fields))] = 0

        loss = LogisticLoss(design_matrix, records.outcomes, offset=base_log_odds + shape_log_odds)
        fit = _solve_ridge(spec, terms, loss, shapes.penalty if shapes else self.penalty)
        covariance = None
        if missing_bits.any() or Covariances.CONTRIBUTIONS in covariances:
            sample = _build_sample(all_terms, records) if shapes else design_matrix
            term_covariance = TermCovariance(all_terms, sample)
            weights = np.append(fit.weights[1:], shape_weights)
            if (scaling := _compute_scaling(term_covariance, weights, missing_bits)) is not None:
                # Refit with incomplete records scaled as scoring scales them.
                scale_factors, ratios = scaling[:, : len(records)]
                design_matrix *= scale_factors[:, None]  # in place saves memory
                offset = np.multiply(scale_factors, shape_log_odds, out=scale_factors)
                offset += base_log_odds
                loss = LogisticLoss(design_matrix, records.outcomes, ratios, offset)
                fit = _solve_ridge(spec, terms, loss, fit.penalty, fit.weights)
                weights = np.append(fit.weights[1:], shape_weights)
            if Covariances.CONTRIBUTIONS in covariances:
                covariance = term_covariance.sum_contributions(weights, np.arange(len(spec.fields)))

        weight_covariance = None
        if Covariances.WEIGHTS in covariances:
            weight_covariance = shapes.covariance if shapes else fit.compute_covariance()
        parameters = _apply_solution(
            replace(initial_parameters, terms=all_terms, contribution_covariance=covariance),
            np.append(fit.weights, shape_weights),
            weight_covariance,
        )
        return FitResult(parameters, {"penalty": fit.penalty})


class RawNewtonSolver(NewtonSolver):
    """Fits terms of any center and scale, which are standardized during optimization only."""

    @override
    def fit(
        self,
        spec: ModelSpec,
        initial_parameters: ModelParameters,
        records: TrainingRecords,
        covariances: Covariances,
    ) -> FitResult:
        design_matrix = records.build_design_matrix(initial_parameters.terms)
        centers, scales = design_matrix.mean(axis=0), design_matrix.std(axis=0)
        scales[scales == 0] = 1
        design_matrix -= centers
        design_matrix /= scales
        offset = initial_parameters.base_log_odds
        loss = LogisticLoss(design_matrix, records.outcomes, offset=offset)
        fit = _solve_ridge(spec, initial_parameters.terms, loss, self.penalty)
        to_raw = np.diag([1, *(1 / scales)])
        to_raw[0, 1:] = -centers / scales
        covariance = None
        if Covariances.WEIGHTS in covariances:
            covariance = to_raw @ fit.compute_covariance() @ to_raw.T
        parameters = _apply_solution(initial_parameters, to_raw @ fit.weights, covariance)
        return FitResult(parameters, {"penalty": fit.penalty})


class _RidgeFit(NamedTuple):
    """The weights have the intercept first. Their covariance is computed on demand."""

    penalty: float
    weights: FloatArray
    compute_covariance: Callable[[], FloatArray]


def _solve_ridge(
    spec: ModelSpec,
    terms: Sequence[Term],
    loss: LogisticLoss,
    penalty: float | None,
    initial_weights: FloatArray | None = None,
) -> _RidgeFit:
    """Minimize `loss` with `penalty`, which is selected by the evidence if it is None."""
    signs = get_sign_constraints(spec, terms)
    if len(terms) > len(loss.outcomes) and penalty != 0 and not signs.any():
        row_space = RowSpace(loss)
        dual = _solve_ridge(spec, terms[: len(loss.outcomes)], row_space.loss, penalty)
        return _RidgeFit(
            dual.penalty,
            row_space.expand_weights(dual.weights),
            lambda: row_space.expand_covariance(dual.compute_covariance(), dual.penalty),
        )
    create_prior = partial(
        GaussianPrior.from_ridge_penalty, mean=SIGNED_PRIOR_MEAN * signs, signs=signs
    )
    try:
        if penalty is None:
            penalty, solution = maximize_evidence(loss, create_prior)
        else:
            prior = create_prior(penalty)
            start = loss.compute_expansion(estimate_initial_weights(loss, prior, initial_weights))
            solution = minimize_loss(loss, prior, start)
    except UndeterminedWeightError as error:
        term = terms[error.column_index]
        feature = spec.fields[term.feature]
        raise ConvergenceError(
            f"the data do not determine the weight of {term.get_name(spec.fields)}: it is "
            "collinear with other columns or separates the classes. Omit it, or allow a penalty",
            "undetermined_weight",
            field=feature.name,
        ) from None
    return _RidgeFit(penalty, solution.weights, lambda: solution.covariance)


def _build_sample(terms: Sequence[Term], records: TrainingRecords) -> DesignMatrix:
    """Return the design matrix of evenly spaced records."""
    sample = records.select_records(slice(None, None, len(records) // _MAX_SAMPLE_SIZE + 1))
    columns = np.empty((len(sample), len(terms)), np.float32, order="F")
    return build_design_matrix(terms, sample.read_values(), out=columns)


def _compute_scaling(
    term_covariance: TermCovariance, weights: FloatArray, missing_bits: NDArray[np.uint8]
) -> FloatArray | None:
    """Return the scale factors and the explained variance ratios, with shape (2, 8 * bytes).

    `missing_bits` has shape (features, bytes), with the packed mask of each feature's missing
    records. The result is None if no feature with a contribution is ever missing.
    """
    if not (incomplete_mask := missing_bits.any(axis=1)).any():
        return None
    # The features that every record has act as one, which is group 0.
    groups = np.cumsum(incomplete_mask) * incomplete_mask
    covariance = term_covariance.sum_contributions(weights, groups)
    if covariance.diagonal()[1:].sum() <= 0:
        return None
    correction, scaling = (
        ContributionCovariance(covariance),
        np.empty((2, 8 * missing_bits.shape[1])),
    )
    byte_count = max(BLOCK_CELL_COUNT // len(covariance) // 8, 32)
    for start in range(0, missing_bits.shape[1], byte_count):
        bits = np.unpackbits(~missing_bits[incomplete_mask, start : start + byte_count], axis=1)
        observed = np.vstack([np.ones(bits.shape[1]), bits])
        scaling[:, 8 * start : 8 * (start + byte_count)] = correction.compute_scaling(observed.T)
    return scaling


def _apply_solution(
    parameters: ModelParameters, weights: FloatArray, covariance: FloatArray | None
) -> ModelParameters:
    """`weights[0]` is the intercept's difference from the base log-odds."""
    intercept = parameters.base_log_odds + float(weights[0])
    return replace(
        parameters, intercept=intercept, weights=weights[1:], weight_covariance=covariance
    )
