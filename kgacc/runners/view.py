"""Everything that the pages show, read at one moment from either runner."""

from dataclasses import dataclass, field
from typing import Self

from ..core.evaluator.evaluator import stored_estimate
from ..core.evaluator.glossary import stored_glosses
from ..core.evaluator.history import Point, stored_history
from ..core.evaluator.refusals import Refusals
from ..core.evaluator.tasks import stored_tasks
from ..core.labels.archive import Archive
from ..core.reports import Gloss
from ..core.results import Estimate, Offsets, Task
from ..core.storage.store import Store


@dataclass(frozen=True)
class State:
    """The evaluator's rows. There is no estimate before a worker has published one."""

    estimate: Estimate | None
    tasks: list[Task]
    labels: Archive
    history: list[Point]
    glosses: dict[str, Gloss]

    @classmethod
    def read(cls, store: Store) -> Self:
        return cls(
            stored_estimate(store),
            stored_tasks(store),
            Archive(store),
            stored_history(store),
            stored_glosses(store),
        )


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
