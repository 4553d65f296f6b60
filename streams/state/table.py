"""A Faust table with the safe write path as its store. It is also the core's `Store`.

As in any Faust table, a key belongs to the partition that is being processed. Unlike there, a write
reaches neither the changelog nor the disk until `commit`.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from contextvars import ContextVar
from operator import itemgetter
from typing import Any, NoReturn

import faust
from aiokafka import TopicPartition
from faust.stores.base import Store

from kgacc.core.storage.store import MemoryStore, every_row, get

from ..kafka.cluster import STUCK_SECONDS, Cluster, log
from ..kafka.topics import REBUILD
from .rocks import RocksStore

# A topic, a key and a value, published in the same transaction as the rows.
Output = tuple[str, bytes, bytes | None]
# A dead worker's open transaction holds readers up for this long, unless its partition is claimed.
_TRANSACTION_TIMEOUT_MS = 30_000
# Each partition is processed by a task of its own.
_partition: ContextVar[int] = ContextVar("partition")


class Changelog:
    """The core reads and writes `store`. Nothing it writes lasts until `commit`."""

    def __init__(self, producer: Any, partition: TopicPartition, disk: RocksStore) -> None:
        self._producer = producer
        self._partition = partition
        self._disk = disk
        self.store = MemoryStore(disk)

    async def commit(self, outputs: Sequence[Output] = ()) -> None:
        changes = self.store.changes
        # In key order, they compress better and RocksDB takes them faster.
        rows = sorted(changes.items(), key=itemgetter(0))
        async with asyncio.timeout(STUCK_SECONDS), self._producer.transaction():
            offset = await self._send(rows)
            sent = [
                await self._producer.send(topic, value, key, partition=0) for topic, key, value in outputs
            ]
            for delivery in sent:
                await delivery
        self._disk.write_through(rows, offset, synced=True)
        self.store.clear()

    async def _send(self, rows: Sequence[tuple[bytes, bytes | None]]) -> int:
        """Returns the offset after the last row."""
        producer, (topic, partition) = self._producer, self._partition
        batch, now = producer.create_batch(), int(time.time() * 1000)
        for key, value in rows:
            if batch.append(key=key, value=value, timestamp=now) is None:
                await (await producer.send_batch(batch, topic, partition=partition))
                batch = producer.create_batch()
                batch.append(key=key, value=value, timestamp=now)
        delivered = await (await producer.send_batch(batch, topic, partition=partition))
        return int(delivered.offset + batch.record_count())


@asynccontextmanager
async def claim(cluster: Cluster, partition: TopicPartition, disk: RocksStore) -> AsyncIterator[Changelog]:
    """Fence the partition's last owner, then bring the disk up to the end of the changelog."""
    owner = f"{partition.topic}-{partition.partition}"
    async with cluster.producer(
        transactional_id=owner, transaction_timeout_ms=_TRANSACTION_TIMEOUT_MS
    ) as producer:
        started, rows = time.monotonic(), 0
        async for records in cluster.read(partition, disk.changelog_offset, if_lost=REBUILD):
            disk.write_through(
                ((r.key, r.value) for r in records if r.key), records[-1].offset + 1, synced=False
            )
            rows += len(records)
        if rows:
            log.info("%s: restored %d rows in %.2f s", owner, rows, time.monotonic() - started)
        yield Changelog(producer, partition, disk)


class ChangelogStore(Store[bytes, Any]):
    """Raw keys and values. A value of None deletes its key, as in the changelog."""

    def __init__(self, table: "Table") -> None:
        super().__init__("changelog://", table.app, table, options=table.options)
        self.claimed: dict[int, Changelog] = {}

    @property
    def rows(self) -> MemoryStore:
        return self.claimed[_partition.get()].store

    def __getitem__(self, key: bytes) -> bytes:
        if (value := get(self.rows, key)) is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        return isinstance(key, bytes) and get(self.rows, key) is not None

    def __setitem__(self, key: bytes, value: bytes | None) -> None:
        self.rows.write({key: value})

    def __delitem__(self, key: bytes) -> None:
        self[key] = None

    def __iter__(self) -> Iterator[bytes]:
        return (key for changelog in self.claimed.values() for key, _ in every_row(changelog.store))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    # Faust's own would look for a dict behind the store.
    keys, values, items = Mapping.keys, Mapping.values, Mapping.items

    def update(self, changes: Any = (), /, **_: Any) -> None:
        self.rows.write(changes)

    def persisted_offset(self, tp: object) -> None:
        """Faust has no position in the changelog: `claim` restores a partition."""

    def apply_changelog_batch(self, *_: object, **__: object) -> None:
        """Faust reads uncommitted records, so what it has fetched is never applied."""

    def reset_state(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("the disk is a cache of the changelog: delete the worker's directory")

    backup_partition = restore_backup = reset_state


class Table(faust.Table[bytes, Any]):
    """A Faust table of bytes, whose `options` hold the RocksDB `cache`."""

    data: ChangelogStore

    @asynccontextmanager
    async def claim(self, cluster: Cluster, partition: int, most_idle_seconds: float) -> AsyncIterator[None]:
        """Own and restore a partition, for the current task. What is not committed at the end is dropped."""
        path = self.app.conf.tabledir / f"{self.name}-{partition}.db"
        changelog = TopicPartition(self.changelog_topic.get_topic_name(), partition)
        _partition.set(partition)
        with closing(RocksStore(path, (self.options or {})["cache"], most_idle_seconds)) as disk:
            async with claim(cluster, changelog, disk) as self.data.claimed[partition]:
                try:
                    yield
                finally:
                    del self.data.claimed[partition]

    async def commit(self, outputs: Sequence[Output] = ()) -> None:
        """Write the changed rows and the outputs to Kafka in one transaction, and then the rows to disk."""
        await self.data.claimed[_partition.get()].commit(outputs)

    @property
    def uncommitted(self) -> int:
        return len(self.data.rows.changes)

    def get_many(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        return self.data.rows.get_many(keys)

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        return self.data.rows.scan(prefix, start)

    def update(self, changes: Any = (), /, **_: Any) -> None:
        self.data.update(changes)

    write = update

    def on_key_set(self, key: bytes, value: object) -> None:
        """Faust would send the row to the changelog here, outside any transaction."""

    def on_key_del(self, key: bytes) -> None:
        """As `on_key_set`."""

    def _new_store(self) -> ChangelogStore:
        return ChangelogStore(self)
