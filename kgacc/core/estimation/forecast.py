"""How many draws each group needs before every margin is met."""

from collections.abc import Callable, Sequence
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import PENDING
from ..settings import Settings
from .interval import Exact, Part, Rule, Sampled, bounds, smoothed
from .tally import Tally

# Until its own labels say otherwise, a stratum is expected to look like a typical graph.
_PRIOR_DRAWS = 5
_TYPICAL = 0.9
# A draw's variance, as a share of a single triple's.
_TYPICAL_SPREAD = 4 / 9


def expected_accuracy(tallies: Sequence[Tally]) -> float:
    """Typical, unless the labels say better. Hoping too much costs a round, and fearing too much, labels."""
    correct = known = 0.0
    for tally in tallies:
        n, low, _, high, _ = tally.terms.sum(axis=1).tolist()
        correct, known = correct + low, known + n - (high - low)
    return max(_TYPICAL, (correct + _PRIOR_DRAWS * _TYPICAL) / (known + _PRIOR_DRAWS))


class Forecast:
    """Predicts a group's sums once its first n draws are all answered, and so many of its repairs."""

    def __init__(self, tally: Tally, expected: float, repairs: int = 0) -> None:
        self.tally = tally
        self.repairs = repairs
        begun = tally.pending[: tally.reach] < tally.group.draw_sizes[: tally.reach]
        running = np.cumsum(np.vstack([begun, _completed(tally, expected) * begun]), axis=1)
        self._running = np.hstack([np.zeros((6, 1)), running])
        count, sums = self._running[0, -1], self._running[1:, -1]
        squares = expected * (expected + _TYPICAL_SPREAD * (1 - expected))
        prior = _PRIOR_DRAWS * np.array([1, expected, squares, expected, squares])
        self._typical: list[float] = ((sums + prior) / (count + _PRIOR_DRAWS)).tolist()
        kept, low, low_squares, high, _ = self._typical
        self._unsure = (high - low) / kept
        self._correction = tally.fixed.correction(low / kept)[0]
        self.deviation = sqrt(smoothed(*(x * (count + _PRIOR_DRAWS) for x in (kept, low, low_squares)))[1])

    def parts(self, draws: int) -> tuple[Part, ...]:
        tally, group = self.tally, self.tally.group
        answers = Exact(self.repairs / 2, -self.repairs / 2)
        if tally.census:
            return *tally.reading.parts, answers
        if draws >= group.size:
            middle, half = group.live / 2, (group.live * self._unsure + tally.fixed.repairs[PENDING]) / 2
            return Exact(middle - half, middle + half), answers
        count, *sums = self._running[:, min(draws, tally.reach)].tolist()
        sums = [total + (draws - count) * typical for total, typical in zip(sums, self._typical, strict=True)]
        if sums[0] <= 0:
            return (Exact(0, group.live),)
        return Sampled._make((group.size, *sums, tally.fixed.lost)), Exact(
            self._correction.low, self._correction.high - self.repairs
        )

    def unanswered(self, draws: int) -> int:
        return draws - int((self.tally.pending[: min(draws, self.tally.reach)] == 0).sum())


def _completed(tally: Tally, expected: float) -> NDArray[np.float64]:
    """The tally's terms as they are expected to be once each draw has all its verdicts."""
    kept, low, _, high, _ = tally.terms
    waiting = high - low - tally.unsure_shares
    p = (low.sum() + _PRIOR_DRAWS * expected) / ((kept - high + low).sum() + _PRIOR_DRAWS)
    low, high = low + waiting * p, high - waiting * (1 - p)
    spread = waiting * p * (1 - p) / tally.group.draw_sizes[: tally.reach]
    return np.array([kept, low, low * low + spread, high, high * high + spread])


def draws_needed(
    forecasts: Sequence[Forecast], overall: bool, unmet: Sequence[bool], settings: Settings, rule: Rule
) -> list[int] | None:
    """Draws for each group, or None if no amount of labelling is expected to be enough.

    Groups whose own margin is `unmet` get what that takes. For the `overall` margin, draws go by
    Neyman's allocation: in proportion to a group's size times its standard deviation.
    """

    def meets(margin: float, chosen: Sequence[Forecast], draws: Sequence[int]) -> bool:
        parts = [part for forecast, n in zip(chosen, draws, strict=True) for part in forecast.parts(n)]
        low, high = bounds(
            parts, sum(forecast.tally.group.live for forecast in chosen), settings.confidence, rule
        )
        return (high - low) / 2 <= margin

    def floors(margin: float, chosen: Sequence[Forecast]) -> list[int]:
        """Answered draws are free. If they alone seem enough, the gaps after them are in the way."""
        answered = [forecast.tally.answered for forecast in chosen]
        if any(forecast.repairs for forecast in chosen) or not meets(margin, chosen, answered):
            return answered
        return [forecast.tally.used for forecast in chosen]

    def for_own_margin(forecast: Forecast) -> int | None:
        margin = forecast.tally.group.margin or 1
        [floor] = floors(margin, [forecast])
        return _least(lambda n: meets(margin, [forecast], [n]), max(1, floor), forecast.tally.limit)

    needed = []
    for forecast, short in zip(forecasts, unmet, strict=True):
        if (draws := for_own_margin(forecast) if short else 0) is None:
            return None
        needed.append(draws)
    if not overall:
        return needed

    pulls = [max(1, forecast.tally.group.size) * forecast.deviation for forecast in forecasts]
    shares = [pull / sum(pulls) for pull in pulls]
    tallies = [forecast.tally for forecast in forecasts]
    needed = list(map(max, needed, floors(settings.epsilon, forecasts)))

    def allocate(total: int) -> list[int]:
        return [
            min(tally.limit, max(floor, ceil(total * share)))
            for tally, floor, share in zip(tallies, needed, shares, strict=True)
        ]

    most = max(ceil(tally.limit / share) for tally, share in zip(tallies, shares, strict=True))
    total = _least(lambda total: meets(settings.epsilon, forecasts, allocate(total)), 1, most)
    return None if total is None else allocate(total)


def _least(enough: Callable[[int], bool], low: int, most: int) -> int | None:
    """The least number from `low` to `most` that is enough, by doubling and then halving."""
    high = low
    while not enough(high):
        if high >= most:
            return None
        low, high = high + 1, min(most, 2 * high + 30)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle + 1, high)
    return high
