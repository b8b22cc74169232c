"""The interface of a solver."""

from abc import ABC, abstractmethod
from enum import Flag, auto
from typing import NamedTuple

from logitserve.features.spec import ModelSpec
from logitserve.model.artifact import ModelParameters
from logitserve.training.records import TrainingRecords


class Covariances(Flag):
    """The covariances of `ModelParameters` that the caller needs. A solver may omit the others."""

    NONE = 0
    CONTRIBUTIONS = auto()
    WEIGHTS = auto()
    ALL = CONTRIBUTIONS | WEIGHTS


class FitResult(NamedTuple):
    """Fitted parameters, with the solver's settings after defaults and selection."""

    parameters: ModelParameters
    settings: dict[str, float | int | bool]


class Solver(ABC):
    """Finds the weights of given terms."""

    @abstractmethod
    def fit(
        self,
        spec: ModelSpec,
        initial_parameters: ModelParameters,
        records: TrainingRecords,
        covariances: Covariances,
    ) -> FitResult:
        """Fit the intercept and the weights.

        Args:
            spec: The features, with their sign constraints.
            initial_parameters: The terms, the ranges and the base log-odds. Weights are ignored.
            records: The training records, with the clipper of `initial_parameters`.
            covariances: Those to estimate.

        Raises:
            ConvergenceError: The weights are undetermined, or diverged.
        """
