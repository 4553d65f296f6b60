"""A worker's HTTP port: its health and its metrics."""

import asyncio
from contextlib import suppress

from aiohttp import web
from aiokafka.errors import KafkaError

from kgacc.core.errors import StateError
from kgacc.core.inputs import DELTAS
from kgacc.http.serving import metric, metrics_response

from ..kafka.topics import FEED
from .context import Context
from .stage import Stage
from .worker import Worker

_LAG_SECONDS = 3


def health_app(context: Context, worker: Worker) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        parts = worker.health()
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def metrics(_: web.Request) -> web.Response:
        lags: dict[str, float] = {}
        with suppress(KafkaError, StateError, TimeoutError):
            lags = await asyncio.wait_for(_lags(context, worker), _LAG_SECONDS)
        counters = {
            "messages": "Input messages read",
            "rejected": "Input messages rejected",
            "unkeyed_deletes": "Deletes without a key on a topic of several partitions",
        }
        families = [
            metric("worker_ready", "1 if every part of the worker is ready", all(worker.health().values())),
            metric("worker_lag_messages", "Input messages that a stage has yet to apply", lags, "stage"),
        ]
        for name, help_ in counters.items():
            counts = {one.kind.name: getattr(one.forwarder, name) for one in worker.intakes}
            families.append(metric(f"worker_{name}_total", help_, counts, "topic"))
        return metrics_response(context.topics.name, families)

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    return app


async def _lags(context: Context, worker: Worker) -> dict[str, float]:
    topics, known = context.topics, context.deployment.known
    kinds = {stage.input for stage in worker.stages} | ({FEED.name} & topics.inputs.keys())
    async with context.cluster.consumer() as consumer:
        partitions = topics.parts(kinds, known)
        ends = await consumer.end_offsets(partitions) if partitions else {}

    def lag(stage: Stage) -> int:
        own = {stage.input, FEED.name} if stage.input == DELTAS.name else {stage.input}
        return sum(
            max(0, end - stage.progress.offsets().get(topics.kinds[topic], {}).get(number, 0))
            for (topic, number), end in ends.items()
            if topics.kinds[topic] in own
        )

    return {stage.name: lag(stage) for stage in worker.stages if stage.ready and stage.input in kinds}
