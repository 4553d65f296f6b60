"""The compacted topics as a client reads and rewrites them: the tasks, the log, and erasures."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import msgspec
from aiokafka import TopicPartition

from kgacc.core.erasure import Erasure
from kgacc.core.errors import StateError
from kgacc.core.evaluator.omissions import LoadState
from kgacc.core.evaluator.tasks import RANK_ORDER
from kgacc.core.inputs import LOADS
from kgacc.core.journal import Entry
from kgacc.core.results import Offsets, Task
from kgacc.formats.output import to_json

from ..kafka.deployment import settings_entries
from ..kafka.fetching import Record
from ..kafka.topics import JUDGE_TASKS, LOG
from .catalog import TopicCatalog
from .sending import make_topic, send
from .session import Session

T = TypeVar("T")


def decoded(partition: TopicPartition, record: Record, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(record.value or b"", type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"{partition.topic} has a foreign record at {record.offset}: {error}") from None


class TaskTopic:
    def __init__(self, session: Session, catalog: TopicCatalog, kind: str) -> None:
        self._session, self._catalog, self._kind = session, catalog, kind
        self._open: dict[str, Task] = {}
        # The triples of every task that has been read.
        self.issued: set[str] = set()
        self._read_to = "", 0

    async def read(self, *, wait_for_transactions: bool) -> list[Task]:
        """The open tasks."""
        partition, topic_id = self._catalog.partition(self._kind), self._catalog.found[self._kind].id
        if topic_id != self._read_to[0]:
            self._open, self._read_to = {}, (topic_id, 0)
        consumer = self._session.consumer
        end = None if wait_for_transactions else (await consumer.end_offsets([partition]))[partition]
        async for records in self._session.cluster.read(partition, self._read_to[1], end):
            for record in records:
                self._open.pop((record.key or b"").decode(errors="replace"), None)
                if record.value is not None:
                    task = decoded(partition, record, Task)
                    self.issued.update(triple.id for triple in task.triples)
                    if task.status == "open":
                        self._open[task.id] = task
            self._read_to = topic_id, records[-1].offset + 1
        return sorted(self._open.values(), key=RANK_ORDER)


class Records:
    def __init__(self, session: Session, catalog: TopicCatalog) -> None:
        self._session, self._catalog = session, catalog

    async def note(self, entry: Entry) -> None:
        await make_topic(self._session, self._catalog, LOG)
        await self._put(LOG, {entry.key.hex().encode(): msgspec.json.encode(entry)})

    async def note_load(self, state: LoadState) -> None:
        """While no load has ever been at fault, there is nothing to tell the workers."""
        await self._catalog.find_topics()
        ends = await self._session.consumer.end_offsets(self._catalog.partitions(LOADS.name))
        if state.is_news or any(ends.values()):
            await send(self._session, self._catalog, LOADS, [state])

    async def entries(self) -> list[Entry]:
        own = await self._latest(LOG, Entry)
        return [*own.values(), *await settings_entries(self._session.cluster, self._catalog.topics)]

    async def erase(self, erasure: Erasure) -> None:
        """Replace each record that holds it, so that compaction drops the old one."""

        def closed(task: Task) -> Task:
            # An open one is the evaluator's, which has replaced it already.
            return task if task.status == "open" else erasure.task(task)

        await self._rewrite("tasks", Task, closed)
        await self._rewrite(JUDGE_TASKS, Task, closed)
        await self._rewrite(LOG, Entry, erasure.entry)

    async def leftovers(self, erasure: Erasure, reflected: Offsets) -> list[str]:
        topics, found = self._catalog.topics, self._catalog.found
        inputs = (
            ("deltas", "labels", "gold", "names", "judgements", "loads")
            if erasure.term
            else ("labels", "sheets", "marks")
        )
        rejected = await self._session.consumer.end_offsets(self._catalog.partitions("rejected"))
        ends = {topics[kind]: reflected.get(topics[kind], {}) for kind in (*inputs, "erasures")}
        ends |= {partition.topic: {"0": end} for partition, end in rejected.items()}
        trims = [
            {"topic": topic, "partition": int(number), "offset": end}
            for topic, own in ends.items()
            for number, end in own.items()
            if end
        ]

        def named(*kinds: str) -> str:
            return ", ".join([topics[kind] for kind in kinds if kind in found])

        trimmable = ", ".join(dict.fromkeys([str(x["topic"]) for x in trims]))
        compacted = named("graph-changelog", "evaluator-changelog", "tasks", JUDGE_TASKS, "latest", LOG)
        lines = [
            f"Old messages can still hold it in {trimmable}. It is safe to trim them up to the offsets "
            "below, which the workers are past. Run `kgacc backup` first, since that removes the second copy "
            "of the labels. Save the next line as trim.json, and run `kafka-delete-records.sh "
            f"--bootstrap-server {self._session.cluster.servers} --offset-json-file trim.json`.",
            to_json({"version": 1, "partitions": trims}).decode(),
            "Trimming hides those messages at once. Their text stays on the brokers' disks until the whole "
            "segment that holds them is deleted.",
            f"It leaves {named('packs', 'inbox')} when their retention ends. Do not trim those.",
            f"In {compacted} the older records stay readable until Kafka compacts them, and in "
            f"{named('estimates')} for up to 30 days. Kafka compacts only closed segments, and "
            "closes one only at a later write, so an idle topic keeps the text for ever. To bound that, set "
            "segment.ms and max.compaction.lag.ms, and let the deployment go on working. The changelogs' "
            "keys then show it for delete.retention.ms more.",
            "Each worker's --dir holds it too. It is only a cache: delete it once the changelogs are clean.",
        ]
        if topics.feed and erasure.term:
            lines.append(f"Your own topic {topics.feed} is never altered.")
        if erasure.labeller:
            lines.append(f"If the name was ever a reviewer's, {named('settings')} keeps it. Never trim that.")
        return lines

    async def _rewrite(self, kind: str, record: type[T], clean: Callable[[T], T]) -> None:
        latest = await self._latest(kind, record)
        await self._put(
            kind, {key: msgspec.json.encode(new) for key, old in latest.items() if (new := clean(old)) != old}
        )

    async def _latest(self, kind: str, record: type[T]) -> dict[bytes, T]:
        latest: dict[bytes, T] = {}
        for partition in self._catalog.partitions(kind)[:1]:
            async for messages in self._session.cluster.read(partition, 0):
                for message in messages:
                    latest.pop(key := message.key or b"", None)
                    # Anyone who may produce can write to the log.
                    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                        latest[key] = msgspec.json.decode(message.value or b"", type=record)
        return latest

    async def _put(self, kind: str, values: Mapping[bytes, bytes]) -> None:
        if values:
            producer, topic = await self._session.producer(), self._catalog.topics[kind]
            await asyncio.gather(
                *[await producer.send(topic, value, key, 0) for key, value in values.items()]
            )
