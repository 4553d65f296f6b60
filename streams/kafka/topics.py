"""The topics of one deployment: their names, their configuration, and their creation."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from kgacc.core.errors import SettingsError, StateError
from kgacc.core.inputs import INPUTS

DAY_MS = 86_400_000
TOMBSTONE_DAYS = 7
REJECTED_BYTES = 8 * 2**20

_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACT = {"cleanup.policy": "compact"}
# Compaction skips the newest segment, so busy topics close theirs early.
_BUSY_COMPACT = {**_COMPACT, "segment.bytes": str(16 * 2**20)}
_CHANGELOG = {
    **_COMPACT,
    "delete.retention.ms": str(TOMBSTONE_DAYS * DAY_MS),
    "segment.bytes": str(128 * 2**20),
}
# The broker's clock does not depend on those of the producers.
_TIMED = {"message.timestamp.type": "LogAppendTime"}
_CONFIGS: dict[str, dict[str, str]] = {
    **{
        name: ({} if kind.is_feed else _FOR_EVER) | (_TIMED if kind.is_timed else {})
        for name, kind in INPUTS.items()
    },
    "estimates": {**_COMPACT, "min.compaction.lag.ms": str(30 * DAY_MS)},
    "tasks": _BUSY_COMPACT,
    "rejected": {"max.message.bytes": str(REJECTED_BYTES + 2**20)},
    "settings": _FOR_EVER,
    "latest": _BUSY_COMPACT,
    "packs": {},
    "inbox": {},
    "graph-changelog": _CHANGELOG,
    "evaluator-changelog": _CHANGELOG | _BUSY_COMPACT,
}
KINDS = tuple(_CONFIGS)
SHARDED = ("packs", "graph-changelog")
_SET_ON_TOPIC = 1


@dataclass(frozen=True)
class Topics:
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,199}", self.name, re.ASCII):
            raise SettingsError(f"bad name {self.name!r}: use letters, digits, '.', '_' and '-'")

    def __getitem__(self, kind: str) -> str:
        return f"{self.name}.{kind}"

    async def partitions(self, admin: Any) -> dict[str, int]:
        """The partition count of each topic that exists. Asking for all cannot auto-create one."""
        counts = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
        return {kind: counts[self[kind]] for kind in KINDS if counts.get(self[kind])}

    async def ensure(self, admin: Any, wanted: Mapping[str, int]) -> dict[str, int]:
        """Create the missing topics, by kind and partition count. Returns the counts that they have."""
        existing = await self.partitions(admin)
        if missing := [self._new(kind, count) for kind, count in wanted.items() if kind not in existing]:
            for topic, code, message in (await admin.create_topics(missing)).topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise StateError(f"cannot create the topic {topic}: {message or for_code(code).__name__}")
        while not wanted.keys() <= (existing := await self.partitions(admin)).keys():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return existing

    async def configure(self, admin: Any) -> None:
        """A client that came first may have auto-created a topic, with retention that would lose labels.

        Whatever an operator has set on a topic stays.
        """
        wanted = {self[kind]: config for kind, config in _CONFIGS.items() if config}
        [response] = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in wanted]
        )
        for code, _, _, topic, entries in response.resources:
            own = {entry[0]: entry[1] for entry in entries if entry[3] == _SET_ON_TOPIC}
            if not code and wanted[topic].keys() - own.keys():
                resource = ConfigResource(ConfigResourceType.TOPIC, topic, wanted[topic] | own)
                [altered] = await admin.alter_configs([resource])
                code, message, *_ = altered.resources[0]
                if code:
                    raise StateError(f"cannot set {wanted[topic]} on the topic {topic}: {message}")

    def _new(self, kind: str, partitions: int) -> NewTopic:
        # -1 takes the cluster's replication; aiokafka accepts it only beside an empty assignment.
        return NewTopic(self[kind], partitions, -1, replica_assignments={}, topic_configs=_CONFIGS[kind])
