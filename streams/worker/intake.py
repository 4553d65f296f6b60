"""Reads an input topic in bulk and forwards it in packs. Faust is too slow to see single deltas."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, UnknownTopicOrPartitionError

from kgacc.core.errors import StateError
from kgacc.core.inputs import DELTAS, Input

from ..kafka.cluster import STUCK_SECONDS, keep_running
from ..kafka.fetching import Fetched, fetch
from ..kafka.metadata import describe
from ..kafka.requirements import check_same, growth_faults
from ..kafka.topics import FEED, REBUILD
from .context import Context
from .forwarder import Forwarder
from .gate import Gate, forwarded_to

# A trickle is gathered for this long, because each pack costs the next stage a transaction.
_ROUND_SECONDS = 0.05
_TRICKLE_MESSAGES = 1000
_HEARTBEAT_SECONDS = 2
_METADATA_SECONDS = 3


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, context: Context, kind: Input[Any]) -> None:
        self._context = context
        self.kind = kind
        self.name = f"{kind.name} intake"
        self.forwarder = Forwarder(context, kind)
        self._assigned = False
        # The offset up to which each partition has been forwarded since it was assigned.
        self._forwarded: dict[TopicPartition, int] = {}

    @property
    def ready(self) -> bool:
        return self._assigned and not self.forwarder.waiting

    async def run(self) -> None:
        await keep_running(self.name, self._consume)

    def on_partitions_revoked(self, revoked: object) -> None:
        self._forwarded, self._gate = {}, Gate(self._consumer, self._context.cluster)

    def on_partitions_assigned(self, assigned: object) -> None:
        self._assigned = True

    async def _consume(self) -> None:
        context = self._context
        if self.kind is FEED:
            await self._await_snapshot()
        group = context.cluster.consumer(
            group_id=context.topics.group(self.kind.name),
            session_timeout_ms=context.session_seconds * 1000,
            request_timeout_ms=context.group_request_seconds * 1000,
            heartbeat_interval_ms=1000,
            fetch_max_wait_ms=500,
            metadata_max_age_ms=_METADATA_SECONDS * 1000,
            # Two brokers' fetches of many partitions would otherwise take 100 MiB.
            fetch_max_bytes=8 * 2**20,
        )
        try:
            async with group as self._consumer, self.forwarder.open() as self._connection:
                self.on_partitions_revoked(())
                self._consumer.subscribe([context.topics[self.kind.name]], listener=self)
                beat_at = 0.0
                look_at = time.monotonic() + STUCK_SECONDS / 2
                behind = dict[TopicPartition, int]()
                while True:
                    started = time.monotonic()
                    if beat := started >= beat_at:
                        beat_at = started + _HEARTBEAT_SECONDS
                    async with asyncio.timeout(
                        STUCK_SECONDS + context.group_request_seconds
                    ) as self._deadline:
                        count = await self._round(beat)
                        if started >= look_at:
                            behind = await self._still_behind(behind)
                            look_at = time.monotonic() + STUCK_SECONDS / 2
                    if count < _TRICKLE_MESSAGES:
                        await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())
        finally:
            self._assigned = False

    async def _await_snapshot(self) -> None:
        """What was loaded into NAME.deltas is older than the changes that are waiting in the feed."""
        topics, known = self._context.topics, self._context.deployment.known
        async with self._context.cluster.consumer(group_id=topics.group(DELTAS.name)) as consumer:
            ends = await consumer.end_offsets(topics.parts([DELTAS.name], known))
            while not await forwarded_to(consumer, ends):  # noqa: ASYNC110
                await asyncio.sleep(0.2)

    async def _round(self, beat: bool) -> int:
        """Forward what has arrived, await the broker's acks, and only then commit."""
        consumer, known = self._consumer, self._context.deployment.known[self.kind.name]
        await self._gate.release(known)
        fetched = await fetch(consumer, 200)
        # Taken before anything can yield to a rebalance. Positions also step over transaction markers.
        forwarded = self._forwarded
        for partition, part in fetched.items():
            part.records = self._gate.admit(partition, part.records, known)
        ends = {partition: await consumer.position(partition) for partition in fetched}
        for partition in consumer.assignment() - ends.keys():
            with suppress(IllegalStateError):
                ends[partition] = await consumer.position(partition)
        if any(forwarded.get(partition) != end for partition, end in ends.items()):
            await self._check_topic()
        moved = {}
        for partition, end in ends.items():
            if beat or forwarded.get(partition) != end:
                part = fetched.get(partition) or Fetched()
                part.unread = [offsets for offsets in part.unread if offsets.stop <= end]
                start = (
                    forwarded[partition] if partition in forwarded else await consumer.committed(partition)
                )
                first = part.records[0].offset if part.records else end
                start = await self._past_any_loss(partition, start or 0, first)
                self._deadline.reschedule(None)
                result = await self.forwarder.sort(part.records)
                self._deadline.reschedule(asyncio.get_running_loop().time() + STUCK_SECONDS)
                await self.forwarder.forward(partition, start, end, part, result)
                if forwarded.get(partition) != end:
                    moved[partition] = forwarded[partition] = end
        if moved:
            # After a rebalance the new owner repeats some messages, which the next stage drops.
            with suppress(CommitFailedError, IllegalStateError):
                await consumer.commit(moved)
        return sum(len(part.records) for part in fetched.values())

    async def _still_behind(self, before: dict[TopicPartition, int]) -> dict[TopicPartition, int]:
        """Where each partition with waiting messages stands. Raises if one stood there at the last look."""
        waiting = list(self._forwarded.keys() - self._consumer.paused())
        ends = await self._consumer.end_offsets(waiting) if waiting else {}
        behind = {p: at for p, at in self._forwarded.items() if at < ends.get(p, 0)}
        if stuck := behind.items() & before.items():
            (topic, number), offset = min(stuck)
            raise TimeoutError(f"{topic} partition {number} has stood still at offset {offset}")
        return behind

    async def _check_topic(self) -> None:
        """A fetch names its topic only by name. Asking afterwards shows that it was still the same one."""
        context, kind = self._context, self.kind.name
        topic, known = context.topics[kind], {kind: context.deployment.known[kind]}
        if (found := (await describe(self._connection, [topic])).found.get(topic)) is None:
            raise UnknownTopicOrPartitionError(topic)
        check_same(context.topics, known, {kind: found})
        for fault in growth_faults(context.topics, known, {kind: found}):
            if fault.risk not in context.accepted:
                raise StateError(f"{fault}.")

    async def _past_any_loss(self, partition: TopicPartition, start: int, first: int) -> int:
        """Where the pack really starts. The next stage notices if that leaves a gap."""
        consumer = self._consumer
        if first > start:
            return min(first, max(start, int((await consumer.beginning_offsets([partition]))[partition])))
        if first < start and (await consumer.end_offsets([partition]))[partition] < start:
            raise StateError(
                f"{partition.topic} partition {partition.partition} ends before offset {start}, which was "
                f"already processed: it was truncated or made anew. {REBUILD}"
            )
        return first
