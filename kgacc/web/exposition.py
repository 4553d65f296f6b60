"""Prometheus metrics, for the server and for the workers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..core.results import Estimate, Status

# Each stratum is five series, and a graph can have thousands of strata.
_STRATA_EXPOSED = 200
_FIGURES = {
    "accuracy": ("accuracy", "The estimated share of correct triples"),
    "low": ("accuracy_low", "The interval's lower bound"),
    "high": ("accuracy_high", "The interval's upper bound"),
    "triples": ("triples", "Live triples"),
    "epsilon": ("epsilon", "The margin of error to stay within"),
}
_OVERALL_FIGURES = {
    "moe": ("moe", "Half the interval's width"),
    "labelled": ("labelled_triples", "Triples with a verdict"),
    "pending": ("pending_triples", "Triples in open tasks"),
    "gold": ("gold_triples", "Triples in the gold set"),
    "recall": ("recall", "The share of gold triples that are in the graph"),
    "recall_low": ("recall_low", "The lower bound of recall"),
    "recall_high": ("recall_high", "The upper bound of recall"),
    "f1": ("f1", "The harmonic mean of accuracy and recall"),
    "unmatched_deletes": ("unmatched_deletes", "Deletes that found nothing to delete"),
}


def metric(
    name: str, help_: str, values: float | Mapping[str, float | None] | None, label: str = ""
) -> Metric:
    """A counter if the name ends in `_total`, or else a gauge. An unknown value has no sample."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"kgacc_{name}", f"{help_}.", labels=[label] if label else [])
    for key, value in (values if isinstance(values, Mapping) else {"": values}).items():
        if value is not None:
            family.add_metric([key] if label else [], value)
    return family


def estimate_metrics(estimate: Estimate) -> Iterator[Metric]:
    statuses = {status: status == estimate.status for status in get_args(Status)}
    yield metric("status", "1 for the current status", statuses, "status")
    for field, (name, help_) in (_FIGURES | _OVERALL_FIGURES).items():
        yield metric(name, help_, getattr(estimate, field))
    for over in ("queries", "predicates"):
        name = f"mean_recall_over_{over}"
        means = {str(cut.k): getattr(cut, name) for cut in estimate.recall_at_k}
        yield metric(name, f"Recall at K, averaged over {over}", means, "k")
    needed = estimate.hours_needed
    yield metric("labelling_seconds", "Labelling time spent", estimate.hours * 3600)
    yield metric("labelling_needed_seconds", "Labelling time still needed", needed and needed * 3600)
    for field, (name, help_) in _FIGURES.items():
        values = {stratum.name: getattr(stratum, field) for stratum in estimate.strata[:_STRATA_EXPOSED]}
        yield metric(f"stratum_{name}", f"{help_}, by stratum", values, "stratum")


def metrics_response(metrics: Iterable[Metric]) -> web.Response:
    class Given(Collector):
        def collect(self) -> Iterable[Metric]:
            return metrics

    registry = CollectorRegistry()
    registry.register(Given())
    ProcessCollector(registry=registry)
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=generate_latest(registry), headers=headers)
