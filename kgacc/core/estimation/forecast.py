"""How many draws each group needs before every margin is met."""

from collections.abc import Callable, Sequence
from math import ceil, sqrt

import numpy as np

from ..settings import Settings
from .interval import Exact, Part, Rule, Sampled, bounds, smoothed
from .tally import Tally

# Until its own labels say otherwise, a stratum is expected to look like a typical graph.
_PRIOR_DRAWS = 5
_PRIOR = np.array([1, 0.9, 0.85, 0.9, 0.85])


class Forecast:
    """Predicts a group's sums once its first n draws are all answered."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        answered = tally.pending[: tally.reach] == 0
        running = np.cumsum(np.vstack([answered, tally.terms * answered]), axis=1)
        self._running = np.hstack([np.zeros((6, 1)), running])
        count, sums = self._running[0, -1], self._running[1:, -1]
        self._typical: list[float] = ((sums + _PRIOR_DRAWS * _PRIOR) / (count + _PRIOR_DRAWS)).tolist()
        kept, low, low_squares, high, _ = self._typical
        self._unsure = (high - low) / kept
        self.deviation = sqrt(smoothed(*(x * (count + _PRIOR_DRAWS) for x in (kept, low, low_squares)))[1])

    def part(self, draws: int) -> Part:
        tally, group = self.tally, self.tally.group
        if tally.census:
            return tally.reading.part
        if draws >= group.size:
            middle, half = group.live / 2, group.live * self._unsure / 2
            return Exact(middle - half, middle + half)
        count, *sums = self._running[:, min(draws, tally.reach)].tolist()
        sums = [total + (draws - count) * typical for total, typical in zip(sums, self._typical, strict=True)]
        return Sampled(group.size, *sums) if sums[0] > 0 else Exact(0, group.live)


def draws_needed(
    forecasts: Sequence[Forecast], overall: bool, unmet: Sequence[bool], settings: Settings, rule: Rule
) -> list[int] | None:
    """Draws for each group, or None if no amount of labelling is expected to be enough.

    Groups whose own margin is `unmet` get what that takes. For the `overall` margin, draws go by
    Neyman's allocation: in proportion to a group's size times its standard deviation.
    """

    def meets(margin: float, chosen: Sequence[Forecast], draws: Sequence[int]) -> bool:
        parts = [forecast.part(n) for forecast, n in zip(chosen, draws, strict=True)]
        low, high = bounds(
            parts, sum(forecast.tally.group.live for forecast in chosen), settings.confidence, rule
        )
        return (high - low) / 2 <= margin

    def for_own_margin(forecast: Forecast) -> int | None:
        tally = forecast.tally
        return _least(
            lambda n: meets(tally.group.margin or 1, [forecast], [n]), max(1, tally.used), tally.limit
        )

    needed = []
    for forecast, short in zip(forecasts, unmet, strict=True):
        if (draws := for_own_margin(forecast) if short else 0) is None:
            return None
        needed.append(draws)
    if not overall:
        return needed

    pulls = [forecast.tally.group.size * forecast.deviation for forecast in forecasts]
    shares = [pull / sum(pulls) for pull in pulls]
    tallies = [forecast.tally for forecast in forecasts]

    def allocate(total: int) -> list[int]:
        return [
            min(tally.limit, max(floor, tally.used, ceil(total * share)))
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
