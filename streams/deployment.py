"""The settings that a deployment keeps in Kafka, so that all its workers agree."""

import uuid
from collections.abc import Mapping
from typing import Any

import msgspec
from aiokafka import TopicPartition

from kgacc.core.errors import SettingsError, StateError
from kgacc.core.settings import Settings, resolve
from kgacc.core.store import FORMAT_VERSION, check_format
from kgacc.formats.decoding import Decoding

from .cluster import Cluster
from .topics import KINDS, SHARDED, Topics

DEFAULT_SHARDS = 4


class _Versioned(msgspec.Struct):
    format: int


class Deployment(_Versioned):
    # Names the workers' directories, so that a disk cannot be mistaken for another deployment's.
    id: str
    shards: int
    settings: Settings
    decoding: Decoding = Decoding()


async def stored_deployment(cluster: Cluster, topics: Topics) -> Deployment | None:
    """The first record fixes the id; the last one with that id has the current settings."""
    current = None
    async for records in cluster.read(TopicPartition(topics["settings"], 0), 0):
        for record in records:
            try:
                check_format(msgspec.json.decode(record.value, type=_Versioned).format, topics["settings"])
                deployment = msgspec.json.decode(record.value, type=Deployment)
            except (msgspec.DecodeError, TypeError) as error:
                raise StateError(
                    f"{topics['settings']} has a foreign record at {record.offset}: {error}"
                ) from None
            if current is None or deployment.id == current.id:
                current = deployment
    return current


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
            settings = resolve(stored.settings if stored else None, given)
            decoding = msgspec.structs.replace(stored.decoding if stored else Decoding(), **reading)
            if stored and shards not in (None, stored.shards):
                raise SettingsError(
                    f"shards is {stored.shards} in the stored state, not {shards}. "
                    "It shapes the state: leave it out, or start under a new --name."
                )
            if stored and (stored.settings, stored.decoding) == (settings, decoding):
                break
            record = stored or Deployment(
                FORMAT_VERSION, uuid.uuid4().hex, shards or DEFAULT_SHARDS, settings
            )
            record.settings, record.decoding = settings, decoding
            async with cluster.producer() as producer:
                await producer.send_and_wait(topics["settings"], msgspec.json.encode(record), partition=0)
        wanted = {kind: stored.shards if kind in SHARDED else 1 for kind in KINDS}
        counts = await topics.ensure(admin, wanted | {"deltas": partitions})
        for kind in (*SHARDED, "inbox", "evaluator-changelog"):
            if counts[kind] != wanted[kind]:
                raise StateError(
                    f"{topics[kind]} has {counts[kind]} partitions, and must have {wanted[kind]}"
                )
        await topics.configure(admin)
    return stored
