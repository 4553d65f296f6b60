"""Notices what operators and other workers change while this worker runs, and whether Kafka answers."""

import asyncio
import time
from collections.abc import Callable

from ..kafka.cluster import keep_running, log
from ..kafka.metadata import pulse
from ..kafka.provisioning import Provisioner
from .context import Context
from .joining import Wishes, changes, join

_LOOK_SECONDS = 2
_UNHEALTHY_SECONDS = 10


class Watchdog:
    def __init__(self, context: Context, on_change: Callable[[], None]) -> None:
        self._context = context
        self._on_change = on_change
        self._answered_at = time.monotonic()
        self._seen: object = None

    @property
    def kafka_answers(self) -> bool:
        return time.monotonic() - self._answered_at < _UNHEALTHY_SECONDS

    async def listen(self) -> None:
        """Apart from `watch`, which one frozen broker of several can hold up."""

        async def listen() -> None:
            async with self._context.cluster.connection() as connection:
                await pulse(connection, self._answered)

        await keep_running("pulse", listen)

    async def watch(self) -> None:
        await keep_running("watchdog", self._watch)

    def _answered(self) -> None:
        self._answered_at = time.monotonic()

    async def _watch(self) -> None:
        context = self._context
        async with (
            Provisioner.open(context.cluster, context.topics) as one,
            context.cluster.consumer() as consumer,
        ):
            while one.topics == context.topics:
                await asyncio.sleep(_LOOK_SECONDS)
                found = await one.find()
                followed = context.topics.parts(["settings", *sorted(context.unused)], found)
                seen = found, await one.configs(found), followed and await consumer.end_offsets(followed)
                if seen != self._seen:
                    before = context.deployment
                    await join(context, Wishes())
                    if changed := changes(before, context.deployment):
                        log.warning("this worker follows a change of %s", changed)
                    self._seen = seen
                    self._on_change()
