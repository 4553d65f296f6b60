"""What a shard agent and the evaluator agent share: one owned partition, processed exactly once."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
from aiokafka import TopicPartition

from kgacc.core import keys
from kgacc.core.store import get

from .changelog import Changelog, Output, claim
from .cluster import Cluster, keep_running, log
from .deployment import Deployment
from .progress import Progress
from .rocks import RocksStore
from .topics import Topics

_QUEUED_RECORDS = 8
# Heartbeats alone are committed this often, which keeps a disk from looking stale.
_IDLE_COMMIT_SECONDS = 60
# Reporting and evaluating take at most this share of the time.
_PUBLISHING_SHARE = 0.1
_LONGEST_PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Site:
    """What every stage of a worker needs to know."""

    cluster: Cluster
    topics: Topics
    deployment: Deployment
    skip_lost: bool
    session_seconds: int


class Stage(ABC):
    role: ClassVar[str]
    # The kinds of topic that users write to, and that the stage reads.
    input: ClassVar[str]
    source: ClassVar[str]
    table: ClassVar[str]
    publish_seconds: ClassVar[float]

    # Set each time the partition is claimed.
    changelog: Changelog
    producer: Any
    progress: Progress
    # What the last `publish` spent computing, which decides the pause before the next.
    working_seconds: float

    def __init__(self, site: Site, partition: int, open_disk: Callable[[int], RocksStore]) -> None:
        self.site = site
        self.partition = partition
        self.name = f"{self.role} {partition}"
        self.ready = False
        self._open_disk = open_disk
        self._queue: asyncio.Queue[tuple[int, bytes]] = asyncio.Queue(_QUEUED_RECORDS)
        self._closed = False

    @abstractmethod
    def start(self) -> None:
        """Build the core's object on the restored store."""

    @abstractmethod
    async def fold(self, value: bytes) -> bool:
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
        self.changelog.store.write({keys.PROGRESS: msgspec.msgpack.encode(self.progress)})
        await self.changelog.commit(outputs)
        self._committed_at = time.monotonic()

    async def _own(self) -> None:
        cluster = self.site.cluster
        changelog = TopicPartition(self.site.topics[f"{self.table}-changelog"], self.partition)
        with closing(self._open_disk(self.partition)) as disk:
            async with claim(cluster, changelog, disk) as self.changelog, cluster.producer() as self.producer:
                row = get(disk, keys.PROGRESS)
                self.progress = Progress() if row is None else msgspec.msgpack.decode(row, type=Progress)
                self._committed_at = time.monotonic()
                self.start()
                self.ready = True
                try:
                    await self._process()
                finally:
                    self.ready = False

    async def _process(self) -> None:
        self._unpublished, self._publish_at = True, 0.0
        while True:
            await self._publish_if_due()
            with suppress(TimeoutError):
                wait = max(0.001, self._publish_at - time.monotonic()) if self._unpublished else None
                record = None
                async with asyncio.timeout(wait):
                    record = await self._queue.get()
            if record:
                await self._take(*record)

    async def _take(self, offset: int, value: bytes) -> None:
        """The source topic has no gaps of its own, so a gap is something that Faust skipped."""
        progress = self.progress
        if offset > progress.next_offset:
            source = TopicPartition(self.site.topics[self.source], self.partition)
            log.info(
                "%s: reading %s again from %d to %d", self.name, source.topic, progress.next_offset, offset
            )
            async for records in self.site.cluster.read(source, progress.next_offset, offset):
                for record in records:
                    await self._fold(record.offset, record.value)
                    await self._publish_if_due()
        if offset >= progress.next_offset:
            await self._fold(offset, value)

    async def _fold(self, offset: int, value: bytes) -> None:
        self._unpublished |= await self.fold(value)
        self.progress.next_offset = offset + 1

    async def _publish_if_due(self) -> None:
        if self._unpublished and time.monotonic() >= self._publish_at:
            self._unpublished, self.working_seconds = False, 0.0
            await self.publish()
            pause = min(_LONGEST_PAUSE_SECONDS, self.working_seconds / _PUBLISHING_SHARE)
            self._publish_at = time.monotonic() + max(self.publish_seconds, pause)
        elif time.monotonic() - self._committed_at > _IDLE_COMMIT_SECONDS:
            await self.commit()
