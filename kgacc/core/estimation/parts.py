"""The parts that a figure is made of, sampled or counted, and their interval together."""

from collections.abc import Iterable, Sequence
from math import hypot, sqrt
from typing import NamedTuple

from .assisted import Paired, assisted, unpaired
from .interval import Rule, Sums, quantile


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
    paired: Paired | None = None


class Exact(NamedTuple):
    """Outside the formula: between `low` and `high` correct triples, which ghosts can make negative."""

    low: float
    high: float


Part = Sampled | Exact


class Interval(NamedTuple):
    """A judge moves the estimate by `shift`, and saves the share `saving` of the labels."""

    low: float
    high: float
    shift: float = 0.0
    saving: float = 0.0


def bounds(parts: Iterable[Part], live: int, confidence: float, rule: Rule) -> Interval:
    """The interval for the correct share of `live` triples."""
    low = high = 0.0
    sampled = []
    for part in parts:
        if isinstance(part, Exact):
            low += part.low
            high += part.high
        else:
            sampled.append(part)
    size = sum(part.size for part in sampled)
    own = _of_sampled(sampled, size, confidence, rule) if size else Interval(0, 0)
    # Rounded, so that a bound of 1 is not published as 0.9999999999999999.
    return Interval(
        round(min(1.0, max(0.0, (low + size * own.low) / live)), 12),
        round(min(1.0, max(0.0, (high + size * own.high) / live)), 12),
        own.shift * size / live,
        own.saving,
    )


def _of_sampled(sampled: Sequence[Sampled], size: int, confidence: float, rule: Rule) -> Interval:
    worst = [Sums(part.size / size, part.n, part.low, part.low_squares) for part in sampled]
    best = [Sums(part.size / size, part.n, part.high, part.high_squares) for part in sampled]
    ends = rule(worst, confidence)
    found = Interval(ends[0], (ends if best == worst else rule(best, confidence))[1])
    if any(part.paired for part in sampled):
        pairs = [part.paired or unpaired(*both) for part, *both in zip(sampled, worst, best, strict=True)]
        if helped := assisted([sums.weight for sums in worst], pairs, confidence):
            ratio = (helped[1] - helped[0]) / (found.high - found.low)
            found = Interval(*helped, 1 - ratio * ratio) if ratio < 1 else found
    if lost := sum((part.size / size / part.n) ** 2 * part.lost for part in sampled):
        low, high = (found.shift + sum(s.weight * s.total / s.n for s in sums) for sums in (worst, best))
        more = quantile(confidence) * sqrt(lost)
        return found._replace(
            low=low - hypot(low - found.low, more), high=high + hypot(found.high - high, more)
        )
    return found
