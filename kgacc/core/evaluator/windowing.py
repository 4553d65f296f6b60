"""The window: the accuracy of the live triples that have entered the graph in the last days, and its trend.

It has a sample of its own, which goes through the same `Design` and `Plan` as the graph's.
"""

from collections.abc import Sequence
from math import inf, sqrt

import numpy as np
from msgspec.structs import replace

from ..constants import BASELINE_WINDOWS, LEAST_ASKED, MOST_UNSEEN_LOSS
from ..design.design import Design
from ..design.sample import Rows, Sample
from ..erasure import Erasure
from ..estimators.contrast import effective_draws, trend
from ..estimators.domains import split, value_range
from ..estimators.segments import Floats
from ..fieldwork.plan import Plan
from ..identity import entity_of, name_key
from ..labels.labels import Labels
from ..labels.votes import CORRECT, PENDING
from ..records.times import DAY_SECONDS, period_name
from ..results import Trend, Window
from ..sampling.days import Day, DayPanel
from ..sampling.groups import POOL, Group, Merged, TooShallowError, merged_draws
from ..sampling.observations import Fact, Observation, by_subject, facts_in
from ..sampling.reports import Orders, Request
from ..settings import Settings, period_of
from ..storage import keys
from ..storage.store import Store, StoredDict
from .requests import to_deepen


class Windowing:
    """Call `slide`, then `update`, and then `describe` if the `plan` stands."""

    def __init__(self, store: Store, settings: Settings, labels: Labels) -> None:
        self._settings, self._labels = settings, labels
        self._panels = StoredDict(store, keys.WINDOW, DayPanel)
        self._trend = StoredDict(store, keys.TREND, str)
        self._first = self._baseline_from = ""
        self._days: dict[str, Day] = {}
        self.plan: Plan | None = None
        self.entities: set[str] = set()
        # When the window will next slide.
        self.due = inf

    def slide(self, now: float) -> dict[str, list[Fact]]:
        """Move on to this time. Returns the shown triples by subject, which the shards must list."""
        self._first = self._baseline_from = ""
        if length := self._settings.window_days:
            first, self.due = max(1, now // DAY_SECONDS + 1 - length), (now // DAY_SECONDS + 1) * DAY_SECONDS
            self._first, self._baseline_from = (
                period_name(first - x * length, "day") for x in (0, BASELINE_WINDOWS)
            )
        for key, panel in list(self._panels.items.items()):
            if (day := key.decode()) < self._baseline_from or not length:
                self._panels.put({key: None})
            elif day < self._first:
                self._panels.put({key: replace(panel, shown=[]) if panel.shown else panel})
        return by_subject(fact for panel in self._panels.items.values() for fact in facts_in(panel.shown))

    def update(self, merged: Merged) -> Request | None:
        """Make the plan, or else return what every shard must be asked for first."""
        self.plan, self._days, labels = None, {}, self._labels
        if any(report.first_day != self._first for report in merged.reports):
            return Request(first_day=self._first)
        for name in sorted({name for report in merged.reports for name in report.days}):
            parts = [report.days[name] for report in merged.reports if name in report.days]
            panel = self._panels.items.get(name.encode()) or DayPanel()
            draws = [*panel.shown, *(draw for part in parts for draw in part.draws)]
            labels.hold({entity_of(draw.facts[0].id) for draw in draws})
            self._days[name] = Day(panel, parts, merged.rosters, lambda id_: labels.verdict(id_) != PENDING)
        days = self._days
        self.entities = {entity_of(draw.facts[0].id) for day in days.values() for draw in day.draws}
        # A day that has gone whole is no part of the baseline either.
        self._panels.put(
            {x: None for x in self._panels.items if x.decode() >= self._first and x.decode() not in days}
        )
        if self._renew() or any(day.view.orders != (day.panel.order,) for day in days.values()):
            panels = self._panels.items.items()
            return Request(days=Request(orders=Orders({name_key(x.decode()): (y.order,) for x, y in panels})))
        return self._make_plan() if days else None

    def describe(self, graph: Plan | None) -> Window | None:
        """Note what is being shown, and return the window's figures."""
        floor = self._settings.floor
        if not (plan := self.plan):
            self._trend.put({b"": None})
            return Window(self._first, 0, floor=floor) if self._first else None
        design = plan.design
        used = design.sample.blocks[0].observations[: design.used[0]]
        end = max([0.0, *(draw.position for draw in used[-1:]), *(ask.position for ask in plan.asks)])
        values = self._values(used)
        for name, day in self._days.items():
            panel = replace(day.showing(end), triples=day.view.triples, values=values[name])
            self._panels.put({name.encode(): panel})
        baseline, weights = self._baseline(graph, len(used))
        turned: Trend | None = self._trend.items.get(b"")  # type: ignore[assignment]
        # Reading it after every verdict would raise false alarms more often than once a day does.
        if not plan.groups.is_wide[0] or plan.status == "stalled":
            turned = trend(np.concatenate([*values.values()]), baseline, weights, turned)
            self._trend.put({b"": turned})
        found = plan.groups.published.listed()[0]
        accuracy, low, high = (
            x and min(1.0, max(0.0, round(x * self._scale - self._shift, 12))) for x in found[:3]
        )
        mean = round(float(np.average(baseline, weights=weights)), 12) if turned and weights.any() else None
        triples = sum([day.view.triples for day in self._days.values()])
        decision = plan.decisions(plan.groups)[0]
        figures = accuracy, low or 0.0, high or 0.0, floor, decision
        return Window(self._first, triples, *figures, mean, None if mean is None else turned)

    def erase(self, erasure: Erasure) -> None:
        """Days whose shown draws hold the text are sampled afresh."""
        for key, panel in list(self._panels.items.items()):
            if any(erasure.fact(fact) != fact for fact in facts_in(panel.shown)):
                self._panels.put({key: panel.afresh()})

    def _renew(self) -> bool:
        """Give a new order to the days whose draws no longer stand for them. Returns whether any has one."""
        days, state = self._days, self._labels.state
        # Their first draws were labelled in another state with this seed, which may have been cleaned.
        renewed = {
            name: day.panel.afresh(day.view.threshold)
            for name, day in days.items()
            if day.panel == DayPanel()
            and day.view.triples > LEAST_ASKED * len(day.live)
            and sum([state(draw.facts[0].id) != PENDING for draw in day.live[:LEAST_ASKED]]) == LEAST_ASKED
        }
        lost, spared = self._unseen_deletes()
        if max(lost, 4 * spared) > MOST_UNSEEN_LOSS * self._settings.epsilon:
            name = max(days, key=lambda name: days[name].unseen_loss)
            renewed[name] = days[name].panel.afresh()
        self._panels.put({name.encode(): panel for name, panel in renewed.items()})
        return bool(renewed)

    def _unseen_deletes(self) -> tuple[float, float]:
        """The share of the window that has gone unseen, and the part of that which was a clean-up.

        Deletes that take wrong triples alone spare those found correct, so that part is the share by which
        those have gone less often, less one standard error.
        """
        days, state = self._days.values(), self._labels.state
        if not (loss := sum([day.unseen_loss for day in days])):
            return 0.0, 0.0
        lost = loss / (loss + sum([day.view.triples for day in days]))
        gone = [x.id in day.gone for day in days for x in facts_in(day.frozen) if state(x.id) == CORRECT]
        return lost, max(0.0, lost - (sum(gone) + sqrt(lost * len(gone))) / max(1, len(gone)))

    def _make_plan(self) -> Request | None:
        settings, state, days = self._settings, self._labels.state, self._days.values()
        threshold, live = min([day.view.threshold for day in days]), sum([day.view.triples for day in days])
        draws = merged_draws([day.draws for day in days], threshold)
        gone = [id_ for day in days for id_ in day.gone]
        spared = self._unseen_deletes()[1]
        if threshold == inf and all(state(x.id) != PENDING for draw in draws for x in draw.facts):
            # A census needs nothing frozen.
            draws, gone, spared = merged_draws([day.live for day in days], threshold), [], 0.0
        size, left = max(len(draws), live + len(gone)), live * (1 - spared)
        # These lead from the accuracy of the triples as they were to that of those which are left.
        self._scale, self._shift = size / left, sum([state(id_) == CORRECT for id_ in gone]) / left
        margin = settings.epsilon / self._scale
        floor = settings.floor and (settings.floor + self._shift) / self._scale
        group = Group(POOL, {}, size, margin, floor, threshold=threshold)
        own = replace(settings, floor=None, stratum_floor=None, epsilon=margin)
        try:
            self.plan = Plan(Design(Sample([group], [Rows(draws, [], {}, state, False)]), own), self._labels)
        except TooShallowError as shallow:
            return Request(days=to_deepen(shallow.draws, [group], 1)[0])
        return None

    def _values(self, draws: Sequence[Observation]) -> dict[str, list[float]]:
        """By day, the values of those draws that have all their verdicts."""
        values: dict[str, list[float]] = {name: [] for name in self._days}
        for draw in draws:
            low, high = value_range(draw, self._labels.state)
            values[draw.facts[0].stratum] += [low] * (low == high)
        return values

    def _baseline(self, graph: Plan | None, wanted: int) -> tuple[Floats, Floats]:
        """The values and weights of the draws of the days before, as they were when those were in the window.

        While they are fewer than `wanted`, as after a backfill, the graph's own sample may have more.
        """
        panels = [panel for key, panel in self._panels.items.items() if key.decode() < self._first]
        kept = [(value, panel.triples / len(panel.values)) for panel in panels for value in panel.values]
        found = [np.array(kept).reshape(-1, 2).T]
        if graph and effective_draws(found[0][1]) < wanted:
            draws = [x for at in range(len(graph.design.sample.groups)) for x in graph.design.weighted(at)[0]]
            earlier = split(
                draws, lambda x: [""] * (self._baseline_from <= period_of(x, "day") < self._first)
            )[""]
            rows = [(*value_range(draw, self._labels.state), draw.weight) for draw in earlier]
            found.append(
                np.array([(low, weight) for low, high, weight in rows if low == high]).reshape(-1, 2).T
            )
        values, weights = max(found, key=lambda one: effective_draws(one[1]))
        return values, weights
