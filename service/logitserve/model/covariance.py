"""The correction for missing features. docs/method.md gives the derivation."""

import numpy as np

from logitserve.features.matrix import FloatArray

MAX_SCALE_FACTOR = 3.0

# Sums of multiples of this number are exact, so a record's result does not depend on its batch.
_QUANTUM = 2**-32


class ContributionCovariance:
    """The covariance of the features' contributions over the training records.

    Features are correlated, so imputing most of them shrinks the prediction toward the base rate.
    Regressing a complete record's score on its observed part gives the factor that corrects this.

    Attributes:
        total_variance: The variance of a complete record's score.
    """

    def __init__(self, matrix: FloatArray) -> None:
        self._matrix = matrix / _QUANTUM
        np.rint(self._matrix, out=self._matrix)
        self._matrix *= _QUANTUM
        self._row_sums = self._matrix.sum(axis=1)
        self.total_variance = max(float(self._row_sums.sum()), _QUANTUM)

    def compute_scaling(self, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each record's scale factor and explained variance ratio.

        Args:
            observed: Shape (records, features), with 1 for observed and 0 for missing.
        """
        covariances = self._matrix @ observed.T
        covariances *= observed.T
        variance = np.add.reduce(covariances)
        slope, ratio = self._regress(observed @ self._row_sums, variance)
        return np.minimum(np.maximum(slope, 1), MAX_SCALE_FACTOR), ratio

    def compute_ratios_with_added_feature(self, observed: FloatArray) -> FloatArray:
        """Return the explained variance ratio of each record if each feature were observed too."""
        covariances = observed @ self._matrix
        variance = np.vecdot(covariances, observed)[:, None]
        return self._regress(
            (observed @ self._row_sums)[:, None] + self._row_sums,
            variance + 2 * covariances + self._matrix.diagonal(),
        )[1]

    def _regress(
        self, covariance: FloatArray, variance: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the slope and R² of the complete score on a partial score."""
        slope = covariance / np.where(variance > 0, variance, np.inf)
        return slope, np.minimum(slope * covariance / self.total_variance, 1)
