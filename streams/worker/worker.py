"""The parts of a running worker: its intakes, the Faust agents with their stages, and the watchdog."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import rocksdict

from kgacc.core.errors import StateError

from ..kafka.cluster import log
from .agents import declare
from .context import Context
from .faust_hooks import create_app
from .intake import Intake
from .stage import Stage
from .watchdog import Watchdog

_STOP_SECONDS = 10


class Worker:
    def __init__(self, context: Context, directory: Path, cache_mib: int) -> None:
        self._context = context
        self.intakes: list[Intake] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._watchdog = Watchdog(context, self._start_intakes)
        self._assigned = False
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._app = create_app(context, directory / context.deployment.id)
        self._agents = declare(self._app, context, rocksdict.Cache(cache_mib * 2**20))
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
        while not (crash := self._app.crash_reason):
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
