"""What a client knows of a deployment's topics and stored record."""

import asyncio
import time
from difflib import get_close_matches
from math import inf

from aiokafka import TopicPartition

from kgacc.core.errors import StateError
from kgacc.core.inputs import INPUTS
from kgacc.core.results import Offsets
from kgacc.core.settings import Settings

from ..kafka.cluster import SEE_ACLS
from ..kafka.deployment import Deployment, stored_deployment
from ..kafka.metadata import Found, describe
from ..kafka.requirements import check_same
from ..kafka.topics import OPTIONAL, Topics
from .session import Session

_TO_READ = {*(INPUTS.keys() - OPTIONAL), "estimates", "tasks", "latest", "graph-changelog"}
# A worker that was started just before the command gets this long to make its first topic.
_STARTING_SECONDS, _NAMES_LISTED = 3, 20


class TopicCatalog:
    def __init__(self, session: Session, topics: Topics) -> None:
        self._session = session
        self.topics = topics
        self.found: dict[str, Found] = {}
        self.deployment: Deployment | None = None
        self._denied: set[str] = set()
        self._read_to: object = None

    @property
    def settings(self) -> Settings:
        """The defaults, until a deployment has been read."""
        return self.deployment.settings if self.deployment else Settings()

    def partition(self, kind: str, number: int = 0) -> TopicPartition:
        return TopicPartition(self.topics[kind], number)

    def partitions(self, kind: str) -> list[TopicPartition]:
        return self.topics.parts([kind], self.found)

    def has(self, kind: str) -> bool:
        """Raises if this user may not know."""
        if self.topics[kind] in self._denied:
            raise StateError(f"Kafka denies this user the topic {self.topics[kind]}. {SEE_ACLS}.")
        return kind in self.found

    def is_original(self, kind: str) -> bool:
        known = self.deployment.known.get(kind) if self.deployment else None
        return known is None or known.is_still(self.found.get(kind))

    async def find_topics(self) -> None:
        kinds = self.topics.kinds
        found, self._denied = await describe(self._session.connection, kinds)
        self.found = {kinds[name]: topic for name, topic in found.items()}

    async def refresh(self) -> None:
        """The record is read again only when it may have changed."""
        await self.find_topics()
        if "settings" in self.found:
            ends = await self._session.consumer.end_offsets([self.partition("settings")])
            read_to = self.found["settings"].id, ends
            if read_to != self._read_to:
                self.deployment = await stored_deployment(self._session.cluster, self.topics)
                self._read_to = read_to
                if self.deployment:
                    self.topics = self.deployment.topics(self.topics.name)
                    await self.find_topics()

    async def absence(self) -> str | None:
        """Words for a name that no worker has used, on a cluster that has others."""
        await self.find_topics()
        if "settings" in self.found or self._denied:
            return None
        topics = (await self._session.connection.fetch_all_metadata()).topics()
        names = sorted(
            [name for x in topics if (name := x.removesuffix(".settings")) != x and f"{name}.packs" in topics]
        )
        listed = ", ".join(get_close_matches(self.topics.name, names, _NAMES_LISTED, 0))
        said = f"no worker has started under the name {self.topics.name}. Check --name"
        return f"{said}: this cluster has {listed}" if names else None

    async def await_topics(self) -> None:
        look_at = time.monotonic() + _STARTING_SECONDS
        while True:
            await self.refresh()
            self.check()
            if all([self.has(kind) for kind in _TO_READ]):  # noqa: C419
                return
            if time.monotonic() > look_at:
                if absence := await self.absence():
                    raise StateError(absence)
                look_at = inf
            self._session.waiting_for = (
                f"a worker to create the topics {self.topics['*']}: is `kgacc worker` running?"
            )
            await asyncio.sleep(0.1)

    def check(self) -> None:
        """The offsets in an estimate mean nothing for a topic that has been made again."""
        known = self.deployment.known if self.deployment else {}
        check_same(
            self.topics, {x: known[x] for x in known if self.topics[x] not in self._denied}, self.found
        )

    async def input_ends(self) -> Offsets:
        inputs = self.topics.parts(
            [x for x in self.topics.inputs if x in OPTIONAL or self.has(x)], self.found
        )
        ends: Offsets = {}
        for (topic, number), end in (await self._session.consumer.end_offsets(inputs)).items():
            ends.setdefault(topic, {})[str(number)] = end
        return ends
