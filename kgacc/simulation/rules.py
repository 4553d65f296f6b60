"""Textbook intervals, to compare with kgacc's own."""

import numpy as np

from ..core.estimators.segments import Floats, quotient
from ..core.estimators.variance import Rule, Strata, quantile, student, wilson

# They may not stop sooner, by the usual rule of thumb for the normal approximation.
FEWEST_LABELS = 30


def _mean_and_variance(strata: Strata) -> tuple[Floats, Floats]:
    own = quotient(strata.scatter(strata.mean) * strata.n, strata.n - 1 - 1e-9, 0.25 / strata.n)
    return strata.combined(strata.mean), strata.combined(own, 2)


def _wald(strata: Strata, errors: Floats | float) -> tuple[Floats, Floats]:
    """The mean, less and plus so many standard errors."""
    mean, variance = _mean_and_variance(strata)
    half = errors * np.sqrt(variance)
    return mean - half, mean + half


def normal(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    return _wald(strata, quantile(confidence))


def with_t(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    return _wald(strata, student(confidence, strata.degrees))


def plain_wilson(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    """On the effective sample size, or on the number of draws while they show no variance."""
    mean, variance = _mean_and_variance(strata)
    spread, draws = mean * (1 - mean), np.maximum(1, strata.domains.total(strata.n))
    return wilson(
        mean, np.where(spread > 1e-12, quotient(spread, variance, draws), draws), quantile(confidence)
    )


TEXTBOOK: dict[str, Rule] = {"normal": normal, "t": with_t, "wilson": plain_wilson}
