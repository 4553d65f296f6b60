"""The topics of one deployment: their names, and the configuration that each is made with."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aiokafka import TopicPartition

from kgacc.core.errors import SettingsError
from kgacc.core.inputs import DELTAS, INPUTS, JUDGEMENTS, EvaluatorInput, ShardInput
from kgacc.core.settings import Settings

DAY_MS = 86_400_000
# Deltas from a topic of the owner's. kgacc only reads it, and keeps NAME.deltas for its own clients.
FEED = replace(DELTAS, name="feed")
ALL_INPUTS = {**INPUTS, FEED.name: FEED}
JUDGE_TASKS = "judge-tasks"
# Ends the transactional id under which a snapshot replaces the graph.
REPLACING = "replace"
# Clients write it themselves, and no worker reads it.
LOG = "log"
OPTIONAL_INPUTS = frozenset(name for name, kind in INPUTS.items() if kind.is_optional)
OPTIONAL = OPTIONAL_INPUTS | {JUDGE_TASKS, LOG}
REBUILD = (
    "Rebuild under a new --name: load a snapshot, and bring the labels with `kgacc export` and `kgacc label`."
)

_EXPIRING = {"cleanup.policy": "delete"}
_FOR_EVER = {**_EXPIRING, "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACT = {"cleanup.policy": "compact"}
# A disk that has been idle for longer than this is rebuilt.
_LONG_TOMBSTONES = {"delete.retention.ms": str(7 * DAY_MS)}
# The broker's clock does not depend on those of the producers.
_TIMED = {"message.timestamp.type": "LogAppendTime"}
# Compaction skips the newest segment, so busy topics close theirs early. Confluent Cloud allows no less.
_SHORT_SEGMENTS = {"segment.bytes": str(50 * 2**20)}


@dataclass(frozen=True)
class Plan:
    """A cluster's policy may refuse the `tuning`."""

    config: dict[str, str]
    tuning: dict[str, str] = field(default_factory=dict)
    sharded: bool = False
    # Workers read nothing back from it, so it can be made again.
    is_output: bool = False


PLANS = {
    **{
        name: Plan((_FOR_EVER if kind.is_kept else _EXPIRING) | (_TIMED if kind.is_timed else {}))
        for name, kind in INPUTS.items()
    },
    "estimates": Plan(_COMPACT, {"min.compaction.lag.ms": str(30 * DAY_MS)}, is_output=True),
    "alerts": Plan(_COMPACT, is_output=True),
    "tasks": Plan(_COMPACT, _SHORT_SEGMENTS, is_output=True),
    JUDGE_TASKS: Plan(_COMPACT, _SHORT_SEGMENTS, is_output=True),
    LOG: Plan(_COMPACT, is_output=True),
    "rejected": Plan(_EXPIRING, {"max.message.bytes": str(8 * 2**20)}, is_output=True),
    "settings": Plan(_FOR_EVER),
    "latest": Plan(_COMPACT, _SHORT_SEGMENTS, is_output=True),
    "packs": Plan(_EXPIRING, sharded=True),
    "inbox": Plan(_EXPIRING),
    "graph-changelog": Plan(_COMPACT, _LONG_TOMBSTONES | {"segment.bytes": str(128 * 2**20)}, sharded=True),
    "evaluator-changelog": Plan(_COMPACT, _LONG_TOMBSTONES | _SHORT_SEGMENTS),
}


def spare_topics(settings: Settings | None) -> frozenset[str]:
    """The kinds that a deployment with these settings can do without."""
    needed = {"judge": {JUDGE_TASKS, JUDGEMENTS.name}, "labellers": {JUDGE_TASKS}}
    return OPTIONAL - needed.get((settings and settings.assist) or "", set())


@dataclass(frozen=True)
class Topics:
    name: str
    feed: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,199}", self.name, re.ASCII):
            raise SettingsError(f"bad name {self.name!r}: use letters, digits, '.', '_' and '-'")
        if self.feed is not None and not re.fullmatch(r"(?!\.\.?$)[\w.-]{1,249}", self.feed, re.ASCII):
            raise SettingsError(f"bad topic {self.feed!r}: use letters, digits, '.', '_' and '-'")
        if self.feed in [self[kind] for kind in PLANS]:
            raise SettingsError(f"{self.feed} is one of kgacc's own topics: leave out --deltas-topic")

    def __getitem__(self, kind: str) -> str:
        return self.feed if self.feed and kind == FEED.name else f"{self.name}.{kind}"

    @property
    def inputs(self) -> dict[str, ShardInput[Any] | EvaluatorInput[Any]]:
        return ALL_INPUTS if self.feed else INPUTS

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each topic, by its name."""
        return {self[kind]: kind for kind in (*self.inputs, *PLANS)}

    def parts(self, kinds: Iterable[str], known: Mapping[str, Any]) -> list[TopicPartition]:
        """Every partition of those of these topics whose number of `partitions` is known."""
        return [TopicPartition(self[x], n) for x in kinds if x in known for n in range(known[x].partitions)]

    def group(self, kind: str) -> str:
        return f"{self.name}.{kind}.intake"

    def partitions(self, shards: int, deltas: int) -> dict[str, int]:
        """What each of kgacc's own topics is made with."""
        return {kind: shards if plan.sharded else 1 for kind, plan in PLANS.items()} | {DELTAS.name: deltas}
