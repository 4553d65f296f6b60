"""Feeds and reads a deployment through its topics, with the methods of the embedded runner."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from aiokafka.errors import TopicAuthorizationFailedError

from kgacc.core.erasure import Erasure
from kgacc.core.errors import SettingsError, StateError
from kgacc.core.evaluator.estimates import stored_estimate
from kgacc.core.evaluator.omissions import LoadState, Refusals
from kgacc.core.inputs import DELTAS, ERASURES, LABELS, Input, R, ShardInput
from kgacc.core.journal import Entry, add_entries, stored_entries
from kgacc.core.labels.archive import Archive
from kgacc.core.labels.labels import Labels
from kgacc.core.labels.votes import Terms
from kgacc.core.migrations.steps import migrated
from kgacc.core.records.label import Label, identified
from kgacc.core.results import Alert, Estimate, LabelReceipt, Task
from kgacc.core.settings import Settings, as_options, resolve
from kgacc.core.shard.rebuilding import merge_shard
from kgacc.core.storage import keys
from kgacc.core.storage.store import Store, every_row, get, read_many
from kgacc.core.storage.versions import settings_row
from kgacc.formats.decoding import Decoding
from kgacc.runners.sqlite import SqliteStore, scratch_store
from kgacc.runners.view import State, View, messages_behind

from ..kafka.cluster import Cluster, LostError
from ..kafka.fetching import Record, fetch
from ..kafka.migrations import FIRST_PROGRESS
from ..kafka.packing import Packer
from ..kafka.topics import JUDGE_TASKS, OPTIONAL, REBUILD, REPLACING, Topics, spare_topics
from .catalog import TopicCatalog
from .mirror import Mirror
from .records import Records, TaskTopic, decoded
from .sending import make_topic, send
from .session import Session

# Rows that only a worker needs. The log is copied whole, with its entries from other topics.
_OF_KAFKA = (keys.PROGRESS, FIRST_PROGRESS, keys.JOURNAL)


def connect(broker: str, name: str, timeout: float) -> "Client":
    return Client(Cluster(broker), Topics(name), timeout)


class Client:
    """`timeout` bounds each call, in seconds."""

    def __init__(self, cluster: Cluster, topics: Topics, timeout: float) -> None:
        self._cluster = cluster
        self._topics = topics
        self._session = Session(cluster, timeout)
        self._run, self._consumer = self._session.run, self._session.consumer
        self._catalog = TopicCatalog(self._session, topics)
        self._mirror = Mirror(self._session, self._catalog)
        self._records = Records(self._session, self._catalog)
        self._tasks = TaskTopic(self._session, self._catalog, "tasks")
        self._judge_tasks = TaskTopic(self._session, self._catalog, JUDGE_TASKS)

    def settings(self) -> Settings | None:
        self._run(self._catalog.refresh())
        return self._catalog.deployment.settings if self._catalog.deployment else None

    def absence(self) -> str | None:
        return self._run(self._catalog.absence())

    def configure(self, given: Mapping[str, Any], by: str | None = None) -> None:
        """Store the given settings for every worker, and wait until the estimate goes by them."""
        if given:
            self._run(self._configure(given, by))

    def preview(self, given: Mapping[str, Any]) -> None:
        """Only workers can work out an estimate, so this raises if the settings are not theirs."""
        stored = self.settings() if given else None
        settings = resolve(stored, given, is_empty=True)
        if stored and settings != stored:
            raise SettingsError(
                f"the workers of {self._topics.name} have other settings. "
                f"To change them for all, run `kgacc settings {as_options(given)}`"
            )

    def apply(self, kind: Input[R], records: Sequence[R]) -> None:
        self._run(send(self._session, self._catalog, kind, records))

    def keep_refusals(self, refusals: Refusals) -> None:
        """NAME.rejected is for messages. These never became one, and their sender has been told."""

    def label(self, labels: Sequence[Label]) -> LabelReceipt:
        outdated = self._run(self._outdated(labels)) if any(x.time is not None for x in labels) else 0
        self.apply(LABELS, labels)
        ids = list(dict.fromkeys(label.id for label in labels if label.id and label.s is None))
        return LabelReceipt(len(labels) - outdated, tuple(self._run(self._never_issued(ids))), outdated)

    def estimate(self) -> Estimate:
        """Waits until the estimate reflects everything that has been produced."""
        return self._run(self._caught_up())

    def tasks(self) -> list[Task]:
        self.estimate()
        return self._run(self._tasks.read(wait_for_transactions=True))

    def judge_tasks(self) -> list[Task]:
        if not (self.estimate().unjudged and self._catalog.has(JUDGE_TASKS)):
            return []
        return self._run(self._judge_tasks.read(wait_for_transactions=True))

    def alerts(self) -> list[Alert]:
        return self.state().alerts

    def labels(self) -> Archive:
        """Reads the topics alone, so it works when no worker can run."""
        labels = Archive(self._run(self._with_labels()))
        if self._catalog.settings.normalise:
            with suppress(StateError):
                labels.respell(x for shard in self._shards() for x in DELTAS.stored(shard))
        return labels

    def stored(self, kind: ShardInput[R]) -> Iterator[R]:
        self.estimate()
        for shard in self._shards():
            yield from kind.stored(shard)

    def note(self, entry: Entry) -> None:
        self._run(self._records.note(entry))

    def note_load(self, state: LoadState) -> None:
        self._run(self._records.note_load(state))

    def journal(self) -> list[Entry]:
        self.view()
        own = list(stored_entries(self._mirror.rows()).values())
        erased_at = max([x.seconds for x in own if x.action == "erase" and x.text != "a term"], default=0)
        entries = self._run(self._records.entries())
        for entry in entries:
            # NAME.settings cannot be rewritten, so the names that it had are left out here.
            if entry.action == "settings" and entry.seconds < erased_at:
                entry.text = re.sub(r"reviewers from [^;]*", "reviewers", entry.text)
        return sorted([*own, *entries], key=lambda entry: entry.seconds)

    def erase(self, erasure: Erasure) -> None:
        self.estimate()
        self.apply(ERASURES, [erasure])
        self.estimate()
        self._run(self._records.erase(erasure))

    def leftovers(self, erasure: Erasure) -> list[str]:
        return self._run(self._records.leftovers(erasure, self.estimate().offsets or {}))

    def copy_to(self, directory: Path) -> None:
        """The evaluator's rows are read first, so the graph is no older than what they know of it."""
        settings = self.state().settings
        rows, entries = self._mirror.rows(), self.journal()
        with closing(SqliteStore(directory)) as store, store.transaction(write=True):
            store.write({key: row for key, row in every_row(rows) if not key.startswith(_OF_KAFKA)})
            store.write({keys.SETTINGS: settings_row(settings)})
            add_entries(store, entries)
            for shard in self._shards():
                merge_shard(shard, store)

    def follow(self) -> Iterator[Estimate]:
        """The current estimate, and then each one that is published."""
        partition = self._catalog.partition("estimates")
        self._run(self._catalog.await_topics())
        start = self._run(self._consumer.end_offsets([partition]))[partition]
        yield (current := self.estimate())

        async def seek() -> None:
            self._consumer.assign([partition])
            self._consumer.seek(partition, start)

        async def published() -> list[Record]:
            while not (fetched := await fetch(self._consumer, 1000)):
                pass
            return fetched[partition].records

        self._run(seek())
        while True:
            for record in self._run(published(), patient=True):
                if (estimate := decoded(partition, record, Estimate)).version > current.version:
                    yield (current := estimate)

    def state(self) -> State:
        return self._run(self._state_at(self.estimate().version))

    def view(self) -> View:
        return self._run(self._view())

    @contextmanager
    def replacing(self) -> Iterator[bool]:
        """A block that a later one stops, since only the latest producer with an id may write."""
        with self._session.fenced(self._topics[REPLACING]):
            yield False

    def close(self) -> None:
        self._session.close()

    def _shards(self) -> Iterator[Store]:
        """Each shard's rows in turn, copied from its changelog to a temporary disk."""
        for partition in self._catalog.partitions("graph-changelog"):
            with scratch_store() as store:
                changelog = self._cluster.read(partition, 0, if_lost=REBUILD)
                while records := self._run(anext(changelog, None)):
                    with store.transaction(write=True):
                        store.write({record.key: record.value for record in records if record.key})
                yield migrated(store, partition.topic)

    async def _configure(self, given: Mapping[str, Any], by: str | None) -> None:
        catalog, has_written = self._catalog, False
        await catalog.await_topics()
        # A worker can write a record at the same moment, so it is read again until they are in force.
        while True:
            view, stored = await self._view(), catalog.deployment
            self._session.waiting_for = "a worker to take the settings: is `kgacc worker` running?"
            if not (stored and stored.known):
                await asyncio.sleep(0.1)
                continue
            is_fed = catalog.topics.feed or any(view.ends[catalog.topics[DELTAS.name]].values())
            if (wanted := stored.with_settings(given, is_empty=not is_fed)) != stored:
                # Workers stop without the topics that a setting needs.
                for kind in OPTIONAL - spare_topics(wanted.settings):
                    await make_topic(self._session, catalog, kind)
                producer, has_written = await self._session.producer(), True
                await producer.send_and_wait(catalog.topics["settings"], wanted.encode(by), partition=0)
            elif not has_written or (
                get(self._mirror.rows(), keys.SETTINGS) == settings_row(stored.settings)
                and view.state.estimate
                and (await self._caught_up()).version >= view.state.estimate.version
            ):
                return
            await asyncio.sleep(0.1)

    async def _view(self) -> View:
        await self._catalog.refresh()
        self._catalog.check()
        ends = await self._catalog.input_ends()
        await self._mirror.catch_up()
        return View(self._mirror.state(), self._mirror.refusals, ends)

    async def _state_at(self, version: int) -> State:
        """A transaction's end shows on its topics one by one."""
        while not ((state := (await self._view()).state).estimate and state.estimate.version >= version):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return state

    async def _caught_up(self) -> Estimate:
        await self._catalog.await_topics()
        session, consumer, latest = self._session, self._consumer, self._catalog.partition("latest")
        inputs = await self._catalog.input_ends()
        ends = await consumer.end_offsets([latest])
        session.waiting_for = "the first estimate: is `kgacc worker` running?"
        consumer.assign([latest])
        # Transaction markers and aborted records may follow the last estimate, so look back until one shows.
        span = 4
        consumer.seek(latest, max(0, ends[latest] - span))
        while True:
            if (fetched := await fetch(consumer, 50)) and (records := fetched[latest].records):
                estimate = decoded(latest, records[-1], Estimate)
                behind = messages_behind(estimate, inputs)
                if not behind and await consumer.position(latest) >= ends[latest]:
                    return estimate
                session.waiting_for = (
                    f"the estimate, which is {behind:,} messages behind: is `kgacc worker` running?"
                )
                if behind:
                    span = ends[latest]
            elif span < ends[latest] <= await consumer.position(latest):
                span *= 8
                consumer.seek(latest, max(0, ends[latest] - span))

    async def _outdated(self, labels: Sequence[Label]) -> int:
        """How many of these the evaluator will find outdated. A user who may only write cannot know."""
        with suppress(StateError, TopicAuthorizationFailedError):
            return Labels(await self._with_labels(), Settings()).add(
                identified(labels, self._catalog.settings.form), time.time()
            )
        return 0

    async def _with_labels(self) -> Store:
        """The evaluator's rows, with the labels' own topic laid over them. Either may have been lost."""
        catalog = self._catalog
        with suppress(LostError):
            await catalog.refresh()
        if not (catalog.has("labels") or catalog.has("evaluator-changelog")):
            raise StateError(
                await catalog.absence() or f"there is no topic {self._topics['labels']}: check --name"
            )
        whole = await self._mirror.salvage()
        rows = self._mirror.rows()
        labels, estimate = Labels(rows, Settings()), stored_estimate(rows)
        reflected = ((estimate and estimate.offsets) or {}).get(self._topics["labels"], {})
        if not (whole and catalog.is_original("labels")):
            reflected = {}
        # The evaluator may be behind. Taking a label a second time changes no verdict.
        for partition in catalog.partitions("labels"):
            async for records in self._cluster.read(partition, reflected.get(str(partition.partition), 0)):
                labels.add(
                    identified(Packer(LABELS, Decoding()).sort(records).records[0], catalog.settings.form),
                    time.time(),
                )
        return rows

    async def _never_issued(self, ids: list[str]) -> list[str]:
        if ids and "tasks" in self._catalog.found:
            await self._tasks.read(wait_for_transactions=False)
        ids = [id_ for id_ in ids if id_ not in self._tasks.issued]
        if ids and "evaluator-changelog" in self._catalog.found:
            # A closed task can be gone from its topic. A user who may not read the changelog does without.
            with suppress(TopicAuthorizationFailedError):
                await self._mirror.catch_up()
            terms = read_many(self._mirror.rows(), keys.ISSUED, ids, Terms)
            ids = [id_ for id_, known in zip(ids, terms, strict=True) if known is None]
        return ids
