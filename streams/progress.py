"""The state row, which says what a stage has done. The consumer group's offsets do not."""

from bisect import bisect_left

import msgspec

from kgacc.core.errors import StateError

from .cluster import log
from .wire import INDEX_BITS, Pack


class Progress(msgspec.Struct):
    next_offset: int = 0
    # For each lane, the position below which every record has been applied.
    marks: dict[int, int] = {}
    # For the evaluator, the version of each shard's newest report.
    versions: dict[int, int] = {}

    def offsets(self) -> dict[int, int]:
        return {lane: mark >> INDEX_BITS for lane, mark in sorted(self.marks.items())}

    def first_new(self, pack: Pack, topic: str, skip_lost: bool) -> int:
        """The index of the first record that is not a replay. Raises if records before it were lost."""
        mark = self.marks.get(pack.lane, 0)
        if pack.start > mark:
            lost = (
                f"offsets {mark >> INDEX_BITS} to {(pack.start - 1) >> INDEX_BITS} of {topic} partition "
                f"{pack.partition} were removed by retention before they were processed"
            )
            if not skip_lost:
                raise StateError(f"{lost}. Rebuild from a snapshot, or go on without them with --skip-lost.")
            log.warning("%s; going on without them", lost)
        return bisect_left(pack.positions, mark)

    def advance(self, lane: int, position: int) -> bool:
        """Raise the mark. Did it move?"""
        if position <= self.marks.get(lane, -1):
            return False
        self.marks[lane] = position
        return True
