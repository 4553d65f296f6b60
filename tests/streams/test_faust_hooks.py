"""Each hook into Faust, tried by what it is there for, on a real broker."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import rocksdict
from faust.tables.manager import TableManager
from faust.transport.consumer import Consumer

from streams.kafka.cluster import Cluster
from streams.kafka.deployment import join_deployment
from streams.kafka.topics import Topics
from streams.state.table import TableRows
from streams.worker import faust_hooks
from streams.worker.agents import declare
from streams.worker.context import Context

PAUSE = Consumer.on_buffer_full


@asynccontextmanager
async def faust_app(deployment, disk="a"):
    cluster, topics = Cluster(deployment.address), Topics(deployment.name)
    context = Context(cluster, topics, await join_deployment(cluster, topics, {}, {}, 1, 1), False, 6)
    app = faust_hooks.create_app(context, deployment.directory / disk)
    shards, _ = declare(app, context, rocksdict.Cache(2**20))
    try:
        yield SimpleNamespace(app=app, cluster=cluster, table=app.tables["graph"], shards=shards)
    finally:
        if app.started:
            await app.stop()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def test_the_table_is_a_mapping_whose_writes_last_only_once_committed(deployment):
    async def scenario():
        async with faust_app(deployment) as own, own.table.claim(own.cluster, 0):
            table, rows = own.table, TableRows(own.table)
            table[b"a"] = b"1"
            rows.write({b"b": b"2", b"c": b"3"})
            del table[b"c"]
            assert dict(table) == {b"a": b"1", b"b": b"2"}
            assert (rows.get_many([b"a", b"c"]), b"c" in table) == ([b"1", None], False)
            assert deployment.read("graph-changelog", "read_uncommitted") == []
            await table.commit()
            table[b"a"] = b"never committed"
        for disk in ("a", "empty disk"):
            async with faust_app(deployment, disk) as own, own.table.claim(own.cluster, 0):
                assert own.table.get_many([b"a", b"b", b"c"]) == [b"1", b"2", None]

    asyncio.run(scenario())


@pytest.mark.parametrize("hooked", [True, False])
def test_faust_neither_recovers_the_table_nor_pauses_a_slow_agent(deployment, monkeypatch, hooked):
    """Without the hooks, both happen."""
    recovered, seen, paused = [], [], []
    if not hooked:
        monkeypatch.setattr(faust_hooks, "_Tables", TableManager)
        monkeypatch.setattr(faust_hooks, "Consumer", SimpleNamespace())
        monkeypatch.setattr("faust.transport.consumer.Consumer.on_buffer_full", PAUSE)

    async def scenario():
        async with faust_app(deployment) as own:

            async def process(event):
                seen.append(event.message.offset)
                paused.extend(own.app.consumer._buffered_partitions)
                await asyncio.sleep(0.01)

            own.shards.process = process
            own.table.data.apply_changelog_batch = lambda batch, **_: recovered.extend(batch)
            deployment.send("graph-changelog", [b"row"] * 5, key="k")
            deployment.send("packs", [b"pack"] * 60)
            await own.app.start()
            await until(lambda: len(seen) == 60 or (paused and recovered))
            assert faust_hooks.has_crashed(own.app) is None
            await own.app.crash(failure := RuntimeError("on purpose"))
            assert faust_hooks.has_crashed(own.app) is failure

    asyncio.run(scenario())
    assert (bool(recovered), bool(paused)) == (not hooked, not hooked)
    assert seen == list(range(len(seen)))
