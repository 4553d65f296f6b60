"""Reads an input topic in bulk and forwards it in packs. Faust is too slow to see single deltas."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from kgacc.core.errors import StateError
from kgacc.core.inputs import Input, ShardInput

from ..kafka import wire
from ..kafka.cluster import keep_running, log
from ..kafka.packing import Packer
from ..kafka.rejected import rejection
from ..kafka.topics import REJECTED_BYTES
from .context import Context

_ROUND_MESSAGES = 20_000
# A trickle is gathered for this long, because each pack costs the next stage a transaction.
_ROUND_SECONDS = 0.05
_TRICKLE_MESSAGES = 1000
_LONG_MESSAGE_BYTES = 2**18
_HEARTBEAT_SECONDS = 2
_WARNING_SECONDS = 60


class Intake(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, context: Context, kind: Input[Any]) -> None:
        self._context = context
        self.kind = kind
        self.name = f"{kind.name} intake"
        self._packer = Packer(kind, context.deployment.decoding, context.deployment.shards)
        self.ready = False
        self.messages = self.rejected = self.unkeyed_deletes = 0
        # The offset up to which each partition has been forwarded since it was assigned.
        self._forwarded: dict[TopicPartition, int] = {}
        self._warn_at = 0.0

    async def run(self) -> None:
        await keep_running(self.name, self._consume)

    def on_partitions_revoked(self, revoked: object) -> None:
        self._forwarded = {}

    def on_partitions_assigned(self, assigned: object) -> None:
        self.ready = True

    async def _consume(self) -> None:
        cluster, topic = self._context.cluster, self._context.topics[self.kind.name]
        group = cluster.consumer(
            group_id=f"{topic}.intake",
            session_timeout_ms=self._context.session_seconds * 1000,
            heartbeat_interval_ms=1000,
            fetch_max_wait_ms=500,
        )
        self._forwarded = {}
        try:
            async with group as consumer, cluster.producer(max_request_size=2 * REJECTED_BYTES) as producer:
                consumer.subscribe([topic], listener=self)
                beat_at = 0.0
                while True:
                    started = time.monotonic()
                    if beat := started >= beat_at:
                        beat_at = started + _HEARTBEAT_SECONDS
                    if await self._round(consumer, producer, beat) < _TRICKLE_MESSAGES:
                        await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())
        finally:
            self.ready = False

    async def _round(self, consumer: Any, producer: Any, beat: bool) -> int:
        """Forward what has arrived, await the broker's acks, and only then commit."""
        fetched = await consumer.getmany(timeout_ms=200, max_records=_ROUND_MESSAGES)
        # Taken before anything can yield to a rebalance. Positions also step over transaction markers.
        forwarded = self._forwarded
        ends = {partition: await consumer.position(partition) for partition in fetched}
        for partition in consumer.assignment() - ends.keys():
            with suppress(IllegalStateError):
                ends[partition] = await consumer.position(partition)
        moved = {}
        for partition, end in ends.items():
            if beat or forwarded.get(partition) != end:
                messages = fetched.get(partition, [])
                start = (
                    forwarded[partition]
                    if partition in forwarded
                    else await consumer.committed(partition) or 0
                )
                start = await self._past_any_loss(
                    consumer, partition, start, messages[0].offset if messages else end
                )
                await self._forward(producer, partition, start, end, messages)
                if forwarded.get(partition) != end:
                    moved[partition] = forwarded[partition] = end
        if moved:
            # After a rebalance the new owner repeats some messages, which the next stage drops.
            with suppress(CommitFailedError, IllegalStateError):
                await consumer.commit(moved)
        return sum(map(len, fetched.values()))

    async def _past_any_loss(self, consumer: Any, partition: TopicPartition, start: int, first: int) -> int:
        """Where the pack really starts. The next stage notices if that leaves a gap."""
        if first > start:
            return min(first, max(start, int((await consumer.beginning_offsets([partition]))[partition])))
        if first < start and (await consumer.end_offsets([partition]))[partition] < start:
            raise StateError(
                f"{partition.topic} partition {partition.partition} ends before offset {start}, which was "
                "already processed: it was truncated or made anew. Rebuild under a new --name."
            )
        return first

    async def _forward(
        self, producer: Any, source: TopicPartition, start: int, end: int, messages: Sequence[ConsumerRecord]
    ) -> None:
        topics = self._context.topics
        target = "packs" if isinstance(self.kind, ShardInput) else "inbox"
        # A long message can take longer to parse than the group waits for a heartbeat.
        long = any(message.serialized_value_size > _LONG_MESSAGE_BYTES for message in messages)
        result = await asyncio.to_thread(self._packer.sort, messages) if long else self._packer.sort(messages)
        sent = []
        for message, reason in result.rejected:
            sent.append(await producer.send(topics["rejected"], *rejection(message, reason)))
        span = source.partition, start << wire.INDEX_BITS, end << wire.INDEX_BITS
        for partition, (positions, records) in enumerate(zip(result.positions, result.records, strict=True)):
            for value in wire.encode_pack(wire.Pack(self.kind, *span, positions, records)):
                sent.append(await producer.send(topics[target], value, partition=partition))
        await asyncio.gather(*sent)

        self.messages += len(messages)
        self.rejected += len(result.rejected)
        if result.rejected:
            message, reason = result.rejected[0]
            log.warning(
                "rejected %d in %s, first at %d: %s",
                len(result.rejected),
                source.topic,
                message.offset,
                reason,
            )
        if result.unkeyed_deletes and await producer.partitions_for(source.topic) != {0}:
            self.unkeyed_deletes += result.unkeyed_deletes
            if time.monotonic() >= self._warn_at:
                self._warn_at = time.monotonic() + _WARNING_SECONDS
                log.warning(
                    "%d deletes so far had no key, so they may overtake their adds: key %s by subject",
                    self.unkeyed_deletes,
                    source.topic,
                )
