"""The accuracy of a part of the graph, from the draws that happen to touch it."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from ..estimation.accounting import Fixed
from ..estimation.interval import quantile, wilson


class Touch(NamedTuple):
    """One draw's triples in the part: how many they stand for, and their least and most correct share."""

    weight: float
    low: float
    high: float
    is_census: bool


class Ratio(NamedTuple):
    triples: float
    accuracy: float | None
    low: float
    high: float


def ratio(touches: Sequence[Touch], fixed: Fixed, lost: float, confidence: float) -> Ratio:
    """`lost` is a further variance, in triples."""
    size = sum(touch.weight for touch in touches)
    correct = sum(touch.weight * touch.low for touch in touches)
    known = size - sum(touch.weight * (touch.high - touch.low) for touch in touches)
    live = size - fixed.ghosts.total() + fixed.repairs.total()
    if live < 0.5 or (touches and known < 1e-9):
        return Ratio(max(0.0, live), None, 0.0, 1.0)
    mean = correct / known if touches else 0.5
    low, high = (
        (_bounds(touches, [t.high if end else t.low for t in touches], confidence)[end] for end in (0, 1))
        if touches
        else (mean, mean)
    )
    correction, guess = fixed.correction(mean)
    more = quantile(confidence) * lost**0.5
    least = size * mean - hypot(size * (mean - low), more) + correction.low
    most = size * mean + hypot(size * (high - mean), more) + correction.high
    shares = (round(min(1.0, max(0.0, x / live)), 12) for x in (size * mean + guess, least, most))
    return Ratio(live, next(shares), next(shares), next(shares))


def _bounds(touches: Sequence[Touch], values: Sequence[float], confidence: float) -> tuple[float, float]:
    """The usual interval, with the draws weighted, and the two half draws at the mean weight."""
    size = sum(touch.weight for touch in touches)
    p = sum(touch.weight * value for touch, value in zip(touches, values, strict=True)) / size
    if not (
        sampled := [(t.weight, value) for t, value in zip(touches, values, strict=True) if not t.is_census]
    ):
        return p, p
    unit = sum(weight for weight, _ in sampled) / len(sampled)
    q = (p * size + unit / 2) / (size + unit)
    squares = (
        sum((weight * (value - q)) ** 2 for weight, value in sampled) + unit**2 * (q * q + (1 - q) ** 2) / 2
    )
    trials = q * (1 - q) * size * (size + unit) / squares
    return wilson(p, trials, quantile(confidence, max(1, len(sampled) - 1)))
