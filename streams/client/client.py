"""Feeds and reads a deployment through its topics, with the methods of the embedded runner."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from aiokafka.partitioner import DefaultPartitioner

from kgacc.core.errors import SettingsError, StateError
from kgacc.core.evaluator.evaluator import stored_estimate
from kgacc.core.inputs import INPUTS, LABELS, Input, R, ShardInput
from kgacc.core.labels.archive import Archive
from kgacc.core.labels.labels import Labels
from kgacc.core.records import Label
from kgacc.core.results import Estimate, LabelReceipt, Offsets, Task
from kgacc.core.settings import Settings, resolve, setting_text
from kgacc.core.storage.migrations import migrated
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import OWN_TYPE
from kgacc.runners.sqlite import scratch_store
from kgacc.runners.view import Refusals, View, messages_behind

from ..kafka.cluster import RECORD_BYTES, Cluster
from ..kafka.deployment import stored_deployment
from ..kafka.packing import Packer
from ..kafka.topics import Topics
from .mirror import Mirror

T = TypeVar("T")
_RECORDS_PER_MESSAGE = 1000
_HEADERS = [("Content-Type", OWN_TYPE.encode())]


class Client:
    """`timeout` bounds each call, in seconds."""

    def __init__(self, cluster: Cluster, topics: Topics, timeout: float) -> None:
        self._cluster = cluster
        self._topics = topics
        self._timeout = timeout
        self._runner = asyncio.Runner()
        self._open = AsyncExitStack()
        self._tasks: dict[str, Task] = {}
        self._issued: set[str] = set()
        self._tasks_offset = 0
        self._waiting_for = ""
        self._mirror = Mirror(cluster, topics)
        try:
            self._runner.run(self._connect())
        except BaseException:
            self.close()
            raise

    def settings(self) -> Settings | None:
        if "settings" not in self._partitions:
            return None
        deployment = self._run(stored_deployment(self._cluster, self._topics))
        return deployment.settings if deployment else None

    def configure(self, given: Mapping[str, Any]) -> None:
        """Only workers store settings, so this checks the given ones against theirs."""
        stored = self.settings() if given else None
        settings = resolve(stored, given)
        for name in given:
            if stored and getattr(settings, name) != getattr(stored, name):
                raise SettingsError(
                    f"{name} is {setting_text(name, getattr(stored, name))} for the workers of "
                    f"{self._topics.name}. Over --broker, change it by restarting `kgacc worker` "
                    "with the new value."
                )

    def preview(self, given: Mapping[str, Any]) -> None:
        self.configure(given)

    def apply(self, kind: Input[R], records: Sequence[R]) -> None:
        self._run(self._produce(kind, records))

    def keep_refusals(self, refusals: Refusals) -> None:
        """NAME.rejected is for messages. These never became one, and their sender has been told."""

    def label(self, labels: Sequence[Label]) -> LabelReceipt:
        self.apply(LABELS, labels)
        if "tasks" in self._partitions:
            self._run(self._read_tasks(wait_for_transactions=False))
        unmatched = dict.fromkeys(x.id for x in labels if x.id and x.s is None and x.id not in self._issued)
        return LabelReceipt(len(labels), tuple(unmatched))

    def estimate(self) -> Estimate:
        """Waits until the estimate reflects everything that has been produced."""
        return self._run(self._caught_up())

    def tasks(self) -> list[Task]:
        self.estimate()
        self._run(self._read_tasks(wait_for_transactions=True))
        return sorted(self._tasks.values(), key=lambda task: task.rank)

    def labels(self) -> Archive:
        """Reads the topics alone, so it works when no worker can run."""
        return self._run(self._read_labels())

    def stored(self, kind: ShardInput[R]) -> Iterator[R]:
        """Copies each shard's changelog to a temporary disk, once the workers have caught up."""
        self.estimate()
        for shard in range(self._partitions["graph-changelog"]):
            with scratch_store() as store:
                changelog = self._cluster.read(self._partition("graph-changelog", shard), 0)
                while records := self._run(anext(changelog, None)):
                    with store.transaction(write=True):
                        store.write({record.key: record.value for record in records})
                yield from kind.stored(migrated(store, self._topics["graph-changelog"]))

    def follow(self) -> Iterator[Estimate]:
        """The current estimate, and then each one that is published."""
        partition = self._partition("estimates")
        self._run(self._await_topics())
        start = self._run(self._consumer.end_offsets([partition]))[partition]
        yield (current := self.estimate())

        async def seek() -> None:
            self._consumer.assign([partition])
            self._consumer.seek(partition, start)

        self._run(seek())
        while True:
            estimate = _decode(self._runner.run(self._consumer.getone()), Estimate)
            if estimate.version > current.version:
                yield estimate

    def view(self) -> View:
        return self._run(self._view())

    def close(self) -> None:
        self._runner.run(self._open.aclose())
        self._runner.close()

    def _run(self, job: Awaitable[T]) -> T:
        self._waiting_for = f"Kafka at {self._cluster.servers} to answer"
        try:
            return self._runner.run(asyncio.wait_for(job, self._timeout))
        except TimeoutError:
            raise StateError(
                f"gave up after {self._timeout:g} s (--timeout) of waiting for {self._waiting_for}"
            ) from None
        except KafkaError as error:
            raise StateError(f"Kafka at {self._cluster.servers} failed: {error}") from error

    async def _connect(self) -> None:
        self._admin = await self._open.enter_async_context(self._cluster.admin())
        self._producer = await self._open.enter_async_context(self._cluster.producer())
        self._consumer = await self._open.enter_async_context(self._cluster.consumer(fetch_max_wait_ms=20))
        self._partitions = await self._topics.partitions(self._admin)

    def _partition(self, kind: str, number: int = 0) -> TopicPartition:
        return TopicPartition(self._topics[kind], number)

    async def _produce(self, kind: Input[R], records: Sequence[R]) -> None:
        if kind.name not in self._partitions:
            self._partitions = await self._topics.ensure(self._admin, {kind.name: 1})
        batches: dict[int, list[Any]] = defaultdict(list)
        partitions = list(range(self._partitions[kind.name]))
        if isinstance(kind, ShardInput) and len(partitions) > 1:
            # Where Java's default partitioner puts the subject, so that order holds beside such producers.
            place = DefaultPartitioner()
            for record in records:
                batches[place(kind.subject(record).encode(), partitions, partitions)].append(record)
        else:
            batches[0] = list(records)
        sent = []
        for partition, batch in batches.items():
            for start in range(0, len(batch), _RECORDS_PER_MESSAGE):
                for key, value in _messages(batch[start : start + _RECORDS_PER_MESSAGE]):
                    sent.append(
                        await self._producer.send(
                            self._topics[kind.name], value, key, partition, headers=_HEADERS
                        )
                    )
        await asyncio.gather(*sent)

    async def _await_topics(self) -> None:
        self._waiting_for = f"a worker to create the topics {self._topics['*']}: is `kgacc worker` running?"
        while not self._partitions.keys() >= {*INPUTS, "estimates", "tasks", "latest", "graph-changelog"}:
            await asyncio.sleep(0.1)
            self._partitions = await self._topics.partitions(self._admin)

    async def _input_ends(self) -> Offsets:
        inputs = [self._partition(kind, n) for kind in INPUTS for n in range(self._partitions.get(kind, 0))]
        ends: Offsets = {}
        for (topic, number), end in (await self._consumer.end_offsets(inputs)).items():
            ends.setdefault(topic, {})[str(number)] = end
        return ends

    async def _view(self) -> View:
        self._partitions = await self._topics.partitions(self._admin)
        ends = await self._input_ends()
        if self._partitions.keys() >= {"evaluator-changelog", "rejected"}:
            await self._mirror.catch_up(self._consumer)
        return View(self._mirror.state(), self._mirror.refusals, ends)

    async def _caught_up(self) -> Estimate:
        await self._await_topics()
        consumer, latest = self._consumer, self._partition("latest")
        inputs = await self._input_ends()
        ends = await consumer.end_offsets([latest])
        self._waiting_for = "the first estimate: is `kgacc worker` running?"
        consumer.assign([latest])
        # Transaction markers and aborted records may follow the last estimate, so look back until one shows.
        span = 4
        consumer.seek(latest, max(0, ends[latest] - span))
        while True:
            if records := (await consumer.getmany(timeout_ms=50)).get(latest):
                estimate = _decode(records[-1], Estimate)
                behind = messages_behind(estimate, inputs)
                if not behind and await consumer.position(latest) >= ends[latest]:
                    return estimate
                self._waiting_for = (
                    f"the estimate, which is {behind:,} messages behind: is `kgacc worker` running?"
                )
                if behind:
                    span = ends[latest]
            elif span < ends[latest] <= await consumer.position(latest):
                span *= 8
                consumer.seek(latest, max(0, ends[latest] - span))

    async def _read_labels(self) -> Archive:
        if "labels" not in self._partitions:
            raise StateError(f"there is no topic {self._topics['labels']}: check --name")
        if "evaluator-changelog" in self._partitions:
            await self._mirror.catch_up(self._consumer)
        rows = self._mirror.rows()
        labels, estimate = Labels(rows, Settings()), stored_estimate(rows)
        reflected = ((estimate and estimate.offsets) or {}).get(self._topics["labels"], {})
        # The evaluator may be behind. Taking a label a second time changes no verdict.
        for number in range(self._partitions["labels"]):
            async for records in self._cluster.read(
                self._partition("labels", number), reflected.get(str(number), 0)
            ):
                labels.add(Packer(LABELS, Decoding()).sort(records).records[0], time.time())
        return Archive(rows)

    async def _read_tasks(self, *, wait_for_transactions: bool) -> None:
        partition = self._partition("tasks")
        end = None if wait_for_transactions else (await self._consumer.end_offsets([partition]))[partition]
        async for records in self._cluster.read(partition, self._tasks_offset, end):
            for record in records:
                task = _decode(record, Task)
                self._issued.update(triple.id for triple in task.triples)
                self._tasks[task.id] = task
                if task.status != "open":
                    del self._tasks[task.id]
            self._tasks_offset = records[-1].offset + 1


def _decode(record: Any, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(record.value or b"", type=kind)
    except msgspec.DecodeError as error:
        raise StateError(f"{record.topic} has a foreign record at {record.offset}: {error}") from None


def _messages(records: Sequence[Any]) -> Iterator[tuple[bytes | None, bytes]]:
    """JSON arrays under the broker's size limit, keyed by their first subject."""
    value = msgspec.json.encode(records)
    if len(value) <= RECORD_BYTES or len(records) == 1:
        yield (subject := getattr(records[0], "s", None)) and subject.encode(), value
    else:
        yield from _messages(records[: len(records) // 2])
        yield from _messages(records[len(records) // 2 :])
