"""The logistic loss, with its gradient and Hessian."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitserve.features.matrix import FloatArray, IndexArray

# A block of this many cells stays in the processor's cache.
_BLOCK_CELL_COUNT = 2**16
_MIN_BLOCK_ROW_COUNT = 1024

type DesignMatrix = NDArray[np.floating]


class QuadraticExpansion(NamedTuple):
    """The second-order Taylor expansion of the loss at `weights`."""

    weights: FloatArray
    loss: float
    gradient: FloatArray
    hessian: FloatArray


@dataclass(frozen=True)
class LogisticLoss:
    """The negative log-likelihood of weights `w`, of shape (1 + columns,).

    The log-odds are `offset + w[0] * intercept_column + design_matrix @ w[1:]`.

    Attributes:
        design_matrix: Shape (records, columns). Column-major order is fastest.
        outcomes: Shape (records,), with 0 or 1.
        intercept_column: A scalar, or shape (records,).
        offset: A scalar, or shape (records,).
        row_indices: Shape (records,), with each record's row if `design_matrix` has other rows
            too. Row-major order is then fastest.
        precision: That of the products with `design_matrix`. float32 is twice as fast, and gives
            about 6 digits, which is too few for `minimize_loss`.
    """

    design_matrix: DesignMatrix
    outcomes: FloatArray
    intercept_column: FloatArray | float = 1
    offset: FloatArray | float = 0
    row_indices: IndexArray | None = None
    precision: type[np.floating] = np.float64

    def subsample(self, stride: int) -> LogisticLoss:
        """Return the loss of every `stride`-th record."""
        intercept_column, offset = self._broadcast_columns
        return LogisticLoss(
            np.asfortranarray(self._read_rows(slice(None, None, stride))),
            self.outcomes[::stride].copy(),
            intercept_column[::stride].copy(),
            offset[::stride].copy(),
            precision=self.precision,
        )

    def compute_expansion(
        self, weights: FloatArray, hessian: FloatArray | None = None
    ) -> QuadraticExpansion:
        """Expand `sum(log(1 + exp(z)) - y * z)` at `weights`, where z are the log-odds.

        Args:
            weights: Shape (1 + columns,).
            hessian: An approximation to return instead of the Hessian, which is then not computed.
        """
        size, dtype = len(weights), self.precision
        loss, gradient = 0.0, np.zeros(size)
        total_hessian = np.zeros((size, size)) if hessian is None else hessian
        intercept_column, offset = self._broadcast_columns
        column_weights = weights[1:].astype(dtype, copy=False)
        block_row_count = max(_BLOCK_CELL_COUNT // size, _MIN_BLOCK_ROW_COUNT)
        for start in range(0, len(self.outcomes), block_row_count):
            rows = slice(start, start + block_row_count)
            outcomes, columns = self.outcomes[rows], self._read_rows(rows).T
            log_odds = weights[0] * intercept_column[rows] + offset[rows] + column_weights @ columns
            # The exponent is never positive, so nothing overflows.
            odds = np.exp(-np.abs(log_odds))
            max_probability = 1 / (1 + odds)
            loss += (np.maximum(log_odds, 0) - np.log(max_probability)).sum() - outcomes @ log_odds
            errors = 0.5 + np.copysign(max_probability - 0.5, log_odds) - outcomes
            gradient[0] += intercept_column[rows] @ errors
            gradient[1:] += columns @ errors.astype(dtype, copy=False)
            if hessian is None:
                deviations = (np.sqrt(odds) * max_probability).astype(dtype, copy=False)
                block = np.empty_like(columns, shape=(size, len(outcomes)))
                np.multiply(intercept_column[rows], deviations, out=block[0])
                np.multiply(columns, deviations, out=block[1:])
                total_hessian += block @ block.T
        return QuadraticExpansion(weights, float(loss), gradient, total_hessian)

    def _read_rows(self, records: slice) -> DesignMatrix:
        matrix, indices = self.design_matrix, self.row_indices
        rows = matrix[records] if indices is None else matrix.take(indices[records], axis=0)
        return rows.astype(self.precision, copy=False)

    @cached_property
    def _broadcast_columns(self) -> tuple[FloatArray, FloatArray]:
        """`intercept_column` and `offset`, with shape (records,)."""
        intercept_column, offset = (
            np.broadcast_to(np.asarray(value, np.float64), len(self.outcomes))
            for value in (self.intercept_column, self.offset)
        )
        return intercept_column, offset
