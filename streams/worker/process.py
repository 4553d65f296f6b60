"""How the worker's process starts and stops."""

import asyncio
import fcntl
import gc
import signal
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import uvloop
from aiokafka.errors import KafkaError

from kgacc.core.errors import StateError
from kgacc.http.serving import listening

from ..kafka.cluster import Cluster, failure, log
from ..kafka.topics import Topics
from .context import Context
from .health import health_app
from .joining import Wishes, join
from .worker import Worker

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@dataclass(frozen=True)
class Options:
    directory: Path
    wishes: Wishes
    accepted: Collection[str]
    cache_mib: int
    skip_lost: bool
    session_seconds: int
    host: str
    port: int | None


def run_worker(cluster: Cluster, topics: Topics, options: Options) -> None:
    """Returns on SIGTERM or SIGINT. A second one does not wait for the partitions to be handed over."""
    # `asyncio.run` would end by waiting for every task, and some wait for a broker that may be frozen.
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    main = loop.create_task(_serve(cluster, topics, options))
    for number in _SIGNALS:
        loop.add_signal_handler(number, main.cancel)
    try:
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(main)
    finally:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # Collecting the tasks that are left would print a complaint for each.
        gc.freeze()
    log.info("stopped")


async def _serve(cluster: Cluster, topics: Topics, options: Options) -> None:
    async with AsyncExitStack() as stack:
        options.directory.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(
                stack.enter_context((options.directory / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            raise StateError(
                f"another worker is using {options.directory}: give each its own --dir"
            ) from None
        context = Context(cluster, topics, options.skip_lost, options.accepted, options.session_seconds)
        try:
            await join(context, options.wishes)
        except KafkaError as error:
            raise failure(f"Kafka at {cluster.servers} failed", error) from error
        worker = Worker(context, options.directory, options.cache_mib)
        if options.port is not None:
            await stack.enter_async_context(
                listening(health_app(context, worker), options.host, options.port)
            )
        inputs = [context.topics[kind] for kind in context.topics.inputs]
        log.info("reading %s at %s", ", ".join(inputs), cluster.servers)
        gc.freeze()
        await worker.run()
