"""The embedded runner: one shard and the evaluator over SQLite, a transaction to each call."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from ..core.erasure import Erasure
from ..core.errors import StateError
from ..core.evaluator.alerts import stored_alerts
from ..core.evaluator.estimates import is_notable, stored_estimate
from ..core.evaluator.evaluator import Evaluator
from ..core.evaluator.omissions import LoadState, Refusals, stored_refusals
from ..core.evaluator.tasks import Purpose, stored_tasks
from ..core.inputs import DELTAS, ERASURES, LOADS, Input, R, ShardInput
from ..core.journal import Entry, add_entries, stored_entries
from ..core.labels.archive import Archive
from ..core.labels.labels import stored_standing
from ..core.migrations.steps import is_current, migrate_some
from ..core.pipeline import Pipeline
from ..core.records.label import Label
from ..core.results import Alert, Estimate, LabelReceipt, Task
from ..core.settings import Settings, differences, resolve
from ..core.shard.shard import Shard
from ..core.storage import keys
from ..core.storage.store import MemoryStore, get
from ..core.storage.versions import read_settings, settings_row
from .protocol import Preview
from .seeding import new_settings
from .sqlite import SqliteStore
from .view import State, View, uncollected

_POLL_SECONDS = 0.2


class _Later:
    """The store for a reader that comes back after its transaction has ended."""

    def __init__(self, store: SqliteStore, reading: Callable[[], AbstractContextManager[None]]) -> None:
        self._store, self._reading = store, reading

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        with self._reading():
            return iter(list(self._store.scan(prefix, start)))


class Embedded:
    def __init__(self, directory: Path | None) -> None:
        self._store = SqliteStore(directory)
        self._lock = threading.RLock()
        self._pipeline: Pipeline | None = None
        # The pipeline of the write under way, which further calls of the same thread join.
        self._joined: Pipeline | None = None
        self._view: tuple[object, View] | None = None
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    def settings(self) -> Settings | None:
        with self._reading():
            return self._stored_settings()

    def absence(self) -> None:
        return None

    def configure(self, given: Mapping[str, Any], by: str | None = None) -> None:
        """Store the given settings; the others keep their stored value or default."""
        with self._reading():
            if self._resolved(given) == self._stored_settings():
                return
        with self._lock, self._store.transaction(write=True):
            self._pipeline = None
            settings = self._resolved(given)
            before = self._stored_settings() or Settings(seed=settings.seed)
            if changed := differences(asdict(before), asdict(settings)):
                add_entries(self._store, [Entry(time.time(), "settings", changed, by)])
            self._store.write({keys.SETTINGS: settings_row(settings)})
            self._open().settle(time.time())

    def apply(self, kind: Input[R], records: Sequence[R]) -> None:
        with self._writing() as pipeline:
            if isinstance(kind, ShardInput):
                # Rows are stored by subject, and SQLite is quickest in their order.
                records = kind.under(pipeline.evaluator.settings).by_subject(records)
            pipeline.apply(kind, records, time.time())

    def label(self, labels: Sequence[Label]) -> LabelReceipt:
        with self._writing() as pipeline:
            return pipeline.evaluator.label(labels, time.time())

    def estimate(self) -> Estimate:
        self._age()
        with self._reading():
            estimate = stored_estimate(self._store)
        if estimate is None:
            raise StateError("the state has no estimate yet: run `kgacc load FILE` first")
        return estimate

    def tasks(self) -> list[Task]:
        self._age()
        with self._reading():
            return stored_tasks(self._store)

    def judge_tasks(self) -> list[Task]:
        with self._reading():
            return stored_tasks(self._store, Purpose.JUDGE)

    def alerts(self) -> list[Alert]:
        self._age()
        with self._reading():
            return stored_alerts(self._store)

    def follow(self) -> Iterator[Estimate]:
        """The current estimate, and then the newest one each time it has changed."""
        yield (last := self.estimate())
        while True:
            time.sleep(_POLL_SECONDS)
            if (estimate := self.estimate()).version > last.version:
                if is_notable(estimate, last) or (self.settings() or Settings()).publish_changes:
                    yield estimate
                last = estimate

    def labels(self) -> Archive:
        with self._reading():
            labels = Archive(self._store)
            if (self._stored_settings() or Settings()).normalise:
                labels.respell(DELTAS.stored(self._store))
            return labels

    def stored(self, kind: ShardInput[R]) -> Iterator[R]:
        with self._reading():
            yield from kind.stored(self._store)

    def state(self) -> State:
        return self.view().state

    def view(self) -> View:
        self._age()
        with self._reading():
            revision = self._store.revision()
            if self._view is None or self._view[0] != revision:
                settings, later = self._stored_settings() or Settings(), _Later(self._store, self._reading)
                with uncollected():
                    state = State.read(
                        self._store, settings, later, self._view[1].state if self._view else None
                    )
                self._view = revision, View(state, stored_refusals(self._store))
            return self._view[1]

    def keep_refusals(self, refusals: Refusals) -> None:
        with self._writing() as pipeline:
            pipeline.evaluator.estimates.refuse(refusals)

    def preview(self, given: Mapping[str, Any]) -> Preview | None:
        with self._reading():
            stored = self._stored_settings() if given else None
            if stored is None or (settings := self._resolved(given)) == stored:
                return None
        with self._lock, self._store.transaction(write=True):
            self._pipeline = None
            scratch = MemoryStore(self._store)
            pipeline = Pipeline([Shard(scratch, settings)], Evaluator(scratch, settings))
            estimate = pipeline.settle(time.time())
            # Someone may answer these tasks, so their ids count as issued.
            self._store.write(
                {key: row for key, row in scratch.changes.items() if key.startswith(keys.ISSUED)}
            )
            return Preview(estimate, pipeline.evaluator.tasks, pipeline.evaluator.judge_tasks)

    def note(self, entry: Entry) -> None:
        with self._lock, nullcontext() if self._joined else self._store.transaction(write=True):
            add_entries(self._store, [entry])

    def note_load(self, state: LoadState) -> None:
        with self._reading():
            is_news = state.is_news or get(self._store, keys.LOADS)
        if is_news:
            self.apply(LOADS, [state])

    def journal(self) -> list[Entry]:
        with self._reading():
            return list(stored_entries(self._store).values())

    def erase(self, erasure: Erasure) -> None:
        with self._lock:
            self.apply(ERASURES, [erasure])
            self._store.purge()

    def leftovers(self, erasure: Erasure) -> list[str]:
        return []

    def copy_to(self, directory: Path) -> None:
        with self._lock:
            self._store.copy_to(directory)

    def settled(self) -> Estimate:
        """The estimate, worked out anew."""
        with self._writing():
            pass
        return self.estimate()

    def atomic(self) -> AbstractContextManager[object]:
        """The calls inside it take effect together, or not at all."""
        return self._writing()

    @contextmanager
    def replacing(self) -> Iterator[bool]:
        with self.atomic():
            yield True

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def _upgrade(self) -> None:
        """A transaction to each step, so that other processes can share the work or take it over."""
        store = self._store
        with self._reading():
            configured = self._stored_settings() is not None
            current = is_current(store, store.where)
        while not current:
            with store.transaction(write=True):
                if not is_current(store, store.where):
                    migrate_some(store)
                if (current := is_current(store, store.where)) and configured:
                    self._open().settle(time.time())

    def _age(self) -> None:
        """Time alone changes the estimate when a verdict in use goes stale, or the window slides."""
        with self._reading():
            due = stored_standing(self._store).due
        if due <= time.time():
            with self._writing():
                pass

    def _stored_settings(self) -> Settings | None:
        row = get(self._store, keys.SETTINGS)
        return None if row is None else read_settings(msgspec.json.decode(row), self._store.where)

    def _resolved(self, given: Mapping[str, Any]) -> Settings:
        is_empty = next(self._store.scan(keys.TRIPLE), None) is None
        return resolve(self._stored_settings() or new_settings(), given, is_empty=is_empty)

    def _open(self) -> Pipeline:
        settings = self._stored_settings() or Settings()
        return Pipeline([Shard(self._store, settings)], Evaluator(self._store, settings))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._lock, nullcontext() if self._joined else self._store.transaction(write=False):
            yield

    @contextmanager
    def _writing(self) -> Iterator[Pipeline]:
        with self._lock:
            if self._joined:
                yield self._joined
                return
            # The objects in memory are kept only if their transaction commits.
            pipeline, self._pipeline = self._pipeline, None
            with self._store.transaction(write=True), uncollected():
                if self._store.changed_elsewhere() or pipeline is None:
                    pipeline = self._open()
                try:
                    self._joined = pipeline
                    yield pipeline
                finally:
                    self._joined = None
                pipeline.settle(time.time())
            self._pipeline = pipeline
