"""The verdicts on one group's draws, whatever the size of the group."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
from math import ceil, inf

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import CORRECT, PENDING, UNSURE, WRONG
from ..settings import Settings
from .accounting import Fixed
from .interval import quantile
from .sample import Draws

# This many unlabelled draws in a row end the part of the sample that counts.
GAP = 100
_TYPICAL_DEVIATION = 0.25


class Answers:
    """Only the first `reach` draws count, so nothing here depends on how deep the reports go."""

    def __init__(
        self, draws: Draws, margin: float | None, states: Mapping[str, int], settings: Settings
    ) -> None:
        self.draws = draws
        self._states, self.settings = states, settings
        self.most = ceil(25 / min(settings.finest_epsilon, margin or 1) ** 2)
        state = np.fromiter(map(states.get, draws.ids, repeat(PENDING)), np.int8, len(draws.ids))
        state[draws.is_ghost] = draws.ghost_states
        if settings.unsure == "wrong":
            state[state == UNSURE] = WRONG
        self.state = state

        sizes = draws.sizes
        self.pending, correct, unsure = (self._per_draw(state == kind) for kind in (PENDING, CORRECT, UNSURE))
        worth = min(self.most, _worth_reading(self.pending, max(2 * GAP, self.most // 50)))
        self.reach = _reach(np.flatnonzero((self.pending < sizes)[:worth]))
        pending, correct, unsure, sizes = (x[: self.reach] for x in (self.pending, correct, unsure, sizes))
        if settings.unsure == "skip":
            sizes, unsure = sizes - unsure, unsure * 0
        divisor = np.maximum(sizes, 1)
        low, unknown = correct / divisor, (pending + unsure) / divisor
        high = low + unknown
        # One row for each sum of a `Sampled`.
        self.terms = np.array([sizes > 0, low, low * low, high, high * high])
        self.totals: list[float] = self.terms.sum(axis=1).tolist()
        self.unsure_shares = unsure / divisor
        # The draws before the first that lacks a verdict, and all those that lack none.
        self.answered = int(np.argmax(np.append(pending, 1) > 0))
        self.complete = self.reach - int(np.count_nonzero(pending))
        self.unsure_sum = float(self.unsure_shares[pending == 0].sum())
        self.prefix = self._best_prefix(unknown)
        self.sums: list[float] = self.terms[:, : self.prefix].sum(axis=1).tolist()
        self.fixed = Fixed.of(draws, None, states, settings)

    @cached_property
    def by_stratum(self) -> dict[str, tuple[list[float], Fixed]]:
        """`sums` and `fixed` for each stratum of a pool. Its first draws are its members' first."""
        places = self.places(self.prefix)
        return {
            name: (self.terms[:, at].sum(axis=1).tolist(), self.fixed_in(name)) for name, at in places.items()
        }

    def places(self, count: int) -> dict[str, NDArray[np.int64]]:
        """Where each stratum's are among so many draws."""
        places = defaultdict[str, list[int]](list, {draw.stratum: [] for draw in self.draws.repairs})
        for at, draw in enumerate(self.draws.listed[:count]):
            places[draw.stratum].append(at)
        return {name: np.array(at, np.int64) for name, at in places.items()}

    def fixed_in(self, stratum: str) -> Fixed:
        return Fixed.of(self.draws, stratum, self._states, self.settings)

    def _per_draw(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        if not len(flags):
            return np.zeros(0, np.int64)
        return np.add.reduceat(flags, self.draws.starts, dtype=np.int64)

    def _best_prefix(self, unknown: NDArray[np.float64]) -> int:
        """Trade sampling error against missing verdicts, blind to which of the others are correct."""
        if not self.reach:
            return 0
        n = np.cumsum(self.terms[0])
        safe = np.maximum(n, 1)
        error = quantile(self.settings.confidence) * _TYPICAL_DEVIATION / np.sqrt(safe)
        return int(np.argmin(np.where(n > 0, error + np.cumsum(unknown) / safe / 2, inf))) + 1


def _worth_reading(pending: NDArray[np.int64], many: int) -> int:
    """The draws before `many` are unanswered, and most. On a small graph, stray verdicts never end."""
    unanswered = np.cumsum(pending > 0)
    beyond = np.flatnonzero((unanswered > many) & (2 * unanswered > np.arange(len(pending))))
    return int(beyond[0]) if len(beyond) else len(pending)


def _reach(answered: NDArray[np.int64]) -> int:
    """The number of draws up to the last answered one before the first gap."""
    ends = np.concatenate(([0], answered + 1))
    gaps = np.flatnonzero(np.diff(ends) > GAP)
    return int(ends[gaps[0] if len(gaps) else -1])
