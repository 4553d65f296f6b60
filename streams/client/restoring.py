"""Writes a backup into a new deployment, as the changelogs that its first workers will read."""

import asyncio
import uuid
from collections.abc import Iterable
from contextlib import closing
from itertools import islice

from aiokafka import TopicPartition

from kgacc.core.errors import StateError
from kgacc.core.settings import Settings
from kgacc.core.shard.rebuilding import split_shard
from kgacc.core.storage import keys
from kgacc.core.storage.store import CHUNK, Store, every_row, get
from kgacc.core.storage.versions import ROWS_VERSION
from kgacc.formats.decoding import Decoding

from ..kafka.cluster import Cluster
from ..kafka.deployment import Deployment, stored_deployment
from ..kafka.provisioning import Provisioner
from ..kafka.requirements import enforce, partition_faults
from ..kafka.topics import Topics
from ..kafka.wire import WIRE_VERSION
from .session import Session

_GRAPH, _EVALUATOR = "graph-changelog", "evaluator-changelog"
# Without its open tasks, the evaluator opens them anew, and so publishes them.
_LEFT_OUT = (keys.SETTINGS, keys.TASK, keys.JUDGE_TASK)
Rows = Iterable[tuple[int, bytes, bytes | None]]


def restore(
    backup: Store, settings: Settings, cluster: Cluster, topics: Topics, shards: int, timeout: float
) -> None:
    """The settings go last. Until then workers refuse to start, and it can be run again."""
    with closing(Session(cluster, timeout)) as session:

        def write(kind: str, rows: Rows) -> None:
            rest = iter(rows)
            while chunk := list(islice(rest, CHUNK)):
                session.run(_send(session, topics[kind], chunk))

        session.run(_prepare(cluster, topics, shards))
        for kind, count in ((_EVALUATOR, 1), (_GRAPH, shards)):
            for number in range(count):
                earlier = session.run(_keys(cluster, TopicPartition(topics[kind], number)), patient=True)
                write(kind, ((number, key, None) for key in earlier))
        rows = every_row(backup, [byte for byte in range(255) if not bytes([byte]).islower()])
        write(_EVALUATOR, ((0, key, row) for key, row in rows if not key.startswith(_LEFT_OUT)))
        write(_GRAPH, split_shard(backup, shards, settings.form))
        write(_GRAPH, ((number, keys.VERSION, get(backup, keys.VERSION)) for number in range(shards)))
        deployment = Deployment(uuid.uuid4().hex, shards, settings, Decoding(), ROWS_VERSION, WIRE_VERSION)
        session.run(_send(session, topics["settings"], [(0, b"", deployment.encode())]))
        if (stored := session.run(stored_deployment(cluster, topics))) and stored.id != deployment.id:
            raise StateError(f"a worker has begun {topics.name} meanwhile: restore under another --name")


async def _prepare(cluster: Cluster, topics: Topics, shards: int) -> None:
    async with Provisioner.open(cluster, topics) as provisioner:
        await provisioner.ensure({"settings": 1})
        if await stored_deployment(cluster, topics):
            raise StateError(
                f"{topics.name} is a deployment already, and none is overwritten: give a --name that no "
                "worker has used, and start the workers afterwards"
            )
        found = await provisioner.ensure({_EVALUATOR: 1, _GRAPH: shards})
        enforce(list(partition_faults(topics, found, shards)), ())


async def _keys(cluster: Cluster, partition: TopicPartition) -> set[bytes]:
    """Those that an interrupted restore has left."""
    return {record.key async for records in cluster.read(partition, 0) for record in records if record.key}


async def _send(session: Session, topic: str, rows: Rows) -> None:
    producer = await session.producer()
    await asyncio.gather(*[await producer.send(topic, row, key, number) for number, key, row in rows])
