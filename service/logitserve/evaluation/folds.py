"""The division of records into cross-validation folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from logitserve.features.matrix import BoolArray, Dataset, FloatArray, IndexArray

# A larger design matrix gets fewer fits, because its metrics hardly depend on the folds.
_MAX_CELL_COUNT_FOR_REPEATS = 200_000
_MAX_CELL_COUNT_FOR_TEN_FOLDS = 2_000_000


@dataclass(frozen=True)
class StratifiedGroupFolds:
    """Seeded folds that keep each group together and the classes in proportion.

    Attributes:
        groups: Shape (records,), with consecutive integers from 0.
        outcomes: Shape (records,), with 0 or 1.
    """

    groups: IndexArray
    outcomes: FloatArray
    fold_count: int = 10
    repeat_count: int = 5
    seed: int = 0

    @classmethod
    def from_dataset(cls, dataset: Dataset, term_count: int, seed: int = 0) -> Self:
        """Choose the numbers of folds and repeats by the size of the design matrix."""
        cell_count = (
            max(len(dataset.outcomes), term_count) * term_count
        )  # or that of the covariance
        fold_count = 10 if cell_count <= _MAX_CELL_COUNT_FOR_TEN_FOLDS else 5
        repeat_count = 5 if cell_count <= _MAX_CELL_COUNT_FOR_REPEATS else 1
        group_count = int(dataset.groups.max()) + 1
        return cls(
            dataset.groups, dataset.outcomes, min(fold_count, group_count), repeat_count, seed
        )

    @property
    def is_minimal(self) -> bool:
        """Whether a larger design matrix would get the same folds."""
        return self.repeat_count == 1 and self.fold_count <= 5

    def __len__(self) -> int:
        return self.fold_count * self.repeat_count

    def __iter__(self) -> Iterator[tuple[int, BoolArray]]:
        """Yield the index of the repeat and the mask of the test records, for each fold."""
        generator = np.random.default_rng(self.seed)
        positive_rates = np.bincount(self.groups, self.outcomes) / np.bincount(self.groups)
        for repeat_index in range(self.repeat_count):
            order = np.lexsort((generator.random(len(positive_rates)), positive_rates))
            group_folds = np.empty(len(order), np.min_scalar_type(self.fold_count))
            group_folds[order] = np.arange(len(order)) % self.fold_count
            fold_indices = group_folds[self.groups]
            for fold_index in range(self.fold_count):
                yield repeat_index, fold_indices == fold_index
