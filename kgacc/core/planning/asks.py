"""The unlabelled triples of a sample, as questions for people."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..estimators.tally import Tally
from ..labels.labels import Labels
from ..labels.votes import PENDING
from ..results import Why
from ..sampling.observations import Fact, Observation
from ..settings import Settings

MAX_OPEN_TASKS = 1000
# In characters: even fully escaped, such a task fits one Kafka message.
_TASK_TEXT = 120_000


@dataclass(eq=False, slots=True)
class Ask:
    """Some triples of one observation, which is at this `place` in the sample of this `tally`."""

    facts: list[Fact]
    position: float
    why: Why = "new"
    # Whether someone has already worked out which entity this is.
    identified: bool = False
    # Set for triples that have left the graph.
    as_of: str | None = None
    tally: Tally | None = None
    place: int = 0
    # How many more must answer it.
    people: int = 1

    @property
    def subject(self) -> str:
        return self.facts[0].s

    @property
    def verdicts(self) -> int:
        return self.people * len(self.facts)


class Work(NamedTuple):
    """`labels` and `hours` are for the whole plan, of which `asks` may be the start."""

    asks: list[Ask]
    labels: int | None = None
    hours: float | None = None


class Queue:
    """A sample's asks in the order of its observations, worked out as far as they are wanted."""

    def __init__(self, tally: Tally, labels: Labels) -> None:
        self._tally, self._labels = tally, labels
        self._waiting: list[int] = np.flatnonzero(tally.pending).tolist()[::-1]
        self._asked: set[str] = set()
        self._asks: list[Ask] = []
        self._places: list[int] = []

    def first(self, count: int) -> list[Ask]:
        """The asks in the first so many observations."""
        while self._waiting and self._waiting[-1] < count:
            place = self._waiting.pop()
            for ask in self._asks_of(place, self._tally.sample.observations[place]):
                self._asks.append(ask)
                self._places.append(place)
        return self._asks[: bisect_left(self._places, count)]

    def _asks_of(self, place: int, one: Observation) -> Iterator[Ask]:
        tally, labels, start = self._tally, self._labels, int(self._tally.sample.starts[place])
        wanted: dict[tuple[Why, str | None, int, object], list[Fact]] = {}
        for fact, state in zip(one.facts, tally.state[start : start + len(one.facts)].tolist(), strict=True):
            if state == PENDING and fact.id not in self._asked:
                as_of = one.as_of if fact.id in tally.gone else None
                # With a quorum, a task must be wholly new to whoever has not answered it.
                voters = labels.quorum > 1 and labels.answered([fact.id])
                wanted.setdefault((labels.why(fact.id), as_of, labels.missing(fact.id), voters), []).append(
                    fact
                )
                self._asked.add(fact.id)
        for (why, as_of, people, _), alike in wanted.items():
            for facts in pieces(alike):
                identified = labels.is_identified(facts[0].id)
                yield Ask(facts, one.position, why, identified, as_of, tally, place, people)


QueueOf = Callable[[Tally], Queue]


def distinct(asks: Iterable[Ask]) -> list[Ask]:
    """These asks, with each triple only in the first that has it."""
    kept, seen = [], set[str]()
    for ask in asks:
        if facts := [fact for fact in ask.facts if fact.id not in seen]:
            kept.append(ask if len(facts) == len(ask.facts) else replace(ask, facts=facts))
            seen.update([fact.id for fact in facts])
    return kept


def hours_each(asks: Iterable[Ask], labels: Labels, settings: Settings) -> Iterator[float]:
    """What each ask will take, if each person identifies an entity once."""
    slowness, subjects = labels.totals.slowness(settings), set()
    for ask in asks:
        is_new = not (ask.identified or ask.subject in subjects)
        yield slowness * settings.hours(ask.people * is_new, ask.verdicts)
        subjects.add(ask.subject)


def within_budget(asks: list[Ask], labels: Labels, settings: Settings) -> list[Ask]:
    """The first of these asks that the rest of `budget_hours` pays for."""
    if settings.budget_hours is not None:
        left = settings.budget_hours - labels.totals.hours(settings)
        for at, hours in enumerate(hours_each(asks, labels, settings)):
            if (left := left - hours) < -1e-9:
                return asks[:at]
    return asks


def pieces(facts: list[Fact]) -> Iterator[list[Fact]]:
    """Cut one entity's triples into lists that each fit a task."""
    start = text = 0
    for at, fact in enumerate(facts):
        size = 100 + len(fact.s) + len(fact.p) + len(fact.o) + len(fact.evidence or "")
        if text + size > _TASK_TEXT:
            yield facts[start:at]
            start, text = at, 0
        text += size
    if facts:
        yield facts[start:]
