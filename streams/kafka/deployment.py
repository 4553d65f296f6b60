"""The settings that a deployment keeps in Kafka, so that all its workers agree."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from aiokafka import TopicPartition

from kgacc.core.errors import SettingsError, StateError
from kgacc.core.settings import Settings, resolve
from kgacc.core.storage import versions
from kgacc.core.storage.stored_settings import read_settings, settings_record
from kgacc.formats.decoding import Decoding

from . import wire
from .cluster import Cluster
from .topics import KINDS, SHARDED, Topics

DEFAULT_SHARDS = 4
# Clients of the first release refuse any other `format`, and any other name among the `settings`.
_FORMAT = 1
_FIRST_SETTINGS = frozenset({
    "epsilon", "confidence", "seed", "stratify_by", "score_bands", "m", "pool_share", "stratum_epsilon",
    "large_share", "margins", "unsure", "budget_hours", "entity_seconds", "triple_seconds",
    "publish_changes", "recall_k",
})  # fmt: skip


class _Envelope(msgspec.Struct):
    format: int


class _Record(_Envelope):
    id: str
    shards: int
    settings: dict[str, Any]
    decoding: Decoding = Decoding()
    later_settings: dict[str, Any] = {}
    rows_version: int = 1
    wire_version: int = 1


@dataclass(frozen=True)
class Deployment:
    # Names the workers' directories, so that a disk cannot be mistaken for another deployment's.
    id: str
    shards: int
    settings: Settings
    decoding: Decoding
    # The newest that any of its workers has written.
    rows_version: int = 1
    wire_version: int = 1

    def encode(self) -> bytes:
        later = settings_record(self.settings)
        first = {name: later.pop(name) for name in list(later) if name in _FIRST_SETTINGS}
        return msgspec.json.encode(
            _Record(
                _FORMAT,
                self.id,
                self.shards,
                first,
                self.decoding,
                later,
                self.rows_version,
                self.wire_version,
            )
        )


async def stored_deployment(cluster: Cluster, topics: Topics) -> Deployment | None:
    """The first record fixes the id; the last one with that id has the current settings."""
    topic = topics["settings"]
    own: list[_Record] = []
    async for messages in cluster.read(TopicPartition(topic, 0), 0):
        for message in messages:
            try:
                versions.check_version(
                    msgspec.json.decode(message.value, type=_Envelope).format, _FORMAT, topic
                )
                record = msgspec.json.decode(message.value, type=_Record)
            except (msgspec.DecodeError, TypeError) as error:
                raise StateError(f"{topic} has a foreign record at {message.offset}: {error}") from None
            if not own or record.id == own[0].id:
                own.append(record)
    if not own:
        return None
    # A worker of the first release writes only what it knows.
    last, later = own[-1], next((r.later_settings for r in reversed(own) if r.later_settings), {})
    return Deployment(
        last.id,
        last.shards,
        read_settings(last.settings | later, topic),
        last.decoding,
        max(record.rows_version for record in own),
        max(record.wire_version for record in own),
    )


async def join_deployment(
    cluster: Cluster,
    topics: Topics,
    given: Mapping[str, Any],
    reading: Mapping[str, Any],
    shards: int | None,
    partitions: int,
) -> Deployment:
    """Store the settings, or check them against the stored ones, and create the topics."""
    async with cluster.admin() as admin:
        await topics.ensure(admin, {"settings": 1})
        # Workers that start together may each write a first record. Reading again settles who won.
        while True:
            stored = await stored_deployment(cluster, topics)
            if (joined := _joined(stored, topics, given, reading, shards)) == stored:
                break
            async with cluster.producer() as producer:
                await producer.send_and_wait(topics["settings"], joined.encode(), partition=0)
        wanted = {kind: joined.shards if kind in SHARDED else 1 for kind in KINDS}
        counts = await topics.ensure(admin, wanted | {"deltas": partitions})
        for kind in (*SHARDED, "inbox", "evaluator-changelog"):
            if counts[kind] != wanted[kind]:
                raise StateError(
                    f"{topics[kind]} has {counts[kind]} partitions, and must have {wanted[kind]}"
                )
        await topics.configure(admin)
    return joined


def _joined(
    stored: Deployment | None,
    topics: Topics,
    given: Mapping[str, Any],
    reading: Mapping[str, Any],
    shards: int | None,
) -> Deployment:
    """The deployment as this worker would have it."""
    settings = resolve(stored.settings if stored else None, given)
    stored = stored or Deployment(uuid.uuid4().hex, shards or DEFAULT_SHARDS, settings, Decoding())
    versions.check_version(stored.rows_version, versions.ROWS_VERSION, f"the state of {topics.name}")
    versions.check_version(stored.wire_version, wire.WIRE_VERSION, topics["packs"])
    if shards not in (None, stored.shards):
        raise SettingsError(
            f"shards is {stored.shards} in the stored state, not {shards}. "
            "It shapes the state: leave it out, or start under a new --name."
        )
    return replace(
        stored,
        settings=settings,
        decoding=msgspec.structs.replace(stored.decoding, **reading),
        rows_version=versions.ROWS_VERSION,
        wire_version=wire.WIRE_VERSION,
    )
