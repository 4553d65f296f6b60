"""A test of a mean against a threshold that may be read after every draw. See docs/floor.md."""

from math import inf, log

import numpy as np
from numpy.typing import NDArray

STAKES = np.array([[0.1], [0.25], [0.5], [0.9]])
_PRECISION = 0.0005
Values = NDArray[np.float64]


def wins(values: Values, threshold: float, confidence: float) -> int | None:
    """After how many draws a bet that their mean is above the threshold has paid off, if it has.

    A draw of NaN is passed over.
    """
    if not 0 < threshold < 1:
        return 0 if threshold <= 0 else None
    wealth = np.logaddexp.reduce(np.cumsum(_gains(values, threshold), axis=1), axis=0)
    won = np.flatnonzero(wealth >= _goal(confidence))
    return int(won[0]) + 1 if len(won) else None


def proven(values: Values, threshold: float, confidence: float) -> float:
    """The highest threshold at which the bet has paid off, given one at which it has."""
    low, high = max(0.0, threshold), 1.0
    while high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if wins(values, middle, confidence) is None else (middle, high)
    return low


def draws_to_win(values: Values, threshold: float, confidence: float) -> float:
    """How many more that should take if they go on like these."""
    if not (0 < threshold < 1 and (known := np.count_nonzero(~np.isnan(values)))):
        return inf
    gains = _gains(values, threshold).sum(axis=1)
    rising = gains > 0
    return float(np.min((_goal(confidence) - gains[rising]) * known / gains[rising], initial=inf))


def _gains(values: Values, threshold: float) -> Values:
    """For each stake and draw, the logarithm of what the wealth is multiplied by."""
    return np.where(np.isnan(values), 0, np.log1p(STAKES * (values - threshold) / threshold))


def _goal(confidence: float) -> float:
    return log(len(STAKES) / (1 - confidence))
