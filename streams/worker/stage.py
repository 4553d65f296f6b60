"""What a shard agent and the evaluator agent share: one owned partition, processed exactly once."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import msgspec
from aiokafka import TopicPartition
from faust.types import EventT

from kgacc.core.errors import RecordError
from kgacc.core.migrations.steps import is_current, migrate_some
from kgacc.core.storage import keys
from kgacc.core.storage.store import Store, encode

from ..kafka import migrations, wire
from ..kafka.cluster import STUCK_SECONDS, cancel, keep_running, log
from ..state.progress import Progress
from ..state.table import Output, Table
from .context import Context

_QUEUED_RECORDS = 8
# Intakes send a heartbeat every two seconds, so after this long the stage looks at its topic itself.
_QUIET_SECONDS = 10
# A rebalance beside a frozen broker can leave Faust silent for good. The stage then looks this often.
_UNAIDED_SECONDS = 0.2
# Heartbeats alone are committed this often, which keeps a disk from looking stale.
_IDLE_COMMIT_SECONDS = 60
# Reporting and evaluating take at most this share of the time.
_PUBLISHING_SHARE = 0.1
_LONGEST_PAUSE_SECONDS = 5
Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class Stage(ABC):
    role: ClassVar[str]
    # The topics of the stage's main input, and that the stage itself reads.
    input: ClassVar[str]
    source: ClassVar[str]
    publish_seconds: ClassVar[float]

    # Set each time the partition is claimed.
    producer: Any
    progress: Progress
    # What the last `publish` spent computing, which decides the pause before the next.
    working_seconds: float

    def __init__(self, context: Context, table: Table, partition: int) -> None:
        self.context = context
        self.table = table
        self.partition = partition
        self.name = f"{self.role} {partition}"
        self.ready = False
        self._queue: asyncio.Queue[tuple[int, bytes]] = asyncio.Queue(_QUEUED_RECORDS)
        self._closed = self._is_unaided = False

    def prepare(self, rows: Store) -> Iterable[None]:
        """Long work on the restored store, which yields wherever it may be committed."""
        return ()

    @abstractmethod
    def start(self, rows: Store) -> None:
        """Build the core's object on the restored store."""

    @abstractmethod
    async def fold(self, record: wire.Record) -> bool:
        """Apply one record. Returns whether there is now something to publish."""

    @abstractmethod
    async def publish(self) -> None:
        """Commit, and tell the next stage."""

    async def offer(self, offset: int, value: bytes) -> None:
        """Waits while the stage is busy, which is the back-pressure on Faust."""
        if not self._closed:
            await self._queue.put((offset, value))

    async def run(self) -> None:
        try:
            await keep_running(self.name, self._own)
        finally:
            self._closed = True
            while not self._queue.empty():
                self._queue.get_nowait()

    async def commit(self, outputs: Sequence[Output] = ()) -> None:
        self.table[keys.PROGRESS] = encode(self.progress)
        await self.table.commit(outputs)
        self._committed_at = time.monotonic()

    async def send(self, kind: str, value: bytes, partition: int) -> Any:
        return await asyncio.wait_for(
            self.producer.send_and_wait(self.context.topics[kind], value, partition=partition), STUCK_SECONDS
        )

    def first_new(self, pack: wire.Pack) -> int:
        context, kind = self.context, pack.kind.name
        known = context.deployment.known.get(kind)
        start = known.starts.get(pack.partition, 0) if known else 0
        return self.progress.first_new(pack, context.topics[kind], start, context.skip_lost)

    async def _own(self) -> None:
        """Returns when the deployment has changed, to begin again from the state row."""
        self._deployment = self.context.deployment
        cluster, rows = self.context.cluster, self.table
        async with (
            self.table.claim(cluster, self.partition, self.context.most_idle_seconds),
            cluster.producer() as self.producer,
        ):
            where = f"{self.table.changelog_topic} partition {self.partition}"
            current = is_current(rows, where)
            self.progress = self._stored_progress()
            while not current:
                migrate_some(rows)
                await self.commit()
                current = is_current(rows, where)
            for _ in self.prepare(rows):
                await self.commit()
            self._committed_at = time.monotonic()
            self.start(rows)
            self.ready = True
            try:
                await self._process()
            finally:
                self.ready = False

    def _stored_progress(self) -> Progress:
        if not (row := self.table.get(keys.PROGRESS)):
            row = migrations.current_progress(self.table.get(migrations.FIRST_PROGRESS), self.input)
        return msgspec.msgpack.decode(row, type=Progress)

    async def _process(self) -> None:
        self._unpublished, self._publish_at, look_at = True, 0.0, time.monotonic() + _QUIET_SECONDS
        while self._deployment == self.context.deployment:
            await self._publish_if_due()
            with suppress(TimeoutError):
                due = min(look_at, self._publish_at) if self._unpublished else look_at
                record = None
                async with asyncio.timeout(max(0.001, due - time.monotonic())):
                    record = await self._queue.get()
            if record:
                await self._take(*record)
                self._is_unaided, look_at = False, time.monotonic() + _QUIET_SECONDS
            elif time.monotonic() >= look_at:
                await self._look()
                look_at = time.monotonic() + (_UNAIDED_SECONDS if self._is_unaided else _QUIET_SECONDS)

    async def _look(self) -> None:
        before = self.progress.next_offset
        await self._read_up_to(None)
        if self.progress.next_offset > before and not self._is_unaided:
            self._is_unaided = True
            log.warning("%s: Faust has fallen silent, so the stage reads its topic itself", self.name)

    async def _take(self, offset: int, value: bytes) -> None:
        """The source topic has no gaps of its own, so a gap is something that Faust skipped."""
        progress = self.progress
        if offset > progress.next_offset:
            await self._read_up_to(offset)
        if offset >= progress.next_offset:
            await self._fold(offset, value)

    async def _read_up_to(self, end: int | None) -> None:
        source = TopicPartition(self.context.topics[self.source], self.partition)
        async for records in self.context.cluster.read(source, self.progress.next_offset, end):
            level = logging.DEBUG if self._is_unaided else logging.INFO
            span = records[0].offset, records[-1].offset + 1
            log.log(level, "%s: reading %s again from %d to %d", self.name, source.topic, *span)
            for record in records:
                await self._fold(record.offset, record.value)
                await self._publish_if_due()

    async def _fold(self, offset: int, value: bytes | None) -> None:
        topic = self.context.topics[self.source]
        try:
            record = wire.decode(value or b"", topic)
        except RecordError as error:
            # Were it a damaged pack, the next one would show the gap.
            log.warning("passed over offset %d of %s partition %d: %s", offset, topic, self.partition, error)
        else:
            self._unpublished |= record is not None and await self.fold(record)
        self.progress.next_offset = offset + 1

    async def _publish_if_due(self) -> None:
        if self._unpublished and time.monotonic() >= self._publish_at:
            self._unpublished, self.working_seconds = False, 0.0
            await self.publish()
            pause = min(_LONGEST_PAUSE_SECONDS, self.working_seconds / _PUBLISHING_SHARE)
            self._publish_at = time.monotonic() + max(self.publish_seconds, pause)
        elif time.monotonic() - self._committed_at > _IDLE_COMMIT_SECONDS:
            await self.commit()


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
