"""Parsed feature values: one record, a matrix of records, and a labelled data set."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from logitserve.features.cell_warnings import WarningArray, WarningDetail, create_warning_array

type FloatArray = NDArray[np.float64]
type FlagArray = NDArray[np.uint8]
type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]

# A block of this many cells fits in the processor's cache, and is scored in about a millisecond.
BLOCK_CELL_COUNT = 2**16


class CellFlag:
    """Bits that record how a value was parsed.

    They are plain integers, because an `IntFlag` would promote a `uint8` array to 64 bits.
    """

    CONVERTED: Final = 1  # given in an alternative unit
    UNITLESS: Final = 2  # given without a unit, in a feature that has a `UnitAmbiguity`
    INVALID: Final = 4
    UNSUPPORTED: Final = 16  # possible, but outside `Feature.supported`, so imputed
    AMBIGUOUS_UNIT: Final = 32  # imputed under the feature's `UnitAmbiguity`
    OTHER_SCALE: Final = 64  # inside `Feature.other_scale.range`


class ParsedRecord(msgspec.Struct):
    """One record.

    Attributes:
        values: For each feature, a number in its unit or the index of a level. NaN is missing.
        flags: The nonzero `CellFlag` bits, by feature index.
        warnings: One for each value that could not be read and is imputed.
    """

    values: list[float]
    flags: dict[int, int]
    warnings: tuple[WarningDetail, ...] = ()


@dataclass(frozen=True, slots=True)
class FeatureMatrix:
    """Records as arrays of shape (records, features), with the meaning of `ParsedRecord`.

    Column-major arrays are processed fastest, because most operations treat each feature alike.
    `warnings` has shape (records,), and is None if no record has any.
    """

    values: FloatArray
    flags: FlagArray
    warnings: WarningArray | None = None

    @classmethod
    def from_records(cls, records: Sequence[ParsedRecord]) -> Self:
        values = np.array([record.values for record in records])
        flags = np.zeros(values.shape, np.uint8)
        for row, record in enumerate(records):
            for index, flag in record.flags.items():
                flags[row, index] = flag
        warnings = [record.warnings for record in records]
        return cls(values, flags, create_warning_array(warnings) if any(warnings) else None)

    @classmethod
    def concatenate(cls, matrices: Iterable[Self]) -> Self:
        blocks = list(matrices)
        if len(blocks) == 1:
            return blocks[0]
        warnings = None
        if any(block.warnings is not None for block in blocks):
            warnings = np.concatenate([block.get_warnings() for block in blocks])
        values = np.concatenate([block.values for block in blocks])
        return cls(values, np.concatenate([block.flags for block in blocks]), warnings)

    def get_warnings(self) -> WarningArray:
        """Return `warnings`, or an array of empty tuples if it is None."""
        return create_warning_array([()] * len(self)) if self.warnings is None else self.warnings

    def __len__(self) -> int:
        return len(self.values)

    def iter_blocks(self, cell_count: int = BLOCK_CELL_COUNT) -> Iterator[FeatureMatrix]:
        """Yield views of consecutive rows, with about `cell_count` cells each."""
        if self.values.size <= cell_count:
            yield self
            return
        for rows in split_rows(self.values, cell_count):
            warnings = None if self.warnings is None else self.warnings[rows]
            yield FeatureMatrix(self.values[rows], self.flags[rows], warnings)


@dataclass(frozen=True, slots=True)
class Dataset:
    """Records with outcomes.

    Attributes:
        values: Shape (records, features), with NaN for missing.
        outcomes: 0 or 1 for each record.
        groups: Consecutive integers from 0. The records of one subject share one.
        holdout_mask: True for the records of the spec's test set.
    """

    values: FloatArray
    outcomes: FloatArray
    groups: IndexArray
    holdout_mask: BoolArray

    def select_records(self, selector: BoolArray | IndexArray) -> Dataset:
        """Return the records of a mask or of indices, with their groups numbered anew."""
        groups = np.unique(self.groups[selector], return_inverse=True)[1]
        return Dataset(
            self.values[selector], self.outcomes[selector], groups, self.holdout_mask[selector]
        )


def split_rows(values: FloatArray | BoolArray, cell_count: int = BLOCK_CELL_COUNT) -> list[slice]:
    """Return slices that divide the rows of `values` into blocks of about `cell_count` cells."""
    row_count = max(cell_count // values.shape[1], cell_count // 128)
    return [slice(start, start + row_count) for start in range(0, len(values), row_count)]


def split_columns(column_count: int, row_count: int) -> list[slice]:
    """Return slices that divide a table's columns into blocks of about `BLOCK_CELL_COUNT` cells."""
    width = max(BLOCK_CELL_COUNT // max(row_count, 1), 1)
    return [slice(start, start + width) for start in range(0, column_count, width)]


def list_row_bytes(array: BoolArray | FlagArray) -> list[bytes]:
    """Return each row of a two-dimensional array of bytes, as a key for a cache."""
    rows: list[bytes] = np.ascontiguousarray(array).view(f"V{array.shape[1]}").ravel().tolist()
    return rows
