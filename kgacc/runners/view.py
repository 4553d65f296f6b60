"""Everything that the pages show, read at one moment from either runner."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import msgspec

from ..core.evaluator.evaluator import stored_estimate
from ..core.evaluator.history import Point, stored_history
from ..core.evaluator.tasks import stored_tasks
from ..core.labels.archive import Archive
from ..core.results import Estimate, Offsets, Task
from ..core.storage.store import Store

REFUSALS_KEPT = 50
_EXCERPT = 300


class Refusal(msgspec.Struct):
    seconds: float
    place: str
    reason: str
    excerpt: str = ""

    def __post_init__(self) -> None:
        texts = (text[:_EXCERPT] for text in (self.place, self.reason, self.excerpt))
        # File names and undecodable input can hold half a surrogate pair.
        self.place, self.reason, self.excerpt = (text.encode(errors="replace").decode() for text in texts)


class Refusals(msgspec.Struct):
    count: int = 0
    latest: list[Refusal] = []

    def extend(self, refusals: Iterable[Refusal], count: int) -> None:
        self.count += count
        self.latest = [*self.latest, *refusals][-REFUSALS_KEPT:]


@dataclass(frozen=True)
class State:
    """The evaluator's rows. There is no estimate before a worker has published one."""

    estimate: Estimate | None
    tasks: list[Task]
    labels: Archive
    history: list[Point]

    @classmethod
    def read(cls, store: Store) -> Self:
        return cls(stored_estimate(store), stored_tasks(store), Archive(store), stored_history(store))


@dataclass(frozen=True)
class View:
    state: State
    refusals: Refusals
    # On Kafka, the end of each input partition.
    ends: Offsets = field(default_factory=dict)


def messages_behind(estimate: Estimate | None, ends: Offsets) -> int:
    reflected = (estimate and estimate.offsets) or {}
    return sum(
        max(0, end - reflected.get(topic, {}).get(partition, 0))
        for topic, partitions in ends.items()
        for partition, end in partitions.items()
    )
