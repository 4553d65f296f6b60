"""The replacement of aiokafka's unpacking, on a real broker."""

import asyncio
import json

import psutil
import pytest
from aiokafka import TopicPartition
from confluent_kafka import Producer

from streams.kafka import fetching
from streams.kafka.cluster import Cluster


def fetches(deployment, start, end):
    async def read():
        async with Cluster(deployment.address).consumer() as consumer:
            consumer.assign([partition := TopicPartition(f"{deployment.name}.deltas", 0)])
            consumer.seek(partition, start)
            found = []
            while await consumer.position(partition) < end:
                found += (await fetching.fetch(consumer, 100)).values()
            return found

    return asyncio.run(read())


def producer(deployment, codec, **config):
    sizes = {
        "message.max.bytes": 10**9,
        "batch.size": 10**9,
        "batch.num.messages": 10**6,
        "linger.ms": 30_000,
    }
    return Producer({**deployment.config, "compression.type": codec, **sizes, **config})


def test_it_starts_inside_a_batch_skips_what_was_aborted_and_comes_in_bounded_turns(deployment):
    deployment.create("deltas")
    sender = producer(deployment, "lz4", **{"transactional.id": deployment.name})
    sender.init_transactions(60)
    for count, commit in ((45_000, True), (10, False), (3, True)):
        sender.begin_transaction()
        for n in range(count):
            sender.produce(f"{deployment.name}.deltas", b"%d" % n)
        sender.flush(60)
        (sender.commit_transaction if commit else sender.abort_transaction)(60)
    turns = fetches(deployment, 7, 45_016)
    assert [int(record.value) for turn in turns for record in turn.records] == [*range(7, 45_000), 0, 1, 2]
    assert max(len(turn.records) for turn in turns) < 30_000


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_that_expands_too_far_is_not_read_and_many_large_ones_come_in_turns(deployment, codec):
    deployment.create("deltas")
    sender = producer(deployment, codec)
    for sizes in ([1], [33 * 2**20] * 2, *[[9 * 2**20]] * 4):
        for size in sizes:
            sender.produce(f"{deployment.name}.deltas", bytes(size))
        assert sender.flush(60) == 0
    turns = fetches(deployment, 0, 7)
    assert [offsets for turn in turns for offsets in turn.unread] == [range(1, 3)]
    assert [[record.offset for record in turn.records] for turn in turns] == [[0], [3, 4], [5, 6]]


def test_a_worker_rejects_such_a_batch_without_holding_it(deployment):
    worker = deployment.start(shards=1).wait_ready()
    before = psutil.Process(worker.process.pid).memory_info().rss
    sender = producer(deployment, "zstd")
    for value in (bytes(400 * 2**20), json.dumps({"s": "a", "p": "b", "o": "c"})):
        sender.produce(f"{deployment.name}.deltas", value)
        assert sender.flush(60) == 0
    estimate = deployment.estimate()
    assert (estimate.triples, estimate.rejected) == (1, 1) and "expands to over" in estimate.rejected_because
    assert [(r["offset"], r["value"], r["truncated"]) for r in deployment.records("rejected")] == [
        (0, None, True)
    ]
    assert psutil.Process(worker.process.pid).memory_info().rss - before < 2 * fetching.MAX_BATCH_BYTES
