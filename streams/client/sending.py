"""Produces records to an input topic."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.partitioner import DefaultPartitioner

from kgacc.core.inputs import Input, R, ShardInput
from kgacc.core.records.delta import Naming
from kgacc.formats.message import NAMING_TYPE, OWN_TYPE

from ..kafka.cluster import RECORD_BYTES
from ..kafka.provisioning import Provisioner
from ..kafka.wire import BARRIER
from .catalog import TopicCatalog
from .session import Session

_RECORDS_PER_MESSAGE = 1000


async def send(session: Session, catalog: TopicCatalog, kind: Input[R], records: Sequence[R]) -> None:
    """Returns once the records are durable, and consumers can see them.

    On several partitions a barrier goes before them and after them, since other producers may place a
    subject elsewhere. So it does round those that are for a whole batch.
    """
    await make_topic(session, catalog, kind.name)
    for run in kind.runs(records) if isinstance(kind, ShardInput) else [records]:
        await _send(session, catalog, kind, run)


async def _send(session: Session, catalog: TopicCatalog, kind: Input[R], records: Sequence[R]) -> None:
    topic, partitions = catalog.topics[kind.name], catalog.partitions(kind.name)
    numbers = [partition.partition for partition in partitions]
    is_spread = isinstance(kind, ShardInput) and len(partitions) > 1
    batches: dict[int, list[Any]] = defaultdict(list)
    if isinstance(kind, ShardInput) and is_spread:
        # Where Java's default partitioner puts the subject.
        place, subject = DefaultPartitioner(), kind.under(catalog.settings).subject
        for record in records:
            batches[place(subject(record).encode(), numbers, numbers)].append(record)
    else:
        batches[0] = list(records)

    async with session.writing() as producer:
        while not set(numbers) <= await producer.partitions_for(topic):
            await producer.client.force_metadata_update()
        sent = []
        if is_spread:
            sent += await _barrier(producer, partitions, await session.consumer.end_offsets(partitions))
        for number, batch in batches.items():
            for key, value, media_type in _typed_messages(batch):
                headers = [("Content-Type", media_type.encode())]
                sent.append(await producer.send(topic, value, key, number, headers=headers))
        ends = {one.topic_partition: one.offset + 1 for one in await asyncio.gather(*sent)}
        if is_spread:
            await asyncio.gather(*await _barrier(producer, partitions, ends))
    # A transaction shows a moment after its commit.
    while session.is_fenced and ends:
        visible = await session.consumer.end_offsets(list(ends))
        ends = {partition: end for partition, end in ends.items() if visible[partition] < end}


async def _barrier(producer: Any, partitions: Sequence[TopicPartition], ends: Mapping[Any, int]) -> list[Any]:
    """Have each partition wait here until all are read up to these offsets. Returns the pending acks."""
    offsets = msgspec.json.encode([ends[partition] for partition in partitions])
    headers = [(BARRIER, offsets), ("Content-Type", OWN_TYPE.encode())]
    return [await producer.send(topic, b"[]", None, number, headers=headers) for topic, number in partitions]


def _typed_messages(records: Sequence[Any]) -> Iterator[tuple[bytes | None, bytes, str]]:
    for is_naming, media_type in ((False, OWN_TYPE), (True, NAMING_TYPE)):
        own = [record for record in records if (type(record) is Naming) == is_naming]
        for start in range(0, len(own), _RECORDS_PER_MESSAGE):
            for key, value in _messages(own[start : start + _RECORDS_PER_MESSAGE]):
                yield key, value, media_type


async def make_topic(session: Session, catalog: TopicCatalog, kind: str) -> None:
    """Unless it is there. A client can come before the first worker."""
    await catalog.find_topics()
    if not catalog.has(kind):
        async with Provisioner.open(session.cluster, catalog.topics) as provisioner:
            catalog.found = await provisioner.ensure({kind: 1})


def _messages(records: Sequence[Any]) -> Iterator[tuple[bytes | None, bytes]]:
    """JSON arrays under the broker's size limit, keyed by their first subject."""
    # A retraction must name its labeller, even the one who is the default.
    value = msgspec.json.encode(
        [{"by": x.by, **msgspec.to_builtins(x)} if getattr(x, "retract", False) else x for x in records]
    )
    if len(value) <= RECORD_BYTES or len(records) == 1:
        subject = getattr(records[0], "s", None) or getattr(records[0], "term", None)
        yield subject and subject.encode(), value
    else:
        yield from _messages(records[: len(records) // 2])
        yield from _messages(records[len(records) // 2 :])
