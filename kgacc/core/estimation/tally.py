"""What the labels say about one group's draws while some verdicts are still missing."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import repeat
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import CORRECT, PENDING, UNSURE, WRONG
from ..settings import Settings
from .accounting import Fixed
from .interval import Exact, Part, Sampled, quantile
from .sample import Group

# This many unlabelled draws in a row end the part of the sample that counts.
GAP = 100
_TYPICAL_DEVIATION = 0.25


class Reading(NamedTuple):
    """`accuracy` is from the known verdicts alone. Both are for the live graph."""

    parts: tuple[Part, ...]
    accuracy: float | None


class Tally:
    """Only the first `reach` draws count, so nothing here depends on how deep the reports go."""

    def __init__(self, group: Group, states: Mapping[str, int], settings: Settings) -> None:
        self.group = group
        self._states, self._settings = states, settings
        self.limit = min(group.size, ceil(25 / min(settings.epsilon, group.margin or 1) ** 2))
        state = np.fromiter(map(states.get, group.ids, repeat(PENDING)), np.int8, len(group.ids))
        state[group.is_ghost] = group.ghost_states
        if settings.unsure == "wrong":
            state[state == UNSURE] = WRONG
        self.state = state
        self._skip_unsure = settings.unsure == "skip"

        sizes = group.draw_sizes
        self.pending, correct, unsure = (self._per_draw(state == kind) for kind in (PENDING, CORRECT, UNSURE))
        self.reach = _reach(np.flatnonzero((self.pending < sizes)[: self.limit]))
        pending, correct, unsure, sizes = (x[: self.reach] for x in (self.pending, correct, unsure, sizes))
        if self._skip_unsure:
            sizes, unsure = sizes - unsure, unsure * 0
        divisor = np.maximum(sizes, 1)
        low, unknown = correct / divisor, (pending + unsure) / divisor
        high = low + unknown
        # One row for each sum of a `Sampled`.
        self.terms = np.array([sizes > 0, low, low * low, high, high * high])
        self.unsure_shares = unsure / divisor
        self._unknown = unknown
        self.census = self.reach == group.size and not pending.any()
        self.used = self.reach if self.census else self._best_prefix(settings.confidence)
        # The draws before the first that lacks a verdict.
        self.answered = int(np.argmax(np.append(pending, 1) > 0))
        self.fixed = Fixed.of(group, group.sizes, states, settings)
        self.reading = self._read(np.arange(self.used), group.sizes, self.fixed)

    @property
    def ghosts(self) -> int:
        """With the unlabelled triples that went with them."""
        sampled = self.group.size - self.group.live + self.fixed.repairs.total()
        return sampled + round(sum(self.fixed.siblings.values()))

    def shows(self, draws: int) -> bool:
        """Do the reports go deep enough to show this many draws?"""
        return self.group.frontier == inf or len(self.group.draws) >= min(draws, self.limit)

    def readings(self) -> dict[str, Reading]:
        """A reading for each stratum with draws in use. A pool's first draws are its members' first."""
        group = self.group
        if not group.pooled:
            return dict.fromkeys(group.sizes, self.reading)
        places: dict[str, list[int]] = {draw.stratum: [] for draw in group.repairs}
        for at, draw in enumerate(group.draws[: self.used]):
            places.setdefault(draw.stratum, []).append(at)
        return {
            name: self._read(
                np.array(at, np.int64), [name], Fixed.of(group, [name], self._states, self._settings)
            )
            for name, at in places.items()
        }

    def _per_draw(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        if not len(flags):
            return np.zeros(0, np.int64)
        return np.add.reduceat(flags, self.group.starts, dtype=np.int64)

    def _best_prefix(self, confidence: float) -> int:
        """Trade sampling error against missing verdicts, blind to which of the others are correct."""
        if not self.reach:
            return 0
        n = np.cumsum(self.terms[0])
        safe = np.maximum(n, 1)
        width = (
            quantile(confidence) * _TYPICAL_DEVIATION / np.sqrt(safe) + np.cumsum(self._unknown) / safe / 2
        )
        return int(np.argmin(np.where(n > 0, width, inf))) + 1

    def _read(self, places: NDArray[np.int64], strata: Collection[str], fixed: Fixed) -> Reading:
        group = self.group
        size, live = (sum(counts[name] for name in strata) for counts in (group.sizes, group.triples))
        if self.census or not size:
            return self._count(places, live, fixed.repairs)
        n, low, low_squares, high, high_squares = self.terms[:, places].sum(axis=1).tolist()
        known = n - (high - low)
        if known < 1e-9:
            return Reading((Exact(fixed.repairs[CORRECT], live - fixed.repairs[WRONG]),), None)
        correction, guess = fixed.correction(low / known)
        accuracy = min(1.0, max(0.0, (low / known * size + guess) / live))
        return Reading(
            (Sampled(size, n, low, low_squares, high, high_squares, fixed.lost), correction), accuracy
        )

    def _count(self, places: NDArray[np.int64], live: int, repairs: Counter[int]) -> Reading:
        group = self.group
        states: dict[str, int] = {}
        for start, size in zip(group.starts[places].tolist(), group.draw_sizes[places].tolist(), strict=True):
            states.update(
                (group.ids[at], int(self.state[at]))
                for at in range(start, start + size)
                if not group.is_ghost[at]
            )
        counts = Counter(states.values()) + repairs
        correct, unsure, pending = counts[CORRECT], counts[UNSURE], counts[PENDING]
        if unsure + pending >= live:
            return Reading((Exact(0, live),), None)
        accuracy = correct / (live - unsure - pending)
        if self._skip_unsure:
            return Reading(
                (Exact(accuracy * (live - pending), accuracy * (live - pending) + pending),), accuracy
            )
        return Reading((Exact(correct, correct + unsure + pending),), accuracy)


def _reach(answered: NDArray[np.int64]) -> int:
    """The number of draws up to the last answered one before the first gap."""
    ends = np.concatenate(([0], answered + 1))
    gaps = np.flatnonzero(np.diff(ends) > GAP)
    return int(ends[gaps[0] if len(gaps) else -1])
