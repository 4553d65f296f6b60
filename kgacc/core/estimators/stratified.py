"""The stratified estimator (Cochran, 1977, chapter 5): one interval for a sum of sampled and counted parts.

It assumes that the sampled parts are independent of each other.
"""

from collections.abc import Iterable, Sequence
from math import hypot, sqrt
from typing import NamedTuple

from .ppi import Paired, assisted, unpaired
from .wilson import Rule, Sums, quantile


class Sampled(NamedTuple):
    """So many triples, known from n values. Unknown verdicts count as wrong in `low`, correct in `high`."""

    size: float
    n: float
    low: float
    low_squares: float
    high: float
    high_squares: float
    paired: Paired | None = None


class Exact(NamedTuple):
    """Between `low` and `high` correct triples, which deletes make negative. `variance` is in triples too."""

    low: float
    high: float
    variance: float = 0.0


Part = Sampled | Exact


class Figures(NamedTuple):
    """An accuracy with its interval. `saving` is the share of the labels that a judge saves."""

    accuracy: float | None = None
    low: float = 0.0
    high: float = 1.0
    saving: float = 0.0

    @property
    def moe(self) -> float:
        return round((self.high - self.low) / 2, 12)


class Interval(NamedTuple):
    """A judge moves the estimate by `shift`."""

    low: float
    high: float
    shift: float = 0.0
    saving: float = 0.0


def known_mean(part: Part, size: float) -> float | None:
    """The share correct among the verdicts that are known."""
    known = (part.n if isinstance(part, Sampled) else size) - (part.high - part.low)
    return part.low / known if known > 1e-9 else None


def bounds(parts: Iterable[Part], triples: float, confidence: float, rule: Rule) -> Interval:
    """The interval for the correct share of so many triples."""
    low = high = variance = 0.0
    sampled = []
    for part in parts:
        if isinstance(part, Exact):
            low, high, variance = low + part.low, high + part.high, variance + part.variance
        else:
            sampled.append(part)
    size = sum(part.size for part in sampled)
    own = _of_sampled(sampled, size, variance, confidence, rule) if size else Interval(0, 0)
    # Rounded, so that a bound of 1 is not published as 0.9999999999999999.
    return Interval(
        round(min(1.0, max(0.0, (low + size * own.low) / triples)), 12),
        round(min(1.0, max(0.0, (high + size * own.high) / triples)), 12),
        own.shift * size / triples,
        own.saving,
    )


def _of_sampled(
    sampled: Sequence[Sampled], size: float, variance: float, confidence: float, rule: Rule
) -> Interval:
    worst = [Sums(part.size / size, part.n, part.low, part.low_squares) for part in sampled]
    best = [Sums(part.size / size, part.n, part.high, part.high_squares) for part in sampled]
    ends = rule(worst, confidence)
    found = Interval(ends[0], (ends if best == worst else rule(best, confidence))[1])
    if any(part.paired for part in sampled):
        pairs = [part.paired or unpaired(*both) for part, *both in zip(sampled, worst, best, strict=True)]
        if helped := assisted([sums.weight for sums in worst], pairs, confidence):
            ratio = (helped[1] - helped[0]) / (found.high - found.low)
            found = Interval(*helped, 1 - ratio * ratio) if ratio < 1 else found
    if variance:
        # Independent errors add up side by side (MOVER: Zou and Donner, 2008).
        low, high = (found.shift + sum(s.weight * s.total / s.n for s in sums) for sums in (worst, best))
        more = quantile(confidence) * sqrt(variance) / size
        return found._replace(
            low=low - hypot(low - found.low, more), high=high + hypot(found.high - high, more)
        )
    return found
