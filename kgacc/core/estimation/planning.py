"""The cheapest work that is expected to meet the margins."""

from collections.abc import Sequence
from math import ceil, inf
from typing import NamedTuple

from ..settings import Settings
from .answers import GAP
from .basis import Basis
from .forecast import Forecast, Trend, draws_needed, expected_accuracy
from .sample import Group
from .selection import Ask, Selection, open_repairs, select
from .tally import Tally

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
    draws = [
        max(
            min(tally.limit, max(n, tally.answers.reach + GAP)),
            tally.opinions.wanted if tally.opinions else 0,
        )
        for tally, n in zip(tallies, horizons, strict=True)
    ]
    if not all(map(Tally.shows, tallies, draws)):
        raise TooShallowError({tally.group: n for tally, n in zip(tallies, draws, strict=True)})


def plan(basis: Basis, tallies: Sequence[Tally], goal: Goal) -> Plan:
    """A repair's verdict is worth one triple of the graph, so only on a small graph does it beat a draw."""
    repairs = [
        basis.cached(_open_repairs, tally) if tally.repairs and (goal.overall or short) else 0
        for tally, short in zip(tallies, goal.unmet, strict=True)
    ]
    known = any(tally.reading.accuracy is not None for tally in tallies)
    expected, plans = expected_accuracy(tallies), []
    trends = [basis.cached(Trend, tally.answers, expected) for tally in tallies]
    for share in _REPAIR_SHARES if any(repairs) else (0,):
        forecasts = [
            basis.cached(Forecast, tally, trend, ceil(share * n))
            for tally, trend, n in zip(tallies, trends, repairs, strict=True)
        ]
        plans.append(Plan(forecasts, draws_needed(basis, forecasts, *goal) if known else None))
    return plans[0] if len(plans) == 1 else min(plans, key=lambda one: _hours(one, basis.settings))


def work(basis: Basis, chosen: Plan, goal: Goal, most: int) -> Work:
    """Ask for at most this many draws, and for none that is further than that beyond its group's reach."""
    forecasts, needed = chosen
    tallies = [forecast.tally for forecast in forecasts]
    wanted = Selection.of([])
    if needed:
        horizons = [min(n, tally.answers.reach + most) for n, tally in zip(needed, tallies, strict=True)]
        require(tallies, horizons)
        wanted = select(basis, forecasts, horizons, goal.unmet, min(most, MAX_OPEN_TASKS))
    if not wanted.total:
        nearby = [
            min(tally.limit, tally.answers.reach + GAP) if goal.overall or short else 0
            for tally, short in zip(tallies, goal.unmet, strict=True)
        ]
        wanted = Selection.of(select(basis, forecasts, nearby, goal.unmet, 1 if needed else FIRST_TASKS).asks)
    if not (needed and wanted.total):
        return Work(wanted.asks)
    scale = 1 + (sum(needed) - sum(horizons)) / wanted.total
    hours = basis.labels.totals.slowness(basis.settings) * basis.settings.hours(
        wanted.entities, wanted.triples
    )
    return Work(wanted.asks, round(scale * wanted.triples), round(scale * hours, 6))


def _open_repairs(basis: Basis, tally: Tally) -> int:
    return sum(len(draw.members) for draw in open_repairs(tally, basis.labels))


def _hours(chosen: Plan, settings: Settings) -> float:
    if chosen.needed is None:
        return inf
    hours = 0.0
    for forecast, n in zip(chosen.forecasts, chosen.needed, strict=True):
        draws, sizes = forecast.unanswered(n), forecast.tally.group.draws.sizes
        hours += settings.hours(draws, draws * int(sizes.sum()) / max(1, len(sizes)) + forecast.repairs)
    return hours
