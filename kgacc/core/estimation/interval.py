"""The confidence interval over strata. docs/method.md derives it and measures its coverage."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import hypot, sqrt
from typing import NamedTuple

import scipy  # loads `special` on first use, which commands that only read never reach


class Sums(NamedTuple):
    """One stratum's draws: its weight, their number, and the sums of their values and squares."""

    weight: float
    n: float
    total: float
    squares: float


class Sampled(NamedTuple):
    """Sums with unknown verdicts counted as wrong (`low`) and as correct (`high`)."""

    size: int
    n: float
    low: float
    low_squares: float
    high: float
    high_squares: float
    # Squares of ghosts that a clean-up ended by count. Their sampling error stays.
    lost: float = 0.0


class Exact(NamedTuple):
    """Outside the formula: between `low` and `high` correct triples, which ghosts can make negative."""

    low: float
    high: float


Part = Sampled | Exact
Rule = Callable[[Sequence[Sums], float], tuple[float, float]]


@lru_cache(maxsize=4096)
def quantile(confidence: float, degrees: int | None = None) -> float:
    """The two-sided quantile of Student's t, or of the normal distribution without `degrees`."""
    level = (1 + confidence) / 2
    return float(scipy.special.ndtri(level) if degrees is None else scipy.special.stdtrit(degrees, level))


def degrees_of_freedom(strata: Sequence[Sums]) -> int:
    return max(1, round(sum(stratum.n for stratum in strata)) - len(strata))


def wilson(p: float, trials: float, z: float) -> tuple[float, float]:
    pull = z * z / trials
    centre = (p + pull / 2) / (1 + pull)
    half = sqrt(pull * max(0.0, p * (1 - p)) + pull * pull / 4) / (1 + pull)
    return centre - half, centre + half


def smoothed(n: float, total: float, squares: float) -> tuple[float, float]:
    """Mean and variance after adding half an all-correct and half an all-wrong draw.

    The halves stop a lucky run of correct labels from ending the evaluation early.
    """
    mean = (total + 0.5) / (n + 1)
    return mean, (squares + 0.5) / (n + 1) - mean * mean


def smoothed_wilson(strata: Sequence[Sums], confidence: float) -> tuple[float, float]:
    p = q = variance = 0.0
    for weight, n, total, squares in strata:
        mean, spread = smoothed(n, total, squares)
        p += weight * total / n
        q += weight * mean
        variance += weight * weight * spread / n
    return wilson(p, q * (1 - q) / variance, quantile(confidence, degrees_of_freedom(strata)))


def bounds(parts: Iterable[Part], live: int, confidence: float, rule: Rule) -> tuple[float, float]:
    """The interval for the correct share of `live` triples."""
    low = high = 0.0
    sampled = []
    for part in parts:
        if isinstance(part, Exact):
            low += part.low
            high += part.high
        else:
            sampled.append(part)
    if size := sum(part.size for part in sampled):
        worst = [Sums(part.size / size, part.n, part.low, part.low_squares) for part in sampled]
        best = [Sums(part.size / size, part.n, part.high, part.high_squares) for part in sampled]
        interval = rule(worst, confidence)
        ends = interval[0], (interval if best == worst else rule(best, confidence))[1]
        if lost := sum((part.size / size / part.n) ** 2 * part.lost for part in sampled):
            means = [sum(s.weight * s.total / s.n for s in sums) for sums in (worst, best)]
            more = quantile(confidence) * sqrt(lost)
            ends = means[0] - hypot(means[0] - ends[0], more), means[1] + hypot(ends[1] - means[1], more)
        low += size * ends[0]
        high += size * ends[1]
    # Rounded, so that a bound of 1 is not published as 0.9999999999999999.
    return round(min(1.0, max(0.0, low / live)), 12), round(min(1.0, max(0.0, high / live)), 12)
