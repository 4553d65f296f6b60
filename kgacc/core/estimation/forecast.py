"""How many draws each group needs before every margin is met."""

from collections.abc import Callable, Sequence
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from ..labels.votes import PENDING
from .answers import Answers
from .basis import Basis
from .interval import smoothed
from .opinions import paired_when_answered
from .parts import Exact, Part, Sampled, bounds
from .tally import Tally

# Until its own labels say otherwise, a stratum is expected to look like a typical graph.
_PRIOR_DRAWS = 5
_TYPICAL = 0.9
_STEPS = 200
# A draw's variance, as a share of a single triple's.
_TYPICAL_SPREAD = 4 / 9


def expected_accuracy(tallies: Sequence[Tally]) -> float:
    """Typical, unless the labels say better. Hoping too much costs a round, and fearing too much, labels."""
    correct = known = 0.0
    for tally in tallies:
        n, low, _, high, _ = tally.answers.totals
        correct, known = correct + low, known + n - (high - low)
    mean = (correct + _PRIOR_DRAWS * _TYPICAL) / (known + _PRIOR_DRAWS)
    # In steps, so that a label seldom changes the forecasts of other groups.
    return max(_TYPICAL, min(_STEPS - 1, round(mean * _STEPS)) / _STEPS)


class Trend:
    """A group's sums once each draw that has been begun is finished, and what a further draw adds to them."""

    def __init__(self, _: Basis, answers: Answers, expected: float) -> None:
        begun = answers.pending[: answers.reach] < answers.draws.sizes[: answers.reach]
        running = np.cumsum(np.vstack([begun, _completed(answers, expected) * begun]), axis=1)
        self.running = np.hstack([np.zeros((6, 1)), running])
        count, sums = self.running[0, -1], self.running[1:, -1]
        squares = expected * (expected + _TYPICAL_SPREAD * (1 - expected))
        prior = _PRIOR_DRAWS * np.array([1, expected, squares, expected, squares])
        self.typical: list[float] = ((sums + prior) / (count + _PRIOR_DRAWS)).tolist()
        kept, low, low_squares, high, _high_squares = self.typical
        self.unsure = (high - low) / kept
        self.correction = answers.fixed.correction(low / kept)[0]
        self.deviation = sqrt(smoothed(*(x * (count + _PRIOR_DRAWS) for x in (kept, low, low_squares)))[1])


class Forecast:
    """Predicts a group's sums once its first n draws are all answered, and so many of its repairs."""

    def __init__(self, basis: Basis, tally: Tally, trend: Trend, repairs: int) -> None:
        self.tally, self.trend, self.repairs = tally, trend, repairs
        self._paired = tally.opinions and paired_when_answered(basis, tally.opinions, tally.answers)
        self._parts: dict[int, tuple[Part, ...]] = {}

    def parts(self, draws: int) -> tuple[Part, ...]:
        if (parts := self._parts.get(draws)) is None:
            parts = self._parts[draws] = self._predict(draws)
        return parts

    def unanswered(self, draws: int) -> int:
        answers = self.tally.answers
        return draws - int((answers.pending[: min(draws, answers.reach)] == 0).sum())

    def _predict(self, draws: int) -> tuple[Part, ...]:
        tally, group, trend, fixed = self.tally, self.tally.group, self.trend, self.tally.answers.fixed
        verdicts = Exact(self.repairs / 2, -self.repairs / 2)
        if tally.census:
            return *tally.reading.parts, verdicts
        if draws >= group.size:
            middle, half = group.live / 2, (group.live * trend.unsure + fixed.repairs[PENDING]) / 2
            return Exact(middle - half, middle + half), verdicts
        count, *sums = trend.running[:, min(draws, tally.answers.reach)].tolist()
        sums = [total + (draws - count) * typical for total, typical in zip(sums, trend.typical, strict=True)]
        if sums[0] <= 0:
            return (Exact(0, group.live),)
        correction = Exact(trend.correction.low, trend.correction.high - self.repairs)
        paired = self._paired and self._paired.grown(sums[0])
        return Sampled._make((group.size, *sums, fixed.lost, paired)), correction


def _completed(answers: Answers, expected: float) -> NDArray[np.float64]:
    """The terms as they are expected to be once each draw has all its verdicts."""
    kept, low, _, high, _ = answers.terms
    waiting = high - low - answers.unsure_shares
    p = (low.sum() + _PRIOR_DRAWS * expected) / ((kept - high + low).sum() + _PRIOR_DRAWS)
    low, high = low + waiting * p, high - waiting * (1 - p)
    spread = waiting * p * (1 - p) / answers.draws.sizes[: answers.reach]
    return np.array([kept, low, low * low + spread, high, high * high + spread])


def draws_needed(
    basis: Basis, forecasts: Sequence[Forecast], overall: bool, unmet: Sequence[bool]
) -> list[int] | None:
    """Draws for each group, or None if no amount of labelling is expected to be enough.

    Groups whose own margin is `unmet` get what that takes. For the `overall` margin, draws go by
    Neyman's allocation: in proportion to a group's size times its standard deviation.
    """
    needed = []
    for forecast, short in zip(forecasts, unmet, strict=True):
        if (draws := basis.cached(_for_own_margin, forecast) if short else 0) is None:
            return None
        needed.append(draws)
    if not overall:
        return needed

    epsilon = basis.settings.epsilon
    pulls = [max(1, forecast.tally.group.size) * forecast.trend.deviation for forecast in forecasts]
    whole = sum(pulls)
    shares = [pull / whole for pull in pulls]
    limits = [forecast.tally.limit for forecast in forecasts]
    needed = list(map(max, needed, _floors(basis, epsilon, forecasts)))

    def allocate(total: int) -> list[int]:
        return [
            min(limit, max(floor, ceil(total * share)))
            for limit, floor, share in zip(limits, needed, shares, strict=True)
        ]

    most = max([ceil(limit / share) for limit, share in zip(limits, shares, strict=True)])
    total = _least(lambda total: _meets(basis, epsilon, forecasts, allocate(total)), 1, most)
    return None if total is None else allocate(total)


def _meets(basis: Basis, margin: float, chosen: Sequence[Forecast], draws: Sequence[int]) -> bool:
    parts = [part for forecast, n in zip(chosen, draws, strict=True) for part in forecast.parts(n)]
    live = sum([forecast.tally.group.live for forecast in chosen])
    low, high, *_ = bounds(parts, live, basis.settings.confidence, basis.rule)
    return (high - low) / 2 <= margin


def _floors(basis: Basis, margin: float, chosen: Sequence[Forecast]) -> list[int]:
    """Answered draws are free. If they alone seem enough, the gaps after them are in the way."""
    answered, used = [f.tally.answers.answered for f in chosen], [f.tally.used for f in chosen]
    if answered == used or any(f.repairs for f in chosen) or not _meets(basis, margin, chosen, answered):
        return answered
    return used


def _for_own_margin(basis: Basis, forecast: Forecast) -> int | None:
    margin = forecast.tally.group.margin or 1
    [floor] = _floors(basis, margin, [forecast])
    return _least(lambda n: _meets(basis, margin, [forecast], [n]), max(1, floor), forecast.tally.limit)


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
