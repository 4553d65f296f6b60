"""The write path: rows go to the changelog in a transaction, and only then to the disk."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from operator import itemgetter
from typing import Any

from aiokafka import TopicPartition

from kgacc.core.storage.store import MemoryStore

from ..kafka.cluster import STUCK_SECONDS, Cluster, log
from ..kafka.topics import REBUILD
from .rocks import RocksStore

# A topic, a key and a value, published in the same transaction as the rows.
Output = tuple[str, bytes, bytes | None]
# A dead worker's open transaction holds readers up for this long, unless its partition is claimed.
_TRANSACTION_TIMEOUT_MS = 30_000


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
