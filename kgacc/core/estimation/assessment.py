"""The verdict on a sample: the interval, the status, and what to ask next.

This is a function of the sample, the labels and the settings, never of history.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import replace

from ..results import Status
from .answers import Answers
from .basis import Basis
from .interval import bounds
from .planning import FIRST_TASKS, MAX_OPEN_TASKS, Goal, Work, plan, require, work
from .sample import Draws, Group
from .selection import Ask, hours_each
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


def assess(basis: Basis, groups: Sequence[Group]) -> Assessment:
    """The labels must be held for the groups' entities."""
    if not groups:
        return Assessment("empty")
    basis.begin()
    settings, revisions = basis.settings, basis.labels.revisions
    tallies = [
        basis.cached(
            _tally, group, basis.cached(_answers, group.draws, group.margin, revisions[group.draws.entities])
        )
        for group in groups
    ]
    require(tallies, [0] * len(tallies))
    result = Assessment("ok", tallies, *basis.cached(_figures, tuple(tallies)))
    goal = Goal(
        half_width(result.low, result.high) > settings.epsilon,
        [tally.group.margin is not None and basis.cached(_exceeds, tally) for tally in tallies],
    )
    if goal.overall or any(goal.unmet):
        found, result.stalled_because = _work_towards(basis, goal, tallies)
        result.labels_needed, result.hours_needed = found.labels, found.hours
        result.asks = _within_budget(basis, found.asks)
        if found.asks and not result.asks:
            result.stalled_because = (
                f"the budget of {settings.budget_hours:g} hours is spent: raise budget_hours"
            )
        result.status = "sampling" if result.asks else "stalled"
    return result


def half_width(low: float, high: float) -> float:
    return round((high - low) / 2, 12)


def _answers(basis: Basis, draws: Draws, margin: float | None, _revision: int) -> Answers:
    return Answers(draws, margin, basis.labels.states, basis.settings)


def _tally(_: Basis, group: Group, answers: Answers) -> Tally:
    return Tally(group, answers)


def _exceeds(basis: Basis, tally: Tally) -> bool:
    return half_width(*_figures(basis, [tally])[1:]) > (tally.group.margin or 1)


def _without_unsure(basis: Basis, answers: Answers, margin: float | None) -> Answers:
    return Answers(answers.draws, margin, basis.labels.states, replace(basis.settings, unsure="skip"))


def _work_towards(basis: Basis, goal: Goal, tallies: Sequence[Tally]) -> tuple[Work, str | None]:
    """The work, or why there is none. A margin that "unsure" spoils is given up, and the others go on."""
    labels, settings = basis.labels, basis.settings
    chosen = plan(basis, tallies, goal)
    needed: Sequence[float] = chosen.needed or [inf] * len(tallies)
    most = MAX_OPEN_TASKS

    def give_up(margin: float, some: Sequence[Tally], draws: float) -> str | None:
        nonlocal most
        if not any(tally.answers.unsure_sum for tally in some):
            return None
        unsure = Unsure.of(some)
        if unsure.stops(margin, draws, labels.has_team, settings):
            sure = [Tally(t.group, basis.cached(_without_unsure, t.answers, t.group.margin)) for t in some]
            return unsure.explain(margin, _figures(basis, sure), labels.has_team)
        if unsure.is_costly(margin):
            # Short sheets, so that a stop does not come after days of work.
            most = max(FIRST_TASKS, unsure.answered // 4)
        return None

    if goal.overall and (why := give_up(settings.epsilon, tallies, sum(needed))):
        return Work([]), why
    why, unmet = None, list(goal.unmet)
    for at, tally in enumerate(tallies):
        if unmet[at] and (own := give_up(tally.group.margin or 1, [tally], needed[at])):
            why, unmet[at] = f"in stratum {tally.group.name}, {own}", False
    if why:
        if not goal.overall and not any(unmet):
            return Work([]), why
        chosen = plan(basis, tallies, goal := Goal(goal.overall, unmet))
    found = work(basis, chosen, goal, most)
    return (
        found,
        None if found.asks else "there is nothing left to ask: every triple that could help has a verdict",
    )


def _within_budget(basis: Basis, asks: list[Ask]) -> list[Ask]:
    if (budget := basis.settings.budget_hours) is not None:
        left = budget - basis.labels.totals.hours(basis.settings)
        for at, hours in enumerate(hours_each(basis, asks)):
            if (left := left - hours) < -1e-9:
                return asks[:at]
    return asks


def _figures(basis: Basis, tallies: Sequence[Tally]) -> tuple[float | None, float, float]:
    """The accuracy and interval of these groups together."""
    parts = [part for tally in tallies for part in tally.reading.parts]
    low, high = bounds(
        parts, sum([tally.group.live for tally in tallies]), basis.settings.confidence, basis.rule
    )
    known = [(t.group.live, t.reading.accuracy) for t in tallies if t.reading.accuracy is not None]
    if not known:
        return None, low, high
    mean = sum(live * accuracy for live, accuracy in known) / sum(live for live, _ in known)
    return min(high, max(low, round(mean, 12))), low, high
