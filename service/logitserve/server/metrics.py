"""The service's Prometheus metrics."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain

import numpy as np
import prometheus_client
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from logitserve.features.matrix import BoolArray, FlagArray, FloatArray
from logitserve.model.diagnostics import WARNING_CODES_BY_FLAG
from logitserve.model.logistic import LogisticModel
from logitserve.model.scores import BatchScores, RecordScore
from logitserve.server.array_histogram import ArrayHistogram
from logitserve.storage.registry import ModelRegistry

PROMETHEUS_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_MAX_PENDING_COUNT = 500
_DURATION_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_SCORE_BUCKETS = tuple(tenths / 10 for tenths in range(1, 10))
_MAX_PENDING_CELL_COUNT = 2**17

# The probabilities, the imputed mask and the warning flags.
type _BatchArrays = tuple[FloatArray, BoolArray, FlagArray]


class Metrics:
    """Counts requests and scored rows. With several workers, `render` sums over all of them."""

    def __init__(self, model_registry: ModelRegistry) -> None:
        self._model_registry = model_registry
        self._collectors = prometheus_client.CollectorRegistry()
        is_multiprocess = MULTIPROCESS_VARIABLE in os.environ
        registry = None if is_multiprocess else self._collectors
        if is_multiprocess:
            MultiProcessCollector(self._collectors)  # type: ignore[no-untyped-call]

        def create_counter(name: str, description: str, *labels: str) -> prometheus_client.Counter:
            return prometheus_client.Counter(
                name, description, labels, "logitserve", registry=registry
            )

        self._requests = create_counter("requests", "Requests answered", "route", "status")
        self._scored_rows = create_counter("scored_rows", "Rows scored", "model")
        self._imputed_fields = create_counter(
            "imputed_fields", "Rows in which a field was imputed", "model", "field"
        )
        self._warnings = create_counter("warnings", "Warnings of scored rows", "model", "code")
        self._scores = ArrayHistogram(
            "logitserve_score",
            "The probability of class 1 for each scored row",
            "model",
            _SCORE_BUCKETS,
            registry,
        )
        self._durations = ArrayHistogram(
            "logitserve_request_duration_seconds",
            "Time until the response began",
            "route",
            _DURATION_BUCKETS,
            registry,
        )
        self._get_model_counters = cache(self._create_model_counters)
        # Updating the counters takes longer than scoring a record, so it is done in batches.
        self._pending_durations: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
        self._pending_scores: defaultdict[LogisticModel, list[RecordScore]] = defaultdict(list)
        self._pending_batches: defaultdict[LogisticModel, list[_BatchArrays]] = defaultdict(list)
        self._pending_cell_count = 0
        self._batch_lock = threading.Lock()

    def record_request(self, route: str, status: int, duration_seconds: float) -> None:
        """Count one response. Call it from the event loop."""
        durations = self._pending_durations[route, status]
        durations.append(duration_seconds)
        if len(durations) >= _MAX_PENDING_COUNT:
            self.flush()

    def record_row(self, model: LogisticModel, score: RecordScore) -> None:
        """Count one scored row. Call it from the event loop."""
        self._pending_scores[model].append(score)

    def record_batch(self, model: LogisticModel, scores: BatchScores) -> None:
        """Count the rows of `scores`. Call it from any thread."""
        with self._batch_lock:
            arrays = scores.probabilities, scores.imputed_mask, scores.warning_flags
            self._pending_batches[model].append(arrays)
            self._pending_cell_count += scores.imputed_mask.size
        if scores.cell_warnings is not None:
            codes = Counter(warning.code for warning in chain.from_iterable(scores.cell_warnings))
            self._increment_warnings(model, codes)
        if self._pending_cell_count >= _MAX_PENDING_CELL_COUNT:
            self._flush_batches()

    def flush(self) -> None:
        """Publish the rows and requests that are buffered."""
        while self._pending_durations:
            (route, status), durations = self._pending_durations.popitem()
            self._requests.labels(route, status).inc(len(durations))
            self._durations.observe_values(route, np.array(durations))
        self._flush_batches()
        while self._pending_scores:
            model, scores = self._pending_scores.popitem()
            imputed_counts = Counter(chain.from_iterable([score.imputed for score in scores]))
            self._increment(
                model,
                np.array([score.probability for score in scores]),
                [imputed_counts[name] for name in model.feature_names],
                Counter([warning.code for score in scores for warning in score.warnings]),
            )

    def render(self) -> bytes:
        """Return all metrics in Prometheus's text format."""
        self.flush()
        return prometheus_client.generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Yield the counts, and the gauges of the loaded models. prometheus-client calls this."""
        for family in self._collectors.collect():
            yield self._scores.convert_family(self._durations.convert_family(family))
        models, errors = self._model_registry.models, self._model_registry.load_errors
        yield create_gauge(
            "model_info",
            "The version in service",
            (({"model": name, "version": model.version}, 1) for name, model in models.items()),
        )
        yield create_gauge(
            "model_file_broken",
            "1 while a model's file cannot be loaded",
            (({"model": name}, name in errors) for name in {**models, **errors}),
        )
        yield create_gauge(
            "model_error_rate",
            "Error rate measured in training",
            (
                ({"model": name, "evaluation": method}, evaluation.error_rate)
                for name, model in models.items()
                for method, evaluation in model.artifact.evaluations.items()
            ),
        )

    def _flush_batches(self) -> None:
        with self._batch_lock:
            pending, self._pending_batches = self._pending_batches, defaultdict(list)
            self._pending_cell_count = 0
        for model, batches in pending.items():
            probabilities, imputed_mask, flags = map(np.concatenate, zip(*batches, strict=True))
            imputed_counts = imputed_mask.sum(axis=0, dtype=np.int32).tolist()
            self._increment(model, probabilities, imputed_counts, _count_warnings(flags))

    def _increment_warnings(self, model: LogisticModel, counts: Mapping[str, int]) -> None:
        for code, count in counts.items():
            self._warnings.labels(model.name, code).inc(count)

    def _increment(
        self,
        model: LogisticModel,
        probabilities: FloatArray,
        imputed_counts: list[int],
        warning_counts: Mapping[str, int],
    ) -> None:
        rows, fields = self._get_model_counters(model.name, *model.feature_names)
        rows.inc(len(probabilities))
        self._scores.observe_values(model.name, probabilities)
        self._increment_warnings(model, warning_counts)
        for counter, count in zip(fields, imputed_counts, strict=True):
            if count:
                counter.inc(count)

    def _create_model_counters(
        self, name: str, *feature_names: str
    ) -> tuple[prometheus_client.Counter, list[prometheus_client.Counter]]:
        # A series that starts at 0 lets `increase` see its first warning.
        for code in (*WARNING_CODES_BY_FLAG.values(), "unknown_level"):
            self._warnings.labels(name, code)
        fields = [self._imputed_fields.labels(name, feature) for feature in feature_names]
        return self._scored_rows.labels(name), fields


def _count_warnings(flags: FlagArray) -> Counter[str]:
    """Return the number of warnings in `flags` by code, without creating their messages."""
    counts = Counter[str]()
    flags = flags.T[flags.T != 0]
    present_flags = int(np.bitwise_or.reduce(flags))
    for flag, code in WARNING_CODES_BY_FLAG.items():
        if present_flags & flag:
            counts[code] += int(np.count_nonzero(flags & flag))
    return counts


def create_gauge(
    name: str, description: str, samples: Iterable[tuple[dict[str, str], float]]
) -> GaugeMetricFamily:
    """Return the gauge `logitserve_NAME`, with a value for each set of labels in `samples`."""
    gauge = GaugeMetricFamily(f"logitserve_{name}", description)
    for labels, value in samples:
        gauge.add_sample(gauge.name, labels, value)
    return gauge
