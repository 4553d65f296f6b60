"""The regression estimator of two-phase sampling: the interval with a judge's help.

It is also known as prediction-powered inference (Angelopoulos et al., 2023). It assumes that the judge
treated the labelled draws like the rest. docs/method.md gives the formulas.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..constants import BLIND_RISK, JUDGE_DOUBT, LEAST_EXPLAINED, UNLIKE_DEVIATIONS
from .segments import Floats, Ints, quotient, sum_by
from .variance import Strata, student

# The powers of the people's value v and the judge's f in the moments v, f, vv, vf, ff, vvv, vvf, vff, fff.
_V, _F = np.array([(k - b, b) for k in (1, 2, 3) for b in range(k + 1)]).T[:, :, None, None]


class Paired(NamedTuple):
    """For each of several sets of draws, the `n` labelled ones beside the `judged` ones, if any."""

    # By moment, then by the end of the people's values, then by set.
    moments: Floats
    n: Floats
    judged: Floats
    # The mean of f over the judged draws, less that over the labelled ones.
    gap: Floats
    least: Floats
    most: Floats

    @classmethod
    def stacked(cls, sets: Sequence[Self | None]) -> Self:
        """Single sets side by side."""
        blank = [np.zeros((len(_V), 2, 1)), *np.zeros((5, 1))]
        return cls._make(
            np.concatenate(own, axis=-1) for own in zip(*[x or blank for x in sets], strict=True)
        )

    def take(self, index: NDArray[Any]) -> "Paired":
        return Paired(*[field[..., index] for field in self])

    def merged(self, cell: Ints, share: Floats) -> "Paired":
        """Several waves' sets as one for each cell, of which each makes up this share."""
        count = cell.max() + 1
        moments = sum_by(cell, (self.moments * share).reshape(-1, len(cell)), count).reshape(-1, 2, count)
        inverse, gap = sum_by(cell, np.array([quotient(share**2, self.judged), share * self.gap]), count)
        least, most = np.ones(count), np.zeros(count)
        np.minimum.at(least, cell[share > 0], self.least[share > 0])
        np.maximum.at(most, cell[share > 0], self.most[share > 0])
        return Paired(moments, np.zeros(count), quotient(1, inverse), gap, np.minimum(least, most), most)


def pair(means: Floats, skipped: Floats, places: Ints, weights: Floats, values: Floats) -> Paired | None:
    """Pair a judge's mean for each draw with the people's values at these places.

    `skipped` is the share of each draw that it gave no answer for. Returns None if it has not treated the
    labelled draws like the rest.
    """
    if not len(places) or places[-1] + 1 >= len(means) or not weights.any():
        return None
    end = _alike_to(skipped, places)
    f = means[:end]
    gap, spread = f.mean() - f[places].mean(), f.var()
    if spread < 1e-12 or gap * gap > UNLIKE_DEVIATIONS**2 * spread * (1 / len(places) - 1 / end):
        return None
    judged = len(places) + np.count_nonzero(np.delete(skipped[:end], places) < 1)
    moments = values**_V * f[places] ** _F @ (weights / weights.sum())
    return Paired(
        moments[..., None], *np.array([[np.count_nonzero(weights)], [judged], [gap], [f.min()], [f.max()]])
    )


def regression(strata: Strata, paired: Paired, confidence: float) -> tuple[Floats, Floats]:
    """Each domain's two bounds, and how far its estimate moves. The bounds are NaN if the judge is no help.

    One slope serves all of a domain's strata, since small ones could not fit their own.
    """
    n, gap, index = strata.n, paired.gap, strata.domains.index
    v, f, vv, vf, ff, vvv, vvf, vff, fff = _central_moments(strata, paired)
    all_vv, all_vf, all_ff, inverse = (strata.combined(x / n, 2) for x in (vv, vf, ff, np.ones(len(n))))
    explained, draws = all_vf**2 / np.maximum(all_vv * all_ff, 1e-300), strata.domains.total(n)
    shrinkage = (1 - quotient(2 * (1 - explained), explained * draws)).clip(0, 1)
    slope = (quotient(all_vf, all_ff) * shrinkage)[:, index]
    degrees = np.rint(draws) - strata.domains.lengths - 1

    rest, shift = vv - 2 * slope * vf + slope**2 * ff, strata.combined(slope * gap)
    spread = rest / n * (1 + quotient(gap**2, ff)) + (vv - rest) / np.maximum(n, paired.judged)
    skew = (vvv - slope * (3 * vvf - slope * (3 * vff - slope * fff))) / n**2
    centre = strata.combined(v) + shift
    spread = strata.combined(spread, 2)
    t = student(confidence, degrees.clip(1))
    lean = t * t * quotient(strata.combined(skew, 3), 2 * spread)
    half = np.sqrt(t * t * spread.clip(0) + lean * lean)
    # As in the rule of three: the judge can be blind on this share of the draws without any label showing it.
    blind = 1 - (BLIND_RISK * (1 - confidence)) ** inverse
    down = strata.combined(v + slope * (paired.most - f))
    up = strata.combined(1 - v + slope * (f - paired.least))
    low = np.minimum(centre + lean - half, centre - blind * down)[0].clip(0)
    high = np.maximum(centre + lean + half, centre + blind * up)[1].clip(None, 1)
    helps = (all_vf > 0) & (all_ff >= 1e-12) & (explained >= LEAST_EXPLAINED) & (centre >= 0) & (centre <= 1)
    return np.where(helps.all(axis=0) & (degrees >= 1) & (low < high), [low, high], np.nan), shift.mean(
        axis=0
    )


def _central_moments(strata: Strata, paired: Paired) -> list[Floats]:
    """The means, and the central moments with two made-up draws on which the judge is at its worst."""
    unjudged, squares = np.zeros_like(paired.moments), strata.squares * strata.n
    # These cubes are exact for values of 0, ½ and 1.
    unjudged[[0, 2, 5]] = strata.mean, squares, 1.5 * squares - strata.mean / 2
    own = np.where(paired.judged > 0, paired.moments, unjudged)
    made_up = 0.0**_V * paired.most**_F + paired.least**_F
    v, f, vv, vf, ff, vvv, vvf, vff, fff = (strata.n * own + JUDGE_DOUBT * made_up) / (
        strata.n + 2 * JUDGE_DOUBT
    )
    return [
        own[0],
        own[1],
        vv - v * v,
        vf - v * f,
        ff - f * f,
        vvv - 3 * v * vv + 2 * v**3,
        vvf - 2 * v * vf - f * vv + 2 * v * v * f,
        vff - 2 * f * vf - v * ff + 2 * f * f * v,
        fff - 3 * f * ff + 2 * f**3,
    ]


def _alike_to(skipped: Floats, places: Ints) -> int:
    """The most draws that lack judgements as often as the labelled ones, as a judge may be part-way."""
    first = int(places[-1]) + 1
    ends = np.arange(first, len(skipped) + 1)
    share = np.cumsum(skipped)[first - 1 :] / ends
    allowed = UNLIKE_DEVIATIONS**2 * share * (1 - share) * (1 / len(places) - 1 / ends)
    alike = np.flatnonzero((share - skipped[places].mean()) ** 2 <= allowed + 1e-12)
    return int(ends[alike[-1]]) if len(alike) else first
