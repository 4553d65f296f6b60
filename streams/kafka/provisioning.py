"""Finds a deployment's topics on a cluster, creates the missing ones, and reads their configuration."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from kgacc.core.errors import StateError

from .cluster import SEE_ACLS, SILENT_SECONDS, Cluster, UnreachableError, log
from .metadata import Found, describe
from .topics import PLANS, Topics

_SET_ON_TOPIC = 1
_REFUSED_CONFIG = (PolicyViolationError.errno, InvalidConfigurationError.errno)


class Config(NamedTuple):
    """`own` is what is set on the topic, and not inherited from the cluster."""

    values: dict[str, str]
    own: dict[str, str]


@dataclass(frozen=True)
class Provisioner:
    """Topics are named by their kind."""

    topics: Topics
    connection: Any
    admin: Any

    @classmethod
    @asynccontextmanager
    async def open(cls, cluster: Cluster, topics: Topics) -> AsyncIterator[Self]:
        async with cluster.connection() as connection, cluster.admin() as admin:
            yield cls(topics, connection, admin)

    async def find(self, needed: Collection[str] = ()) -> dict[str, Found]:
        """The topics that exist. One that this user may not see is an error only if it is `needed`."""
        kinds = self.topics.kinds
        found, denied = await describe(self.connection, kinds)
        if hidden := [name for name, kind in kinds.items() if kind in needed and name in denied]:
            raise StateError(f"Kafka denies this user the topic {hidden[0]}. {SEE_ACLS}.")
        return {kinds[name]: topic for name, topic in found.items()}

    async def ensure(self, wanted: Mapping[str, int]) -> dict[str, Found]:
        """Create the missing topics, with so many partitions. Returns all that exist."""
        found = await self.find(wanted)
        await self._create({kind: count for kind, count in wanted.items() if kind not in found}, tuned=True)
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                while not wanted.keys() <= (found := await self.find(wanted)).keys():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise UnreachableError(f"the topics {self.topics['*']} have not appeared") from None
        return found

    async def configs(self, kinds: Collection[str]) -> dict[str, Config | None]:
        """Each topic's configuration, or None where DescribeConfigs is denied."""
        names = {self.topics[kind]: kind for kind in kinds}
        configs: dict[str, Config | None] = {}
        asked = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
        for response in await self.admin.describe_configs(asked):
            for code, _, _, topic, entries in response.resources:
                if code == TopicAuthorizationFailedError.errno:
                    configs[names[topic]] = None
                elif code:
                    raise for_code(code)(topic)
                else:
                    own = {entry[0]: entry[1] for entry in entries if entry[3] == _SET_ON_TOPIC}
                    configs[names[topic]] = Config({entry[0]: entry[1] for entry in entries}, own)
        return configs

    async def configure(self, kinds: Collection[str]) -> dict[str, Config | None]:
        """A client that came first may have auto-created a topic, with retention that would lose labels.

        Whatever an operator has set stays, and so does what the cluster refuses to change.
        """
        configs, altered = await self._settled_configs(kinds), {}
        for kind, config in configs.items():
            if config and (plan := PLANS.get(kind)):
                for wanted in (plan.config | plan.tuning | config.own, plan.config | config.own):
                    if wanted.items() <= config.values.items():
                        break
                    resource = ConfigResource(ConfigResourceType.TOPIC, self.topics[kind], wanted)
                    [reply] = await self.admin.alter_configs([resource])
                    if not reply.resources[0][0]:
                        # Brokers learn of it a moment later.
                        altered[kind] = Config(config.values | wanted, wanted)
                        break
        return configs | altered

    async def _settled_configs(self, kinds: Collection[str]) -> dict[str, Config | None]:
        """The broker that is asked may not have heard of a new topic yet."""
        for _ in range(20):
            with suppress(UnknownTopicOrPartitionError):
                return await self.configs(kinds)
            await asyncio.sleep(0.1)
        return await self.configs(kinds)

    async def _create(self, wanted: Mapping[str, int], *, tuned: bool) -> None:
        if not wanted:
            return
        new = [
            # -1 takes the cluster's replication; aiokafka accepts it only beside an empty assignment.
            NewTopic(
                self.topics[kind], count, -1, {}, PLANS[kind].config | (PLANS[kind].tuning if tuned else {})
            )
            for kind, count in wanted.items()
        ]
        again = {}
        for topic, code, message in (await self.admin.create_topics(new)).topic_errors:
            kind, cause = self.topics.kinds[topic], message or for_code(code).__name__
            if code in _REFUSED_CONFIG and tuned and PLANS[kind].tuning:
                log.warning("%s is made without %s: %s", topic, ", ".join(PLANS[kind].tuning), cause)
                again[kind] = wanted[kind]
            elif code and for_code(code).retriable:
                raise for_code(code)(topic)
            elif code not in (0, TopicAlreadyExistsError.errno):
                raise StateError(
                    f"the topic {topic} is missing, and cannot be created: {cause.rstrip('.')}. "
                    f"Have an administrator create what `kgacc topics --name {self.topics.name}` prints."
                )
        await self._create(again, tuned=False)
