"""Keeps each subject's deltas in order when partitions are added to their topic.

Partitioners take a key's hash modulo the count. When the count is multiplied, a key therefore moves from
its partition to a higher one. What is in that one is held back until its parents have been forwarded as
far as they had been written.
"""

import time
from bisect import bisect_left
from math import inf
from operator import attrgetter
from typing import Any

from aiokafka import TopicPartition

from ..kafka.continuity import Known
from ..kafka.fetching import Record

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


class Gate:
    """For one assignment of one consumer."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._open_to: dict[TopicPartition, float] = {}
        # Once they are known: the offset that a held partition waits to be opened to, and its parents' ends.
        self._held: dict[TopicPartition, tuple[float, dict[TopicPartition, int]] | None] = {}

    def admit(self, partition: TopicPartition, records: list[Record], known: Known) -> list[Record]:
        """The records that may go on. The rest will be fetched again."""
        if partition.partition < known.first:
            return records
        count = bisect_left(records, self._open_to.get(partition, 0), key=attrgetter("offset"))
        if count < len(records):
            self._consumer.seek(partition, records[count].offset)
            self._consumer.pause(partition)
            self._held[partition] = None
        return records[:count]

    async def release(self, known: Known) -> None:
        consumer = self._consumer
        for partition, waiting in list(self._held.items()):
            if partition.partition >= known.partitions:
                continue
            if waiting is None:
                settled = time.time() > known.grown_at + _SETTLED_SECONDS
                # Its own end comes first, so that whatever preceded that is within the parents' ends.
                end = inf if settled else (await consumer.end_offsets([partition]))[partition]
                older = [partition._replace(partition=n) for n in parents(partition.partition, known)]
                waiting = self._held[partition] = end, await consumer.end_offsets(older) if older else {}
            if await forwarded_to(consumer, waiting[1]) and partition in consumer.assignment():
                self._open_to[partition] = waiting[0]
                del self._held[partition]
                consumer.resume(partition)
