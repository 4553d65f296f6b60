"""Sends the messages that an intake has fetched on their way: as packs, or as rejections."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from operator import attrgetter
from typing import Any

from aiokafka import TopicPartition

from kgacc.core.evaluator.omissions import Refusal
from kgacc.core.inputs import Input, ShardInput
from kgacc.core.names import naming_predicates

from ..kafka import wire
from ..kafka.cluster import log
from ..kafka.fetching import TOO_LARGE, Fetched, Record
from ..kafka.packing import Packer, Sorted
from ..kafka.rejected import Rejected, place, rejection
from ..kafka.requirements import Fault, enforce
from ..registry import Registry
from .context import Context

_LONG_MESSAGE_BYTES = 2**18


class Forwarder:
    def __init__(self, context: Context, kind: Input[Any]) -> None:
        self._context = context
        self._kind = kind
        self._registry: Registry | None = None
        self._packs_as: object = None
        self.messages = self.rejected = self.unkeyed_deletes = 0

    @property
    def waiting(self) -> bool:
        return self._registry is not None and self._registry.is_down

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        """Gives a connection on which no fetch is waiting."""
        async with self._context.cluster.producer(max_request_size=16 * 2**20) as self._producer:
            yield self._producer.client

    async def forward(
        self, source: TopicPartition, start: int, end: int, fetched: Fetched, result: Sorted
    ) -> None:
        context, producer = self._context, self._producer
        if result.unkeyed_deletes and context.deployment.known[self._kind.name].partitions > 1:
            self._mind_unkeyed(source, result.unkeyed_deletes)
        rejected = [
            Rejected(range(m.offset, m.offset + 1), why, m.key, m.value, m.headers)
            for m, why in result.rejected
        ]
        rejected += [Rejected(offsets, TOO_LARGE) for offsets in fetched.unread]
        # First, so that an estimate that reflects these offsets also counts their rejections.
        await reject(context, producer, source, self._kind.name, rejected)
        target = context.topics["packs" if isinstance(self._kind, ShardInput) else "inbox"]
        span = source.partition, start << wire.INDEX_BITS, end << wire.INDEX_BITS
        sent, waits = [], await self._waits(source, result.unordered)
        for partition, (positions, records) in enumerate(zip(result.positions, result.records, strict=True)):
            for value in wire.encode_pack(wire.Pack(self._kind, *span, positions, records, waits)):
                sent.append(await producer.send(target, value, partition=partition))
        await asyncio.gather(*sent)

        self.messages += len(fetched.records) + sum(map(len, fetched.unread))
        self.rejected += sum(len(one.offsets) for one in rejected)

    async def _waits(self, source: TopicPartition, positions: list[int]) -> dict[int, list[int]] | None:
        """A close or a drop must not overtake its batch, which may lie in the other partitions."""
        if not positions or (count := self._context.deployment.known[self._kind.name].partitions) == 1:
            return None
        partitions = [source._replace(partition=number) for number in range(count)]
        async with self._context.cluster.consumer() as consumer:
            ends = await consumer.end_offsets(partitions) | {source: 0}
        return {at: [ends[partition] for partition in partitions] for at in positions}

    def _mind_unkeyed(self, source: TopicPartition, deletes: int) -> None:
        """Stop before they are applied, unless the operator has accepted the risk."""
        fault = Fault(
            f"{source.topic} has several partitions and deletes without a key, so a delete can overtake its "
            "add: key every message by subject and rebuild under a new --name",
            "reordering",
        )
        if not self.unkeyed_deletes:
            enforce([fault], self._context.accepted)
        self.unkeyed_deletes += deletes

    async def sort(self, messages: Sequence[Record]) -> Sorted:
        """This can take any time, since it waits for the registry."""
        deployment = self._context.deployment
        url = deployment.wiring.schema_registry if self._kind.is_feed else None
        if self._packs_as != deployment:
            self._packs_as = deployment
            self._registry = Registry(url, self._context.topics[self._kind.name]) if url else None
            to_json = self._registry.to_json if self._registry else None
            kind, naming = self._kind.under(deployment.settings), naming_predicates(deployment.settings)
            self._packer = Packer(kind, deployment.decoding, deployment.shards, to_json, naming)
        if self._registry:
            await self._registry.learn(messages)
        # A long message can take longer to parse than the group waits for a heartbeat.
        if max(map(len, filter(None, map(attrgetter("value"), messages))), default=0) > _LONG_MESSAGE_BYTES:
            return await asyncio.to_thread(self._packer.sort, messages)
        return self._packer.sort(messages)


async def reject(
    context: Context, producer: Any, source: TopicPartition, sender: str, rejected: Sequence[Rejected]
) -> None:
    """One `sender` rejects in the order of the offsets, apart from replays."""
    if not rejected:
        return
    topics, ordered = context.topics, sorted(rejected, key=lambda one: one.offsets.start)
    sent = [
        await producer.send(topics["rejected"], *rejection(source, one, context.rejected_bytes), partition=0)
        for one in ordered
    ]
    last = ordered[-1]
    latest = Refusal(time.time(), place(source.topic, source.partition, last.offsets.start), last.reason)
    spans = [(one.offsets.start, one.offsets.stop) for one in ordered]
    notice = wire.Rejections(f"{sender}/{source.partition}", spans, latest)
    sent.append(await producer.send(topics["inbox"], wire.encode(notice), partition=0))
    await asyncio.gather(*sent)
    count = sum(len(one.offsets) for one in ordered)
    log.warning("rejected %d in %s, first at %d: %s", count, source.topic, spans[0][0], ordered[0].reason)
