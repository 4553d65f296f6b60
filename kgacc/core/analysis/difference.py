"""The difference in accuracy between two versions. They share most draws, whose errors then cancel."""

from collections import Counter, defaultdict
from math import sqrt
from statistics import fmean

from ..estimation.interval import quantile
from ..labels.votes import CORRECT, WRONG
from ..settings import Settings
from .version import StateOf, Version, Weighted, fixed_by


class _Side:
    """A version's accuracy, as a weighted sum of its triples' verdicts."""

    def __init__(self, version: Version, state_of: StateOf, settings: Settings) -> None:
        skip, live = settings.unsure == "skip", version.live
        draws, _ = version.split(state_of, skip)
        self.weights = defaultdict[str, float](float)
        for draw in draws:
            for id_ in draw.ids:
                self.weights[id_] += draw.weight / len(draw.ids) / live
        means = _means(draws, state_of)
        self.mean = sum(draw.weight * means[draw.group] for draw in draws) / (
            sum(d.weight for d in draws) or 1
        )
        for one in version.fixes:
            self.weights[one.ids[0]] += (1 if one.role == "repair" else -1) / live
        self.unlike = fixed_by(version.fixes, state_of, skip).unlike(self.mean) / live
        self.lost = version.lost(draws) / live**2
        # Each anchor's weight, and its part of the sampling error.
        self.errors = {
            draw.priority: (
                draw,
                draw.weight / live,
                _value(draw, state_of, means[draw.group]) - means[draw.group],
            )
            for draw in draws
            if not draw.is_census
        }


def changed_share(then: Version, now: Version) -> float:
    """At most this share of the triples differs, so the accuracy can have moved no further."""
    common = max(0, then.live - (now.left - then.left), now.live - (now.added - then.added))
    return 0.0 if then.checksum == now.checksum else round(max(0, 1 - common / max(then.live, now.live)), 12)


def difference(
    then: Version, now: Version, state_of: StateOf, settings: Settings
) -> tuple[float, float, float]:
    """Now less then, and its bounds. Both go by today's verdicts."""
    old, new = _Side(then, state_of, settings), _Side(now, state_of, settings)
    unlike = new.unlike - old.unlike
    middle, low, high = unlike / 2, min(0, unlike), max(0, unlike)
    for id_ in sorted(old.weights.keys() | new.weights.keys()):
        weight, state = new.weights[id_] - old.weights[id_], state_of(id_)
        if state == CORRECT:
            middle, low, high = middle + weight, low + weight, high + weight
        elif state != WRONG:
            middle, low, high = middle + weight * new.mean, low + min(0, weight), high + max(0, weight)
    anchors = len(old.errors.keys() | new.errors.keys())
    down, up = _margins(old, new, quantile(settings.confidence, max(1, anchors - 1)))
    most = changed_share(then, now)
    middle, low, high = (round(min(most, max(-most, x)), 12) + 0.0 for x in (middle, low - down, high + up))
    return middle, low, high


def _margins(old: _Side, new: _Side, t: float) -> tuple[float, float]:
    """How far the interval reaches down and up."""
    terms, doubt = defaultdict[float, float](float), 0.0
    for sign, side, other in ((-1, old, new), (1, new, old)):
        sizes = Counter(draw.group for draw, _, _ in side.errors.values())
        for priority, (draw, weight, error) in side.errors.items():
            terms[priority] += sign * weight * error
            # As the interval's half draws do: a few new draws that agree may have been lucky.
            if priority not in other.errors:
                doubt += weight**2 / sizes[draw.group] / 2
    one_draw = max((1 / len(side.errors) for side in (old, new) if side.errors), default=0)
    variance = sum(x * x for x in terms.values()) + doubt + one_draw**2 + abs(new.lost - old.lost)
    # Few draws of a bad batch understate both its effect and the variance, so lean as Wilson's interval does.
    lean = t**2 * sum(x**3 for x in terms.values()) / (2 * variance) if variance else 0
    half, far = t * sqrt(variance), abs(lean) + sqrt(t**2 * variance + lean**2)
    return (far, half) if lean < 0 else (half, far)


def _value(draw: Weighted, state_of: StateOf, unknown: float) -> float:
    return fmean({CORRECT: 1, WRONG: 0}.get(state_of(id_), unknown) for id_ in draw.ids)


def _means(draws: list[Weighted], state_of: StateOf) -> defaultdict[str, float]:
    """Each group's, over the verdicts that are known."""
    correct, known = defaultdict[str, float](float), defaultdict[str, float](float)
    for draw in draws:
        correct[draw.group] += (low := _value(draw, state_of, 0))
        known[draw.group] += 1 - _value(draw, state_of, 1) + low
    return defaultdict(lambda: 0.5, {group: correct[group] / n for group, n in known.items() if n > 1e-9})
