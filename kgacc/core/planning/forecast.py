"""What a group's parts will be once so many of its draws are answered."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..constants import (
    DRAW_DEVIATION,
    PRIOR_DRAWS,
    TRIPLE_DEVIATION,
    TYPICAL_ACCURACY,
    TYPICAL_SPREAD,
    WORTH_CARRYING,
    WORTH_CARRYING_JUDGED,
)
from ..estimators.composite import Composite
from ..estimators.ppi import Paired, pair
from ..estimators.reading import Reading
from ..estimators.stratified import Exact, Part, Sampled
from ..estimators.tally import LOST, Tally
from ..estimators.wilson import smoothed

# The expected accuracy moves in so many steps, so that a label seldom changes other groups' forecasts.
_STEPS = 200


def expected_accuracy(readings: Sequence[Reading]) -> float:
    """Typical, unless the labels say better. Hoping too much costs a round, and fearing too much, labels."""
    correct = known = 0.0
    for n, low, _, high, _ in [tally.totals for reading in readings for tally in reading.tallies]:
        correct, known = correct + low, known + n - (high - low)
    mean = (correct + PRIOR_DRAWS * TYPICAL_ACCURACY) / (known + PRIOR_DRAWS)
    return max(TYPICAL_ACCURACY, min(_STEPS - 1, round(mean * _STEPS)) / _STEPS)


class Trend:
    """A sample's sums once each observation that has been begun is finished, and what a further one adds."""

    def __init__(self, tally: Tally, expected: float, spread: float, like: Sequence[Tally] = ()) -> None:
        """Further observations are expected to be like its own, and like the finished ones of `like`."""
        self.tally = tally
        begun = tally.pending[: tally.reach] < tally.sample.sizes[: tally.reach]
        running = np.cumsum(np.vstack([begun, _completed(tally, expected) * begun]), axis=1)
        self._running = np.hstack([np.zeros((6, 1)), running])
        count, sums = self._running[0, -1], self._running[1:, -1]
        for other in like:
            finished = other.missing == 0
            count, sums = count + finished.sum(), sums + other.terms @ finished
        squares = expected * (expected + spread * (1 - expected))
        prior = PRIOR_DRAWS * np.array([1, expected, squares, expected, squares])
        self._typical: list[float] = ((sums + prior) / (count + PRIOR_DRAWS)).tolist()
        kept, low, low_squares, high, _ = self._typical
        self._unsure = (high - low) / kept
        self.deviation = sqrt(smoothed(*(x * (count + PRIOR_DRAWS) for x in (kept, low, low_squares)))[1])

    def part(self, size: float, count: int, paired: Paired | None = None) -> Part:
        """The part of a population of this size, once the first so many observations are answered."""
        if count >= size:
            return Exact(size * (1 - self._unsure) / 2, size * (1 + self._unsure) / 2)
        begun, *sums = self._running[:, min(count, self.tally.reach)].tolist()
        sums = [total + (count - begun) * typical for total, typical in zip(sums, self._typical, strict=True)]
        if sums[0] <= 0:
            return Exact(0, size)
        return Sampled._make((size, *sums, paired and paired.grown(sums[0])))


class Trends:
    """The trends of a group's panel, and of the waves and links that are still worth labelling, by index."""

    def __init__(self, tally: Tally, past: Composite | None, expected: float) -> None:
        frozen = past.tallies if past else []
        self.panel = Trend(tally, expected, TYPICAL_SPREAD, frozen)
        self.waves: dict[int, Trend] = {}
        self.links: dict[int, Trend] = {}
        if past:
            for at, own in enumerate(frozen):
                # A sheet that is out goes on after an alarm, while a frozen draw is as good as a fresh one.
                is_intact = (
                    own.pending.any()
                    and past.changed[at] + np.mean(own.state == LOST) <= tally.settings.epsilon / 2
                )
                if is_intact:
                    self.waves[at] = Trend(own, expected, TYPICAL_SPREAD, [x for x in frozen if x is not own])
            is_judged = any(wave.opinions for wave in past.history.waves)
            most = WORTH_CARRYING_JUDGED if is_judged else WORTH_CARRYING
            for at, link in enumerate(past.links):
                if link.tally.pending.any() and past.changed[link.wave] <= most:
                    self.links[at] = Trend(link.tally, expected, 1)


class Allotment(NamedTuple):
    """The draws to answer of a panel, the observations to answer of its history, and the parts expected."""

    fresh: int
    frozen: list[tuple[Tally, int]]
    parts: tuple[Part, ...]


class Forecast:
    """Maps a number of draws to work and to parts. A history counts as the fresh draws that it is worth."""

    def __init__(self, reading: Reading, trends: Trends) -> None:
        self.reading, self._trends, self.deviation = reading, trends, trends.panel.deviation
        tally = reading.tally
        finished = np.flatnonzero(tally.waiting == 0)
        self._paired = pair(reading.opinions, tally.terms, finished) if reading.opinions else None
        self._allotments: dict[int, Allotment] = {}
        # The draws that need no more work, those that count now, and the most that there can be.
        self.answered, self.used, self.limit = tally.answered, reading.used, reading.limit
        self.head = 0
        if reading.prefixes:
            pairs = [part.paired for part in reading.frozen if isinstance(part, Sampled) and part.paired]
            # Until the judge has seen the new panel, it is expected to help as it did.
            self._paired = self._paired or (pairs[-1] if pairs else None)
            self.head = round(reading.worth(self._changes(self._labels(sum(reading.prefixes)))))
            self.answered = self.used = self.head + tally.answered
            self.limit += self.head + sum(
                [len(x.tally.sample) - x.tally.answered for x in trends.waves.values()]
            )

    def allot(self, draws: int) -> Allotment:
        if (found := self._allotments.get(draws)) is None:
            found = self._allotments[draws] = self._predict(draws)
        return found

    def _predict(self, draws: int) -> Allotment:
        reading, trends, size = self.reading, self._trends, self.reading.group.size
        if reading.is_census:
            return Allotment(draws, [], reading.result[0])
        if not (past := reading.past):
            return Allotment(draws, [], (trends.panel.part(size, draws, self._paired),))
        more, parts, frozen = max(0, draws - self.answered), list(reading.frozen), []
        for at, trend in trends.waves.items():
            if taken := min(more, len(trend.tally.sample) - trend.tally.answered):
                own, more = parts[at], more - taken
                paired = own.paired if isinstance(own, Sampled) else None
                frozen.append((trend.tally, count := trend.tally.answered + taken))
                # Short of a census, which the composite would leave out.
                parts[at] = trend.part(past.sizes[at], min(count, ceil(past.sizes[at]) - 1), paired)
        fresh = reading.tally.answered + more
        parts.append(trends.panel.part(size, fresh, self._paired))
        if fresh >= size or not (shares := past.shares(size, parts, self._changes(self._labels(draws)))):
            return Allotment(fresh, frozen if fresh < size else [], (parts[-1],))
        labels = self._labels(draws, shares.beta)
        changes = self._changes(labels)
        frozen += [(past.links[at].tally, count) for at, count in labels.items()]
        return Allotment(
            fresh, frozen, past.combine(size, parts, changes, past.shares(size, parts, changes))[0]
        )

    def _labels(self, draws: int, beta: NDArray[np.float64] | None = None) -> dict[int, int]:
        """How many changes of each link to label beside so many draws, by Neyman's allocation."""
        past, rate = self.reading.past, TRIPLE_DEVIATION / DRAW_DEVIATION * draws / self.reading.group.size
        labels = {}
        for at in self._trends.links if past else ():
            link = past.links[at]  # type: ignore[union-attr]
            wanted = ceil(rate * link.size * (1 if beta is None else beta[link.wave]) - 1e-9)
            if (count := min(wanted, len(link.tally.sample))) > link.tally.answered:
                labels[at] = count
        return labels

    def _changes(self, labels: dict[int, int]) -> list[Part]:
        past, trends = self.reading.past, self._trends.links
        return [
            trends[at].part(link.size, labels[at]) if at in labels else part
            for at, (link, part) in enumerate(
                zip(past.links if past else (), self.reading.changes, strict=True)
            )
        ]


def _completed(tally: Tally, expected: float) -> NDArray[np.float64]:
    """The terms as they are expected to be once each observation has all its verdicts."""
    kept, low, _, high, _ = tally.terms
    p = (low.sum() + PRIOR_DRAWS * expected) / ((kept - high + low).sum() + PRIOR_DRAWS)
    low, high = low + tally.waiting * p, high - tally.waiting * (1 - p)
    spread = tally.waiting * p * (1 - p) / tally.sample.sizes[: tally.reach]
    return np.array([kept, low, low * low + spread, high, high * high + spread])
