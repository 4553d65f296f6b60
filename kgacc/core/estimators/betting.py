"""Testing by betting (Waudby-Smith and Ramdas, 2024): a test of a mean that may be read after every draw.

By Ville's inequality it errs with a chance of at most 1 − confidence, if the values lie from 0 to 1 and each
one's mean is at most its threshold. See docs/method.md.
"""

from math import log
from typing import NamedTuple

import numpy as np

from ..constants import STAKES
from .segments import Flags, Floats, Ints, Segments, quotient

_PRECISION = 0.0005


class Bets(NamedTuple):
    """For each of the `tests`, a bet that its draws' mean is above their thresholds. NaN is passed over."""

    tests: Segments
    values: Floats
    thresholds: Floats
    confidence: float

    def won_after(self) -> Ints:
        """After how many draws each bet has paid off, or 0 if it has not."""
        # A stake that has reached the goal alone decides, so capping it only prevents an overflow.
        wealth = np.exp(np.minimum(self.tests.running(self._gains()), self._goal + 1)).sum(axis=0)
        first = self.tests.first(np.log(np.maximum(wealth, 1e-300)) >= self._goal)
        return np.where(first < self.tests.lengths, first + 1, 0)

    def proven_lead(self, won: Flags) -> Floats:
        """For the bets that are `won`, how much higher their thresholds could have been."""
        # The draws after a test's last success can only lose.
        rows = won[self.tests.index] & (self.tests.onward(self.values > 0) > 0)
        index, values, thresholds = self.tests.index[rows], self.values[rows], self.thresholds[rows]
        tests = Segments.of(index, len(won))
        low, high = np.zeros(len(won)), np.where(won, self.tests.least(1 - self.thresholds), 0)
        while (is_open := high - low > np.where(low > 0, _PRECISION, 1e-9)).any():
            middle = (low + high) / 2
            wins = Bets(tests, values, thresholds + middle[index], self.confidence).won_after() > 0
            low, high = np.where(is_open & wins, middle, low), np.where(is_open & ~wins, middle, high)
        return low

    def draws_to_win(self) -> Floats:
        """How many more draws each bet should take if they go on like these."""
        gains, known = self.tests.total(self._gains()), self.tests.total(~np.isnan(self.values))
        return np.asarray(quotient((self._goal - gains) * known, gains, np.inf).min(axis=0))

    def _gains(self) -> Floats:
        """For each stake and draw, the logarithm of what the wealth is multiplied by."""
        thresholds = np.maximum(self.thresholds, 1e-9)
        return np.asarray(np.log1p(np.outer(STAKES, np.nan_to_num((self.values - thresholds) / thresholds))))

    @property
    def _goal(self) -> float:
        return log(len(STAKES) / (1 - self.confidence))
