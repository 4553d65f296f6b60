"""Traps on a worker's write path. Creating a file in $TRAPS springs the trap of that name."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from streams.state.rocks import RocksStore
from streams.state.table import Changelog
from streams.worker.stage import Stage

STEPS = ("before the transaction", "inside the transaction", "before the disk", "after the disk")
CRASH_POINTS = (
    "between two packs",
    "before the intake commits",
    *(f"{table} {step}" for table in ("graph", "evaluator") for step in STEPS),
)
SKIP = "skip a pack"


def trigger(trap):
    return Path(os.environ["TRAPS"], trap)


def sprung(trap):
    with suppress(FileNotFoundError):
        trigger(trap).unlink()
        print(f"sprung: {trap}", file=sys.stderr, flush=True)
        return True
    return False


def crash_at(point):
    if sprung(point):
        os.kill(os.getpid(), signal.SIGKILL)


def around(owner):
    def patch(wrapper):
        original = getattr(owner, wrapper.__name__)
        setattr(owner, wrapper.__name__, lambda *args, **named: wrapper(original, *args, **named))

    return patch


def table_of(changelog):
    return changelog._partition.topic.rpartition(".")[2].removesuffix("-changelog")


def set_traps():
    @around(AIOKafkaProducer)
    async def send(original, producer, topic, *args, **named):
        delivery = await original(producer, topic, *args, **named)
        if topic.endswith(".packs") and trigger("between two packs").exists():
            await delivery
            crash_at("between two packs")
        return delivery

    @around(AIOKafkaConsumer)
    async def commit(original, consumer, *args):
        if consumer._group_id.endswith(".intake"):
            crash_at("before the intake commits")
        await original(consumer, *args)

    @around(Changelog)
    async def commit(original, changelog, *args):  # noqa: F811
        changelog._disk.table = table_of(changelog)
        crash_at(f"{table_of(changelog)} before the transaction")
        await original(changelog, *args)
        crash_at(f"{table_of(changelog)} after the disk")

    @around(AIOKafkaProducer)
    async def commit_transaction(original, producer):
        await producer.flush()
        table = "graph" if "graph-changelog" in producer._txn_manager.transactional_id else "evaluator"
        crash_at(f"{table} inside the transaction")
        await original(producer)

    @around(RocksStore)
    def write_through(original, disk, *args, synced):
        if synced:
            crash_at(f"{disk.table} before the disk")
        original(disk, *args, synced=synced)

    @around(Stage)
    async def offer(original, stage, offset, value):
        if not (
            stage.ready and stage.role == "shard" and offset >= stage.progress.next_offset and sprung(SKIP)
        ):
            await original(stage, offset, value)
