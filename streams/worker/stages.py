"""An agent's stages: one for each partition that Faust has assigned to this worker."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from faust.types import EventT

from ..kafka.cluster import cancel
from ..state.table import Table
from .context import Context
from .stage import Stage

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class Stages:
    """Faust acks an event whose agent raises, so each stage runs in a task whose failure ends the worker."""

    def __init__(self, kind: type[Stage], table: Table, context: Context) -> None:
        self._kind, self._table, self._context = kind, table, context
        self.owned: dict[int, Stage] = {}
        self._tasks: list[asyncio.Task[None]] = []

    async def process(self, event: EventT[Any]) -> None:
        message = event.message
        if stage := self.owned.get(message.partition):
            await stage.offer(message.offset, message.value or b"")

    def take_over(self, assigned: Iterable[tuple[str, int]], spawn: Spawn) -> None:
        for topic, partition in sorted(assigned):
            if topic == self._context.topics[self._kind.source]:
                stage = self.owned[partition] = self._kind(self._context, self._table, partition)
                self._tasks.append(spawn(stage.run()))

    async def release(self) -> None:
        """Uncommitted work is dropped: the next owner starts from the state row."""
        self.owned = {}
        await cancel(self._tasks)
        self._tasks = []
