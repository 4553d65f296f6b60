"""The verdict on a sample: the interval, the status, and what to ask next.

This is a function of the sample, the labels and the settings, never of history.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from ..labels.labels import Labels
from ..results import Status
from ..settings import Settings
from .forecast import Forecast, draws_needed
from .interval import Rule, bounds, quantile, wilson
from .sample import Group
from .selection import Ask, asks
from .tally import GAP, Tally

FIRST_TASKS = 30
MAX_OPEN_TASKS = 1000
_DRAWS_BEFORE_STALLING = 50


class TooShallowError(Exception):
    """The reports end before the draws that matter."""

    def __init__(self, draws: dict[Group, int]) -> None:
        self.draws = draws


@dataclass
class Assessment:
    status: Status
    tallies: Sequence[Tally] = ()
    accuracy: float | None = None
    low: float = 0.0
    high: float = 1.0
    asks: list[Ask] = field(default_factory=list)
    labels_needed: int | None = 0
    hours_needed: float | None = 0.0
    stalled_because: str | None = None


def assess(groups: Sequence[Group], labels: Labels, settings: Settings, rule: Rule) -> Assessment:
    if not groups:
        return Assessment("empty")
    tallies = [Tally(group, labels.states, settings) for group in groups]
    _require(tallies, [0] * len(tallies))

    def interval(chosen: Sequence[Tally]) -> tuple[float, float]:
        live = sum(tally.group.live for tally in chosen)
        return bounds([tally.reading.part for tally in chosen], live, settings.confidence, rule)

    def exceeds(margin: float | None, chosen: Sequence[Tally]) -> bool:
        return margin is not None and half_width(*interval(chosen)) > margin

    low, high = interval(tallies)
    result = Assessment("ok", tallies, _accuracy(tallies, low, high), low, high)
    overall = half_width(low, high) > settings.epsilon
    unmet = [exceeds(tally.group.margin, [tally]) for tally in tallies]
    if not overall and not any(unmet):
        return result

    result.labels_needed = result.hours_needed = None
    # A margin that "unsure" puts out of reach is given up; the others are still worked on.
    hopeless = _too_unsure(tallies, settings.epsilon, settings) if overall else None
    for at, tally in enumerate(tallies):
        if unmet[at] and (why := _too_unsure([tally], tally.group.margin or 1, settings)):
            unmet[at] = False
            result.stalled_because = f"in stratum {next(iter(tally.group.sizes))}, {why}"
    if hopeless:
        result.stalled_because = hopeless
    elif overall or any(unmet):
        _plan(result, overall, unmet, labels, settings, rule)
    result.status = "sampling" if result.asks else "stalled"
    return result


def half_width(low: float, high: float) -> float:
    return round((high - low) / 2, 12)


def _plan(
    result: Assessment, overall: bool, unmet: Sequence[bool], labels: Labels, settings: Settings, rule: Rule
) -> None:
    tallies = result.tallies
    forecasts = [Forecast(tally) for tally in tallies]
    needed = None if result.accuracy is None else draws_needed(forecasts, overall, unmet, settings, rule)
    wanted: list[Ask] = []
    if needed:
        horizons = [min(n, tally.reach + MAX_OPEN_TASKS) for n, tally in zip(needed, tallies, strict=True)]
        _require(tallies, horizons)
        wanted = list(asks(forecasts, horizons, unmet, labels, settings))
    if not wanted:
        nearby = [
            min(tally.limit, tally.reach + GAP) if overall or short else 0
            for tally, short in zip(tallies, unmet, strict=True)
        ]
        wanted = list(islice(asks(forecasts, nearby, unmet, labels, settings), 1 if needed else FIRST_TASKS))
    if not wanted:
        result.stalled_because = "there is nothing left to ask: every triple that could help has a verdict"
        return
    if needed:
        scale = 1 + (sum(needed) - sum(horizons)) / len(wanted)
        result.labels_needed = round(scale * sum(len(ask.members) for ask in wanted))
        result.hours_needed = round(scale * sum(ask.hours for ask in wanted), 6)

    left = float("inf") if settings.budget_hours is None else settings.budget_hours - labels.hours(settings)
    for ask in wanted[:MAX_OPEN_TASKS]:
        if (left := left - ask.hours) < -1e-9:
            break
        result.asks.append(ask)
    result.stalled_because = (
        None if result.asks else f"the budget of {settings.budget_hours:g} hours is spent: raise budget_hours"
    )


def _require(tallies: Sequence[Tally], horizons: Sequence[int]) -> None:
    draws = {tally.group: max(n, tally.reach + GAP) for tally, n in zip(tallies, horizons, strict=True)}
    if not all(tally.shows(draws[tally.group]) for tally in tallies):
        raise TooShallowError(draws)


def _accuracy(tallies: Sequence[Tally], low: float, high: float) -> float | None:
    known = [
        (tally.group.live, tally.reading.accuracy) for tally in tallies if tally.reading.accuracy is not None
    ]
    if not known:
        return None
    mean = sum(live * accuracy for live, accuracy in known) / sum(live for live, _ in known)
    return min(high, max(low, round(mean, 12)))


def _too_unsure(tallies: Sequence[Tally], margin: float, settings: Settings) -> str | None:
    """Say why, if "unsure" verdicts alone will keep the interval too wide."""
    answered = 0
    share = weight = 0.0
    for tally in tallies:
        shares = tally.unsure_shares[tally.pending[: tally.reach] == 0]
        if len(shares):
            answered += len(shares)
            weight += tally.group.size
            share += tally.group.size * float(shares.mean())
    if answered < _DRAWS_BEFORE_STALLING or not share:
        return None
    # Strata without answers count as having no "unsure", which can only delay the stall.
    at_least = wilson(share / weight, answered, quantile(settings.confidence))[0]
    if at_least * weight / sum(tally.group.size for tally in tallies) / 2 <= 0.8 * margin:
        return None
    return (
        f'{share / weight:.0%} of verdicts are "unsure", too many for a margin of {margin:g}: '
        "settle them, widen the margin, or set unsure to wrong or skip"
    )
