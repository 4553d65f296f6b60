"""The verdicts on one sample, and how many of its observations count while some verdicts are missing."""

from collections import Counter
from collections.abc import Mapping, Set
from itertools import repeat
from math import ceil, inf

import numpy as np
from numpy.typing import NDArray

from ..constants import DRAW_DEVIATION, GAP, MOST_DRAWS
from ..labels.votes import CORRECT, PENDING, UNSURE, WRONG
from ..sampling.observations import Sample
from ..settings import Settings
from .stratified import Exact, Part, Sampled
from .wilson import quantile

# The state of a triple that has no verdict and cannot get one, because it has left the graph.
LOST = 4
Places = NDArray[np.int64] | slice


class Tally:
    """Only the first `reach` observations count, so nothing here depends on how deep the reports go.

    A missing verdict makes a value a range: from `low`, with it as wrong, to `high`, with it as correct.
    """

    def __init__(
        self,
        sample: Sample,
        states: Mapping[str, int],
        settings: Settings,
        margin: float | None = None,
        gone: Set[str] = frozenset(),
    ) -> None:
        self.sample, self.settings, self.gone = sample, settings, gone
        self.most = ceil(MOST_DRAWS / min(settings.finest_epsilon, margin or 1) ** 2)
        self.state = state = states_of(sample, states, settings)
        if gone and not settings.ask_deleted:
            state[(state == PENDING) & np.array([id_ in gone for id_ in sample.ids], bool)] = LOST
        self.pending, correct, unsure, lost = (
            self._count(state == x) for x in (PENDING, CORRECT, UNSURE, LOST)
        )
        sizes = sample.sizes
        worth = min(self.most, _worth_reading(self.pending, max(2 * GAP, self.most // 50)))
        self.reach = _reach(np.flatnonzero((self.pending + lost < sizes)[:worth]))
        pending, correct, unsure, lost, sizes = (
            x[: self.reach] for x in (self.pending, correct, unsure, lost, sizes)
        )
        if settings.unsure == "skip":
            sizes, unsure = sizes - unsure, unsure * 0
        divisor = np.maximum(sizes, 1)
        low, self._unknown = correct / divisor, (pending + unsure + lost) / divisor
        high = low + self._unknown
        # One row for each sum of a `Sampled`.
        self.terms = np.array([sizes > 0, low, low * low, high, high * high])
        self.totals: list[float] = self.terms.sum(axis=1).tolist()
        self.missing = (pending + lost) / divisor
        self.waiting = pending / divisor
        # The observations before the first that waits for a verdict, and all those that wait for none.
        self.answered = int(np.argmax(np.append(pending, 1) > 0))
        self.complete = self.reach - int(np.count_nonzero(pending))
        self.unsure_sum = float((unsure / divisor)[pending == 0].sum())
        self.prefix = self.best_prefix()
        self._sums: list[float] = self.terms[:, : self.prefix].sum(axis=1).tolist()

    def best_prefix(self, others: float = 0) -> int:
        """How many observations to use, alone or beside so many others.

        It trades sampling error against missing verdicts, and is blind to which of the rest are correct.
        """
        if not self.reach:
            return 0
        n = np.cumsum(self.terms[0]) + others
        safe, error = np.maximum(n, 1), quantile(self.settings.confidence) * DRAW_DEVIATION
        # The others have their "unsure" too, so that is no reason to prefer them.
        width = error / np.sqrt(safe) + np.cumsum(self.missing if others else self._unknown) / safe / 2
        best = int(np.argmin(np.where(n > 0, width, inf)))
        return 0 if others and width[best] > error / max(1, others) ** 0.5 else best + 1

    @property
    def has_verdicts(self) -> bool:
        """Does the prefix hold a verdict of correct or wrong?"""
        return isinstance(sampled(1, self._sums), Sampled)

    def is_census(self, size: float) -> bool:
        return self.reach == size == self.complete

    def part(self, size: float, places: Places | None = None) -> Part:
        """What the prefix, or the observations at these places, say of a population of this size."""
        sums = self._sums if places is None else self.terms[:, places].sum(axis=1).tolist()
        return sampled(size, sums)

    def weighted_part(self, size: float, count: int) -> Part:
        """The same for draws of unequal weights, on their effective number (Kish, 1965)."""
        weights, terms = self.sample.weights[:count], self.terms[:, :count]
        squares = float(terms[0] @ (weights * weights))
        sums = terms @ weights
        return sampled(size, (sums * sums[0] / (squares or 1)).tolist())

    def census(self, size: float, places: Places = slice(None)) -> Exact:
        """The count of correct triples, where these observations hold every one of a population."""
        sample, states = self.sample, dict[str, int]()
        for start, n in zip(sample.starts[places].tolist(), sample.sizes[places].tolist(), strict=True):
            states.update(
                zip(sample.ids[start : start + n], self.state[start : start + n].tolist(), strict=True)
            )
        counts = Counter(states.values())
        correct, unsure, lost = counts[CORRECT], counts[UNSURE], counts[LOST]
        if self.settings.unsure == "skip" and unsure + lost < size:
            known = correct / (size - unsure - lost) * (size - lost)
            return Exact(known, known + lost)
        return Exact(correct, correct + unsure + lost)

    def _count(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        if not len(flags):
            return np.zeros(0, np.int64)
        return np.add.reduceat(flags, self.sample.starts, dtype=np.int64)


def states_of(sample: Sample, states: Mapping[str, int], settings: Settings) -> NDArray[np.int8]:
    state = np.fromiter(map(states.get, sample.ids, repeat(PENDING)), np.int8, len(sample.ids))
    if settings.unsure == "wrong":
        state[state == UNSURE] = WRONG
    return state


def sampled(size: float, sums: list[float]) -> Part:
    """The part with these sums, or the worst case if they hold no verdict."""
    n, low, low_squares, high, high_squares = sums
    if n - (high - low) < 1e-9:
        return Exact(0, size)
    return Sampled(size, n, low, low_squares, high, high_squares)


def _worth_reading(pending: NDArray[np.int64], many: int) -> int:
    """The number of draws before `many` are unanswered, and most. On a small graph, strays never end."""
    unanswered = np.cumsum(pending > 0)
    beyond = np.flatnonzero((unanswered > many) & (2 * unanswered > np.arange(len(pending))))
    return int(beyond[0]) if len(beyond) else len(pending)


def _reach(answered: NDArray[np.int64]) -> int:
    """The number of draws up to the last answered one before the first gap."""
    ends = np.concatenate(([0], answered + 1))
    gaps = np.flatnonzero(np.diff(ends) > GAP)
    return int(ends[gaps[0] if len(gaps) else -1])
