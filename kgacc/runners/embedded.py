"""The embedded runner: one shard and the evaluator over SQLite, a transaction to each call."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from ..core import keys
from ..core.board import stored_tasks
from ..core.errors import StateError
from ..core.evaluator import Evaluator, stored_estimate
from ..core.gold import stored_gold
from ..core.graph import stored_triples
from ..core.labels import Labels
from ..core.local import Local
from ..core.records import Delta, Label
from ..core.results import Estimate, LabelReceipt, Task
from ..core.settings import Settings, resolve
from ..core.shard import Shard
from ..core.store import MemoryStore, get
from .sqlite import SqliteStore
from .view import Refusals, State, View

_POLL_SECONDS = 0.2


class Embedded:
    def __init__(self, directory: Path | None) -> None:
        self._store = SqliteStore(directory)
        self._lock = threading.RLock()
        self._local: Local | None = None
        self._view: tuple[object, View] | None = None

    def settings(self) -> Settings | None:
        with self._reading():
            return self._stored_settings()

    def configure(self, given: Mapping[str, Any]) -> None:
        """Store the given settings; the others keep their stored value or default."""
        stored = self.settings()
        if resolve(stored, given) == stored:
            return
        with self._lock, self._store.transaction(write=True):
            self._local = None
            settings = resolve(self._stored_settings(), given)
            self._store.write({keys.SETTINGS: msgspec.json.encode(settings)})
            self._open().settle(time.time())

    def apply(self, deltas: Sequence[Delta], gold: bool = False) -> None:
        with self._writing() as local:
            # Rows are stored by subject, and order matters only within one.
            local.apply(sorted(deltas, key=attrgetter("s")), gold)

    def label(self, labels: Sequence[Label]) -> LabelReceipt:
        with self._writing() as local:
            return local.evaluator.label(labels, time.time())

    def estimate(self) -> Estimate:
        with self._reading():
            estimate = stored_estimate(self._store)
        if estimate is None:
            raise StateError("the state has no estimate yet: load some triples first")
        return estimate

    def tasks(self) -> list[Task]:
        with self._reading():
            return stored_tasks(self._store)

    def follow(self) -> Iterator[Estimate]:
        """The current estimate, and then the newest one each time it has changed."""
        yield (last := self.estimate())
        while True:
            time.sleep(_POLL_SECONDS)
            if (estimate := self.estimate()).version > last.version:
                last = estimate
                if estimate.reason != "changed" or (self.settings() or Settings()).publish_changes:
                    yield estimate

    def labels(self) -> list[Label]:
        with self._reading():
            return list(Labels(self._store))

    def triples(self, gold: bool) -> Iterator[Delta]:
        with self._reading():
            yield from (stored_gold if gold else stored_triples)(self._store)

    def view(self) -> View:
        with self._reading():
            revision = self._store.revision()
            if self._view is None or self._view[0] != revision:
                self._view = revision, View(State.read(self._store), self._refusals())
            return self._view[1]

    def keep_refusals(self, refusals: Refusals) -> None:
        """Add to the refused input that the dashboard shows."""
        with self._lock, self._store.transaction(write=True):
            kept = self._refusals()
            kept.extend(refusals.latest, refusals.count)
            self._store.write({keys.REFUSALS: msgspec.json.encode(kept)})

    def preview(self, settings: Settings) -> tuple[Estimate, list[Task]]:
        """The estimate and tasks under other settings, which are not stored."""
        with self._lock, self._store.transaction(write=True):
            self._local = None
            scratch = MemoryStore(self._store)
            local = Local([Shard(scratch, settings)], Evaluator(scratch, settings))
            estimate = local.settle(time.time())
            # Someone may answer these tasks, so their ids count as issued.
            self._store.write(
                {key: row for key, row in scratch.changes.items() if key.startswith(keys.ISSUED)}
            )
            return estimate, local.evaluator.tasks

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def _stored_settings(self) -> Settings | None:
        row = get(self._store, keys.SETTINGS)
        return None if row is None else msgspec.json.decode(row, type=Settings)

    def _refusals(self) -> Refusals:
        return msgspec.json.decode(get(self._store, keys.REFUSALS) or b"{}", type=Refusals)

    def _open(self) -> Local:
        settings = self._stored_settings() or Settings()
        return Local([Shard(self._store, settings)], Evaluator(self._store, settings))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._lock, self._store.transaction(write=False):
            yield

    @contextmanager
    def _writing(self) -> Iterator[Local]:
        with self._lock:
            # The objects in memory are kept only if their transaction commits.
            local, self._local = self._local, None
            with self._store.transaction(write=True):
                if self._store.changed_elsewhere() or local is None:
                    local = self._open()
                yield local
                local.settle(time.time())
            self._local = local
