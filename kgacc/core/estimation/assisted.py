"""The interval with a judge's help: prediction-powered inference. docs/judge.md gives the formulas."""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

from .interval import Sums, quantile

# A judge that explains less of the variance is not worth the risk of fitting it.
_LEAST_EXPLAINED = 0.15


class Powers(NamedTuple):
    """Sums over draws, of products of the people's value v and the judge's f."""

    n: float
    v: float
    f: float
    vv: float
    vf: float
    ff: float
    vvv: float
    vvf: float
    vff: float
    fff: float


class Paired(NamedTuple):
    """One group's labelled draws, with unknown verdicts as wrong and as correct, beside its judged ones."""

    low: Powers
    high: Powers
    judged: float
    # The mean of f over the judged draws, less that over the labelled ones.
    gap: float
    least: float
    most: float

    def grown(self, n: float) -> "Paired":
        """As it is expected to be with n labelled draws."""
        scale = n / self.low.n
        low, high = (Powers._make([scale * x for x in sums]) for sums in (self.low, self.high))
        return self._replace(low=low, high=high, gap=self.gap / max(1, scale))


def unpaired(worst: Sums, best: Sums) -> Paired:
    """For a group that the judge says nothing about. The cubes are exact for values of 0, ½ and 1."""
    low, high = (Powers(n, v, 0, vv, 0, 0, 1.5 * vv - v / 2, 0, 0, 0) for _, n, v, vv in (worst, best))
    return Paired(low, high, 0, 0, 0, 0)


def assisted(
    weights: Sequence[float], pairs: Sequence[Paired], confidence: float
) -> tuple[float, float, float] | None:
    """The bounds, and how far the estimate moves. None if the judge does not help."""
    worst = best = _interval(weights, pairs, [pair.low for pair in pairs], confidence)
    if worst and any(pair.low != pair.high for pair in pairs):
        best = _interval(weights, pairs, [pair.high for pair in pairs], confidence)
    return (worst[0], best[1], (worst[2] + best[2]) / 2) if worst and best and worst[0] < best[1] else None


def _interval(
    weights: Sequence[float], pairs: Sequence[Paired], sums: Sequence[Powers], confidence: float
) -> tuple[float, float, float] | None:
    """One slope serves all strata, since small ones could not fit their own."""
    moments = [_central(own, pair.least, pair.most) for own, pair in zip(sums, pairs, strict=True)]
    vv = vf = ff = draws = inverse = 0.0
    for weight, own in zip(weights, moments, strict=True):
        share = weight * weight / own.n
        vv, vf, ff = vv + share * own.vv, vf + share * own.vf, ff + share * own.ff
        draws, inverse = draws + own.n, inverse + share
    if vf <= 0 or ff < 1e-12 or (explained := vf * vf / (vv * ff)) < _LEAST_EXPLAINED:
        return None
    if (degrees := round(draws) - len(sums) - 1) < 1:
        return None
    slope = vf / ff * min(1, max(0, 1 - 2 * (1 - explained) / (explained * draws)))
    mean = shift = variance = skew = 0.0
    for weight, pair, m in zip(weights, pairs, moments, strict=True):
        rest = m.vv - 2 * slope * m.vf + slope * slope * m.ff
        leverage = pair.gap * pair.gap / m.ff if pair.gap else 0
        mean += weight * m.v
        shift += weight * slope * pair.gap
        variance += weight**2 * (rest / m.n * (1 + leverage) + (m.vv - rest) / max(m.n, pair.judged))
        skew += weight**3 * (m.vvv - slope * (3 * m.vvf - slope * (3 * m.vff - slope * m.fff))) / m.n**2
    t, p = quantile(confidence, degrees), mean + shift
    lean = t * t * skew / (2 * variance)
    half = sqrt(t * t * variance + lean * lean)
    # The rule of three: a blind spot of this share can have escaped every label.
    unseen = -log(1 - confidence) * inverse
    low, high = min(p + lean - half, p - unseen), max(p + lean + half, p + unseen)
    return (max(0.0, low), min(1.0, high), shift) if 0 <= p <= 1 else None


def _central(sums: Powers, least: float, most: float) -> Powers:
    """With two half draws on which the judge is as wrong as it can be. `v` is the mean without them."""
    n = sums.n + 1
    v, vv, vvv = (sums.v + 0.5) / n, (sums.vv + 0.5) / n, (sums.vvv + 0.5) / n
    f, ff, fff = ((x + (least**k + most**k) / 2) / n for k, x in enumerate((sums.f, sums.ff, sums.fff), 1))
    vf, vvf, vff = (sums.vf + least / 2) / n, (sums.vvf + least / 2) / n, (sums.vff + least * least / 2) / n
    return Powers(
        sums.n,
        sums.v / sums.n,
        f,
        vv - v * v,
        vf - v * f,
        ff - f * f,
        vvv - 3 * v * vv + 2 * v**3,
        vvf - 2 * v * vf - f * vv + 2 * v * v * f,
        vff - 2 * f * vf - v * ff + 2 * f * f * v,
        fff - 3 * f * ff + 2 * f**3,
    )
