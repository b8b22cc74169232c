"""A Prometheus histogram that is updated with whole arrays.

`prometheus_client.Histogram` observes one value per call, which takes longer than scoring a row
of a batch. Here the buckets are counters, which also add up over workers, and `convert_family`
exposes them as a histogram.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import prometheus_client
from prometheus_client.core import HistogramMetricFamily, Metric

from logitserve.features.matrix import FloatArray

_SUM_LABEL = "sum"


class ArrayHistogram:
    """A histogram with one label. A bucket includes its upper bound. Methods are thread-safe."""

    def __init__(
        self,
        name: str,
        description: str,
        label: str,
        upper_bounds: Sequence[float],
        registry: prometheus_client.CollectorRegistry | None,
    ) -> None:
        self._name, self._label = name, label
        self._counter_name = f"{name}_parts"
        self._upper_bounds = np.array(upper_bounds, np.float64)
        self._bucket_labels = *map(str, self._upper_bounds.tolist()), "+Inf"
        self._parts = prometheus_client.Counter(
            self._counter_name, description, [label, "part"], registry=registry
        )
        self._get_counters = cache(self._create_counters)

    def observe_values(self, label_value: str, values: FloatArray) -> None:
        """Count the one-dimensional `values`."""
        sum_counter, *bucket_counters = self._get_counters(label_value)
        counts = np.bincount(self._upper_bounds.searchsorted(values)).tolist()
        for counter, count in zip(bucket_counters, counts, strict=False):
            if count:
                counter.inc(count)
        sum_counter.inc(float(values.sum()))

    def convert_family(self, family: Metric) -> Metric:
        """Return the histogram if `family` holds its counters, and otherwise `family` itself."""
        if family.name != self._counter_name:
            return family
        parts_by_label: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for sample in family.samples:
            if sample.name.endswith("_total"):
                parts_by_label[sample.labels[self._label]][sample.labels["part"]] = sample.value
        histogram = HistogramMetricFamily(self._name, family.documentation, labels=[self._label])
        for label_value, parts in parts_by_label.items():
            counts = np.cumsum([parts.get(label, 0) for label in self._bucket_labels]).tolist()
            buckets = list(zip(self._bucket_labels, counts, strict=True))
            histogram.add_metric([label_value], buckets, parts.get(_SUM_LABEL, 0))
        return histogram

    def _create_counters(self, label_value: str) -> list[prometheus_client.Counter]:
        parts = _SUM_LABEL, *self._bucket_labels
        return [self._parts.labels(label_value, part) for part in parts]
