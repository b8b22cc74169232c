"""The dual form of a ridge problem with more columns than records.

The solution lies in the span of the records, and a ridge prior is the same in every orthonormal
basis. So the weights and the evidence follow from a problem with one column per record.
"""

from dataclasses import replace

import numpy as np

from logitserve.features.matrix import FloatArray
from logitserve.optimization.loss import LogisticLoss


class RowSpace:
    """An orthonormal basis of the records of a loss.

    Attributes:
        loss: The same loss, as a function of the intercept and the coordinates in this basis.
    """

    def __init__(self, loss: LogisticLoss) -> None:
        basis, coordinates = np.linalg.qr(loss.design_matrix.T)
        self.loss = replace(loss, design_matrix=coordinates.T)
        self._basis = np.pad(basis, (1, 0))
        self._basis[0, 0] = 1

    def expand_weights(self, weights: FloatArray) -> FloatArray:
        """Return the weights of the original columns, with the intercept first."""
        expanded: FloatArray = self._basis @ weights
        return expanded

    def expand_covariance(self, covariance: FloatArray, penalty: float) -> FloatArray:
        """Return the covariance of the result of `expand_weights`."""
        basis = self._basis
        # Outside the span, the posterior is the prior.
        expanded: FloatArray = basis @ (covariance - np.eye(basis.shape[1]) / penalty) @ basis.T
        expanded[np.diag_indices_from(expanded)] += 1 / penalty
        return expanded
