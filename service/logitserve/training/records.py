"""The records of one fit, as rows of a data set that all fits share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from logitserve.features.matrix import BoolArray, FloatArray, IndexArray
from logitserve.model.clipping import ValueClipper
from logitserve.model.terms import BLOCK_ROW_COUNT, Term, build_design_matrix


@dataclass(frozen=True)
class TrainingRecords:
    """Selected rows of `source`. They are read in blocks, so a fold holds no copy of its values.

    Attributes:
        source: Shape (rows, features), with NaN for missing.
        row_indices: Shape (records,), with the row of each record.
        outcomes: Shape (records,), with 0 or 1.
        clipper: Prepares the values that are read. Without it, they are those of `source`.
    """

    source: FloatArray
    row_indices: IndexArray
    outcomes: FloatArray
    clipper: ValueClipper | None = None

    @classmethod
    def from_arrays(cls, values: FloatArray, outcomes: FloatArray) -> Self:
        """Create the records of all rows of `values`."""
        return cls(np.ascontiguousarray(values), np.arange(len(values)), outcomes)

    def __len__(self) -> int:
        return len(self.row_indices)

    def select_records(self, selector: BoolArray | IndexArray | slice) -> Self:
        """Return the records of a mask, of indices or of a slice."""
        return replace(
            self, row_indices=self.row_indices[selector], outcomes=self.outcomes[selector]
        )

    def iter_blocks(self) -> Iterator[tuple[slice, FloatArray]]:
        """Yield consecutive slices of the records, each with a copy of its values."""
        for start in range(0, len(self), BLOCK_ROW_COUNT):
            block = slice(start, start + BLOCK_ROW_COUNT)
            values = np.asfortranarray(self.source.take(self.row_indices[block], axis=0))
            yield block, self.clipper.prepare_values(values) if self.clipper else values

    def read_values(self) -> FloatArray:
        """Return a copy of the values, with shape (records, features), in column-major order."""
        result = np.empty((len(self), self.source.shape[1]), order="F")
        for block, values in self.iter_blocks():
            result[block] = values
        return result

    def build_design_matrix(self, terms: Sequence[Term]) -> FloatArray:
        """Return the columns of `terms`, with shape (records, terms), in column-major order."""
        result = np.empty((len(self), len(terms)), order="F")
        for block, values in self.iter_blocks():
            build_design_matrix(terms, values, out=result[block])
        return result
