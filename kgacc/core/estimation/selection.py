"""Which triples to ask about, and in what order."""

from collections.abc import Iterator, Sequence
from heapq import merge
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..labels.labels import PENDING, Labels
from ..reports import Member
from ..settings import Settings
from .forecast import Forecast
from .interval import quantile
from .sample import Draw

# In characters: even fully escaped, such a task fits one Kafka message.
_TASK_TEXT = 120_000


class Ask(NamedTuple):
    draw: Draw
    members: list[Member]
    hours: float


def asks(
    forecasts: Sequence[Forecast],
    horizons: Sequence[int],
    unmet: Sequence[bool],
    labels: Labels,
    settings: Settings,
) -> Iterator[Ask]:
    """The unlabelled triples in each group's first `horizons` draws, the most useful draw first."""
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
    for _, draw in merge(*queues, key=itemgetter(0), reverse=True):
        wanted = [
            member
            for member in draw.members
            if member.presence == "live" and state(member.id, PENDING) == PENDING and member.id not in asked
        ]
        for members in _pieces(draw.subject, wanted):
            identified = draw.subject in subjects or labels.knows_entity(members[0].id)
            subjects.add(draw.subject)
            asked.update([member.id for member in members])
            yield Ask(draw, members, settings.hours(not identified, len(members)))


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
