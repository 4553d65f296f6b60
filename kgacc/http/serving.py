"""What the server of the pages and a worker's port share: the port, and figures for Prometheus."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..core.errors import StateError


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which is any free one if `port` is 0."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise StateError(
                f"cannot listen on {host}:{port} ({error.strerror}): choose another --port"
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def metric(name: str, help_: str, values: float | Mapping[Any, float | None] | None, *labels: str) -> Metric:
    """A counter if the name ends in `_total`, or else a gauge. An unknown value has no sample.

    With several labels, the keys of `values` are tuples.
    """
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"kgacc_{name}", f"{help_}.", labels=labels)
    for key, value in (values if isinstance(values, Mapping) else {(): values}).items():
        if value is not None:
            family.add_metric(key if isinstance(key, tuple) else [key], value)
    return family


def metrics_response(graph: str, metrics: Sequence[Metric]) -> web.Response:
    for family in metrics:
        for sample in family.samples:
            sample.labels["graph"] = graph

    class Given(Collector):
        def collect(self) -> Iterable[Metric]:
            return metrics

    registry = CollectorRegistry()
    registry.register(Given())
    ProcessCollector(registry=registry)
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=generate_latest(registry), headers=headers)
