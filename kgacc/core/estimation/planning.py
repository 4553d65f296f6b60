"""The cheapest work that is expected to meet the margins."""

from collections.abc import Sequence
from itertools import islice
from math import ceil, inf
from typing import NamedTuple

from ..labels.labels import Labels
from ..settings import Settings
from .forecast import Forecast, draws_needed, expected_accuracy
from .interval import Rule
from .sample import Group
from .selection import Ask, asks, open_repairs
from .tally import GAP, Tally

FIRST_TASKS = 30
MAX_OPEN_TASKS = 1000
# The shares of the unlabelled repairs that a plan may ask for.
_REPAIR_SHARES = (1, 0.5, 0)


class TooShallowError(Exception):
    """The reports end before the draws that matter."""

    def __init__(self, draws: dict[Group, int]) -> None:
        self.draws = draws


class Goal(NamedTuple):
    """The margins that are still to be met: the overall one, and each group's own."""

    overall: bool
    unmet: list[bool]


class Plan(NamedTuple):
    """`needed` is each group's draws in all, or None if that is not known."""

    forecasts: list[Forecast]
    needed: list[int] | None


class Work(NamedTuple):
    """`labels` and `hours` are for the whole plan, of which `asks` may be the start."""

    asks: list[Ask]
    labels: int | None = None
    hours: float | None = None


def require(tallies: Sequence[Tally], horizons: Sequence[int]) -> None:
    draws = {tally.group: max(n, tally.reach + GAP) for tally, n in zip(tallies, horizons, strict=True)}
    if not all(tally.shows(draws[tally.group]) for tally in tallies):
        raise TooShallowError(draws)


def plan(tallies: Sequence[Tally], goal: Goal, labels: Labels, settings: Settings, rule: Rule) -> Plan:
    """A repair's verdict is worth one triple of the graph, so only on a small graph does it beat a draw."""
    repairs = [
        sum(len(draw.members) for draw in open_repairs(tally, labels)) if goal.overall or short else 0
        for tally, short in zip(tallies, goal.unmet, strict=True)
    ]
    known = any(tally.reading.accuracy is not None for tally in tallies)
    expected, plans = expected_accuracy(tallies), []
    for share in _REPAIR_SHARES if any(repairs) else (0,):
        forecasts = [
            Forecast(tally, expected, ceil(share * n)) for tally, n in zip(tallies, repairs, strict=True)
        ]
        plans.append(Plan(forecasts, draws_needed(forecasts, *goal, settings, rule) if known else None))
    return plans[0] if len(plans) == 1 else min(plans, key=lambda one: _hours(one, settings))


def work(chosen: Plan, goal: Goal, most: int, labels: Labels, settings: Settings) -> Work:
    """Ask for at most this many draws beyond each group's reach."""
    forecasts, needed = chosen
    tallies = [forecast.tally for forecast in forecasts]
    wanted: list[Ask] = []
    if needed:
        horizons = [min(n, tally.reach + most) for n, tally in zip(needed, tallies, strict=True)]
        require(tallies, horizons)
        wanted = list(asks(forecasts, horizons, goal.unmet, labels, settings))
    if not wanted:
        nearby = [
            min(tally.limit, tally.reach + GAP) if goal.overall or short else 0
            for tally, short in zip(tallies, goal.unmet, strict=True)
        ]
        wanted = list(
            islice(asks(forecasts, nearby, goal.unmet, labels, settings), 1 if needed else FIRST_TASKS)
        )
    if not (needed and wanted):
        return Work(wanted)
    scale = 1 + (sum(needed) - sum(horizons)) / len(wanted)
    return Work(
        wanted,
        round(scale * sum(len(ask.members) for ask in wanted)),
        round(scale * sum(ask.hours for ask in wanted), 6),
    )


def _hours(chosen: Plan, settings: Settings) -> float:
    if chosen.needed is None:
        return inf
    hours = 0.0
    for forecast, n in zip(chosen.forecasts, chosen.needed, strict=True):
        draws, sizes = forecast.unanswered(n), forecast.tally.group.draw_sizes
        hours += settings.hours(draws, draws * int(sizes.sum()) / max(1, len(sizes)) + forecast.repairs)
    return hours
