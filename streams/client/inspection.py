"""Holds a cluster against what a deployment's workers need, and changes nothing."""

from contextlib import closing
from dataclasses import replace

from kgacc.core.errors import StateError

from ..kafka.cluster import Cluster
from ..kafka.deployment import DEFAULT_SHARDS, stored_deployment
from ..kafka.metadata import describe
from ..kafka.provisioning import Provisioner
from ..kafka.requirements import Fault, check_same, config_faults, growth_faults, partition_faults
from ..kafka.rights import coordinator_faults, may, topic_faults
from ..kafka.topics import Topics, spare_topics
from .session import Session


def inspect(cluster: Cluster, topics: Topics, shards: int | None, timeout: float) -> list[Fault]:
    with closing(Session(cluster, timeout)) as session:
        return session.run(_inspect(session, topics, shards))


async def _inspect(session: Session, topics: Topics, shards: int | None) -> list[Fault]:
    settings = (await describe(session.connection, [topics["settings"]], rights=True)).found
    readable = any(may(topic, "Read") for topic in settings.values())
    stored = await stored_deployment(session.cluster, topics) if readable else None
    if stored and not topics.feed:
        topics = replace(topics, feed=stored.wiring.deltas_topic)
    described = await describe(session.connection, topics.kinds, rights=True)
    found = {topics.kinds[name]: topic for name, topic in described.found.items()}
    faults = [
        Fault(
            f"this user has no rights on the topic {name}"
            if name in described.denied
            else f"the topic {name} is missing"
        )
        for name, kind in topics.kinds.items()
        if kind not in found and kind not in spare_topics(stored.settings if stored else None)
    ]
    if stored:
        try:
            check_same(topics, {kind: was for kind, was in stored.known.items() if kind in found}, found)
        except StateError as error:
            faults.append(Fault(str(error).rstrip(".")))
        faults += growth_faults(topics, stored.known, found)
    faults += partition_faults(topics, found, stored.shards if stored else shards or DEFAULT_SHARDS)
    faults += topic_faults(topics, found)
    faults += await coordinator_faults(topics, session.connection)
    if found:
        async with session.cluster.admin() as admin:
            faults += config_faults(
                topics, await Provisioner(topics, session.connection, admin).configs(found)
            )
    return faults
