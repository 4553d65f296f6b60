"""Reads the records that workers publish."""

from typing import TypeVar

import msgspec
from aiokafka import TopicPartition

from kgacc.core.errors import StateError
from kgacc.core.evaluator.tasks import RANK_ORDER
from kgacc.core.results import Task

from ..kafka.fetching import Record
from .catalog import TopicCatalog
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
