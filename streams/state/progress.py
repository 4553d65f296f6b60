"""The state row, which says what a stage has done. The consumer group's offsets do not."""

from bisect import bisect_left

import msgspec

from kgacc.core.errors import StateError

from ..kafka.cluster import log
from ..kafka.wire import INDEX_BITS, Marks, Pack, Rejections


class Progress(msgspec.Struct):
    next_offset: int = 0
    # The position below which every record has been applied.
    marks: Marks = {}
    # For the evaluator, the version of each shard's newest report.
    versions: dict[int, int] = {}
    # For the evaluator, the offset below which each sender's rejections have been counted.
    rejections: dict[str, int] = {}
    # For the evaluator, the ids of the topics that it has published to.
    outputs: dict[str, str] = {}

    def offsets(self) -> Marks:
        return {
            name: {partition: mark >> INDEX_BITS for partition, mark in marks.items()}
            for name, marks in self.marks.items()
        }

    def first_new(self, pack: Pack, topic: str, start: int, skip_lost: bool) -> int:
        """The index of the first record that is not a replay. Raises if records before it were lost.

        `start` is the offset from which the deployment began to read the partition.
        """
        mark = self.marks.get(pack.kind.name, {}).get(pack.partition, start << INDEX_BITS)
        if pack.start > mark:
            lost = (
                f"offsets {mark >> INDEX_BITS} to {(pack.start - 1) >> INDEX_BITS} of {topic} partition "
                f"{pack.partition} were removed by retention before they were processed"
            )
            if not skip_lost:
                raise StateError(f"{lost}. Rebuild from a snapshot, or go on without them with --skip-lost.")
            log.warning("%s; going on without them", lost)
        return bisect_left(pack.positions, mark)

    def count_new(self, rejections: Rejections) -> int:
        seen = self.rejections.get(rejections.sender, 0)
        self.rejections[rejections.sender] = max([seen, *(end for _, end in rejections.spans)])
        return sum(max(0, end - max(first, seen)) for first, end in set(rejections.spans))

    def advance(self, pack: Pack, position: int) -> bool:
        """Raise the mark of the pack's input partition. Did it move?"""
        marks = self.marks.setdefault(pack.kind.name, {})
        if position <= marks.get(pack.partition, -1):
            return False
        marks[pack.partition] = position
        return True
