"""The tutorials' solvers: gradient ascent on the log-likelihood, from weights of 1.

They stop after a fixed number of passes and reach no optimum, so their models have no weight
covariance and give no intervals.
"""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import override

import numpy as np

from logitserve.exceptions import ConvergenceError
from logitserve.features.matrix import FloatArray
from logitserve.features.spec import MAX_MAGNITUDE, ModelSpec
from logitserve.model.artifact import ModelParameters
from logitserve.model.logistic import sigmoid
from logitserve.training.records import TrainingRecords
from logitserve.training.solver import Covariances, FitResult, Solver

_MAX_WEIGHT = MAX_MAGNITUDE / 1e6


@dataclass(frozen=True)
class TextbookSolver(Solver):
    """The base class of the gradient ascent solvers. Model files store its attributes.

    Attributes:
        step: The learning rate.
        passes: The number of passes over the records.
        seed: The seed of the record order, if that is random.
        intercept: Whether to fit an intercept.
    """

    step: float = 0.01
    passes: int = 500
    seed: int = 0
    intercept: bool = True

    @override
    def fit(
        self,
        spec: ModelSpec,
        initial_parameters: ModelParameters,
        records: TrainingRecords,
        covariances: Covariances,
    ) -> FitResult:
        weights = np.ones(len(initial_parameters.terms))
        start = replace(initial_parameters, intercept=1.0, weights=weights)
        return FitResult(self.resume_fit(start, records), asdict(self))

    def resume_fit(self, parameters: ModelParameters, records: TrainingRecords) -> ModelParameters:
        """Continue from the weights of `parameters`. The records and errors are those of `fit`."""
        intercept_column = np.full(len(records), float(self.intercept))
        rows = np.column_stack([intercept_column, records.build_design_matrix(parameters.terms)])
        start = np.append(parameters.intercept, parameters.weights)
        weights = self.run_gradient_ascent(rows, records.outcomes, start)
        if not np.abs(weights).max() <= _MAX_WEIGHT:
            raise ConvergenceError(
                f"the weights diverged with step={self.step:g}; use a smaller step or the centred "
                "encoding",
                "diverged_weights",
            )
        intercept = float(weights[0]) * self.intercept
        return replace(parameters, intercept=intercept, weights=weights[1:])

    def run_gradient_ascent(
        self, rows: FloatArray, outcomes: FloatArray, start: FloatArray | None = None
    ) -> FloatArray:
        """Return the last result of `iter_weights`. `start` defaults to weights of 1."""
        start = np.ones(rows.shape[1]) if start is None else start
        return deque(self.iter_weights(rows, outcomes, start), maxlen=1)[0]

    @abstractmethod
    def iter_weights(
        self, rows: FloatArray, outcomes: FloatArray, weights: FloatArray
    ) -> Iterator[FloatArray]:
        """Yield the weights after each update.

        Args:
            rows: Shape (records, columns). For an intercept, it needs a column of ones.
            outcomes: Shape (records,), with 0 or 1.
            weights: The initial weights, of shape (columns,).
        """


@dataclass(frozen=True)
class BatchGradientSolver(TextbookSolver):
    """Updates with all records at once: `w += step * X.T @ (y - p)`."""

    step: float = 0.001

    @override
    def iter_weights(
        self,
        rows: FloatArray,
        outcomes: FloatArray,
        weights: FloatArray,
        activation: Callable[[FloatArray], FloatArray] = sigmoid,
    ) -> Iterator[FloatArray]:
        for _ in range(self.passes):
            weights = weights + self.step * (outcomes - activation(rows @ weights)) @ rows
            yield weights


@dataclass(frozen=True)
class StochasticGradientSolver(TextbookSolver):
    """Updates with one record at a time, in order: `w += step * (y - p) * x`."""

    passes: int = 1

    @override
    def iter_weights(
        self, rows: FloatArray, outcomes: FloatArray, weights: FloatArray
    ) -> Iterator[FloatArray]:
        labels = outcomes.tolist()
        for index, step in self._iter_schedule(len(rows)):
            row = rows[index]
            probability = (1 + math.tanh(row.dot(weights) / 2)) / 2  # a fast scalar sigmoid
            weights = weights + step * (labels[index] - probability) * row
            yield weights

    def _iter_schedule(self, record_count: int) -> Iterator[tuple[int, float]]:
        """Yield the record index and the learning rate of each update."""
        return ((index, self.step) for _ in range(self.passes) for index in range(record_count))


@dataclass(frozen=True)
class AnnealedGradientSolver(StochasticGradientSolver):
    """Takes the records in random order, with a learning rate that decays toward `step`."""

    passes: int = 500

    @override
    def _iter_schedule(self, record_count: int) -> Iterator[tuple[int, float]]:
        generator = np.random.default_rng(self.seed)
        for pass_index in range(self.passes):
            for position, index in enumerate(generator.permutation(record_count).tolist()):
                yield index, 4 / (1 + pass_index + position) + self.step


TEXTBOOK_SOLVERS: dict[str, type[TextbookSolver]] = {
    "gradient": BatchGradientSolver,
    "sgd": StochasticGradientSolver,
    "annealed-sgd": AnnealedGradientSolver,
}
