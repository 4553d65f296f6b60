"""The verdict on a sample: the interval, the status, and what to ask next.

This is a function of the sample, the labels and the settings, never of history.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import replace

from ..labels.labels import Labels
from ..results import Status
from ..settings import Settings
from .interval import Rule, bounds
from .planning import FIRST_TASKS, MAX_OPEN_TASKS, Goal, Work, plan, require, work
from .sample import Group
from .selection import Ask
from .tally import Tally
from .unsure import Unsure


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
    require(tallies, [0] * len(tallies))

    def exceeds(margin: float | None, chosen: Sequence[Tally]) -> bool:
        return margin is not None and half_width(*_figures(chosen, settings, rule)[1:]) > margin

    result = Assessment("ok", tallies, *_figures(tallies, settings, rule))
    goal = Goal(
        half_width(result.low, result.high) > settings.epsilon,
        [exceeds(tally.group.margin, [tally]) for tally in tallies],
    )
    if goal.overall or any(goal.unmet):
        found, result.stalled_because = _work_towards(goal, tallies, labels, settings, rule)
        result.labels_needed, result.hours_needed = found.labels, found.hours
        result.asks = _within_budget(found.asks, labels, settings)
        if found.asks and not result.asks:
            result.stalled_because = (
                f"the budget of {settings.budget_hours:g} hours is spent: raise budget_hours"
            )
        result.status = "sampling" if result.asks else "stalled"
    return result


def half_width(low: float, high: float) -> float:
    return round((high - low) / 2, 12)


def _work_towards(
    goal: Goal, tallies: Sequence[Tally], labels: Labels, settings: Settings, rule: Rule
) -> tuple[Work, str | None]:
    """The work, or why there is none. A margin that "unsure" spoils is given up, and the others go on."""
    chosen = plan(tallies, goal, labels, settings, rule)
    needed: Sequence[float] = chosen.needed or [inf] * len(tallies)
    most = MAX_OPEN_TASKS

    def give_up(margin: float, some: Sequence[Tally], draws: float) -> str | None:
        nonlocal most
        unsure = Unsure.of(some)
        if unsure.stops(margin, draws, labels.has_team, settings):
            skipping = replace(settings, unsure="skip")
            judged = _figures([Tally(tally.group, labels.states, skipping) for tally in some], skipping, rule)
            return unsure.explain(margin, judged, labels.has_team)
        if unsure.is_costly(margin):
            # Short sheets, so that a stop does not come after days of work.
            most = max(FIRST_TASKS, unsure.answered // 4)
        return None

    if goal.overall and (why := give_up(settings.epsilon, tallies, sum(needed))):
        return Work([]), why
    why, unmet = None, list(goal.unmet)
    for at, tally in enumerate(tallies):
        if unmet[at] and (own := give_up(tally.group.margin or 1, [tally], needed[at])):
            why, unmet[at] = f"in stratum {next(iter(tally.group.sizes))}, {own}", False
    if why:
        if not goal.overall and not any(unmet):
            return Work([]), why
        chosen = plan(tallies, goal := Goal(goal.overall, unmet), labels, settings, rule)
    found = work(chosen, goal, most, labels, settings)
    return (
        found,
        None if found.asks else "there is nothing left to ask: every triple that could help has a verdict",
    )


def _within_budget(asks: Sequence[Ask], labels: Labels, settings: Settings) -> list[Ask]:
    left = inf if settings.budget_hours is None else settings.budget_hours - labels.totals.hours(settings)
    for at, ask in enumerate(asks[:MAX_OPEN_TASKS]):
        if (left := left - ask.hours) < -1e-9:
            return list(asks[:at])
    return list(asks[:MAX_OPEN_TASKS])


def _figures(tallies: Sequence[Tally], settings: Settings, rule: Rule) -> tuple[float | None, float, float]:
    """The accuracy and interval of these groups together."""
    parts = [part for tally in tallies for part in tally.reading.parts]
    low, high = bounds(parts, sum(tally.group.live for tally in tallies), settings.confidence, rule)
    known = [(t.group.live, t.reading.accuracy) for t in tallies if t.reading.accuracy is not None]
    if not known:
        return None, low, high
    mean = sum(live * accuracy for live, accuracy in known) / sum(live for live, _ in known)
    return min(high, max(low, round(mean, 12))), low, high
