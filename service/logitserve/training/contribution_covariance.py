"""Estimation of the covariance of the features' contributions, from that of the terms."""

from collections.abc import Sequence

import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray
from logitserve.model.terms import Term
from logitserve.optimization.loss import DesignMatrix


class TermCovariance:
    """The covariance of the columns of `design_matrix`, which have mean 0.

    It keeps no reference to `design_matrix`, of shape (records, terms).
    """

    def __init__(self, terms: Sequence[Term], design_matrix: DesignMatrix) -> None:
        self._term_features = [term.get_features() for term in terms]
        # A wide matrix is smaller than its covariance, so it is stored as the factor of that.
        record_count, columns = len(design_matrix), design_matrix.T
        self._is_factor = record_count < len(terms)
        matrix = (
            columns / record_count**0.5 if self._is_factor else columns @ columns.T / record_count
        )
        self._matrix = matrix.astype(np.float64, copy=False)

    def sum_contributions(self, weights: FloatArray, feature_groups: IndexArray) -> FloatArray:
        """Return the covariance of the groups' contributions, with shape (groups, groups).

        An interaction contributes equally to its two features.

        Args:
            weights: Shape (terms,).
            feature_groups: Shape (features,), with the index of each feature's group.
        """
        group_indices = feature_groups.tolist()

        def sum_rows(rows: FloatArray) -> FloatArray:
            sums = np.zeros((max(group_indices) + 1, rows.shape[1]))
            for row, indices in zip(rows * shares[:, None], self._term_features, strict=True):
                for index in indices:
                    sums[group_indices[index]] += row
            return sums

        shares = weights / [len(indices) for indices in self._term_features]
        sums = sum_rows(self._matrix)
        if self._is_factor:
            product: FloatArray = sums @ sums.T
            return product
        covariance = sum_rows(sums.T)
        return (covariance + covariance.T) / 2
