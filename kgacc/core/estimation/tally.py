"""What the labels say about one group while some verdicts are still missing."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import CORRECT, PENDING, UNSURE, WRONG
from .accounting import Fixed
from .answers import Answers
from .assisted import Paired
from .opinions import Opinions
from .parts import Exact, Part, Sampled
from .sample import Group


class Reading(NamedTuple):
    """`accuracy` is from the known verdicts alone. Both are for the live graph."""

    parts: tuple[Part, ...]
    accuracy: float | None


class Tally:
    def __init__(
        self, group: Group, answers: Answers, opinions: Opinions | None = None, paired: Paired | None = None
    ) -> None:
        self.group, self.answers, self.opinions = group, answers, opinions
        self.limit = min(group.size, answers.most)
        self.census = answers.reach == group.size == answers.complete
        self.used = answers.reach if self.census else answers.prefix
        fixed = answers.fixed
        if self.census or not group.size:
            self.reading = self._count(np.arange(self.used), group.live, fixed.repairs)
        else:
            self.reading = _read(answers.sums, group.size, group.live, fixed, paired)
        self.repairs = fixed.repairs.total()
        # With the unlabelled triples that went with them.
        self.ghosts = group.size - group.live + self.repairs + round(sum(fixed.siblings.values()))

    def shows(self, draws: int) -> bool:
        """Do the reports go deep enough to show this many draws?"""
        return self.group.frontier == inf or len(self.group.draws.listed) >= draws

    def readings(self) -> dict[str, Reading]:
        """A reading for each stratum with draws in use."""
        group, answers = self.group, self.answers
        if not group.pooled:
            return dict.fromkeys(group.sizes, self.reading)
        if self.census:
            return {
                name: self._count(at, group.triples[name], answers.fixed_in(name).repairs)
                for name, at in answers.places(self.used).items()
            }
        return {
            name: _read(sums, group.sizes[name], group.triples[name], fixed)
            if group.sizes[name]
            else self._count(np.arange(0), group.triples[name], fixed.repairs)
            for name, (sums, fixed) in answers.by_stratum.items()
        }

    def _count(self, places: NDArray[np.int64], live: int, repairs: Counter[int]) -> Reading:
        draws, state = self.group.draws, self.answers.state
        states: dict[str, int] = {}
        for start, size in zip(draws.starts[places].tolist(), draws.sizes[places].tolist(), strict=True):
            states.update(
                (draws.ids[at], int(state[at])) for at in range(start, start + size) if not draws.is_ghost[at]
            )
        counts = Counter(states.values()) + repairs
        correct, unsure, pending = counts[CORRECT], counts[UNSURE], counts[PENDING]
        if unsure + pending >= live:
            return Reading((Exact(0, live),), None)
        accuracy = correct / (live - unsure - pending)
        if self.answers.settings.unsure == "skip":
            return Reading(
                (Exact(accuracy * (live - pending), accuracy * (live - pending) + pending),), accuracy
            )
        return Reading((Exact(correct, correct + unsure + pending),), accuracy)


def _read(sums: Sequence[float], size: int, live: int, fixed: Fixed, paired: Paired | None = None) -> Reading:
    n, low, low_squares, high, high_squares = sums
    known = n - (high - low)
    if known < 1e-9:
        return Reading((Exact(fixed.repairs[CORRECT], live - fixed.repairs[WRONG]),), None)
    correction, guess = fixed.correction(low / known)
    accuracy = min(1.0, max(0.0, (low / known * size + guess) / live))
    return Reading(
        (Sampled(size, n, low, low_squares, high, high_squares, fixed.lost, paired), correction), accuracy
    )
