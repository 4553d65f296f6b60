"""Brings a worker, the deployment's stored record and the cluster's topics into agreement."""

import asyncio
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from aiokafka import TopicPartition
from msgspec import structs

from kgacc.core.errors import SettingsError, StateError
from kgacc.core.inputs import DELTAS
from kgacc.core.settings import differences
from kgacc.core.storage import versions
from kgacc.runners.seeding import new_settings

from ..kafka import wire
from ..kafka.cluster import Cluster, log
from ..kafka.deployment import DEFAULT_SHARDS, Deployment, stored_deployment
from ..kafka.metadata import Found
from ..kafka.provisioning import Provisioner
from ..kafka.requirements import (
    LEAST_MESSAGE_BYTES,
    Known,
    check_same,
    config_faults,
    enforce,
    growth_faults,
    most_idle_seconds,
    partition_faults,
)
from ..kafka.topics import FEED, OPTIONAL, OPTIONAL_INPUTS, PLANS, REBUILD, Topics, spare_topics
from .context import Context


@dataclass(frozen=True)
class Wishes:
    """What a worker was told on its command line. The rest stays as it is stored."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    wiring: Mapping[str, Any] = field(default_factory=dict)
    shards: int | None = None
    partitions: int = 1


async def join(context: Context, wishes: Wishes) -> None:
    """Sets the context's `deployment`, `topics` and `rejected_bytes`, or raises what is wrong."""
    cluster, name = context.cluster, context.topics.name
    async with Provisioner.open(cluster, context.topics) as provisioner:
        if running := getattr(context, "deployment", None):
            await _find_same(provisioner, running.known)
        # Workers that start together may each write a record. Reading again settles who won.
        while True:
            stored = await _stored(cluster, provisioner)
            is_empty = not stored
            if stored and wishes.settings and not stored.wiring.deltas_topic:
                is_empty = not await _used(
                    cluster, provisioner.topics, await provisioner.find(), [DELTAS.name]
                )
            joined = _joined(stored, context.topics, wishes, is_empty)
            provisioner = replace(provisioner, topics=(topics := joined.topics(name)))
            found = await _find_same(provisioner, joined.known)
            if topics.feed and FEED.name not in found:
                raise StateError(f"there is no topic {topics.feed}: check --deltas-topic")
            enforce(list(partition_faults(topics, found, joined.shards)), ())
            if stored:
                wanted = topics.partitions(joined.shards, wishes.partitions)
                with suppress(StateError):
                    await provisioner.ensure(wanted)
                found = await provisioner.ensure(
                    {kind: n for kind, n in wanted.items() if kind not in spare_topics(joined.settings)}
                )
                # One can have been made again since the first look.
                check_same(topics, joined.known, found)
                configs = await provisioner.configure(found)
                faults = [*config_faults(topics, configs), *growth_faults(topics, joined.known, found)]
                enforce([*faults, *partition_faults(topics, found, joined.shards)], context.accepted)
                joined = structs.replace(joined, known=await _known(cluster, topics, joined.known, found))
                if joined == stored:
                    break
            async with cluster.producer() as producer:
                await producer.send_and_wait(topics["settings"], joined.encode(), partition=0)
            if stored and (changed := changes(stored, joined)):
                log.warning("this worker changes %s, for every worker of %s", changed, name)
    context.unused = set(OPTIONAL_INPUTS - await _used(cluster, topics, found, OPTIONAL_INPUTS))
    limit = configs["rejected"] and configs["rejected"].values.get("max.message.bytes")
    context.deployment, context.topics = joined, topics
    context.most_idle_seconds = most_idle_seconds(configs)
    context.rejected_bytes = min(int(limit or LEAST_MESSAGE_BYTES), 8 * 2**20)


def changes(before: Deployment, after: Deployment) -> str:
    """The settings that differ, in words."""
    old, new = (
        {**structs.asdict(x.settings), **structs.asdict(x.decoding), **structs.asdict(x.wiring)}
        for x in (before, after)
    )
    return differences(old, new)


async def _find_same(provisioner: Provisioner, known: Mapping[str, Known]) -> dict[str, Found]:
    # A broker that lags can lack a new topic, so a missing one is looked for again.
    for _ in range(10):
        found = await provisioner.find({*provisioner.topics.kinds.values()} - OPTIONAL | known.keys())
        if known.keys() <= found.keys():
            break
        await asyncio.sleep(0.2)
    check_same(provisioner.topics, known, found)
    return found


async def _stored(cluster: Cluster, provisioner: Provisioner) -> Deployment | None:
    topics = provisioner.topics
    found = await provisioner.ensure({"settings": 1})
    # Asked first, because a worker writes the record before any state.
    has_state = await _used(cluster, topics, found, ["evaluator-changelog"])
    if (stored := await stored_deployment(cluster, topics)) is None and has_state:
        raise StateError(
            f"{topics['settings']} is empty, but {topics['evaluator-changelog']} is not: if `kgacc restore` "
            f"has not finished, run it again. Otherwise the settings were deleted. {REBUILD}"
        )
    return stored


def _joined(stored: Deployment | None, topics: Topics, wishes: Wishes, is_empty: bool) -> Deployment:
    """The deployment as this worker would have it."""
    stored = stored or Deployment(uuid.uuid4().hex, wishes.shards or DEFAULT_SHARDS, new_settings())
    versions.check_version(stored.rows_version, versions.ROWS_VERSION, f"the state of {topics.name}")
    versions.check_version(stored.wire_version, wire.WIRE_VERSION, topics["packs"])
    wiring = structs.replace(stored.wiring, **wishes.wiring)
    fixed = [("shards", stored.shards, wishes.shards)]
    if FEED.name in stored.known:
        fixed.append(("deltas_topic", stored.wiring.deltas_topic, wiring.deltas_topic))  # type: ignore[arg-type]
    for name, was, wanted in fixed:
        if wanted not in (None, was):
            raise SettingsError(
                f"{name} is {was} in the stored state, not {wanted}. "
                "It shapes the state: leave it out, or start under a new --name."
            )
    return structs.replace(
        stored.with_settings(wishes.settings, is_empty=is_empty),
        decoding=structs.replace(stored.decoding, **wishes.reading),
        rows_version=versions.ROWS_VERSION,
        wire_version=wire.WIRE_VERSION,
        wiring=wiring,
    )


async def _known(
    cluster: Cluster, topics: Topics, known: Mapping[str, Known], found: Mapping[str, Found]
) -> dict[str, Known]:
    new = [kind for kind in topics.inputs if kind not in known and kind in found]
    used = await _used(cluster, topics, found, new)
    starts = await _offsets(cluster, topics.parts(set(new) - PLANS.keys(), found), "beginning_offsets")
    if starts:
        log.warning(
            "retention has removed the start of %s: `kgacc load` a snapshot for that part", topics.feed
        )
    result = dict(known)
    for kind, topic in found.items():
        if was := known.get(kind):
            result[kind] = was.now(topic, time.time())
            if not was.is_still(topic):
                log.warning("%s was deleted and is made again: what it held is gone", topics[kind])
        else:
            own = {p.partition: start for p, start in starts.items() if p.topic == topics[kind]}
            # How a topic that is already in use has grown is not known.
            result[kind] = Known(topic.id, topic.partitions, 1 if kind in used else topic.partitions, 0, own)
    return result


async def _used(
    cluster: Cluster, topics: Topics, found: Mapping[str, Found], kinds: Iterable[str]
) -> set[str]:
    """Those of these topics that have ever had a message."""
    return {topics.kinds[x.topic] for x in await _offsets(cluster, topics.parts(kinds, found), "end_offsets")}


async def _offsets(
    cluster: Cluster, partitions: list[TopicPartition], which: str
) -> dict[TopicPartition, int]:
    """The offsets at one end of these partitions, where they are not 0."""
    async with cluster.consumer(isolation_level="read_uncommitted") as consumer:
        offsets = await getattr(consumer, which)(partitions) if partitions else {}
    return {partition: offset for partition, offset in offsets.items() if offset}
