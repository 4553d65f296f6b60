"""The demo's story, told to any runner."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from ..core.analysis.marks import Mark
from ..core.errors import StateError
from ..core.inputs import DELTAS
from ..core.records.delta import Delta
from ..core.records.label import Label
from ..core.records.times import DAY_SECONDS
from ..core.results import Estimate, window_line
from ..jobs.tasks import put_mark
from ..phrasing.words import change, decision
from ..runners.protocol import Runner
from .facts import facts, is_correct

_BATCH = "demo"
_MARK = "the bad batch"
_TASKS_PER_ROUND = 25
_USUAL_ROUNDS = 38
# All but the last scene's facts are this old.
_AGE_DAYS = 10
_USUAL_SECONDS = 15


class Scene(NamedTuple):
    title: str


class Sighting(NamedTuple):
    estimate: Estimate
    truth: float


Event = Scene | Sighting | str


class _TimeIsUpError(Exception):
    pass


class _Stage:
    """Keeps the truth beside the runner, and plays the labeller."""

    def __init__(self, runner: Runner, seconds: float | None, visitor: bool) -> None:
        self._runner = runner
        self._visitor = visitor
        self._pause = 0 if visitor else (_USUAL_SECONDS if seconds is None else seconds) / _USUAL_ROUNDS
        self._leave_at = time.monotonic() + (inf if seconds is None else seconds)
        self._live: dict[tuple[str, str, str], bool] = {}

    def change(self, deltas: Sequence[Delta]) -> Iterator[Event]:
        for delta in deltas:
            triple = delta.s, delta.p or "", delta.o or ""
            if delta.op == "add":
                self._live[triple] = is_correct(*triple)
            else:
                del self._live[triple]
        self._runner.apply(DELTAS, deltas)
        yield self._look()

    def label(self, until: Callable[[Estimate], bool] = lambda _: False) -> Iterator[Event]:
        if tasks := self._runner.tasks():
            first = tasks[0].triples[0]
            yield f'{len(tasks)} tasks are open. The first asks: "{first.s} {first.p} {first.o}"?'
        if self._visitor:
            yield from self._wait_for_visitor(until)
            return
        while tasks:
            triples = [t for task in tasks[:_TASKS_PER_ROUND] for t in task.triples]
            self._runner.label(
                [
                    Label("correct" if is_correct(t.s, t.p, t.o) else "wrong", t.id, by="simulated")
                    for t in triples
                ]
            )
            yield (sighting := self._look())
            tasks = [] if until(sighting.estimate) else self._runner.tasks()

    def _wait_for_visitor(self, until: Callable[[Estimate], bool]) -> Iterator[Event]:
        shown = self._runner.estimate()
        if shown.status == "sampling":
            yield "Over to you: answer them on the labelling page."
        while shown.status == "sampling" and not until(shown):
            if time.monotonic() > self._leave_at:
                raise _TimeIsUpError
            time.sleep(0.5)
            if (sighting := self._look()).estimate.version != shown.version:
                shown = sighting.estimate
                yield sighting

    def _look(self) -> Sighting:
        time.sleep(self._pause)
        return Sighting(self._runner.estimate(), sum(self._live.values()) / len(self._live))


def tell(runner: Runner, seed: int, seconds: float | None, visitor: bool) -> Iterator[Event]:
    """Play the demo, and yield its events. With `visitor`, wait `seconds` for someone else to label."""
    try:
        yield from _scenes(runner, _Stage(runner, seconds, visitor), seed)
    except _TimeIsUpError:
        yield "The time is up."


def _clear_stage(runner: Runner, good: Sequence[Delta], bad: Sequence[Delta]) -> None:
    """A demo can be run again, even after one that was cut short."""
    if not (found := runner.estimate().triples):
        return
    own = {(delta.s, delta.p, delta.o): is_bad for is_bad, some in enumerate((good, bad)) for delta in some}
    held = [(d.s, d.p, d.o) for d in runner.stored(DELTAS)] if found <= len(own) else None
    if held is None or not own.keys() >= {*held}:
        raise StateError(
            f"this deployment holds {found:,} triples of its own: run the demo under another --name"
        )
    runner.apply(DELTAS, [Delta(*terms, "delete") for terms in held if own[terms]])


def _scenes(runner: Runner, stage: _Stage, seed: int) -> Iterator[Event]:
    rng = random.Random(seed)
    good = facts(range(10, 2000), "textbook", 0.98, _BATCH, rng) + facts(
        range(2000, 3500), "forum", 0.9, _BATCH, rng
    )
    bad = facts(range(3500, 5000), "scraper", 0.4, _BATCH, rng)
    week = facts(range(5000, 5150), "forum", 0.6, "last week", rng)
    _clear_stage(runner, good, bad + week)
    for delta in good + bad:
        delta.time = time.time() - _AGE_DAYS * DAY_SECONDS

    yield Scene(f"1. Two sources add {len(good):,} facts about numbers. A sample of them is checked.")
    yield from stage.change(good)
    yield from stage.label()

    yield Scene(
        f"2. A scraper adds a bad batch of {len(bad):,}. Nobody has checked it, so the interval widens."
    )
    yield from stage.change(bad)

    yield Scene("3. Each source has a floor to reach, and a few verdicts show that this one does not.")
    before = runner.estimate()
    yield from stage.label(until=lambda estimate: all(s.decision != "undecided" for s in estimate.strata))
    caught = runner.estimate()
    for stratum in caught.strata:
        if stratum.decision:
            yield f"{stratum.name} is {decision(stratum)}"
    minutes = (caught.hours - before.hours) * 60
    yield f"That took {caught.labelled - before.labelled} labels, or {minutes:.0f} minutes."

    yield Scene("4. More verdicts bring the estimate down, and this version is marked.")
    yield from stage.label()
    put_mark(runner, Mark(_MARK))

    wrong = [Delta(d.s, d.p, d.o, "delete") for d in bad if not is_correct(d.s, d.p or "", d.o or "")]
    yield Scene(
        f"5. The repair: the scraper's bug is found, and all {len(wrong):,} of its errors are deleted."
    )
    yield from stage.change(wrong)
    yield from stage.label()
    yield f"{change(runner.state().analysis.compare(_MARK))} since {_MARK}."

    yield Scene(
        f"6. A bad week: {len(week):,} new facts hardly move the overall figure, but the window shows them."
    )
    yield from stage.change(week)
    yield from stage.label()
    if (last := runner.estimate()).window:
        yield f"The window: {window_line(last.window)}."
    yield f"In all, {last.labelled} triples were checked: {last.hours:.1f} hours of a person's time."
