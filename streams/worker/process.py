"""The worker process: intake, the Faust agents and their stages, and how they start and stop."""

import asyncio
import fcntl
import gc
import signal
from collections.abc import Collection, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rocksdict
import uvloop
from aiokafka.errors import KafkaError

from kgacc.core.errors import StateError
from kgacc.http.listening import listening

from ..kafka.cluster import Cluster, failure, log
from ..kafka.topics import Topics
from .agents import declare
from .context import Context
from .faust_hooks import create_app, has_crashed
from .health import health_app
from .intake import Intake
from .joining import Wishes, join
from .stage import Stage
from .watchdog import Watchdog

_STOP_SECONDS = 10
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


class Worker:
    def __init__(self, context: Context, options: Options) -> None:
        self._context = context
        self.intakes: list[Intake] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._watchdog = Watchdog(context, self._start_intakes)
        self._assigned = False
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._app = create_app(context, options.directory / context.deployment.id)
        self._agents = declare(self._app, context, rocksdict.Cache(options.cache_mib * 2**20))
        self._app.on_partitions_revoked.connect(self._release)
        self._app.on_partitions_assigned.connect(self._take_over)

    @property
    def stages(self) -> list[Stage]:
        return [stage for agent in self._agents for stage in agent.owned.values()]

    def health(self) -> dict[str, bool]:
        parts: list[Intake | Stage] = [*self.intakes, *self.stages]
        return {
            "kafka": self._watchdog.kafka_answers,
            "assigned": self._assigned,
            **{part.name: part.ready for part in parts},
        }

    async def run(self) -> None:
        """Work until cancelled. Any unexpected exception ends the worker, since a restart is always safe."""
        watchdog = self._watchdog
        self._tasks += map(
            self._spawn, (self._app.start(), self._watch(), watchdog.watch(), watchdog.listen())
        )
        self._start_intakes()
        try:
            await self._failure
        finally:
            await asyncio.wait([asyncio.create_task(self._stop())], timeout=_STOP_SECONDS)

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self._release()
        await asyncio.wait([*self._tasks, asyncio.create_task(self._app.stop())])

    def _start_intakes(self) -> None:
        """Another worker can add an input."""
        for kind in self._context.topics.inputs.values():
            if kind.name not in self._context.unused and all(
                intake.kind is not kind for intake in self.intakes
            ):
                self.intakes.append(Intake(self._context, kind))
                self._tasks.append(self._spawn(self.intakes[-1].run()))

    async def _take_over(self, _app: object, assigned: set[Any], **_: object) -> None:
        await self._release()
        for agent in self._agents:
            agent.take_over(assigned, self._spawn)
        self._assigned = True

    async def _release(self, *_: object, **__: object) -> None:
        self._assigned = False
        await asyncio.gather(*(agent.release() for agent in self._agents))

    async def _watch(self) -> None:
        was_ready = False
        while not (crash := has_crashed(self._app)):
            if (ready := all(self.health().values())) and not was_ready:
                log.info("ready, with %s", ", ".join(s.name for s in self.stages) or "no partitions")
            was_ready = ready
            await asyncio.sleep(0.1)
        raise StateError(f"Faust stopped: {crash!r}") from crash

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not self._failure.done():
                self._failure.set_exception(error)

        task = asyncio.create_task(job)
        task.add_done_callback(report)
        return task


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
        worker = Worker(context, options)
        if options.port is not None:
            await stack.enter_async_context(
                listening(health_app(context, worker), options.host, options.port)
            )
        log.info(
            "reading %s at %s",
            ", ".join(map(context.topics.__getitem__, context.topics.inputs)),
            cluster.servers,
        )
        gc.freeze()
        await worker.run()
