"""A Gaussian prior on the weights, with sign constraints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from logitserve.features.matrix import FloatArray


@dataclass(frozen=True)
class GaussianPrior:
    """Adds `(w - mean) @ precision @ (w - mean) / 2` to the loss, and keeps `signs * w >= 0`.

    Attributes:
        mean: Shape (weights,), with the intercept first.
        precision: Shape (weights, weights).
        signs: Shape (weights,), with 1, -1, or 0 for an unconstrained weight.
    """

    mean: FloatArray
    precision: FloatArray
    signs: FloatArray

    @classmethod
    def from_ridge_penalty(cls, penalty: float, mean: FloatArray, signs: FloatArray) -> Self:
        """Create the prior with the precision `penalty` for every weight but the intercept."""
        return cls(mean, np.diag([0.0] + [penalty] * (len(mean) - 1)), signs)

    def compute_penalty(self, weights: FloatArray) -> float:
        """Return the amount that the prior adds to the loss at `weights`."""
        return float((weights - self.mean) @ self.precision @ (weights - self.mean)) / 2

    @cached_property
    def log_determinant(self) -> float:
        """The log-determinant of the precision, without a ridge's unpenalized intercept."""
        if self.precision[0, 0]:
            return float(np.linalg.slogdet(self.precision).logabsdet)
        return float(np.log(self.precision.diagonal()[1:]).sum())
