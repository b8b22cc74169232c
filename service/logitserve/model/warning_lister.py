"""Conversion of the warning flags of scored records to warnings."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from operator import add
from typing import Any, cast

from logitserve.features.cell_warnings import WarningArray, WarningDetail
from logitserve.features.matrix import list_row_bytes
from logitserve.features.spec import Feature
from logitserve.model.diagnostics import PARSER_WARNING_FLAGS, create_warnings
from logitserve.model.scores import BatchScores


class WarningLister:
    """Lists the warnings of one model's records. Few combinations of flags occur, so it caches.

    Attributes:
        get_warnings: Maps warning flags, as one byte per feature, to the warnings.
    """

    def __init__(
        self, features: Sequence[Feature], training_ranges: Sequence[Sequence[float]]
    ) -> None:
        self._feature_count = len(features)
        self.get_warnings = lru_cache(256)(partial(create_warnings, features, training_ranges))
        self._format_flags: Callable[[Callable[..., Any], bytes], Any] = lru_cache(256)(
            lambda formatter, flags: formatter(self.get_warnings(flags))
        )

    def list_for_record(
        self, parser_flags: dict[int, int], model_flags: dict[int, int]
    ) -> tuple[WarningDetail, ...]:
        """Return the warnings for the nonzero flags of one record, by feature index."""
        warning_flags = bytearray(self._feature_count)
        for index, flags in parser_flags.items():
            warning_flags[index] = flags & PARSER_WARNING_FLAGS
        for index, flags in model_flags.items():
            warning_flags[index] |= flags
        return self.get_warnings(bytes(warning_flags))

    def format_warnings[T](
        self, scores: BatchScores, formatter: Callable[[tuple[WarningDetail, ...]], T]
    ) -> list[T]:
        """Return what `formatter` makes of each record's warnings. Its results are cached."""
        results = [self._format_flags(formatter, bytes(self._feature_count))] * len(scores)
        rows, keys = self._list_warning_keys(scores)
        if scores.cell_warnings is None:
            formatted = map(partial(self._format_flags, formatter), keys)
        else:  # these quote the user's values, so they stay in no cache after the call
            formatted = map(cache(formatter), self._add_cell_warnings(scores, rows, keys))
        for row, result in zip(rows, formatted, strict=True):
            results[row] = result
        return results

    def count_warnings(self, scores: BatchScores) -> Iterator[tuple[WarningDetail, int, int]]:
        """Yield each warning with a number of records that have it, and the first one's index.

        A warning is yielded once for each combination in which it occurs.
        """
        rows, flags = self._list_warning_keys(scores)
        keys: Sequence[Any] = flags
        if scores.cell_warnings is not None:
            keys = self._add_cell_warnings(scores, rows, flags)
        first_rows = dict(zip(reversed(keys), reversed(rows), strict=True))
        for key, count in Counter(keys).items():
            for warning in self.get_warnings(key) if type(key) is bytes else key:
                yield warning, count, first_rows[key]

    def _list_warning_keys(self, scores: BatchScores) -> tuple[list[int], list[bytes]]:
        """Return the index and the flags of each record that has a warning."""
        [rows] = scores.warned_mask.nonzero()
        return rows.tolist(), list_row_bytes(scores.warning_flags.T.take(rows, axis=1).T)

    def _add_cell_warnings(
        self, scores: BatchScores, rows: list[int], flags: list[bytes]
    ) -> list[tuple[WarningDetail, ...]]:
        cell_warnings = cast("WarningArray", scores.cell_warnings)[rows].tolist()
        return list(map(add, cell_warnings, map(self.get_warnings, flags), strict=True))
