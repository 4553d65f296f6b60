"""Which triples to ask about, and in what order."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..labels.labels import Labels
from ..labels.votes import PENDING
from ..reports import Member
from ..results import Why
from .answers import Answers
from .basis import Basis
from .forecast import Forecast
from .interval import quantile
from .sample import Draw
from .tally import Tally

# In characters: even fully escaped, such a task fits one Kafka message.
_TASK_TEXT = 120_000


@dataclass(eq=False, slots=True)
class Ask:
    draw: Draw
    members: list[Member]
    why: Why
    # Whether someone has already worked out which entity this is.
    identified: bool


class Selection(NamedTuple):
    """`asks` is the start of `total` asks, which have so many triples and entities to identify."""

    asks: list[Ask]
    total: int
    triples: int
    entities: int

    @classmethod
    def of(cls, asks: list[Ask]) -> "Selection":
        return cls(asks, len(asks), sum([len(ask.members) for ask in asks]), len(_strangers(asks)))


class Queue:
    """A group's asks in the order of its draws, worked out as far as they are wanted."""

    def __init__(self, basis: Basis, answers: Answers) -> None:
        self._labels, self._draws = basis.labels, answers.draws.listed
        self._waiting: list[int] = np.flatnonzero(answers.pending).tolist()[::-1]
        self._asked: set[str] = set()
        self.asks: list[Ask] = []
        self.places: list[int] = []

    def count(self, horizon: int) -> int:
        """The asks in the first so many draws."""
        while self._waiting and self._waiting[-1] < horizon:
            for ask in _asks(self._draws[at := self._waiting.pop()], self._asked, self._labels):
                self.asks.append(ask)
                self.places.append(at)
        return bisect_left(self.places, horizon)


class _Portion:
    """The first asks of a queue."""

    def __init__(self, _: Basis, queue: Queue, count: int) -> None:
        self.asks, self.places = queue.asks[:count], np.array(queue.places[:count], np.int64)
        self.triples, self.strangers = sum([len(ask.members) for ask in self.asks]), _strangers(self.asks)


def open_repairs(tally: Tally, labels: Labels, most: int | None = None) -> Iterator[Draw]:
    """The repairs that can be asked about, by entity."""
    for draw in tally.group.draws.repairs:
        if members := [m for m in draw.members if m.p and labels.states.get(m.id, PENDING) == PENDING][:most]:
            yield draw._replace(members=members)
            most = most and most - len(members)


def select(
    basis: Basis, forecasts: Sequence[Forecast], horizons: Sequence[int], unmet: Sequence[bool], most: int
) -> Selection:
    """Repairs, then the unlabelled triples in each group's first `horizons` draws, the most useful first."""
    live = sum([forecast.tally.group.live for forecast in forecasts])
    portions, gains, repairs = [], [], list[Ask]()
    for forecast, horizon, short in zip(forecasts, horizons, unmet, strict=True):
        tally, group = forecast.tally, forecast.tally.group
        if forecast.repairs:
            repairs += basis.cached(repair_asks, tally, forecast.repairs)
        if count := (queue := basis.cached(Queue, tally.answers)).count(horizon):
            weight = group.size / live
            if short and group.margin:
                weight = max(weight, basis.settings.epsilon / group.margin)
            portions.append(portion := basis.cached(_Portion, queue, count))
            if len(forecasts) > 1:
                gains.append(basis.cached(_gains, portion, tally.used, forecast.trend.deviation, weight))
    asks = list(chain.from_iterable([portion.asks for portion in portions]))
    count, strangers = len(repairs) + len(asks), basis.cached(_all_strangers, tuple(portions))
    if gains:
        asks = [asks[at] for at in np.argsort(-np.concatenate(gains), kind="stable")[:most].tolist()]
    return Selection(
        (repairs + asks)[:most],
        count,
        sum([portion.triples for portion in portions]) + sum([len(ask.members) for ask in repairs]),
        len(strangers) + len(_strangers(repairs) - strangers),
    )


def hours_each(basis: Basis, asks: Iterable[Ask]) -> Iterator[float]:
    """An entity is identified once."""
    slowness, subjects = basis.labels.totals.slowness(basis.settings), set()
    for ask in asks:
        yield slowness * basis.settings.hours(
            not (ask.identified or ask.draw.subject in subjects), len(ask.members)
        )
        subjects.add(ask.draw.subject)


def _strangers(asks: Iterable[Ask]) -> set[str]:
    return {ask.draw.subject for ask in asks if not ask.identified}


def _all_strangers(_: Basis, portions: tuple[_Portion, ...]) -> set[str]:
    return set().union(*[portion.strangers for portion in portions])


def repair_asks(basis: Basis, tally: Tally, most: int) -> list[Ask]:
    return [
        ask for draw in open_repairs(tally, basis.labels, most) for ask in _asks(draw, set(), basis.labels)
    ]


def _asks(draw: Draw, asked: set[str], labels: Labels) -> Iterator[Ask]:
    wanted: dict[Why, list[Member]] = {}
    for member in draw.members:
        # A ghost has its terms only if it lacks a verdict.
        is_open = (
            member.presence != "marked" and member.p and labels.states.get(member.id, PENDING) == PENDING
        )
        if is_open and member.id not in asked:
            wanted.setdefault(labels.why(member.id), []).append(member)
            asked.add(member.id)
    for why, alike in wanted.items():
        for members in pieces(draw.subject, alike):
            yield Ask(draw, members, why, bool(labels.of_entity(members[0].id)))


def _gains(
    basis: Basis, portion: _Portion, used: int, deviation: float, weight: float
) -> NDArray[np.float64]:
    """Roughly how much each answer takes off the margin of error. It falls from draw to draw."""
    settings, at = basis.settings, portion.places
    narrowing = (quantile(settings.confidence) * weight * deviation) ** 2 / (2 * settings.epsilon)
    further = np.minimum(narrowing / np.maximum(1, at * (at + 1)), weight / (2 * (at + 1)))
    return np.where(at < max(1, used), weight / (2 * max(1, used)), further)


def pieces(subject: str, members: list[Member]) -> Iterator[list[Member]]:
    start = text = 0
    for at, member in enumerate(members):
        size = 100 + len(subject) + len(member.p) + len(member.o) + len(member.evidence or "")
        if text + size > _TASK_TEXT:
            yield members[start:at]
            start, text = at, 0
        text += size
    if members:
        yield members[start:]
