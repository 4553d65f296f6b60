"""The status, and what to ask next. It is a function of the design, the labels and the settings."""

import dataclasses
from collections.abc import Sequence
from copy import copy
from itertools import islice

import numpy as np
from msgspec.structs import replace

from ..constants import FIRST_TASKS
from ..design.design import Design
from ..estimators.segments import Flags, Floats, Ints
from ..estimators.variance import quantile
from ..labels.labels import Labels
from ..results import Decision, Status
from ..sampling.groups import TooShallowError
from .asks import MAX_OPEN_TASKS, Question, Work, asks_in, within_budget, work_of
from .forecast import Forecast
from .quorum import second_opinions, within_reach
from .targets import Targets
from .unsure import Unsure

BUDGET_SPENT = "the budget is spent"
_NOTHING_LEFT = "there is nothing left to ask: every triple that could help has a verdict"


class Plan:
    """The targets of the `graph` and of its `groups`, and the `asks` that serve those which are not met.

    Raises `TooShallowError` if the shards have not reported enough draws to tell.
    """

    def __init__(self, design: Design, labels: Labels) -> None:
        self.design, self._labels, self._settings = design, labels, design.settings
        self._has_spare = labels.team.can_ask_beyond(labels.quorum)
        self._require(np.zeros(len(design.limit), np.int64))
        self.graph, self.groups = Targets.of_graph(design), Targets.of_groups(design)
        self.status: Status = "ok"
        self.stalled_because: str | None = None
        self.work = Work([], 0, 0.0)
        # Whether the figure waits for a team's first second opinions, which may yet call for a quorum.
        self.is_provisional = False
        # Why targets have been given up.
        self._reasons: list[str] = []
        # The share of the weight that is correct, if that is wanted.
        self.weighted: Targets | None = None
        # Floors come first, since they are answered soonest, and their labels count for the margins too.
        if wanted := [
            work
            for work in (self._for_floors(), self._for_weights(), self._for_margins())
            if work is not None
        ]:
            longest = max(wanted, key=lambda work: work.hours or 0)
            self.work = longest._replace(asks=self._affordable(next((x.asks for x in wanted if x.asks), [])))
            self.status = "stalled" if self.stalled_because else "sampling"
        # A met margin waits for second opinions only while two people are at work.
        if self.status == "sampling" or (self.status == "ok" and len(labels.team.at_work) > 1):
            self._add_second_opinions()

    @property
    def asks(self) -> list[Question]:
        return self.work.asks

    def decisions(self, targets: Targets) -> list[Decision | None]:
        """The decisions to publish on these targets' floors."""
        return [x and "undecided" for x in targets.decisions] if self.is_provisional else targets.decisions

    def _affordable(self, asks: list[Question]) -> list[Question]:
        """Those that the budget and the people at hand allow. If that stalls the work, it notes why."""
        if paid := within_budget(asks, self._labels, self._settings):
            paid, self.stalled_because = within_reach(paid, self._labels, self._settings)
        elif asks:
            self.stalled_because = (
                f"{BUDGET_SPENT}. To raise it from {self._settings.budget_hours:g}, "
                "run `kgacc settings --budget-hours HOURS`"
            )
        else:
            self.stalled_because = next(iter(self._reasons), _NOTHING_LEFT)
        return paid

    def _add_second_opinions(self) -> None:
        """They go before the new triples, and get what the budget has left."""
        labels, settings, (asks, verdicts, hours) = self._labels, self._settings, self.work
        due = within_budget(asks + second_opinions(self.design, labels), labels, settings)[
            len(asks) : MAX_OPEN_TASKS
        ]
        if due:
            at = next((at for at, ask in enumerate(asks) if ask.why == "new"), len(asks))
            more = work_of(due, 1, labels, settings)
            if verdicts is not None and hours is not None:
                verdicts, hours = verdicts + (more.labels or 0), round(hours + (more.hours or 0), 6)
            self.is_provisional = (
                settings.quorum == "auto" and labels.team.pairs_lacking > 0 and len(labels.team.at_work) > 1
            )
            self.work, self.status = Work([*asks[:at], *due, *asks[at:]], verdicts, hours), "sampling"

    def _for_floors(self) -> Work | None:
        """The work for the undecided floors, which take turns, the smallest first. None if there are none."""
        settings, turns, draws = self._settings, [], 0.0
        for targets in (self.groups, self.graph):
            if (test := targets.test) and (wanted := test.is_undecided.copy()).any():
                # "Unsure" could put a domain on either side of its floor, and spoils `close`.
                for at, unsure in Unsure.among(targets, wanted).items():
                    is_spoiled = unsure.stops(settings.floor_epsilon, np.inf, self._has_spare, settings)
                    if is_spoiled and test.lead[at] < settings.floor_epsilon / 2:
                        self._give_up(targets, at, unsure, f"a floor of {targets.floor[at]:g}")
                        wanted[at] = False
                turns.append(test.next_rows(wanted))
                draws += float(test.remaining @ wanted)
        if not turns:
            return None
        rows, turn, size = np.hstack(turns)
        asks = self._asks(rows[np.lexsort((size, turn))].astype(np.int64), MAX_OPEN_TASKS)
        return (
            work_of(asks, max(1, draws / len(asks)), self._labels, settings) if asks and draws else Work(asks)
        )

    def _for_weights(self) -> Work | None:
        """The work for the margin of the weighted figure, which the same rows give. None if it is met."""
        sample, settings, own = self.design.sample, self._settings, copy(self)
        if settings.stratify_by != "weight" or not any(group.weight for group in sample.groups):
            return None
        own.design = Design(
            sample.by_weight(self._labels.state), replace(settings, floor=None), self.design.rule
        )
        self.weighted = own.graph = Targets.of_graph(own.design)
        own.groups = Targets.of_groups(own.design)
        return own._for_margins()

    def _for_margins(self) -> Work | None:
        """The work for the margins that are not met, or None. One that "unsure" spoils is given up."""
        graph, is_wide = self.graph if self.graph.is_wide[0] else None, self.groups.is_wide.copy()
        if not (graph or is_wide.any()):
            return None
        forecast, most = Forecast(self.design), MAX_OPEN_TASKS
        needed = forecast.needed(graph, self.groups, is_wide)
        for targets in (self.graph, self.groups):
            draws = targets.groups.total(np.full(len(is_wide), np.inf) if needed is None else needed)
            for at, unsure in Unsure.among(targets, targets.is_wide).items():
                if unsure.stops(margin := targets.margin[at], draws[at], self._has_spare, self._settings):
                    self._give_up(targets, at, unsure, f"a margin of {margin:g}")
                    if targets is graph:
                        return Work([])
                    is_wide[at] = False
                elif unsure.is_costly(margin):
                    # Short sheets, so that a stop does not come after days of work.
                    most = min(MAX_OPEN_TASKS, max(FIRST_TASKS, unsure.answered // 4))
        if (is_wide != self.groups.is_wide).any():
            if not (graph or is_wide.any()):
                return Work([])
            needed = forecast.needed(graph, self.groups, is_wide)
        work = None if needed is None else self._as_forecast(forecast, needed, is_wide, most)
        return work or self._nearby(forecast, is_wide, is_forecast=needed is not None)

    def _as_forecast(self, forecast: Forecast, needed: Ints, is_wide: Flags, most: int) -> Work | None:
        """At most so many asks towards these draws, and none further than that beyond the last verdict."""
        design, sample = self.design, self.design.sample
        depth = forecast.depths(needed)
        fresh, depth[sample.panel] = depth[sample.panel], 0
        horizon = np.minimum(fresh, design.usable.lengths[sample.panel] + most)
        self._require(horizon)
        frozen = np.flatnonzero(sample.by_block.heads(depth) & (sample.pending > 0))
        rows = np.append(frozen, self._by_use(forecast, horizon, is_wide))
        if not (asks := self._asks(rows, most)):
            return None
        left = len(rows) - 1 - np.flatnonzero(rows == asks[-1].row)[0] if len(asks) == most else 0
        return work_of(
            asks, 1 + int(left + (fresh - horizon).sum()) / len(asks), self._labels, self._settings
        )

    def _nearby(self, forecast: Forecast, is_wide: Flags, is_forecast: bool) -> Work:
        """A first sheet before there is a forecast, or one more ask if the forecast has fallen short."""
        rows = self._by_use(forecast, self.design.horizon * (is_wide | self.graph.is_wide[0]), is_wide)
        if is_forecast:
            return (
                work_of(asks, 1, self._labels, self._settings) if (asks := self._asks(rows, 1)) else Work([])
            )
        # While a first sheet waits for its second person, the first can go on.
        asks = self._asks(rows, MAX_OPEN_TASKS if self._labels.quorum > 1 else FIRST_TASKS)
        return Work(asks[: FIRST_TASKS + sum([ask.why == "second" for ask in asks])])

    def _by_use(self, forecast: Forecast, horizon: Ints, is_wide: Flags) -> Ints:
        """The open rows among each panel's first so many, those that narrow the interval most first."""
        sample, epsilon = self.design.sample, self._settings.epsilon
        depth = np.zeros(len(sample.blocks), np.int64)
        depth[sample.panel] = horizon
        rows = np.flatnonzero(sample.by_block.heads(depth) & (sample.pending > 0))
        group = sample.group[sample.by_block.index[rows]]
        weight = sample.group_sizes * sample.scale / sample.group_sizes.sum()
        weight = np.where(is_wide, np.maximum(weight, epsilon / self.groups.margin), weight)[group]
        at = sample.by_block.place[rows] + forecast.head[group]
        used = self.design.used[sample.panel] + forecast.head
        # Roughly how much each answer takes off the margin of error. It falls from draw to draw.
        narrowing = (quantile(self._settings.confidence) * weight * forecast.deviation[group]) ** 2 / (
            2 * epsilon
        )
        further: Floats = np.minimum(narrowing / np.maximum(1, at * (at + 1)), weight / (2 * (at + 1)))
        used = np.maximum(1, used)[group]
        return rows[np.argsort(-np.where(at < used, weight / (2 * used), further), kind="stable")]

    def _asks(self, rows: Ints, most: int) -> list[Question]:
        return list(islice(asks_in(self.design, rows, self._labels), most))

    def _require(self, draws: Ints) -> None:
        """Raise unless the reports show so many draws of each group, and the gap after its last verdict."""
        design, sample = self.design, self.design.sample
        needed = np.maximum(np.minimum(design.limit, draws), design.horizon)
        short = np.flatnonzero(sample.by_block.lengths[sample.panel] < needed).tolist()
        if lacking := {
            sample.groups[x].name: int(needed[x]) for x in short if sample.groups[x].threshold < np.inf
        }:
            raise TooShallowError(lacking)

    def _give_up(self, targets: Targets, at: int, unsure: Unsure, goal: str) -> None:
        """Keep the first reason, with the figure of the triples that could be judged."""
        if not self._reasons:
            sure = Design(self.design.sample, replace(self._settings, unsure="skip"), self.design.rule)
            why = unsure.explain(goal, sure.mean(targets.domain).listed()[at][:3], self._labels)
            self._reasons.append(
                f"in stratum {name}, {why}"
                if targets is self.groups and (name := sure.sample.groups[at].name)
                else why
            )


def joint_work(plans: Sequence[Plan]) -> Work:
    """The work of several plans, in their order. No triple is asked about twice."""
    if len(plans) == 1:
        return plans[0].work
    asks, asked = [], set[str]()
    for ask in [ask for plan in plans for ask in plan.asks][:MAX_OPEN_TASKS]:
        if facts := [fact for fact in ask.facts if fact.id not in asked]:
            asks.append(dataclasses.replace(ask, facts=facts))
            asked.update([fact.id for fact in facts])
    works = [plan.work for plan in plans]
    if any(work.labels is None for work in works):
        return Work(asks)
    return Work(asks, sum([x.labels or 0 for x in works]), round(sum([x.hours or 0.0 for x in works]), 6))
