"""The difference of two means: between two versions of the graph, and between a window and its baseline.

Versions share most observations, whose errors then cancel. Both tests are approximate; docs/method.md gives
the formulas.
"""

from collections import defaultdict
from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..constants import ENOUGH_DRAWS, TREND_CUTOFF
from ..labels.votes import CORRECT, WRONG
from ..results import Trend
from .domains import StateOf, Weighted, value_range
from .segments import Floats
from .variance import student


class Difference(NamedTuple):
    """Now less then. `unknown` is the part of the interval's width that is due to missing verdicts.

    `worst` is the lower end if a drop lies in a bad batch that few draws have hit.
    """

    middle: float
    low: float
    high: float
    unknown: float
    worst: float


class _Error(NamedTuple):
    """An observation's weight, its distance from its group's mean, and the number of those like it."""

    weight: float
    distance: float
    peers: int


class Side:
    """A version's number of correct triples, as a weighted sum of their verdicts."""

    def __init__(self, groups: Iterable[Weighted], state_of: StateOf) -> None:
        self.weights = defaultdict[str, float](float)
        # By position, which two versions' observations share only if they are the same.
        self.errors: dict[float, _Error] = {}
        correct = total = 0.0
        for draws, changes in groups:
            ranges = [(one.weight, *value_range(one, state_of)) for one in draws]
            known = sum([weight * (1 - high + low) for weight, low, high in ranges])
            mean = sum([weight * low for weight, low, _ in ranges]) / known if known > 1e-9 else 0.5
            size = sum([one.weight for one in (*draws, *changes)])
            correct, total = correct + mean * size, total + size
            for own in (draws, changes):
                for one in own:
                    for name in [x.id or f"{x.stratum} {one.weight > 0}" for x in one.facts]:
                        self.weights[name] += one.weight / len(one.facts)
                    if not one.seen:
                        low, high = value_range(one, state_of)
                        self.errors[one.position] = _Error(
                            one.weight, low + (high - low - 1) * mean, len(own)
                        )
        self.mean = correct / total if total > 0 else None


def difference(
    old: Side, new: Side, divisors: tuple[float, float], state_of: StateOf, confidence: float
) -> Difference:
    """Compare two versions by today's verdicts. Their own sizes as divisors give the accuracies."""
    middle = low = high = 0.0
    typical = next((side.mean for side in (new, old) if side.mean is not None), 0.5)
    for id_ in new.weights | old.weights:
        weight = new.weights.get(id_, 0) / divisors[1] - old.weights.get(id_, 0) / divisors[0]
        state = state_of(id_)
        if state == CORRECT:
            middle, low, high = middle + weight, low + weight, high + weight
        elif state != WRONG:
            middle, low, high = middle + weight * typical, low + min(0, weight), high + max(0, weight)
    anchors = len(old.errors.keys() | new.errors.keys())
    down, up, furthest = _margins(old, new, divisors, float(student(confidence, max(1, anchors - 1))))
    return Difference(middle, low - down, high + up, high - low, low - furthest)


def _margins(old: Side, new: Side, divisors: tuple[float, float], t: float) -> tuple[float, float, float]:
    """How far the interval reaches down and up, and how far down if a drop comes in whole draws."""
    terms, doubt = defaultdict[float, float](float), 0.0
    for scale, side, other in ((-1 / divisors[0], old, new), (1 / divisors[1], new, old)):
        for position, (weight, distance, peers) in side.errors.items():
            terms[position] += scale * weight * distance
            # As the interval's half draws do: a few new draws that agree may have been lucky.
            if position not in other.errors:
                doubt += (scale * weight) ** 2 / peers / 2
    one_draw = max((1 / len(side.errors) for side in (old, new) if side.errors), default=0)
    variance = sum(x * x for x in terms.values()) + doubt + one_draw**2
    # Few draws of a bad batch understate both its effect and the variance, so lean as Wilson's interval does.
    lean = t**2 * sum(x**3 for x in terms.values()) / (2 * variance) if variance else 0
    leans = max(0, -lean), max(0, lean), max(-lean, t**2 * one_draw * (new.mean or 0) / 2)
    down, up, furthest = (x + sqrt(t**2 * variance + x**2) for x in leans)
    return down, up, furthest


def effective_draws(weights: Floats) -> float:
    """Kish's (1965) effective number of rows with these weights."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def trend(values: Floats, baseline: Floats, weights: Floats, before: Trend | None) -> Trend | None:
    """The trend of these draws' values against the weighted baseline's. None if either has too few.

    It assumes independent draws with one variance, which is pooled. Once it has turned, it stays so until
    the difference is back within one standard error.
    """
    if min(n := len(values), others := effective_draws(weights)) < ENOUGH_DRAWS:
        return None
    mean = np.average(baseline, weights=weights)
    spread = n * values.var() + others * np.average((baseline - mean) ** 2, weights=weights)
    # Half a correct and half a wrong draw, as in the interval, so that the variance is never 0.
    z = (values.mean() - mean) / np.sqrt((spread + 0.5) / (n + others - 1) * (1 / n + 1 / others))
    side: Trend = "worse" if z < 0 else "better"
    return side if abs(z) >= (1 if side == before else TREND_CUTOFF) else "steady"
