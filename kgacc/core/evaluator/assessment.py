"""The verdict on a sample: the interval, the status, and what to ask next.

This is a function of the observations, the labels and the settings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from ..constants import FIRST_TASKS
from ..estimators.composite import Composite
from ..estimators.floor import FloorTest
from ..estimators.reading import Method, Reading, figures_of
from ..estimators.stratified import Figures
from ..estimators.tally import Tally
from ..labels.labels import Labels
from ..planning.allocation import draws_for_overall_margin, draws_for_own_margin
from ..planning.asks import MAX_OPEN_TASKS, Ask, Queue, Work, distinct, hours_each, within_budget
from ..planning.floors import turns_of, work_to_decide
from ..planning.forecast import Forecast, Trends, expected_accuracy
from ..planning.margins import Goal, require, work_for
from ..planning.quorum import within_reach
from ..planning.second_opinions import second_opinions, single_opinions
from ..planning.unsure import Unsure
from ..results import Status
from ..sampling.groups import Group
from ..sampling.observations import Opinions, Sample
from ..sampling.waves import History
from .cache import Cache

BUDGET_SPENT = "the budget is spent"
_NOTHING_LEFT = "there is nothing left to ask: every triple that could help has a verdict"


class Observed(NamedTuple):
    """All the observations of one group."""

    group: Group
    draws: Sample
    history: History | None
    opinions: Opinions | None


@dataclass
class Assessment:
    status: Status
    readings: Sequence[Reading] = ()
    figures: Figures = field(default_factory=Figures)
    # By stratum, and under None for the whole graph.
    floors: Mapping[str | None, FloorTest] = field(default_factory=dict)
    asks: list[Ask] = field(default_factory=list)
    labels_needed: int | None = 0
    hours_needed: float | None = 0.0
    stalled_because: str | None = None


class Assessor:
    def __init__(self, method: Method, labels: Labels, cache: Cache) -> None:
        self._method, self._settings, self._labels = method, method.settings, labels
        self._cache = cache

    def assess(self, observed: Sequence[Observed]) -> Assessment:
        """The labels must be held for the entities of the draws and of the histories."""
        if not observed:
            return Assessment("empty")
        settings, readings = self._settings, list(map(self._read, observed))
        require(readings, [0] * len(readings))
        tests: dict[str | None, FloorTest] = {
            one.group.name: self._cache(self._slot(one.group), FloorTest, [one], one.group.floor)
            for one in readings
            if one.group.floor
        }
        if settings.floor:
            tests[None] = self._cache(None, FloorTest, readings, settings.floor)
        figures = tests[None].final_figures if settings.floor else self._cache(None, figures_of, readings)
        result = Assessment("ok", readings, figures, tests)
        goal = Goal(
            not settings.floor and figures.moe > settings.epsilon,
            [one.group.margin is not None and one.figures.moe > one.group.margin for one in readings],
        )
        undecided = {name: test for name, test in tests.items() if test.decision == "undecided"}
        # Floors come first, since they are answered soonest, and their labels count for the margins too.
        wanted = [self._work_on_floors(undecided, observed)] if undecided else []
        if goal.overall or any(goal.unmet):
            wanted.append(self._work_on_margins(goal, readings, observed))
        if wanted:
            asks = next((work.asks for work, _ in wanted if work.asks), [])
            _, result.labels_needed, result.hours_needed = max(
                (w for w, _ in wanted), key=lambda w: w.hours or 0
            )
            result.asks = within_budget(asks, self._labels, settings)
            if not result.asks:
                spent = asks and (
                    f"{BUDGET_SPENT}. To raise it from {settings.budget_hours:g}, "
                    "run `kgacc settings --budget-hours HOURS`"
                )
                result.stalled_because = spent or next((why for _, why in wanted if why), _NOTHING_LEFT)
            else:
                result.asks, result.stalled_because = within_reach(result.asks, self._labels, settings)
            result.status = "stalled" if result.stalled_because else "sampling"
        # A met margin waits for second opinions only while two people are at work.
        if result.status == "sampling" or (result.status == "ok" and len(self._labels.at_work) > 1):
            self._add_second_opinions(result)
        return result

    def _add_second_opinions(self, result: Assessment) -> None:
        """They go before the new triples, and get what the budget has left."""
        labels, settings, share, asks = self._labels, self._settings, self._settings.double_share, result.asks
        if labels.is_shared or share == 0 or len(labels.expected.union(labels.totals.labellers)) < 2:
            return
        at_work = labels.at_work
        singles = [
            ask
            for one in result.readings
            for tally, count in zip(one.tallies[::-1], [one.used, *one.prefixes[::-1]], strict=False)
            for ask in self._cache(tally, single_opinions, tally, count, labels)
            if not at_work.issubset(labels.answered([ask.facts[0].id]))
        ]
        due = distinct(second_opinions(singles, sum(labels.totals.sums.splits.values()), share))
        # Those that the first person keeps answering are given up, and no others take their place.
        due = [ask for ask in due if not labels.is_echoed(ask.facts[0].id)]
        due = within_budget([*asks, *due], labels, settings)[len(asks) : MAX_OPEN_TASKS]
        at = next((at for at, ask in enumerate(asks) if ask.why == "new"), len(asks))
        if due:
            result.asks, result.status = [*asks[:at], *due, *asks[at:]], "sampling"
        if due and result.labels_needed is not None and result.hours_needed is not None:
            result.labels_needed += sum([ask.verdicts for ask in due])
            result.hours_needed = round(result.hours_needed + sum(hours_each(due, labels, settings)), 6)

    def _slot(self, group: Group) -> tuple[str, str, bool]:
        """Where a group's results are kept, apart from those under the settings that are only tried."""
        return group.name, self._settings.unsure, self._settings.ask_deleted

    def _variant(self, **changes: object) -> "Assessor":
        method = self._method._replace(settings=replace(self._settings, **changes))
        return Assessor(method, self._labels, self._cache)

    def _read(self, observed: Observed) -> Reading:
        (group, draws, history, opinions), labels = observed, self._labels
        cache, slot, basis = self._cache, self._slot(group), (labels.states, self._settings, group.margin)
        tally = cache(slot, Tally, draws, *basis, at=labels.revisions[draws.entities])
        past = None
        if history:
            past = cache(slot, Composite, history, *basis, at=labels.revisions[history.entities])
        return cache(slot, Reading, self._method, group, tally, past, opinions)

    def _queue(self, tally: Tally) -> Queue:
        return self._cache(tally, Queue, tally, self._labels)

    def _work_on_floors(
        self, tests: Mapping[str | None, FloorTest], observed: Sequence[Observed]
    ) -> tuple[Work, str | None]:
        """The work, and why some floor has none: "unsure" could put it on either side, and spoils `close`."""
        settings, why, hopeful = self._settings, None, {}
        for name, test in tests.items():
            unsure = Unsure.of(test.readings)
            is_spoiled = unsure.stops(settings.floor_epsilon, inf, self._labels.has_team, settings)
            if is_spoiled and test.lead < settings.floor_epsilon / 2:
                own = [one for one in observed if name in (None, one.group.name)]
                why = self._too_unsure(unsure, own, f"a floor of {test.floor:g}")
                why = why if name is None else f"in stratum {name}, {why}"
            else:
                hopeful[test] = self._cache(
                    name, turns_of, test, [self._queue(x.tally) for x in test.readings]
                )
        return work_to_decide(list(hopeful), list(hopeful.values()), self._labels, settings), why

    def _work_on_margins(
        self, goal: Goal, readings: Sequence[Reading], observed: Sequence[Observed]
    ) -> tuple[Work, str | None]:
        """The work, or why there is none. A margin that "unsure" spoils is given up, and the others go on."""
        forecasts = self._forecasts(readings)
        needed = self._needed(forecasts, goal)
        draws: Sequence[float] = needed or [inf] * len(readings)
        most = MAX_OPEN_TASKS

        def give_up(margin: float, some: slice) -> str | None:
            nonlocal most
            if not (unsure := Unsure.of(readings[some])).share:
                return None
            if unsure.stops(margin, sum(draws[some]), self._labels.has_team, self._settings):
                return self._too_unsure(unsure, observed[some], f"a margin of {margin:g}")
            if unsure.is_costly(margin):
                # Short sheets, so that a stop does not come after days of work.
                most = max(FIRST_TASKS, unsure.answered // 4)
            return None

        if goal.overall and (why := give_up(self._settings.epsilon, slice(None))):
            return Work([]), why
        why, unmet = None, list(goal.unmet)
        for at, (group, *_) in enumerate(observed):
            if unmet[at] and (own := give_up(group.margin or 1, slice(at, at + 1))):
                why, unmet[at] = f"in stratum {group.name}, {own}", False
        if why:
            if not goal.overall and not any(unmet):
                return Work([]), why
            needed = self._needed(forecasts, goal := Goal(goal.overall, unmet))
        return work_for(forecasts, needed, goal, most, self._queue, self._labels), None

    def _forecasts(self, readings: Sequence[Reading]) -> list[Forecast]:
        cache, expected = self._cache, expected_accuracy(readings)
        return [
            cache(slot, Forecast, one, cache(slot, Trends, one.tally, one.past, expected))
            for one in readings
            for slot in [self._slot(one.group)]
        ]

    def _needed(self, forecasts: Sequence[Forecast], goal: Goal) -> list[int] | None:
        """Each group's draws, or None before the first verdict, or if no labelling is expected to do."""
        if not any(tally.has_verdicts for forecast in forecasts for tally in forecast.reading.tallies):
            return None
        needed = []
        for forecast, short in zip(forecasts, goal.unmet, strict=True):
            slot = self._slot(forecast.reading.group)
            if (draws := self._cache(slot, draws_for_own_margin, forecast) if short else 0) is None:
                return None
            needed.append(draws)
        return draws_for_overall_margin(forecasts, needed) if goal.overall else needed

    def _too_unsure(self, unsure: Unsure, observed: Sequence[Observed], goal: str) -> str:
        sure = self._variant(unsure="skip")
        figures = figures_of([sure._read(one._replace(opinions=None)) for one in observed])
        return unsure.explain(goal, figures[:3], self._labels.has_team)
