"""Whether the topics are still those that a deployment's offsets refer to."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from kgacc.core.errors import StateError
from kgacc.core.inputs import ShardInput

from .metadata import Found
from .requirements import Fault
from .topics import ALL_INPUTS, PLANS, REBUILD, Topics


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
