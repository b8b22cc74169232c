"""Calibration over time: by calendar period, and as a cumulative sum."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from logitserve.evaluation.calibration import (
    assess_calibration,
    compute_log_odds,
    estimate_calibration_in_the_large,
)
from logitserve.features.matrix import FloatArray

MAX_POINT_COUNT = 200

type Period = Literal["month", "quarter", "year"]
type TimeArray = NDArray[np.datetime64]

_MONTH_COUNTS = {"month": 1, "quarter": 3, "year": 12}


def compute_trends(
    versions: Iterable[tuple[FloatArray, FloatArray, TimeArray]], period: Period
) -> dict[str, list[dict[str, Any]]]:
    """Return `periods` and `observed_minus_expected`, oldest first, pooled over `versions`.

    Args:
        versions: The probabilities of class 1, the outcomes and the UTC times, each of shape
            (subjects,). A subject whose outcome is NaN is skipped.
        period: The length of each entry of `periods`.
    """
    empty = np.empty(0), np.empty(0), np.empty(0, "datetime64[us]")
    probabilities, outcomes, times = map(np.concatenate, zip(empty, *versions, strict=True))
    order = np.argsort(times, kind="stable")
    order = order[~np.isnan(outcomes[order])]
    columns = probabilities[order], outcomes[order], times[order]
    return {
        "periods": _summarize_periods(*columns, period),
        "observed_minus_expected": _accumulate_residuals(*columns),
    }


def _summarize_periods(
    probabilities: FloatArray, outcomes: FloatArray, times: TimeArray, period: Period
) -> list[dict[str, Any]]:
    months = times.astype("datetime64[M]").astype(np.int64)
    groups = np.unique_all(months - months % _MONTH_COUNTS[period])
    summaries = []
    for month, start, count in zip(groups.values, groups.indices, groups.counts, strict=True):
        rows = slice(start, start + count)
        log_odds = compute_log_odds(probabilities[None, rows])
        estimates = estimate_calibration_in_the_large(log_odds, outcomes[rows])
        summaries.append(
            {
                "period": _format_period(int(month), period),
                "n": int(count),
                **{name: item and item.value for name, item in estimates.items()},
                "intervals": {name: item[1:] for name, item in estimates.items() if item},
                "calibration_status": assess_calibration(probabilities[None, rows], outcomes[rows]),
            }
        )
    return summaries


def _format_period(months_since_1970: int, period: Period) -> str:
    year_offset, month_index = divmod(months_since_1970, 12)
    suffixes = {"month": f"-{month_index + 1:02}", "quarter": f"-Q{month_index // 3 + 1}"}
    return f"{1970 + year_offset:04}{suffixes.get(period, '')}"


def _accumulate_residuals(
    probabilities: FloatArray, outcomes: FloatArray, times: TimeArray
) -> list[dict[str, Any]]:
    sums = np.cumsum(outcomes - probabilities)
    indices = np.linspace(0, len(sums) - 1, min(len(sums), MAX_POINT_COUNT)).round().astype(np.intp)
    timestamps = np.datetime_as_string(times[indices], "s", "UTC").tolist()
    return [
        {"n": index + 1, "observed_at": timestamp, "value": float(sums[index])}
        for index, timestamp in zip(indices.tolist(), timestamps, strict=True)
    ]
