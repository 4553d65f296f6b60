"""The worker process: intake, the Faust agents and their stages, and how they start and stop."""

import asyncio
import fcntl
import gc
import signal
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rocksdict

from kgacc.core.errors import StateError
from kgacc.core.inputs import INPUTS
from kgacc.http.listening import listening

from ..kafka.cluster import Cluster, log
from ..kafka.deployment import join_deployment
from ..kafka.topics import Topics
from .agents import declare
from .context import Context
from .faust_hooks import create_app, has_crashed
from .health import health_app
from .intake import Intake
from .stage import Stage

_STOP_SECONDS = 10


@dataclass(frozen=True)
class Options:
    directory: Path
    settings: Mapping[str, Any]
    reading: Mapping[str, Any]
    shards: int | None
    partitions: int
    cache_mib: int
    skip_lost: bool
    session_seconds: int
    host: str
    port: int | None


class Worker:
    def __init__(self, context: Context, options: Options) -> None:
        self._context = context
        self.intakes: Sequence[Intake] = [Intake(context, kind) for kind in INPUTS.values()]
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
        return {"assigned": self._assigned, **{part.name: part.ready for part in parts}}

    async def run(self) -> None:
        """Until cancelled. Any unexpected exception ends the worker, since a restart is always safe."""
        tasks = [
            self._spawn(job) for job in (self._app.start(), self._watch(), *(i.run() for i in self.intakes))
        ]
        try:
            await self._failure
        finally:
            for task in tasks:
                task.cancel()
            await self._release()
            await asyncio.wait([*tasks, asyncio.create_task(self._app.stop())], timeout=_STOP_SECONDS)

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


async def run_worker(cluster: Cluster, topics: Topics, options: Options) -> None:
    """Returns on SIGTERM or SIGINT."""
    main = asyncio.create_task(_serve(cluster, topics, options))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    with suppress(asyncio.CancelledError):
        await main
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
        deployment = await join_deployment(
            cluster, topics, options.settings, options.reading, options.shards, options.partitions
        )
        context = Context(cluster, topics, deployment, options.skip_lost, options.session_seconds)
        worker = Worker(context, options)
        if options.port is not None:
            await stack.enter_async_context(
                listening(health_app(context, worker), options.host, options.port)
            )
        log.info("reading %s and %s at %s", topics["deltas"], topics["labels"], cluster.servers)
        gc.freeze()
        await worker.run()
