"""Keeps each subject's deltas in order where they lie in more than one partition.

Partitioners take a key's hash modulo the count. When the count is multiplied, a key therefore moves from
its partition to a higher one. What is in that one is held back until its parents have been forwarded as
far as they had been written.

Clients also differ in their hash. So kgacc's own put a barrier round what they send, which holds its
partition back until the others have been forwarded to the offsets that it names.
"""

import time
from bisect import bisect_left
from contextlib import suppress
from math import inf
from operator import attrgetter
from typing import Any

import msgspec
from aiokafka import TopicPartition

from ..kafka.cluster import Cluster
from ..kafka.fetching import Record
from ..kafka.requirements import Known
from ..kafka.wire import BARRIER

# Producers learn of new partitions within five minutes, and until then they write to the parents.
_SETTLED_SECONDS = 600


def parents(partition: int, known: Known) -> set[int]:
    """Where its keys may have been, at any count that the topic can have had."""
    counts = range(known.first, partition + 1)
    if known.partitions % known.first == 0:
        counts = counts[:: known.first]
    return {partition % count for count in counts if known.partitions % count == 0}


async def forwarded_to(consumer: Any, ends: dict[TopicPartition, int]) -> bool:
    """Has the consumer's group committed all these offsets?"""
    for partition, end in ends.items():
        if end and (await consumer.committed(partition) or 0) < end:
            return False
    return True


def barrier_in(record: Record, source: TopicPartition) -> dict[TopicPartition, int]:
    """The offset in each partition that this record waits for. Most wait for none."""
    with suppress(LookupError, msgspec.DecodeError):
        offsets = msgspec.json.decode(dict(record.headers)[BARRIER] or b"", type=list[int])
        return {source._replace(partition=n): end for n, end in enumerate(offsets)}
    return {}


class Gate:
    """For one assignment of one consumer."""

    def __init__(self, consumer: Any, cluster: Cluster) -> None:
        self._consumer, self._cluster = consumer, cluster
        self._open_to: dict[TopicPartition, float] = {}
        # Once they are known: the offset that a held partition waits to be opened to, and its parents' ends.
        self._held: dict[TopicPartition, tuple[float, dict[TopicPartition, int]] | None] = {}
        # For each partition: the barrier that it waits at with the offsets named, and the last one passed.
        self._barriers: dict[TopicPartition, tuple[int, dict[TopicPartition, int]]] = {}
        self._passed: dict[TopicPartition, int] = {}

    def admit(self, partition: TopicPartition, records: list[Record], known: Known) -> list[Record]:
        """The records that may go on. The rest will be fetched again."""
        count = len(records)
        if partition.partition >= known.first:
            count = bisect_left(records, self._open_to.get(partition, 0), key=attrgetter("offset"))
        if count < len(records):
            self._held[partition] = None
        for at, record in enumerate(records[:count] if any(map(attrgetter("headers"), records)) else ()):
            if record.offset > self._passed.get(partition, -1) and (ends := barrier_in(record, partition)):
                count, self._barriers[partition] = at, (record.offset, ends)
                self._held.pop(partition, None)
                break
        if count < len(records):
            self._consumer.seek(partition, records[count].offset)
            self._consumer.pause(partition)
        return records[:count]

    async def release(self, known: Known) -> None:
        """Let the partitions go on whose wait is over."""
        consumer = self._consumer
        for partition, (offset, ends) in list(self._barriers.items()):
            if await forwarded_to(consumer, ends) and partition in consumer.assignment():
                self._passed[partition] = offset
                del self._barriers[partition]
                consumer.resume(partition)
        for partition, waiting in list(self._held.items()):
            if partition.partition >= known.partitions:
                continue
            if waiting is None:
                settled = time.time() > known.grown_at + _SETTLED_SECONDS
                # Its own end comes first, so that whatever preceded that is within the parents' ends.
                end = inf if settled else (await consumer.end_offsets([partition]))[partition]
                older = [partition._replace(partition=n) for n in parents(partition.partition, known)]
                waiting = self._held[partition] = end, await consumer.end_offsets(older) if older else {}
            if not await forwarded_to(consumer, waiting[1]):
                waiting = await self._up_to_a_barrier(partition, waiting[1])
            if waiting and partition in consumer.assignment():
                self._open_to[partition] = waiting[0]
                del self._held[partition]
                consumer.resume(partition)

    async def _up_to_a_barrier(
        self, partition: TopicPartition, older: dict[TopicPartition, int]
    ) -> tuple[float, dict[TopicPartition, int]] | None:
        """A parent can stand at a barrier that waits for this partition, which may then go as far as that."""
        for parent, end in older.items():
            at = await self._consumer.committed(parent) or 0
            for records in [x async for x in self._cluster.read(parent, at, min(end, at + 1))]:
                ends = barrier_in(records[0], parent)
                own = {one: ends.get(one, 0) for one in older}
                is_further = ends.get(partition, 0) > self._open_to.get(partition, 0)
                if is_further and await forwarded_to(self._consumer, own):
                    return ends[partition], own
        return None
