"""The state row, which says what a stage has done. The consumer group's offsets do not."""

from bisect import bisect_left

import msgspec

from kgacc.core.errors import StateError
from kgacc.core.records.delta import Delta

from ..kafka.cluster import log
from ..kafka.wire import INDEX_BITS, Pack, Positions, Rejections


class Progress(msgspec.Struct):
    next_offset: int = 0
    # The position below which every record has been applied.
    positions: Positions = msgspec.field(default_factory=dict, name="marks")
    # For the evaluator, the version of each shard's newest report.
    versions: dict[int, int] = {}
    # For the evaluator, the offset below which each sender's rejections have been counted.
    rejections: dict[str, int] = {}
    # For the evaluator, the ids of the topics that it has published to.
    outputs: dict[str, str] = {}
    # For a shard, the closes and drops that wait: each with its input, and the offsets that it waits for.
    waiting: list[tuple[str, Delta, list[int]]] = []

    def offsets(self) -> Positions:
        return {
            name: {partition: reached >> INDEX_BITS for partition, reached in positions.items()}
            for name, positions in self.positions.items()
        }

    def first_new(self, pack: Pack, topic: str, start: int, skip_lost: bool) -> int:
        """The index of the first record that is not a replay. Raises if records before it were lost.

        `start` is the offset from which the deployment began to read the partition.
        """
        reached = self.positions.get(pack.kind.name, {}).get(pack.partition, start << INDEX_BITS)
        if pack.start > reached:
            lost = (
                f"offsets {reached >> INDEX_BITS} to {(pack.start - 1) >> INDEX_BITS} of {topic} partition "
                f"{pack.partition} were removed by retention before they were processed"
            )
            if not skip_lost:
                raise StateError(f"{lost}. Rebuild from a snapshot, or go on without them with --skip-lost.")
            log.warning("%s; going on without them", lost)
        return bisect_left(pack.positions, reached)

    def take_due(self, name: str) -> list[Delta]:
        """The waiting records of this input whose wait is over."""
        reached = self.offsets().get(name, {})
        due = [
            x
            for x in self.waiting
            if x[0] == name and all(reached.get(n, 0) >= end for n, end in enumerate(x[2]))
        ]
        self.waiting = [x for x in self.waiting if x not in due]
        return [delta for _, delta, _ in due]

    def count_new(self, rejections: Rejections) -> int:
        seen = self.rejections.get(rejections.sender, 0)
        self.rejections[rejections.sender] = max([seen, *(end for _, end in rejections.spans)])
        return sum(max(0, end - max(first, seen)) for first, end in set(rejections.spans))

    def advance(self, pack: Pack, position: int) -> bool:
        """Raise the position of the pack's input partition. Did it move?"""
        positions = self.positions.setdefault(pack.kind.name, {})
        if position <= positions.get(pack.partition, -1):
            return False
        positions[pack.partition] = position
        return True
