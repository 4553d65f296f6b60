"""A reader's copy of the evaluator's rows, and of the latest rejections."""

from contextlib import suppress
from typing import Any

import orjson
from aiokafka import TopicPartition

from kgacc.core.storage.migrations import migrated
from kgacc.core.storage.store import MemoryStore
from kgacc.runners.view import REFUSALS_KEPT, Refusal, Refusals, State

from ..kafka.cluster import Cluster
from ..kafka.topics import Topics


class Mirror:
    def __init__(self, cluster: Cluster, topics: Topics) -> None:
        self._cluster = cluster
        self._changelog = TopicPartition(topics["evaluator-changelog"], 0)
        self._rejected = TopicPartition(topics["rejected"], 0)
        self._offset = 0
        self._state: State | None = None
        self._store = MemoryStore()
        self.refusals = Refusals()

    async def catch_up(self, consumer: Any) -> None:
        # The end that a committed reader sees lies between two transactions.
        ends = await consumer.end_offsets([self._changelog, self._rejected])
        if (end := ends[self._changelog]) > self._offset:
            rows = dict(self._store.changes)
            async for records in self._cluster.read(self._changelog, self._offset, end):
                rows.update((record.key, record.value) for record in records)
            self._store, self._offset, self._state = MemoryStore(), end, None
            self._store.write({key: row for key, row in rows.items() if row is not None})
        if (end := ends[self._rejected]) > (seen := self.refusals.count):
            latest = []
            async for records in self._cluster.read(self._rejected, max(seen, end - REFUSALS_KEPT), end):
                for record in records:
                    # Anyone can produce to the topic.
                    with suppress(ValueError, KeyError, TypeError):
                        r = orjson.loads(record.value)
                        place = f"{r['topic']}, partition {r['partition']}, offset {r['offset']}"
                        latest.append(Refusal(record.timestamp / 1000, place, r["reason"], r["value"] or ""))
            self.refusals.extend(latest, end - seen)

    def rows(self) -> MemoryStore:
        """A copy to write to, in the current version even if the workers have not been upgraded."""
        return migrated(self._store, self._changelog.topic)

    def state(self) -> State:
        self._state = self._state or State.read(self.rows())
        return self._state
