"""The work that is expected to meet the margins, with the most useful tasks first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..constants import FIRST_TASKS, GAP
from ..estimators.reading import Reading
from ..estimators.wilson import quantile
from ..labels.labels import Labels
from ..sampling.groups import TooShallowError
from .asks import MAX_OPEN_TASKS, Ask, QueueOf, Work, distinct, hours_each
from .forecast import Forecast


class Goal(NamedTuple):
    """The margins that are still to be met: the overall one, and each group's own."""

    overall: bool
    unmet: list[bool]


def require(readings: Sequence[Reading], draws: Sequence[int]) -> None:
    """Raise unless the reports show so many draws of each group, and the gap after its last verdict."""
    needed = [min(one.limit, max(n, one.tally.reach + GAP)) for one, n in zip(readings, draws, strict=True)]
    if short := {one.group.name: n for one, n in zip(readings, needed, strict=True) if not one.shows(n)}:
        raise TooShallowError(short)


def work_for(
    forecasts: Sequence[Forecast],
    needed: Sequence[int] | None,
    goal: Goal,
    most: int,
    queue_of: QueueOf,
    labels: Labels,
) -> Work:
    """Ask for at most this many draws, and for none that is further than that beyond its group's reach.

    `needed` is each group's draws in all, or None if that is not known.
    """
    readings = [forecast.reading for forecast in forecasts]
    if needed:
        allotted = [forecast.allot(n) for forecast, n in zip(forecasts, needed, strict=True)]
        horizons = [min(x.fresh, one.tally.reach + most) for x, one in zip(allotted, readings, strict=True)]
        require(readings, horizons)
        frozen = [
            ask
            for allotment, n in zip(allotted, needed, strict=True)
            for tally, count in (allotment.frozen if n else ())
            for ask in queue_of(tally).first(count)
        ]
        asks = _by_use(forecasts, horizons, goal, queue_of)
        if asks := distinct(frozen + asks) if frozen else asks:
            scale = 1 + (sum([x.fresh for x in allotted]) - sum(horizons)) / len(asks)
            settings, triples = readings[0].method.settings, sum([ask.verdicts for ask in asks])
            strangers = sum({ask.subject: ask.people for ask in asks if not ask.identified}.values())
            hours = labels.totals.slowness(settings) * settings.hours(strangers, triples)
            return Work(asks[: min(most, MAX_OPEN_TASKS)], round(scale * triples), round(scale * hours, 6))
    nearby = [
        min(one.limit, one.tally.reach + GAP) if goal.overall or short else 0
        for one, short in zip(readings, goal.unmet, strict=True)
    ]
    asks = _by_use(forecasts, nearby, goal, queue_of)
    # While a first sheet waits for its second person, the first can go on.
    asks = asks[: 1 if needed else FIRST_TASKS + sum([ask.why == "second" for ask in asks])]
    if not (needed and asks):
        return Work(asks)
    return Work(asks, asks[0].verdicts, round(sum(hours_each(asks, labels, readings[0].method.settings)), 6))


def _by_use(
    forecasts: Sequence[Forecast], horizons: Sequence[int], goal: Goal, queue_of: QueueOf
) -> list[Ask]:
    """The asks in each panel's first `horizons` draws, those that narrow the interval most first."""
    triples = sum([forecast.reading.group.size for forecast in forecasts])
    asks, gains = list[Ask](), []
    for forecast, horizon, short in zip(forecasts, horizons, goal.unmet, strict=True):
        if own := queue_of(forecast.reading.tally).first(horizon):
            asks += own
            if len(forecasts) > 1:
                gains.append(_gains(forecast, np.array([ask.place for ask in own]), triples, short))
    return [asks[at] for at in np.argsort(-np.concatenate(gains), kind="stable").tolist()] if gains else asks


def _gains(
    forecast: Forecast, places: NDArray[np.int64], triples: int, is_short: bool
) -> NDArray[np.float64]:
    """Roughly how much each answer takes off the margin of error. It falls from draw to draw."""
    group, settings = forecast.reading.group, forecast.reading.method.settings
    weight = group.size / triples
    if is_short and group.margin:
        weight = max(weight, settings.epsilon / group.margin)
    at, used = places + forecast.head, max(1, forecast.reading.used + forecast.head)
    narrowing = (quantile(settings.confidence) * weight * forecast.deviation) ** 2 / (2 * settings.epsilon)
    further = np.minimum(narrowing / np.maximum(1, at * (at + 1)), weight / (2 * (at + 1)))
    return np.where(at < used, weight / (2 * used), further)
