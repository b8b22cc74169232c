"""Text for a batch of results, assembled by column from precomputed fragments.

Formatting each record on its own takes five times as long.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import batched, compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from logitserve.features.matrix import BoolArray, FloatArray, IndexArray

# One fragment for each record, or one for all of them.
type Fragments = list[bytes] | bytes

_GROUP_SIZE = 8
_SUBSET_COUNT = 2**_GROUP_SIZE
_BIT_VALUES = 2 ** np.arange(_GROUP_SIZE, dtype=np.uint8)


def join_fragments(columns: Sequence[Fragments], record_count: int) -> bytes:
    """Concatenate the first fragment of every column, then the second, and so on."""
    fragments = [column if type(column) is bytes else b"" for column in columns] * record_count
    for index, column in enumerate(columns):
        if type(column) is list:
            fragments[index :: len(columns)] = column
    return b"".join(fragments)


def format_numbers(numbers: FloatArray | IndexArray) -> list[bytes]:
    """Return the shortest text that identifies each finite number."""
    return msgspec.json.encode(numbers.tolist())[1:-1].split(b",")


class NameLister:
    """Lists the subset of `names` that each record selects, with `separator` between them."""

    def __init__(self, names: Sequence[bytes], separator: bytes) -> None:
        self._groups = list(batched(names, _GROUP_SIZE, strict=False))
        self._separator = separator

    def list_fragments(self, mask: BoolArray) -> list[list[bytes]]:
        """Return the columns of fragments for `mask`, of shape (records, names)."""
        bits = np.zeros((len(self._groups) * _GROUP_SIZE, len(mask)), np.uint8)
        bits[: mask.shape[1]] = mask.T
        # For column-major masks, this is faster than `packbits`.
        bits = bits.reshape(len(self._groups), _GROUP_SIZE, -1) * _BIT_VALUES[:, None]
        codes = np.add.reduce(bits, axis=1, dtype=np.uint8)
        [groups] = np.maximum.reduce(codes, axis=1).nonzero()
        indices = codes.take(groups, axis=0).astype(np.intp)
        # A subset that follows another name is in the second half of its table.
        indices[1:] += np.logical_or.accumulate(indices[:-1]) * _SUBSET_COUNT
        return [
            _get_subset_table(self._groups[group], self._separator).take(row).tolist()
            for group, row in zip(groups.tolist(), indices, strict=True)
        ]


@lru_cache(maxsize=256)
def _get_subset_table(names: tuple[bytes, ...], separator: bytes) -> NDArray[Any]:
    """Return the subsets of `names` by bit mask, and then each again after `separator`."""
    masks = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little").tolist()
    subsets = [separator.join(compress(names, mask)) for mask in masks]
    return np.array([*subsets, *(subset and separator + subset for subset in subsets)], object)
