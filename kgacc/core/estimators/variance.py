"""The one variance of a weighted mean, and Wilson's interval (1927) on its effective number of trials.

It is approximate, and takes the draws as independent. docs/method.md gives the formulas.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import numpy as np
import scipy.special

from .segments import Flags, Floats, Segments, quotient

Number = TypeVar("Number", float, Floats)
# The power of the weight in each row of `Totals.sums`.
_POWERS = np.array([1, 2, 1, 1, 2, 2, 2, 2])[:, None]


class Totals(NamedTuple):
    """Sums over the rows of each of several sets: Σw, Σw², and then Σwv, Σw²v and Σw²v², each twice.

    A missing verdict makes a row's value v a range. So every figure comes for its two ends: with such
    verdicts as wrong, and as correct.
    """

    sums: Floats

    @staticmethod
    def terms(weights: Floats, values: Floats) -> Floats:
        """What rows with these weights and these ends of their values add to the sums."""
        weighted = weights * values
        return np.vstack([weights, weights * weights, weighted, weights * weighted, weighted * weighted])

    def scaled_to(self, weight: Floats) -> Self:
        """With each set's weights multiplied so that they add up to this."""
        return self._replace(sums=self.sums * quotient(weight, self.weight) ** _POWERS)

    @property
    def weight(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def n(self) -> Floats:
        """The effective number of rows (Kish, 1965)."""
        return quotient(self.weight**2, self.sums[1])

    @property
    def means(self) -> Floats:
        """The two ends of the mean. Without rows they are 0 and 1."""
        return quotient(self.sums[2:4], self.weight, [[0.0], [1.0]])

    @property
    def unknown(self) -> Floats:
        """The share of the verdicts that is missing."""
        return quotient(self.sums[3] - self.sums[2], self.weight, 1.0)

    @property
    def has_verdicts(self) -> Flags:
        return self.unknown < 1 - 1e-9

    @property
    def known_mean(self) -> Floats:
        """The share correct among the verdicts that are known, or NaN."""
        return np.where(self.has_verdicts, quotient(self.means[0], 1 - self.unknown), np.nan)


class Strata(NamedTuple):
    """Independent samples that each make up a `share` of one of the `domains`.

    With each one's weights scaled to add up to 1, `mean` is Σwv, `products` Σw²v and `squares` Σw²v².
    """

    domains: Segments
    share: Floats
    n: Floats
    mean: Floats
    products: Floats
    squares: Floats

    def scatter(self, centre: Floats) -> Floats:
        """Σw²(v − centre)²."""
        return np.maximum(0, self.squares - 2 * centre * self.products + centre * centre / self.n)

    def combined(self, values: Floats, power: int = 1) -> Floats:
        """For each domain, the sum of its strata's values times this power of their shares."""
        return self.domains.total(self.share**power * values)

    @property
    def degrees(self) -> Floats:
        """Each domain's degrees of freedom."""
        return np.maximum(1, np.rint(self.domains.total(self.n)) - self.domains.lengths)


# From strata and a confidence to each domain's bounds.
Rule = Callable[[Strata, float], tuple[Floats, Floats]]


def variance(strata: Strata) -> tuple[Floats, Floats]:
    """Each stratum's mean, and the variance of that mean, with half a correct and half a wrong draw added.

    The halves stop a lucky run of correct labels from ending the evaluation early.
    """
    unit = 1 / strata.n
    centre = (strata.mean + unit / 2) / (1 + unit)
    halves = unit * unit * (centre**2 + (1 - centre) ** 2) / 2
    return centre, (strata.scatter(centre) + halves) / (1 + unit)


def smoothed_wilson(strata: Strata, confidence: float) -> tuple[Floats, Floats]:
    """Each domain's interval: Wilson's, with Student's t, on as many trials as would have its variance."""
    centres, variances = variance(strata)
    centre = strata.combined(centres)
    trials = centre * (1 - centre) / np.maximum(strata.combined(variances, 2), 1e-30)
    return wilson(strata.combined(strata.mean), np.maximum(trials, 1e-9), student(confidence, strata.degrees))


def wilson(share: Number, trials: Number, z: Number | float) -> tuple[Number, Number]:
    """Wilson's interval for a share of so many trials, z standard errors wide."""
    pull = z * z / trials
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * abs(share * (1 - share)) + pull * pull / 4) ** 0.5 / (1 + pull)
    return centre - half, centre + half


def quantile(confidence: float) -> float:
    """The two-sided quantile of the normal distribution."""
    return float(scipy.special.ndtri((1 + confidence) / 2))


def student(confidence: float, degrees: Floats | int) -> Floats:
    """The two-sided quantile of Student's t."""
    return np.asarray(scipy.special.stdtrit(degrees, (1 + confidence) / 2))
