"""Selection of the splines and interactions that the training records support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.features.spec import ModelSpec
from logitserve.model.logistic import sigmoid
from logitserve.model.terms import LinearTerm, Term, build_design_matrix
from logitserve.optimization.group_penalties import (
    GroupFit,
    compute_group_covariance,
    fit_group_penalties,
)
from logitserve.optimization.loss import DesignMatrix, LogisticLoss
from logitserve.training.bases import (
    choose_knots,
    create_factors,
    create_interactions,
    create_ramps,
    split_sentinels,
)
from logitserve.training.records import TrainingRecords
from logitserve.training.screening import INTERACTION_PENALTY, Residuals, score_pairs, score_spline
from logitserve.training.solver import Covariances
from logitserve.training.term_selection import get_sign_constraints

MAX_SPLINE_COUNT = 24
MAX_PAIR_COUNT = 8
MAX_PAIRED_FEATURE_COUNT = 36
MAX_RECORDS_PER_CLASS = 20_000

_SPLINE_PENALTY = 30.0
_MIN_SPLINE_SCORE = 0.25
_MIN_DEGREES_OF_FREEDOM = 0.3
_PAIR_SCORE_MARGIN = 0.5


@dataclass(frozen=True)
class Shapes:
    """The selected terms, which follow the base terms.

    Attributes:
        weights: Shape (terms,).
        penalty: The ridge penalty of the base terms.
        covariance: That of the intercept and all weights, on the records that selection used.
            None if it was not requested.
    """

    terms: tuple[Term, ...]
    weights: FloatArray
    penalty: float
    covariance: FloatArray | None


def select_shapes(
    spec: ModelSpec, base_terms: Sequence[Term], records: TrainingRecords, covariances: Covariances
) -> Shapes | None:
    """Return the splines and interactions that the evidence favors, or None if there are none.

    Args:
        spec: A feature with an `effect` or a declared shape gets no further terms.
        base_terms: The centered terms of the linear model.
        records: The training records, with their clipper.
        covariances: Those to estimate.
    """
    # Terms are centered on a uniform sample, and fitted to a sample of each class.
    uniform = records.select_records(
        _sample_rows(len(records), 2 * MAX_RECORDS_PER_CLASS)
    ).read_values()
    classes = (np.flatnonzero(records.outcomes == outcome) for outcome in (0, 1))
    rows = np.concatenate(
        [items[_sample_rows(len(items), MAX_RECORDS_PER_CLASS)] for items in classes]
    )
    sample = records.select_records(rows)
    search = _ShapeSearch(spec, base_terms, sample.read_values(), sample.outcomes)
    candidates = sorted(
        index
        for index in {term.feature for term in base_terms}
        if not spec.fields[index].effect and not spec.fields[index].has_declared_shape
    )
    search.add_groups(_screen_splines(search, candidates, uniform), _SPLINE_PENALTY)
    search.add_groups(_screen_pairs(search, candidates, uniform), INTERACTION_PENALTY)
    terms = tuple(term for group in search.groups[1:] for term in group)
    if not terms:
        return None
    fit, covariance = search.fit, None
    if Covariances.WEIGHTS in covariances:
        covariance = compute_group_covariance(search.create_loss(), search.get_group_indices(), fit)
    return Shapes(terms, fit.weights[-len(terms) :], float(fit.penalties[0]), covariance)


class _ShapeSearch:
    """A fit to groups of terms, each with its own penalty. The first group is the base terms."""

    def __init__(
        self, spec: ModelSpec, base_terms: Sequence[Term], values: FloatArray, outcomes: FloatArray
    ) -> None:
        self.spec, self.values, self.outcomes = spec, values, outcomes
        self.groups = [list(base_terms)]
        self.design_matrix = self.build_columns(base_terms)
        self._offset = math.log(outcomes.sum() / (1 - outcomes).sum())
        self._modes = np.array([3.0])
        self.fit = self._fit_groups(self._modes, np.zeros(1 + len(base_terms)))

    def build_columns(self, terms: Sequence[Term]) -> DesignMatrix:
        """Return the design matrix of `terms`, in float32. Sampling error far exceeds rounding."""
        columns = np.empty((len(self.values), len(terms)), np.float32, order="F")
        return build_design_matrix(terms, self.values, out=columns)

    def create_loss(self) -> LogisticLoss:
        return LogisticLoss(
            self.design_matrix, self.outcomes, offset=self._offset, precision=np.float32
        )

    def get_group_indices(self) -> IndexArray:
        return np.repeat(np.arange(len(self.groups)), list(map(len, self.groups)))

    def compute_residuals(self) -> Residuals:
        weights = self.fit.weights
        sums = self.design_matrix @ weights[1:].astype(np.float32)
        probabilities = sigmoid(self._offset + float(weights[0]) + sums.astype(np.float64))
        return Residuals(self.outcomes - probabilities, probabilities * (1 - probabilities))

    def add_groups(self, groups: Sequence[Sequence[Term]], penalty: float) -> None:
        """Refit with `groups`, and drop each group whose weights shrink to nothing."""
        if not groups:
            return
        terms = [term for group in groups for term in group]
        old_count = self.design_matrix.shape[1]
        columns = np.empty((len(self.values), old_count + len(terms)), np.float32, order="F")
        columns[:, :old_count] = self.design_matrix
        self.design_matrix = columns
        build_design_matrix(terms, self.values, out=columns[:, old_count:])
        self.groups += map(list, groups)
        self._modes = np.append(self._modes, [penalty] * len(groups))
        penalties = np.append(self.fit.penalties, [penalty] * len(groups))
        self.fit = self._fit_groups(penalties, np.append(self.fit.weights, np.zeros(len(terms))))

        is_kept = self.fit.degrees_of_freedom >= _MIN_DEGREES_OF_FREEDOM
        is_kept[0] = True
        if not is_kept.all():
            kept_columns = is_kept[self.get_group_indices()]
            self.design_matrix = self.design_matrix.T[kept_columns].T
            self.groups = [group for group, kept in zip(self.groups, is_kept, strict=True) if kept]
            self._modes = self._modes[is_kept]
            start = self.fit.weights[np.append(True, kept_columns)]
            self.fit = self._fit_groups(self.fit.penalties[is_kept], start)

    def _fit_groups(self, penalties: FloatArray, start: FloatArray) -> GroupFit:
        signs = get_sign_constraints(self.spec, [term for group in self.groups for term in group])
        return fit_group_penalties(
            self.create_loss(), self.get_group_indices(), penalties, self._modes, start, signs
        )


def _screen_splines(
    search: _ShapeSearch, candidates: Sequence[int], uniform: FloatArray
) -> list[Sequence[Term]]:
    residuals = search.compute_residuals()
    scored: list[tuple[float, Sequence[Term]]] = []
    for column, term in zip(search.design_matrix.T, search.groups[0], strict=True):
        if not isinstance(term, LinearTerm) or term.feature not in candidates:
            continue
        quantities, _ = split_sentinels(search.spec.fields[term.feature], uniform[:, term.feature])
        if len(quantities) and len(knots := choose_knots(quantities)) > 2:
            ramps = create_ramps(term.feature, knots, quantities, term.sentinels)
            score = score_spline(search.build_columns(ramps), column, residuals)
            scored.append((score, ramps))
    scored.sort(key=lambda item: -item[0])
    return [ramps for score, ramps in scored[:MAX_SPLINE_COUNT] if score > _MIN_SPLINE_SCORE]


def _screen_pairs(
    search: _ShapeSearch, candidates: Sequence[int], uniform: FloatArray
) -> list[Sequence[Term]]:
    terms = [term for group in search.groups for term in group]
    magnitudes = np.abs(search.fit.weights[1:]) * search.design_matrix[::7].std(axis=0)
    importance = np.bincount([term.feature for term in terms], magnitudes)
    indices = sorted(sorted(candidates, key=lambda i: -importance[i])[:MAX_PAIRED_FEATURE_COUNT])
    if len(indices) < 2:
        return []
    factors = [create_factors(search.spec.fields[i], i, uniform[:, i]) for i in indices]
    columns = list(map(search.build_columns, factors))
    scores = score_pairs(columns, search.compute_residuals())
    min_score = math.log(math.comb(len(indices), 2)) + _PAIR_SCORE_MARGIN
    best = np.argsort(-scores, axis=None, kind="stable")[:MAX_PAIR_COUNT]
    return [
        create_interactions(factors[left], factors[right], uniform)
        for left, right in zip(*np.unravel_index(best, scores.shape), strict=True)
        if scores[left, right] > min_score
    ]


def _sample_rows(count: int, max_count: int) -> IndexArray:
    """Return all indices below `count`, or a seeded sample of `max_count` of them."""
    if count <= max_count:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, max_count, replace=False))
