"""The live metrics as Prometheus gauges. Only `/cases/metrics` has them, because it needs a key."""

from collections.abc import Iterator, Mapping
from typing import Any

import prometheus_client
from prometheus_client.core import GaugeMetricFamily

from logitserve.server.metrics import create_gauge

_METRIC_NAMES = (
    "cases",
    "awaiting_outcome",
    "too_few",
    "error_rate",
    "baseline_error_rate",
    "auc",
    "brier",
    "log_loss",
    "calibration_slope",
    "calibration_intercept",
    "observed_rate",
    "predicted_rate",
    "sensitivity",
    "specificity",
)
_CALIBRATION_STATUSES = ("too_few", "consistent", "miscalibrated")
_DRIFT_METRIC_NAMES = ("n", "missing_rate", "training_missing_rate", "psi")
_DRIFT_STATUSES = ("too_few", "stable", "shifted")

type _Series = list[tuple[dict[str, str], Mapping[str, Any]]]


class LiveGauges:
    """A collector for results of `compute_live_metrics`, given by model name."""

    def __init__(self, metrics_by_model: Mapping[str, Mapping[str, Any]]) -> None:
        self._series: _Series = [
            ({"model": name, "version": version}, metrics)
            for name, live_metrics in metrics_by_model.items()
            for version, metrics in live_metrics["versions"].items()
        ]
        self._drift_series: _Series = [
            ({"model": name, "field": drift["field"]}, drift)
            for name, live_metrics in metrics_by_model.items()
            for drift in live_metrics.get("drift") or ()
        ]

    def render(self) -> bytes:
        """Return the gauges in Prometheus's text format."""
        return prometheus_client.generate_latest(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield one gauge per metric, and one for all intervals. prometheus-client calls this."""
        for name in _METRIC_NAMES:
            yield _create_value_gauge("live", name, self._series)
        yield _create_status_gauge(
            "live", "calibration_status", _CALIBRATION_STATUSES, self._series
        )
        for name in _DRIFT_METRIC_NAMES:
            yield _create_value_gauge("live_drift", name, self._drift_series)
        yield _create_status_gauge("live_drift", "status", _DRIFT_STATUSES, self._drift_series)
        yield create_gauge(
            "live_bound",
            "The bounds of each metric's 95% interval",
            (
                (labels | {"figure": name, "end": end}, bound)
                for labels, metrics in self._series
                for name, interval in metrics.get("intervals", {}).items()
                for end, bound in zip(("low", "high"), interval, strict=True)
            ),
        )


def _create_value_gauge(prefix: str, key: str, series: _Series) -> GaugeMetricFamily:
    samples = ((labels, values[key]) for labels, values in series if values.get(key) is not None)
    return create_gauge(f"{prefix}_{key}", f"`{key}` of the logged cases", samples)


def _create_status_gauge(
    prefix: str, key: str, statuses: tuple[str, ...], series: _Series
) -> GaugeMetricFamily:
    samples = (
        (labels | {"status": status}, values.get(key) == status)
        for labels, values in series
        for status in statuses
    )
    return create_gauge(f"{prefix}_{key}", f"1 for the current `{key}`, otherwise 0", samples)
