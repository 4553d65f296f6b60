"""A worker's HTTP port: its health and its metrics."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from aiohttp import web
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from kgacc.core.errors import StateError
from kgacc.http.prometheus import metric, metrics_response

from .context import Context
from .intake import Intake
from .stage import Stage

_LAG_SECONDS = 3


class Watched(Protocol):
    intakes: Sequence[Intake]

    @property
    def stages(self) -> list[Stage]: ...

    def health(self) -> dict[str, bool]: ...


def health_app(context: Context, worker: Watched) -> web.Application:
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
        return metrics_response(
            [
                metric(
                    "worker_ready", "1 if every part of the worker is ready", all(worker.health().values())
                ),
                metric("worker_lag_messages", "Input messages that a stage has yet to apply", lags, "stage"),
                *(
                    metric(
                        f"worker_{name}_total",
                        help_,
                        {i.kind.name: getattr(i, name) for i in worker.intakes},
                        "topic",
                    )
                    for name, help_ in counters.items()
                ),
            ]
        )

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    return app


async def _lags(context: Context, worker: Watched) -> dict[str, float]:
    async with context.cluster.admin() as admin, context.cluster.consumer() as consumer:
        counts = await context.topics.partitions(admin)
        ends = {
            kind: await consumer.end_offsets(
                [TopicPartition(context.topics[kind], n) for n in range(counts[kind])]
            )
            for kind in {stage.input for stage in worker.stages}
        }
    return {
        stage.name: sum(
            max(0, end - stage.progress.offsets().get(stage.input, {}).get(number, 0))
            for (_, number), end in ends[stage.input].items()
        )
        for stage in worker.stages
        if stage.ready and stage.input in ends
    }
