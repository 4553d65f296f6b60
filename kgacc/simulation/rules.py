"""Textbook intervals, to compare with kgacc's own."""

from collections.abc import Sequence
from math import sqrt

from ..core.estimators.wilson import Rule, Sums, degrees_of_freedom, quantile, wilson

# They may not stop sooner, by the usual rule of thumb for the normal approximation.
FEWEST_LABELS = 30


def _mean_and_variance(strata: Sequence[Sums]) -> tuple[float, float]:
    mean = sum(weight * total / n for weight, n, total, _ in strata)
    variance = sum(
        weight**2 * (max(0.0, squares - total * total / n) / (n - 1) if n > 1 else 0.25) / n
        for weight, n, total, squares in strata
    )
    return mean, variance


def normal(strata: Sequence[Sums], confidence: float, degrees: int | None = None) -> tuple[float, float]:
    mean, variance = _mean_and_variance(strata)
    half = quantile(confidence, degrees) * sqrt(variance)
    return mean - half, mean + half


def student(strata: Sequence[Sums], confidence: float) -> tuple[float, float]:
    return normal(strata, confidence, degrees_of_freedom(strata))


def plain_wilson(strata: Sequence[Sums], confidence: float) -> tuple[float, float]:
    """On the effective sample size, or on the number of draws while they show no variance."""
    mean, variance = _mean_and_variance(strata)
    spread = mean * (1 - mean)
    trials = spread / variance if min(spread, variance) > 1e-12 else sum(stratum.n for stratum in strata)
    return wilson(mean, trials, quantile(confidence))


TEXTBOOK: dict[str, Rule] = {"normal": normal, "t": student, "wilson": plain_wilson}
