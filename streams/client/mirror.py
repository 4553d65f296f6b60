"""A reader's copy of the evaluator's rows, and of the latest rejections."""

from contextlib import suppress

import orjson

from kgacc.core.evaluator.omissions import REFUSALS_KEPT, Refusal, Refusals
from kgacc.core.journal import stored_entries
from kgacc.core.migrations.steps import migrated
from kgacc.core.storage.store import Changes, MemoryStore
from kgacc.runners.view import State, uncollected

from ..kafka.cluster import LostError
from ..kafka.rejected import place
from ..kafka.topics import REBUILD
from .catalog import TopicCatalog
from .session import Session

_CHANGELOG = "evaluator-changelog"


class Mirror:
    def __init__(self, session: Session, catalog: TopicCatalog) -> None:
        self._session = session
        self._catalog = catalog
        self._ids: dict[str, str] = {}
        self._offset = 0
        self._state: State | None = None
        self._is_moved = False
        self._store = MemoryStore()
        self.refusals = Refusals()

    async def catch_up(self) -> None:
        await self._read_rows(REBUILD)
        await self._read_refusals()

    async def salvage(self) -> bool:
        """Read the rows that are left. Are they all that there were?"""
        try:
            await self._read_rows(REBUILD)
        except LostError:
            await self._read_rows(None)
            return False
        return self._catalog.is_original(_CHANGELOG)

    def rows(self) -> MemoryStore:
        """A copy to write to, in the current version even if the workers have not been upgraded."""
        return migrated(self._store, self._catalog.topics[_CHANGELOG])

    def state(self) -> State:
        settings = self._catalog.settings
        if self._state is None or self._is_moved or self._state.settings != settings:
            with uncollected():
                self._state, self._is_moved = State.read(self.rows(), settings, earlier=self._state), False
        return self._state

    async def _end(self, kind: str) -> tuple[int, bool]:
        """The end that a committed reader sees, which is between two transactions. Is it a new topic's?"""
        if not self._catalog.has(kind):
            return 0, False
        partition, id_ = self._catalog.partition(kind), self._catalog.found[kind].id
        end = (await self._session.consumer.end_offsets([partition]))[partition]
        before, self._ids[kind] = self._ids.get(kind), id_
        return end, before != id_

    async def _read_rows(self, if_lost: str | None) -> None:
        end, is_new = await self._end(_CHANGELOG)
        if is_new:
            self._store, self._offset, self._state = MemoryStore(), 0, None
        if end > self._offset:
            rows, changelog = Changes(), self._catalog.partition(_CHANGELOG)
            async for records in self._session.cluster.read(changelog, self._offset, end, if_lost=if_lost):
                rows.update((record.key, record.value) for record in records if record.key)
            # Earlier states may still be reading the old one.
            self._store, self._offset, self._is_moved = self._store.updated(rows), end, True

    async def _read_refusals(self) -> None:
        end, is_new = await self._end("rejected")
        if is_new:
            self.refusals = Refusals()
        if end > (seen := self.refusals.count):
            latest, rejected = [], self._catalog.partition("rejected")
            async for records in self._session.cluster.read(rejected, max(seen, end - REFUSALS_KEPT), end):
                for record in records:
                    # Anyone can produce to the topic.
                    with suppress(ValueError, KeyError, TypeError, AttributeError):
                        r = orjson.loads(record.value or b"")
                        where = place(r["topic"], r["partition"], r["offset"])
                        latest.append(Refusal(record.timestamp / 1000, where, r["reason"], r["value"] or ""))
            self.refusals.extend(latest, end - seen)
        if self.refusals.latest:
            # The topic keeps what an erasure has taken, so nothing from before one is shown.
            erased = [x.seconds for x in stored_entries(self._store).values() if x.action == "erase"]
            self.refusals.latest = [x for x in self.refusals.latest if x.seconds > max(erased, default=0)]
