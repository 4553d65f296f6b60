"""Which triples to ask about, and in what order."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..labels.labels import Labels
from ..labels.votes import PENDING
from ..reports import Member
from ..results import Why
from ..settings import Settings
from .forecast import Forecast
from .interval import quantile
from .sample import Draw
from .tally import Tally

# In characters: even fully escaped, such a task fits one Kafka message.
_TASK_TEXT = 120_000


class Ask(NamedTuple):
    draw: Draw
    members: list[Member]
    hours: float
    why: Why


def open_repairs(tally: Tally, labels: Labels, most: int | None = None) -> Iterator[Draw]:
    """The repairs that can be asked about, by entity."""
    for draw in tally.group.repairs:
        if members := [m for m in draw.members if m.p and labels.states.get(m.id, PENDING) == PENDING][:most]:
            yield draw._replace(members=members)
            most = most and most - len(members)


def asks(
    forecasts: Sequence[Forecast],
    horizons: Sequence[int],
    unmet: Sequence[bool],
    labels: Labels,
    settings: Settings,
) -> Iterator[Ask]:
    """Repairs, then the unlabelled triples in each group's first `horizons` draws, the most useful first."""
    live = sum(forecast.tally.group.live for forecast in forecasts)
    queues = []
    for forecast, horizon, short in zip(forecasts, horizons, unmet, strict=True):
        group = forecast.tally.group
        weight = group.size / live
        if short and group.margin:
            weight = max(weight, settings.epsilon / group.margin)
        queues.append(_gains(forecast, horizon, weight, settings))
    asked: set[str] = set()
    subjects: set[str] = set()
    state = labels.states.get
    slowness = labels.totals.slowness(settings)
    repairs = [draw for f in forecasts if f.repairs for draw in open_repairs(f.tally, labels, f.repairs)]
    for draw in chain(repairs, map(itemgetter(1), merge(*queues, key=itemgetter(0), reverse=True))):
        wanted: dict[Why, list[Member]] = {}
        for member in draw.members:
            # A ghost has its terms only if it lacks a verdict.
            is_open = member.presence != "marked" and member.p and state(member.id, PENDING) == PENDING
            if is_open and member.id not in asked:
                wanted.setdefault(labels.why(member.id), []).append(member)
        for why, alike in wanted.items():
            for members in _pieces(draw.subject, alike):
                identified = draw.subject in subjects or bool(labels.of_entity(members[0].id))
                subjects.add(draw.subject)
                asked.update([member.id for member in members])
                yield Ask(draw, members, slowness * settings.hours(not identified, len(members)), why)


def _gains(
    forecast: Forecast, horizon: int, weight: float, settings: Settings
) -> Iterator[tuple[float, Draw]]:
    """Unanswered draws in order, each with roughly how much its answer takes off the margin of error."""
    tally = forecast.tally
    narrowing = (quantile(settings.confidence) * weight * forecast.deviation) ** 2 / (2 * settings.epsilon)
    for at in np.flatnonzero(tally.pending[:horizon]).tolist():
        if at < tally.used or at == 0:
            gain = weight / (2 * max(1, tally.used))
        else:
            gain = min(narrowing / (at * (at + 1)), weight / (2 * (at + 1)))
        yield gain, tally.group.draws[at]


def _pieces(subject: str, members: list[Member]) -> Iterator[list[Member]]:
    start = text = 0
    for at, member in enumerate(members):
        size = 100 + len(subject) + len(member.p) + len(member.o) + len(member.evidence or "")
        if text + size > _TASK_TEXT:
            yield members[start:at]
            start, text = at, 0
        text += size
    if members:
        yield members[start:]
