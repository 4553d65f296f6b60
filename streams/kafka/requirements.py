"""What must be true of the topics for the figures to be right: their settings, and that they last."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from kgacc.core.errors import StateError
from kgacc.core.inputs import ShardInput

from .cluster import RECORD_BYTES, log
from .metadata import Found
from .provisioning import Config
from .topics import ALL_INPUTS, DAY_MS, FEED, PLANS, REBUILD, Topics

Risk = Literal["compaction", "reordering", "unchecked-settings"]
LEAST_MESSAGE_BYTES = RECORD_BYTES + 50_000
_CHANGELOGS = ("graph-changelog", "evaluator-changelog")
_LEAST_TOMBSTONE_MS = 3_600_000


class Fault(NamedTuple):
    """An operator may accept its `risk`, if it has one. One that is not `fatal` is only warned of."""

    text: str
    risk: Risk | None = None
    fatal: bool = True

    def __str__(self) -> str:
        return self.text + (f", or take the risk with --accept {self.risk}" if self.risk else "")


def enforce(faults: Collection[Fault], accepted: Collection[str]) -> None:
    if fatal := [fault for fault in faults if fault.fatal and fault.risk not in accepted]:
        more = f" `kgacc topics --check` lists all {len(fatal)} faults." if len(fatal) > 1 else ""
        raise StateError(f"{fatal[0]}.{more}")
    for fault in faults:
        log.warning("%s", fault.text)


def partition_faults(topics: Topics, found: Mapping[str, Found], shards: int) -> Iterator[Fault]:
    for kind, wanted in topics.partitions(shards, 1).items():
        # Of other topics, only the first partition is used.
        fixed = PLANS[kind].sharded or kind in ("inbox", "evaluator-changelog")
        if fixed and kind in found and (has := found[kind].partitions) != wanted:
            yield Fault(
                f"{topics[kind]} has {has} partitions, and must have {wanted}: have it made anew "
                "if it is unused, or else rebuild under a new --name"
            )


def config_faults(topics: Topics, configs: Mapping[str, Config | None]) -> Iterator[Fault]:
    for kind, config in configs.items():
        if config:
            yield from _faults(topics[kind], kind, config.values)
        else:
            yield Fault(
                f"DescribeConfigs is denied on {topics[kind]}, so kgacc cannot tell whether the topic loses "
                "records: grant that right",
                "unchecked-settings",
            )


def most_idle_seconds(configs: Mapping[str, Config | None]) -> float:
    """For how long a disk can be idle, and still be sure to find every later delete in its changelog."""
    values = [(config.values if (config := configs.get(kind)) else {}) for kind in _CHANGELOGS]
    kept = [int(own.get("delete.retention.ms") or DAY_MS) for own in values]
    # Half of it is left for catching up. Redpanda has -1 for "for ever".
    return min([ms / 2000 if ms >= 0 else math.inf for ms in kept])


def _faults(topic: str, kind: str, values: Mapping[str, str]) -> Iterator[Fault]:
    def number(name: str, default: int) -> int:
        return int(values.get(name) or default)

    wanted = PLANS[kind].config if kind in PLANS else {}
    policy = values.get("cleanup.policy", "delete")
    has = f"{topic} has cleanup.policy={policy}"
    expires = "delete" in policy and max(number("retention.ms", -1), number("retention.bytes", -1)) >= 0
    if wanted.get("cleanup.policy") == "compact":
        if expires and kind != "estimates":
            yield Fault(f"{has}, so retention would remove rows that are in use: set cleanup.policy=compact")
    elif "compact" in policy and kind != "rejected":
        yield Fault(
            f"{has}, which drops a record when a later one has the same key: set cleanup.policy=delete",
            "compaction" if kind in ALL_INPUTS else None,
        )
    elif expires and "retention.ms" in wanted:
        yield Fault(
            f"retention removes old records from {topic}: set retention.ms=-1 and retention.bytes=-1",
            fatal=kind not in ALL_INPUTS,
        )
    if kind in _CHANGELOGS and 0 <= (kept := number("delete.retention.ms", DAY_MS)) < _LEAST_TOMBSTONE_MS:
        yield Fault(
            f"{topic} has delete.retention.ms={kept}, so it could forget a delete while a worker restores "
            f"its rows: set it to {_LEAST_TOMBSTONE_MS} or more"
        )
    if kind != FEED.name and (limit := number("max.message.bytes", 2**20)) < LEAST_MESSAGE_BYTES:
        yield Fault(
            f"{topic} has max.message.bytes={limit}: set it to {LEAST_MESSAGE_BYTES} or more",
            fatal=kind not in ALL_INPUTS,
        )


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    """A topic as the workers last saw it."""

    id: str
    partitions: int
    # The fewest partitions with which it may have taken records, and when more were last noticed.
    first: int
    grown_at: float = 0.0
    # Of an owner's topic, where each partition began when kgacc first read it.
    starts: dict[int, int] = {}

    def now(self, found: Found, seconds: float) -> "Known":
        known = replace(self, id=found.id or self.id)
        # A broker that lags can still give the old count.
        if found.partitions > self.partitions:
            return replace(known, partitions=found.partitions, grown_at=seconds)
        return known

    def is_still(self, found: Found | None) -> bool:
        return found is not None and (found.id == self.id or not (found.id and self.id))


def check_same(topics: Topics, known: Mapping[str, Known], found: Mapping[str, Found]) -> None:
    """Raises if a topic that holds input or state is gone, even if another has its name."""
    for kind, was in known.items():
        is_output = kind in PLANS and PLANS[kind].is_output
        if topics[kind] in topics.kinds and not is_output and not was.is_still(found.get(kind)):
            raise StateError(
                f"the topic {topics[kind]} was deleted{' and made again' if kind in found else ''}, so what "
                f"{topics.name} has read and stored no longer fits it. {REBUILD}"
            )


def growth_faults(topics: Topics, known: Mapping[str, Known], found: Mapping[str, Found]) -> Iterator[Fault]:
    """Faults from added partitions. With a multiple, keys move only to new ones, which can wait."""
    for kind, topic in found.items():
        if isinstance(ALL_INPUTS.get(kind), ShardInput) and kind in known:
            before, now = known[kind].partitions, topic.partitions
            if now > before and now % before:
                yield Fault(
                    f"{topics[kind]} went from {before} to {now} partitions, which is no multiple, so a "
                    "delete can overtake its add: rebuild under a new --name",
                    "reordering",
                )
