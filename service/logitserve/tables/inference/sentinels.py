"""Detection of sentinels: codes such as -999 that stand among the quantities of a column."""

import re

import numpy as np

from logitserve.features.matrix import FloatArray, IndexArray

_SENTINEL = re.compile(r"-?(?:9{2,}|9{2,}[78]|8{3,}|7{3,})(?:\.9+)?|-(?:[1789]|77|88|98)")
_MAX_SENTINELS_PER_END = 3
_MIN_QUANTITY_COUNT = 10
_SINGLE_ROW_GAP_RATIO = 10


def find_sentinels(numbers: FloatArray, counts: IndexArray) -> dict[float, int]:
    """Return each sentinel with its row count.

    A sentinel is a conventional code that lies apart from the other values.

    Args:
        numbers: The distinct values, in ascending order.
        counts: The number of rows with each.
    """
    start = _count_leading_codes(numbers, -1)
    stop = len(numbers) - _count_leading_codes(numbers[::-1], 1)
    if stop - start < 2:
        return {}
    low, high = numbers[start], numbers[stop - 1]
    sentinels = {}
    for index in (*range(start), *range(stop, len(numbers))):
        number, count = float(numbers[index]), int(counts[index])
        gap = max(low - number, number - high)
        is_distant = gap > (high - low) * (1 if count > 1 else _SINGLE_ROW_GAP_RATIO)
        # -1 beside 0 is a code only if it is far more frequent than its neighbours.
        is_only_negative = (
            number < 0 <= low
            and stop - start >= _MIN_QUANTITY_COUNT
            and (gap >= 9 or count > 3 * np.max(counts[start : start + 3]))
        )
        if is_distant or is_only_negative:
            sentinels[number] = count
    return sentinels


def _count_leading_codes(numbers: FloatArray, sign: int) -> int:
    count = 0
    for number in numbers[:_MAX_SENTINELS_PER_END]:
        if number * sign <= 0 or not _SENTINEL.fullmatch(f"{number:.15g}"):
            break
        count += 1
    return count
