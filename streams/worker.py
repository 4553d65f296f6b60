"""The worker process: intake, the Faust agents and their stages, and how they start and stop."""

import asyncio
import fcntl
import gc
import signal
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import rocksdict

from kgacc.core.errors import StateError
from kgacc.web.listening import listening

from .cluster import Cluster, log
from .deployment import join_deployment
from .evaluator_stage import EvaluatorStage
from .faust_hooks import create_app, has_crashed
from .health import health_app
from .intake import Intake
from .shard_stage import ShardStage
from .stage import Site, Stage
from .topics import INPUTS, Topics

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
    def __init__(self, site: Site, options: Options) -> None:
        self._site = site
        self._cache = rocksdict.Cache(options.cache_mib * 2**20)
        self.intakes: Sequence[Intake] = [Intake(site, kind) for kind in INPUTS]
        self._stages: dict[tuple[str, int], tuple[Stage, asyncio.Task[None]]] = {}
        self._kinds: dict[str, tuple[type[Stage], Any]] = {}
        self._assigned = False
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._app = create_app(site, options.directory / site.deployment.id)
        self._add_agent(ShardStage, site.deployment.shards)
        self._add_agent(EvaluatorStage, 1)
        self._app.on_partitions_revoked.connect(self._release)
        self._app.on_partitions_assigned.connect(self._take_over)

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage, _ in self._stages.values()]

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

    def _add_agent(self, kind: type[Stage], partitions: int) -> None:
        app, topics = self._app, self._site.topics
        raw = {"key_type": bytes, "value_type": bytes, "partitions": partitions}
        changelog = app.topic(topics[f"{kind.table}-changelog"], acks=False, allow_empty=True, **raw)
        self._kinds[topics[kind.source]] = kind, app.Table(kind.table, changelog_topic=changelog, **raw)

        # Faust acks an event whose agent raises, so the agent only hands over raw bytes.
        async def agent(stream: Any) -> None:
            async for event in stream.events():
                message = event.message
                if owned := self._stages.get((message.topic, message.partition)):
                    await owned[0].offer(message.offset, message.value)

        app.agent(app.topic(topics[kind.source], value_serializer="raw", **raw), name=kind.role)(agent)

    async def _take_over(self, _app: object, assigned: set[Any], **_: object) -> None:
        await self._release()
        for topic, partition in sorted(assigned):
            if topic in self._kinds:
                kind, table = self._kinds[topic]
                stage = kind(self._site, partition, partial(table.data.open, cache=self._cache))
                self._stages[topic, partition] = stage, self._spawn(stage.run())
        self._assigned = True

    async def _release(self, *_: object, **__: object) -> None:
        """Uncommitted work is dropped: the next owner starts from the state row."""
        tasks = [task for _, task in self._stages.values()]
        self._stages, self._assigned = {}, False
        while tasks := [task for task in tasks if task.cancel()]:
            # aiokafka can swallow a cancellation, so repeat it.
            await asyncio.wait(tasks, timeout=3)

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
        site = Site(cluster, topics, deployment, options.skip_lost, options.session_seconds)
        worker = Worker(site, options)
        if options.port is not None:
            await stack.enter_async_context(listening(health_app(site, worker), options.host, options.port))
        log.info("reading %s and %s at %s", topics["deltas"], topics["labels"], cluster.servers)
        gc.freeze()
        await worker.run()
