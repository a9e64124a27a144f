"""Samples as Prometheus text. They are gathered at each scrape, so none outlives its source."""

import math
from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.metrics import Histogram
from prometheus_client.registry import Collector

from benchwatch_adapters.metrics.catalogue import CATALOGUE, PREFIX

Sample = tuple[str, tuple[str, ...], float]  # name in the catalogue, label values, value
LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)


class Exposition(Collector):
    def __init__(self, bench: str, gather: Callable[[], Iterable[Sample]]) -> None:
        self._bench = bench
        self._gather = gather
        self._latency = Histogram(
            f"{PREFIX}step_latency_seconds",
            "From the end of a step to the sending of its diagnosis",
            ["bench"],
            registry=None,
            buckets=LATENCY_BUCKETS,
        )
        self.observe_latency = self._latency.labels(bench).observe
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterable[Metric]:
        families = {name: _family(name) for name in CATALOGUE}
        for name, labels, value in self._gather():
            if math.isfinite(value):
                families[name].add_metric((self._bench, *labels), value)
        yield from (family for family in families.values() if family.samples)
        for family in self._latency.collect():
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
            yield family


def _family(name: str) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    meaning, labels = CATALOGUE[name]
    return kind(PREFIX + name, meaning, labels=("bench", *labels))
