"""What the labels say about one group's draws while some verdicts are still missing."""

from collections.abc import Mapping
from itertools import repeat
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels.labels import CORRECT, PENDING, UNSURE, WRONG
from ..settings import Settings
from .interval import Exact, Part, Sampled, quantile
from .sample import Group

# This many unlabelled draws in a row end the part of the sample that counts.
GAP = 100
_TYPICAL_DEVIATION = 0.25


class Reading(NamedTuple):
    """`accuracy` is from the known verdicts alone, with ghosts taken out."""

    part: Part
    accuracy: float | None


class Tally:
    """Only the first `reach` draws count, so nothing here depends on how deep the reports go."""

    def __init__(self, group: Group, states: Mapping[str, int], settings: Settings) -> None:
        self.group = group
        self.limit = min(group.size, ceil(25 / min(settings.epsilon, group.margin or 1) ** 2))
        state = np.fromiter(map(states.get, group.ids, repeat(PENDING)), np.int8, len(group.ids))
        state[group.is_ghost] = WRONG
        if settings.unsure == "wrong":
            state[state == UNSURE] = WRONG
        self._state = state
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
        self.reading = self._read(np.arange(self.used), group.size, group.live)

    def shows(self, draws: int) -> bool:
        """Do the reports go deep enough to show this many draws?"""
        return self.group.frontier == inf or len(self.group.draws) >= min(draws, self.limit)

    def readings(self) -> dict[str, Reading]:
        """A reading for each stratum with draws in use. A pool's first draws are its members' first."""
        group = self.group
        if not group.pooled:
            return dict.fromkeys(group.sizes, self.reading)
        places: dict[str, list[int]] = {}
        for at, draw in enumerate(group.draws[: self.used]):
            places.setdefault(draw.stratum, []).append(at)
        return {
            name: self._read(np.array(at), group.sizes[name], group.triples[name])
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

    def _read(self, places: NDArray[np.int64], size: int, live: int) -> Reading:
        if self.census:
            return self._count(places, live)
        n, low, low_squares, high, high_squares = self.terms[:, places].sum(axis=1).tolist()
        known = n - (high - low)
        if known < 1e-9:
            return Reading(Exact(0, live), None)
        return Reading(
            Sampled(size, n, low, low_squares, high, high_squares), min(1.0, low / known * size / live)
        )

    def _count(self, places: NDArray[np.int64], live: int) -> Reading:
        group = self.group
        states: dict[str, int] = {}
        for start, size in zip(group.starts[places].tolist(), group.draw_sizes[places].tolist(), strict=True):
            states.update(
                zip(group.ids[start : start + size], self._state[start : start + size].tolist(), strict=True)
            )
        counts = np.bincount(list(states.values()), minlength=4).tolist()
        correct, unsure = counts[CORRECT], counts[UNSURE]
        if unsure == live:
            return Reading(Exact(0, live), None)
        accuracy = correct / (live - unsure)
        if self._skip_unsure:
            return Reading(Exact(accuracy * live, accuracy * live), accuracy)
        return Reading(Exact(correct, correct + unsure), accuracy)


def _reach(answered: NDArray[np.int64]) -> int:
    """The number of draws up to the last answered one before the first gap."""
    ends = np.concatenate(([0], answered + 1))
    gaps = np.flatnonzero(np.diff(ends) > GAP)
    return int(ends[gaps[0] if len(gaps) else -1])
