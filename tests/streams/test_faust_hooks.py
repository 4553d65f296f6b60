"""Each hook into Faust, tried by what it is there for, on a real broker."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import rocksdict
from faust.tables.manager import TableManager

from streams.kafka.cluster import Cluster
from streams.kafka.topics import Topics
from streams.worker import faust_hooks
from streams.worker.agents import declare
from streams.worker.context import Context
from streams.worker.joining import Wishes, join

from ..helpers import ROOT


@asynccontextmanager
async def faust_app(deployment, disk="a"):
    cluster, topics = Cluster(deployment.address), Topics(deployment.name)
    await join(context := Context(cluster, topics, False, (), 6), Wishes(shards=1))
    app = faust_hooks.create_app(context, deployment.directory / disk)
    shards, _ = declare(app, context, rocksdict.Cache(2**20))
    yield SimpleNamespace(app=app, cluster=cluster, table=app.tables["graph"], shards=shards)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def test_the_table_is_a_mapping_whose_writes_last_only_once_committed(deployment):
    async def scenario():
        async with faust_app(deployment) as own, own.table.claim(own.cluster, 0, 3600):
            table = rows = own.table
            table[b"a"] = b"1"
            rows.write({b"b": b"2", b"c": b"3"})
            del table[b"c"]
            assert dict(table) == {b"a": b"1", b"b": b"2"}
            assert (rows.get_many([b"a", b"c"]), b"c" in table) == ([b"1", None], False)
            assert deployment.read("graph-changelog", "read_uncommitted") == []
            await table.commit()
            table[b"a"] = b"never committed"
        for disk in ("a", "empty disk"):
            async with faust_app(deployment, disk) as own, own.table.claim(own.cluster, 0, 3600):
                assert own.table.get_many([b"a", b"b", b"c"]) == [b"1", b"2", None]

    asyncio.run(scenario())


@pytest.mark.parametrize("hooked", [True, False])
def test_faust_neither_recovers_the_table_nor_pauses_a_slow_agent(deployment, hooked):
    """Without the hooks, both happen. A started app leaves threads behind, so it gets its own process."""
    command = [sys.executable, "-m", __name__, deployment.address, deployment.name, deployment.directory]
    seen, recovered, paused, crash_shows = json.loads(
        subprocess.check_output([*command, str(hooked)], cwd=ROOT, timeout=120)
    )
    assert (recovered, paused, crash_shows) == (not hooked, not hooked, True)
    assert seen == list(range(60)) or not hooked


async def run_slow_agent(address, name, directory, hooked):
    recovered, seen, paused = [], [], []
    if hooked == "False":
        faust_hooks._Tables, faust_hooks.Consumer = TableManager, SimpleNamespace()

    async def process(event):
        seen.append(event.message.offset)
        paused.extend(own.app.consumer._buffered_partitions)
        await asyncio.sleep(0.01)

    async with faust_app(SimpleNamespace(address=address, name=name, directory=Path(directory))) as own:
        own.shards.process = process
        own.table.data.apply_changelog_batch = lambda batch, **_: recovered.extend(batch)
        async with own.cluster.producer() as producer:
            for kind in ["graph-changelog"] * 5 + ["packs"] * 60:
                await producer.send_and_wait(f"{name}.{kind}", b"value", b"key")
        await own.app.start()
        await until(lambda: len(seen) == 60 or (paused and recovered))
        before = own.app.crash_reason
        await own.app.crash(failure := RuntimeError("on purpose"))
        crash_shows = (before, own.app.crash_reason) == (None, failure)
        print(json.dumps([seen, bool(recovered), bool(paused), crash_shows]), flush=True)
        os._exit(0)


if __name__ == "__main__":
    asyncio.run(run_slow_agent(*sys.argv[1:]))
